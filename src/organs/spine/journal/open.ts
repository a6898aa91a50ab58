import { join } from 'node:path';
import type { Host } from '../../../platform/host.ts';
import { openShared } from '../../../platform/sql/shared-store.ts';
import type { Journal } from './journal.ts';
import { SqlJournal } from './sql/journal.ts';
import { Reserve } from './sql/reserve.ts';
import { JOURNAL } from './sql/schema.ts';

export function openJournal(host: Host): Journal {
  const isInHome = host.config().database.url === undefined;
  const reserve = isInHome ? new Reserve(join(host.home, 'data', 'spine', 'reserve')) : undefined;
  return new SqlJournal(openShared(host, JOURNAL), reserve);
}
