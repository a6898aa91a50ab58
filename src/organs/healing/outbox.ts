import type { Database } from '../../platform/database.ts';
import type { Host } from '../../platform/host.ts';
import type { JsonObject } from '../../protocol/json.ts';

/** In the outbox, this is no event but a case for Datadog. */
export const DATADOG_CASE = 'datadog.case';
const RETRY_MS = { first: 5000, longest: 3_600_000 };

export type Letter = { id: string; name: string; payload: JsonObject; tries: number };

/** What others are to hear, committed with the change that it tells of. */
export class Outbox {
  readonly #host: Host;
  readonly #db: Database;

  constructor(host: Host, db: Database) {
    this.#host = host;
    this.#db = db;
  }

  add(name: `healing.${string}`, about: string, payload: JsonObject): void {
    const isForDatadog = name === 'healing.case.opened' && this.#host.latestConfig().datadog.case_project_id;
    for (const each of isForDatadog ? [name, DATADOG_CASE] : [name])
      this.#db.run(
        'INSERT OR IGNORE INTO outbox (id, name, payload) VALUES (?, ?, ?)',
        `${each} ${about}`,
        each,
        JSON.stringify(payload),
      );
  }

  due(by: number): Letter[] {
    return this.#db
      .all<Letter & { payload: string }>('SELECT * FROM outbox WHERE due_at <= ? ORDER BY n LIMIT 500', by)
      .map((row) => ({ ...row, payload: JSON.parse(row.payload) }));
  }

  /** Notes the try before it is made, and so keeps other processes off. False if one of them was first. */
  claim({ id, tries }: Letter, forMs: number): boolean {
    const due = this.#host.clock.now() + Math.min(forMs + RETRY_MS.first * 2 ** tries, RETRY_MS.longest);
    return (
      this.#db.run(
        'UPDATE outbox SET tries = tries + 1, due_at = ? WHERE id = ? AND tries = ?',
        due,
        id,
        tries,
      ) > 0
    );
  }

  remove({ id }: Letter): void {
    this.#db.run('DELETE FROM outbox WHERE id = ?', id);
  }
}
