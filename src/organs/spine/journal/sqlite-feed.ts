import type { Database } from '../../../platform/database.ts';
import type { Envelope } from '../../../protocol/events.ts';
import { parseJson } from '../../../protocol/json.ts';
import type { Feed, FeedItem, Position } from './journal.ts';

const END = `SELECT (SELECT coalesce(max(rowid), 0) FROM entries) AS entry, (SELECT coalesce(max(n), 0) FROM events) AS event`;
const ENTRIES = `SELECT entries.rowid AS n, id AS run, name AS workflow, body
                 FROM entries LEFT JOIN runs ON runs.n = entries.run WHERE entries.rowid > ? ORDER BY entries.rowid LIMIT ?`;
const EVENTS = 'SELECT n, after_entry, consumed FROM events WHERE n > ? ORDER BY n LIMIT ?';

type EntryColumns = { n: number; run: string; workflow: string; body: string };
type EventColumns = { n: number; after_entry: number; consumed: number };

/** SQLite has one writer at a time and no number is used twice, so a row never turns up behind one that was read. */
export class SqliteFeed implements Feed {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async position(back: number): Promise<Position> {
    const end = this.#db.get(END) as Position;
    if (back === 0) return end;
    const before = Math.max(0, end.entry + end.event - back);
    const sql = 'SELECT n FROM events WHERE n <= ? AND after_entry + n <= ? ORDER BY n DESC LIMIT 1';
    const event = this.#db.get<{ n: number }>(sql, end.event, before)?.n ?? 0;
    return { entry: Math.min(end.entry, before - event), event };
  }

  async read(after: Position, limit: number): Promise<FeedItem[]> {
    const db = this.#db;
    const [entries, events] = db.transaction(
      () =>
        [
          db.all<EntryColumns>(ENTRIES, after.entry, limit),
          db.all<EventColumns>(EVENTS, after.event, limit),
        ] as const,
      'read',
    );
    const items: FeedItem[] = [];
    for (let next = after; items.length < limit; ) {
      const [entry, event] = [entries[0], events[0]];
      if (event && (!entry || event.after_entry < entry.n)) {
        next = { ...next, event: event.n };
        // An event may be large, so it is read only if there is room for it.
        const sql = 'SELECT body FROM events WHERE n = ?';
        const read = (): Envelope | undefined =>
          parseJson((db.get(sql, event.n) as { body: string }).body) as Envelope | undefined;
        items.push({ next, consumed: event.consumed === 1, read });
        events.shift();
      } else if (entry) {
        next = { ...next, entry: entry.n };
        items.push({ next, ...entry });
        entries.shift();
      } else break;
    }
    return items;
  }
}
