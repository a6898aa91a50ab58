import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { within } from '../../platform/clock.ts';
import { Database } from '../../platform/database.ts';
import { homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { newId } from '../../platform/ids.ts';
import { asOrgan } from '../../platform/operator.ts';
import { inRounds } from '../../platform/rounds.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { JsonObject } from '../../protocol/json.ts';

const MIGRATIONS = [
  `CREATE TABLE breakers (name TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE outbox (n INTEGER PRIMARY KEY, id TEXT NOT NULL, event TEXT NOT NULL, payload TEXT NOT NULL) STRICT;`,
];

/** An event that takes longer to publish holds up no work. It stays in the outbox. */
const PATIENCE_MS = 2000;

export type Announce = (event: string, payload: JsonObject) => void;

/** The store of what is advice: breakers, and the state of each agent. */
export class Vitals {
  readonly #host: Host;
  #db: Database | undefined;

  constructor(host: Host) {
    this.#host = host;
  }

  #open(): Database {
    this.#db ??= new Database(join(homeFolder(this.#host.home, 'data', 'heart'), 'vitals.db'), MIGRATIONS);
    return this.#db;
  }

  /** Nothing until the first change, so that a home where all is well pays for no file. */
  peek(): Database | undefined {
    return this.#db || existsSync(join(this.#host.home, 'data/heart/vitals.db')) ? this.#open() : undefined;
  }

  /** One transaction, with the events that it announces. */
  async change<Result>(work: (db: Database, announce: Announce) => Result): Promise<Result> {
    const db = this.#open();
    let hasNews = false;
    const announce: Announce = (event, payload) => {
      hasNews = true;
      db.run(
        'INSERT INTO outbox (id, event, payload) VALUES (?, ?, ?)',
        newId(),
        event,
        JSON.stringify(payload),
      );
    };
    const result = db.transaction(() => work(db, announce));
    if (hasNews) await within(this.#host.clock, PATIENCE_MS, this.publish());
    return result;
  }

  /** Empties the outbox. Any process may, since an event's id makes it count once. */
  readonly publish = inRounds(async () => {
    const caller = asOrgan('heart', this.#host.home);
    try {
      const rows = this.peek()?.all<Record<'id' | 'event' | 'payload', string>>(
        'SELECT * FROM outbox ORDER BY n',
      );
      for (const { id, event, payload } of rows ?? []) {
        await this.#host.call('nerves.publish', { id, event, payload: JSON.parse(payload) }, { caller });
        this.#db?.run('DELETE FROM outbox WHERE id = ?', id);
      }
    } catch (error) {
      this.#host.warn(`Heart will publish its events later: ${messageOf(error)}`);
    }
  });

  /** Advice fails open: what `work` gives, or else nothing and a warning. */
  async orElseWarn<Result>(what: string, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      this.#host.warn(`Going on without ${what}: ${messageOf(error)}`);
      return undefined;
    }
  }

  close(): void {
    this.#db?.close();
    this.#db = undefined;
  }
}
