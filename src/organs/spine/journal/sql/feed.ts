import { all, get, type Script, type Sql } from '../../../../platform/sql/script.ts';
import type { Envelope } from '../../../../protocol/events.ts';
import { parseJson } from '../../../../protocol/json.ts';
import type { Feed, FeedItem, Position } from '../journal.ts';

const END = `SELECT (SELECT coalesce(max(rowid), 0) FROM entries) AS entry, (SELECT coalesce(max(n), 0) FROM events) AS event`;
const ENTRIES = `SELECT entries.rowid AS n, id AS run, name AS workflow, body
                 FROM entries LEFT JOIN runs ON runs.n = entries.run WHERE entries.rowid > ? ORDER BY entries.rowid LIMIT ?`;
const EVENTS = 'SELECT n, after_entry, consumed FROM events WHERE n > ? ORDER BY n LIMIT ?';

type EntryColumns = { n: number; run: string; workflow: string; body: string };
type EventColumns = { n: number; after_entry: number; consumed: number };

function* rowsAfter({ entry, event }: Position, limit: number): Script<[EntryColumns[], EventColumns[]]> {
  return [yield* all<EntryColumns>(ENTRIES, entry, limit), yield* all<EventColumns>(EVENTS, event, limit)];
}

/** There is one writer at a time and no number is used twice, so a row never turns up behind one that was read. */
export class SqlFeed implements Feed {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async position(back: number): Promise<Position> {
    const end = (await this.#sql.glance(() => get<Position>(END))) ?? { entry: 0, event: 0 };
    if (back === 0) return end;
    const before = Math.max(0, end.entry + end.event - back);
    const sql = 'SELECT n FROM events WHERE n <= ? AND after_entry + n <= ? ORDER BY n DESC LIMIT 1';
    const event = (await this.#sql.glance(() => get<{ n: number }>(sql, end.event, before)))?.n ?? 0;
    return { entry: Math.min(end.entry, before - event), event };
  }

  async #event(n: number): Promise<Envelope | undefined> {
    const row = await this.#sql.glance(() => get<{ body: string }>('SELECT body FROM events WHERE n = ?', n));
    return parseJson(row?.body ?? '') as Envelope | undefined;
  }

  async read(after: Position, limit: number): Promise<FeedItem[]> {
    const [entries, events] = await this.#sql.read(() => rowsAfter(after, limit));
    const items: FeedItem[] = [];
    for (let next = after; items.length < limit; ) {
      const [entry, event] = [entries[0], events[0]];
      if (event && (!entry || event.after_entry < entry.n)) {
        next = { ...next, event: event.n };
        // An event may be large, so it is read only if there is room for it.
        items.push({ next, consumed: event.consumed === 1, read: () => this.#event(event.n) });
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
