import type { Database } from '../../platform/database.ts';
import type { Host } from '../../platform/host.ts';
import { newId } from '../../platform/ids.ts';
import type { HandlersOf, Output } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Advisor } from '../../protocol/governor.ts';
import type {
  homeostasisOperations,
  Observation,
  Profile,
  Standing,
  Thresholds,
} from '../../protocol/homeostasis.ts';
import { describeFaults } from '../../protocol/validation.ts';
import { Agents, storedState } from './agents.ts';
import { type Event, keyOf } from './core/homeostasis/fold.ts';
import { profileOf } from './core/homeostasis/profile.ts';
import { initialState, type State } from './core/homeostasis/state.ts';
import { passTime } from './core/homeostasis/time.ts';
import { projectionOf, standingOf } from './core/homeostasis/views.ts';
import { toNanos } from './core/money.ts';
import type { Balance } from './core/report.ts';
import type { Booked, Ledger } from './ledger.ts';
import type { Vitals } from './vitals.ts';

const CHARGES_AT_ONCE = 1000;
const FAULTS_SHOWN = 20;

/** The last charge of the ledger that has been folded in. */
function cursorOf(db: Database | undefined): number {
  return db?.get<{ seq: number }>('SELECT seq FROM ledger_cursor')?.seq ?? 0;
}

function foldCharges(db: Database, agents: Agents, charges: readonly Booked[]): void {
  // Another process may have folded some since they were read.
  const cursor = cursorOf(db);
  const fresh = charges.filter(({ seq }) => seq > cursor);
  for (const { id, agent, at, nanos, input_tokens, output_tokens } of fresh) {
    const facts = [{ kind: 'spent', nanos: nanos ?? 0, tokens: input_tokens + output_tokens }] as const;
    agents.fold(agent, { key: keyOf(id, facts), atMs: at, facts });
  }
  const last = fresh.at(-1);
  if (last) db.run('UPDATE ledger_cursor SET seq = ?', last.seq);
}

/** Keeps each agent's state, for any number of processes at once. The decisions are in core/homeostasis. */
export class Controller implements Advisor {
  readonly #host: Host;
  readonly #vitals: Vitals;
  readonly #ledger: Ledger;

  constructor(host: Host, vitals: Vitals, ledger: Ledger) {
    this.#host = host;
    this.#vitals = vitals;
    this.#ledger = ledger;
  }

  get thresholds(): Thresholds {
    return this.#host.latestConfig().heart.homeostasis;
  }

