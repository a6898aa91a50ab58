import { join } from 'node:path';
import type { Host } from '../../../platform/host.ts';
import { usesPostgres } from '../../../platform/hosts.ts';
import { openShared } from '../../../platform/sql/shared-store.ts';
import type { Journal } from './journal.ts';
import { SqlJournal } from './sql/journal.ts';
import { Reserve } from './sql/reserve.ts';
import { JOURNAL } from './sql/schema.ts';

export function openJournal(host: Host): Journal {
  const reserve = usesPostgres(host) ? undefined : new Reserve(join(host.home, 'data', 'spine', 'reserve'));
  return new SqlJournal(openShared(host, JOURNAL), reserve);
}
