import type { Database } from '../../platform/database.ts';
import { idFrom } from '../../platform/ids.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Caller } from '../../protocol/operation.ts';
import { rootOf } from '../../protocol/runs.ts';
import type { Trial } from './core/evaluation.ts';
import { describeCase, type Repair } from './core/repair.ts';
import type { Outbox } from './outbox.ts';
import type { Tallies } from './tallies.ts';

/** Repairs, of which those that were escalated are the cases, and the trials that they have paid for. */
export class Repairs {
  readonly #db: Database;
  readonly #tallies: Tallies;
  readonly #outbox: Outbox;

  constructor(db: Database, tallies: Tallies, outbox: Outbox) {
    this.#db = db;
    this.#tallies = tallies;
    this.#outbox = outbox;
  }

  #where(condition: string, ...parameters: (string | number | null)[]): Repair[] {
    return this.#db
      .all<{ body: string }>(`SELECT body FROM repairs WHERE ${condition}`, ...parameters)
      .map(({ body }) => JSON.parse(body));
  }

  get(id: string): Repair | undefined {
    return this.#where('id = ?', id)[0];
  }

  /** For a step of its own run. */
  owned(id: string, { run = '' }: Caller): Repair {
    const repair = this.get(id);
    if (repair?.run === rootOf(run)) return repair;
    throw new AutonomicError('forbidden', `Only its own run may work on the repair ${id}`);
  }

  /** Oldest first. */
  having(statuses: readonly Repair['status'][], agent?: string): Repair[] {
    return this.#where(
      'status IN (SELECT value FROM json_each(?)) AND agent = coalesce(?, agent) ORDER BY n',
      JSON.stringify(statuses),
      agent ?? null,
    );
  }

  latest(agent: string, limit: number): Repair[] {
    return this.#where('agent = ? ORDER BY n DESC LIMIT ?', agent, limit);
  }

  latestOf(agent: string, key: string): Repair | undefined {
    return this.#where('agent = ? AND rule = ? ORDER BY n DESC LIMIT 1', agent, idFrom(key))[0];
  }

  /** Whatever makes a repair a case goes through here, so each case is announced once. */
  save(repair: Repair): Repair {
    const { id, agent_id, chat_id, key, rule, failure_reason, status, attempts } = repair;
    const was = this.get(id)?.status;
    const sql = `INSERT INTO repairs (id, agent, rule, status, body) VALUES (?, ?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET status = excluded.status, body = excluded.body`;
    this.#db.run(sql, id, agent_id, idFrom(key), status, JSON.stringify(repair));
    if (status !== 'running' && status !== 'queued') this.#db.run('DELETE FROM trials WHERE repair = ?', id);
    const about = { agent_id, chat_id, rule, failure_reason };
    if (!was) this.#outbox.add('healing.repair.opened', id, { repair: id, ...about });
    if (status === 'escalated' && was !== status) {
      this.#tallies.add(agent_id, 'autonomic.optimization.failed', 1, {}, { chat_id, reason: rule });
      this.#outbox.add('healing.case.opened', id, {
        case: id,
        ...about,
        attempts: attempts.map(({ reason }) => reason),
        description: describeCase(repair),
      });
    }
    return repair;
  }

  /** Other work may have counted failures since the repair was read, so a change starts from what is stored. */
  update(id: string, change: (repair: Repair) => Repair): Repair {
    return this.#db.transaction(() => this.save(change(this.get(id) as Repair)));
  }

  trial(repair: string, id: string): Trial | undefined {
    const row = this.#db.get<{ body: string }>(
      'SELECT body FROM trials WHERE repair = ? AND id = ?',
      repair,
      id,
    );
    return row && JSON.parse(row.body);
  }

  keepTrial(repair: string, id: string, trial: Trial): void {
    this.#db.run('INSERT OR REPLACE INTO trials VALUES (?, ?, ?)', repair, id, JSON.stringify(trial));
  }

  /** Both may quote a conversation. */
  forgetTrials(agent: string): void {
    this.#db.run("UPDATE repairs SET body = json_remove(body, '$.variations') WHERE agent = ?", agent);
    this.#db.run('DELETE FROM trials WHERE repair IN (SELECT id FROM repairs WHERE agent = ?)', agent);
  }
}