  /** Folds in the ledger's new charges and then does `work`, in one commit unless the charges are many. */
  async #change(work?: (agents: Agents) => void): Promise<void> {
    for (let isLast = false; !isLast; ) {
      const charges = await this.#ledger.chargesAfter(cursorOf(this.#vitals.peek()), CHARGES_AT_ONCE);
      if (charges.length === 0 && !work) return;
      isLast = charges.length < CHARGES_AT_ONCE;
      await this.#vitals.change((db, announce) => {
        const agents = new Agents(db, announce, this.#host.clock.now(), this.thresholds);
        foldCharges(db, agents, charges);
        if (isLast) work?.(agents);
        agents.save();
      });
    }
  }

  #names(clause: string, ...parameters: number[]): string[] {
    const rows = this.#vitals
      .peek()
      ?.all<{ name: string }>(`SELECT name FROM agents ${clause}`, ...parameters);
    return rows?.map(({ name }) => name) ?? [];
  }

  #count(rows: string, ...parameters: number[]): number {
    return (
      this.#vitals.peek()?.get<{ n: number }>(`SELECT count(*) AS n FROM ${rows}`, ...parameters)?.n ?? 0
    );
  }

  catchUp(): Promise<void> {
    return this.#change();
  }

  /** The agent as it is now. This writes only if there are new charges, or time has changed a gate or the mode. */
  async state(agent: string): Promise<State> {
    await this.catchUp();
    let state = storedState(this.#vitals.peek(), agent) ?? initialState();
    if (passTime(state, this.#host.clock.now(), this.thresholds).length > 0)
      await this.#change((agents) => (state = agents.current(agent)));
    return state;
  }

  /** All or nothing. Says how many of the events were new. */
  async record(agent: string, events: readonly Event[]): Promise<number> {
    let recorded = 0;
    if (events.length > 0)
      await this.#change((agents) => (recorded = events.filter((event) => agents.fold(agent, event)).length));
    return recorded;
  }

  profile(agent: string): Promise<Profile | undefined> {
    return this.#vitals.orElseWarn('homeostasis', async () =>
      profileOf(await this.state(agent), this.thresholds),
    );
  }

  async observe(agent: string, observations: readonly Observation[]): Promise<void> {
    // A provider may report no usage, and what is not a number would spoil the stored state.
    const events = observations
      .filter(
        (each) =>
          each.kind !== 'context' || (each.used >= 0 && each.limit > 0 && each.used + each.limit < Infinity),
      )
      .map((fact) => ({ facts: [fact] }));
    await this.#vitals.orElseWarn('homeostasis', () => this.record(agent, events));
  }

  /** Announces the changes of mode that nobody has asked about. */
  async tick(): Promise<void> {
    await this.catchUp();
    const due = this.#names('WHERE due_ms <= ?', this.#host.clock.now());
    if (due.length > 0) await this.#change((agents) => due.map((agent) => agents.current(agent)));
  }

  async #standings(clause: string, ...parameters: number[]): Promise<Standing[]> {
    await this.catchUp();
    const standings = [];
    for (const agent of this.#names(clause, ...parameters))
      standings.push(standingOf(agent, await this.state(agent), this.thresholds));
    return standings;
  }

  async latest(limit: number): Promise<Output<'heart.agents'>> {
    const agents = await this.#standings('ORDER BY changed_ms DESC, name LIMIT ?', limit);
    return { agents, total: this.#count('agents') };
  }

  /** Of the agents that were ever credited. */
  async balances(): Promise<Balance[]> {
    const standings = await this.#standings('WHERE has_balance ORDER BY name');
    return standings.map(({ agent, mode, balance_usd, burn_usd }) => ({
      agent,
      mode,
      usd: balance_usd ?? 0,
      burn_usd,
      burningSince: storedState(this.#vitals.peek(), agent)?.money.burn.buckets[0]?.[0],
    }));
  }

  /** Forgets the ids of old events, but not of credits, and idle agents that never had a balance. Says how many. */
  async prune(beforeMs: number, dryRun: boolean): Promise<number> {
    const stale = ['seen WHERE heard_ms < ?', 'agents WHERE NOT has_balance AND changed_ms < ?'];
    const total = (each: (rows: string) => number): number =>
      stale.reduce((sum, rows) => sum + each(rows), 0);
    await this.catchUp();
    const found = total((rows) => this.#count(rows, beforeMs));
    if (dryRun || found === 0) return found;
    return this.#vitals.change((db) => total((rows) => db.run(`DELETE FROM ${rows}`, beforeMs)));
  }
}

async function readEvents(given: readonly unknown[]): Promise<Event[]> {
  const { IN_SECONDS, isInSeconds, readEvent } = await import('./core/homeostasis/events.ts');
  const checked = given.map((event, index) => readEvent(event, ['events', index]));
  const faults = checked.flatMap(({ value, faults = [] }, index) =>
    value && isInSeconds(value) ? [{ path: ['events', index, 'at'], message: IN_SECONDS }] : faults,
  );
  if (faults.length === 0) return checked.flatMap(({ value }) => value ?? []);
  throw new AutonomicError('invalid_input', describeFaults(faults.slice(0, FAULTS_SHOWN)), {
    hint: 'None of the events was recorded.',
  });
}

export function homeostasisHandlers(
  host: Host,
  controller: Controller,
): HandlersOf<keyof typeof homeostasisOperations> {
  return {
    async 'heart.gating'({ agent }) {
      const state = await controller.state(agent);
      const profile = profileOf(state, controller.thresholds);
      return { session_id: agent, profile, last_event_seq: state.events, last_event_ms: state.lastEventMs };
    },
    async 'heart.projection'({ agent }) {
      const state = await controller.state(agent);
      return {
        session_id: agent,
        found: state.events > 0,
        state: projectionOf(agent, state, controller.thresholds),
      };
    },
    'heart.agents': ({ limit }) => controller.latest(limit),
    async 'heart.record'({ agent, events }) {
      const useful = (await readEvents(events)).filter(({ facts }) => facts.length > 0);
      const recorded = await controller.record(agent, useful);
      return {
        session_id: agent,
        recorded,
        duplicates: useful.length - recorded,
        ignored: events.length - useful.length,
        profile: profileOf(await controller.state(agent), controller.thresholds),
      };
    },
    async 'heart.credit'({ agent, usd, id }, call) {
      const facts = [{ kind: 'credited', nanos: toNanos(usd) }] as const;
      const recorded = await controller.record(agent, [
        { key: keyOf(id ?? call.id ?? newId(), facts), facts },
      ]);
      return {
        ...standingOf(agent, await controller.state(agent), controller.thresholds),
        duplicate: recorded === 0,
      };
    },
    'heart.simulate': async (request, { caller }) =>
      (await import('./simulate.ts')).simulate(request, host.latestConfig().heart.homeostasis, caller.cwd),
  };
}
