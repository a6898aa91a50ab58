import { join } from 'node:path';
import { Database } from '../../platform/database.ts';
import { emptyEvents, type Manner } from '../../platform/pruning.ts';
import { onSqlite } from '../../platform/sql/sqlite.ts';
import { type Envelope, type EventPage, PAGE_BYTES } from '../../protocol/events.ts';
import type { Pruned } from '../../protocol/upkeep.ts';

const MIGRATIONS = [
  'CREATE TABLE events (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, bytes INTEGER NOT NULL, body TEXT NOT NULL) STRICT',
  `ALTER TABLE events ADD COLUMN stored_at INTEGER;
   UPDATE events SET stored_at = round(unixepoch(body ->> 'at', 'subsec') * 1000) WHERE json_valid(body);
   CREATE INDEX events_by_age ON events (stored_at) WHERE stored_at IS NOT NULL;`,
];

/** JetStream acknowledges before it flushes. So a published event is acknowledged from here, and relayed later. */
export class Outbox {
  readonly #db: Database;

  constructor(folder: string) {
    this.#db = new Database(join(folder, 'outbox.db'), MIGRATIONS);
  }

  /** False if its id was seen before. */
  add(event: Envelope): boolean {
    const body = JSON.stringify(event);
    const sql = 'INSERT OR IGNORE INTO events (id, bytes, body, stored_at) VALUES (?, ?, ?, ?)';
    return this.#db.run(sql, event.id, body.length, body, Date.parse(event.at)) > 0;
  }

  read(after = '0', limit: number): EventPage {
    const rows = this.#db.all<{ n: number; body: string }>(
      `SELECT n, body FROM events JOIN (
         SELECT n, sum(bytes) OVER (ORDER BY n) - bytes AS before FROM (SELECT n, bytes FROM events WHERE n > ? LIMIT ?)
       ) USING (n) WHERE before < ? ORDER BY n`,
      Number(after),
      limit,
      PAGE_BYTES,
    );
    const events = rows.flatMap(({ body }) => (body === '' ? [] : JSON.parse(body)));
    return { events, cursor: `${rows.at(-1)?.n ?? after}`, more: rows.length > 0 };
  }

  /** Touches nothing past the cursor `taken`. */
  async prune(before: number, taken = '0', manner: Manner): Promise<Pruned> {
    return {
      removed: [await emptyEvents(onSqlite(this.#db), { before, last: Number(taken) }, manner)],
      notes: [],
    };
  }

  close(): void {
    this.#db.close();
  }
}
