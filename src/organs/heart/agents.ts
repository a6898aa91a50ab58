import type { Database } from '../../platform/database.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Change, Thresholds } from '../../protocol/homeostasis.ts';
import { type Event, fold } from './core/homeostasis/fold.ts';
import { initialState, STATE_VERSION, type State } from './core/homeostasis/state.ts';
import { modeDueMs, passTime } from './core/homeostasis/time.ts';
import type { Announce } from './vitals.ts';

export function storedState(db: Database | undefined, agent: string): State | undefined {
  const row = db?.get<{ state: string }>('SELECT state FROM agents WHERE name = ?', agent);
  const state: State | undefined = row && JSON.parse(row.state);
  if (!state || state.version <= STATE_VERSION) return state;
  const message = `The state of ${agent} has format ${state.version}, and this version of Autonomic reads up to ${STATE_VERSION}`;
  throw new AutonomicError('newer_format', message, {
    hint: 'Upgrade Autonomic. The state was not changed.',
  });
}

/** The agents that one transaction touches, all at one moment. */
export class Agents {
  readonly #db: Database;
  readonly #announce: Announce;
  readonly #nowMs: number;
  readonly #thresholds: Thresholds;
  readonly #states = new Map<string, State>();

  constructor(db: Database, announce: Announce, nowMs: number, thresholds: Thresholds) {
    this.#db = db;
    this.#announce = announce;
    this.#nowMs = nowMs;
    this.#thresholds = thresholds;
  }

  #tell(agent: string, changes: readonly Change[]): void {
    for (const { rule, from, to, rationale } of changes)
      if (rule === 'survival') this.#announce('heart.mode.changed', { agent, from, to, rationale });
  }

  current(agent: string): State {
    let state = this.#states.get(agent);
    if (!state) {
      state = storedState(this.#db, agent) ?? initialState();
      this.#states.set(agent, state);
      this.#tell(agent, passTime(state, this.#nowMs, this.#thresholds));
    }
    return state;
  }

  /** False if the event was seen before. */
  fold(agent: string, event: Event): boolean {
    if (event.key !== undefined) {
      // With no date it is never pruned, since a credit that counted again would make money.
      const heardMs = event.facts.some(({ kind }) => kind === 'credited') ? null : this.#nowMs;
      if (!this.#db.run('INSERT OR IGNORE INTO seen VALUES (?, ?, ?)', agent, event.key, heardMs))
        return false;
    }
    this.#tell(agent, fold(this.current(agent), event, this.#nowMs, this.#thresholds));
    return true;
  }

  save(): void {
    for (const [agent, state] of this.#states) {
      this.#db.run(
        'INSERT OR REPLACE INTO agents VALUES (?, ?, ?, ?, ?, ?)',
        agent,
        state.mode,
        Number(state.money.balance !== null),
        state.nowMs,
        modeDueMs(state, this.#thresholds),
        JSON.stringify(state),
      );
    }
  }
}
