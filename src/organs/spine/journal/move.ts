import type { Host } from '../../../platform/host.ts';
import { move } from '../../../platform/sql/move.ts';
import type { Moved } from '../../../protocol/cluster.ts';
import type { Journal } from './journal.ts';
import { alterations, readRecord } from './records.ts';
import { SqlJournal } from './sql/journal.ts';
import { JOURNAL } from './sql/schema.ts';

async function verifyAll(journal: Journal): Promise<Pick<Moved, 'runs' | 'altered'>> {
  const found = { runs: 0, altered: [] as string[] };
  for (let before: string | undefined; ; ) {
    const ids = (await journal.list({ children: true, before, limit: 64 })).map(({ id }) => id);
    if (ids.length === 0) return found;
    for (const record of await Promise.all(ids.map((id) => readRecord(journal, id))))
      if (alterations(record).length > 0) found.altered.push(record.id);
    found.runs += ids.length;
    before = ids.at(-1);
  }
}

export function moveJournal(host: Host, folder: string | undefined): Promise<{ moved: Moved[] }> {
  return move(host, JOURNAL, folder, (sql) => verifyAll(new SqlJournal(sql)));
}
