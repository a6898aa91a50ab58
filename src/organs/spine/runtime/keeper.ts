import type { Host } from '../../../platform/host.ts';
import { fateOf } from '../../../platform/processes.ts';
import { BreakerOpen } from '../../../protocol/breakers.ts';
import { operations } from '../../../protocol/catalog.ts';
import { messageOf } from '../../../protocol/errors.ts';
import { upstreamToolOf } from '../../../protocol/upstream.ts';
import { callsIn } from '../core/definition/types.ts';
import type { Journal } from '../journal/journal.ts';
import { loadRun } from '../journal/records.ts';
import type { Triggers } from '../triggers.ts';
import type { Dispatcher } from './dispatcher.ts';
import { isHeld, LEASE_MS } from './leases.ts';

/** How often it looks for what other processes have left, and for changed workflow files. */
const SWEEP_MS = 1000;

/** How many runs it carries at once in each lane. The others wait in the journal. */
const MOST_AT_ONCE = 256;

const LONGEST_BACKOFF_MS = 3_600_000;

/** A breaker can be reset at any time, so an event that it holds back is offered again this often. */
const HELD_BACK_MS = 5000;

type Lane = { queue: Set<string>; visits: Set<Promise<void>> };

/** In a process that stays up, carries on the runs that no call does. It holds nothing for a run that waits. */
export class Keeper {
  readonly #host: Host;
  readonly #journal: Journal;
  readonly #dispatcher: Dispatcher;
  readonly #triggers: Triggers;
  readonly #work: Lane = { queue: new Set(), visits: new Set() };
  /** A deadline does not queue behind a flood of events, whose runs may be in long steps. */
  readonly #deadlines: Lane = { queue: new Set(), visits: new Set() };
  /** Runs that could not be carried on, such as those whose record is damaged. */
  readonly #setbacks = new Map<string, { until: number; pauseMs: number }>();
  #alarm: { at: number; disarm(): void } | undefined;
  #sweeping: Promise<void> | undefined;
  /** Until then, a lease that has run out may be one that its owner could not renew for want of the journal. */
  #graceUntil = 0;

  constructor(host: Host, journal: Journal, dispatcher: Dispatcher, triggers: Triggers) {
    this.#host = host;
    this.#journal = journal;
    this.#dispatcher = dispatcher;
    this.#triggers = triggers;
  }

  async start(): Promise<void> {
    const journal = this.#journal;
    const reported = await journal.triggers.files();
    const dead = (await journal.keepers()).filter(({ process }) => fateOf(process) === 'dead');
    await Promise.all([
      ...dead.map((owner) => journal.setKeeper(owner, false)),
      journal.setKeeper(this.#dispatcher.owner, true),
      this.#triggers.folder.refresh(),
    ]);
    // A file that was broken already belongs in this process's log too.
    for (const found of await journal.triggers.files())
      if (reported.some(({ problem }) => problem === found.problem)) this.#triggers.folder.report(found);
    this.#sweeping = this.#sweep();
    await this.#sweeping;
  }

  /** Once the dispatcher is ending. */
  async stop(): Promise<void> {
    this.#alarm?.disarm();
    await this.#sweeping;
    // If this cannot be stored, the end of the process says as much.
    if (this.#sweeping) await this.#journal.setKeeper(this.#dispatcher.owner, false).catch(() => {});
    await Promise.all([...this.#work.visits, ...this.#deadlines.visits]);
  }

  /** Whether this process or another on this machine stays up for the home. */
  async isAnyUp(): Promise<boolean> {
    return (await this.#journal.keepers()).some(({ process }) => fateOf(process) === 'alive');
  }

  /** Sees to it that these runs are carried on, or started, if they have something to do. */
  take(runs: Iterable<string>, lane = this.#work): void {
    if (this.#dispatcher.ending.aborted) return;
    const now = this.#host.clock.now();
    for (const id of runs)
      if (!this.#dispatcher.poke(id) && (this.#setbacks.get(id)?.until ?? 0) <= now) lane.queue.add(id);
    for (const id of lane.queue) {
      if (lane.visits.size >= MOST_AT_ONCE) return;
      lane.queue.delete(id);
      const visit = this.#visit(id)
        .then(
          () => void this.#setbacks.delete(id),
          (error) => this.#backOff(id, error),
        )
        .finally(() => {
          lane.visits.delete(visit);
          this.take([], lane);
        });
      lane.visits.add(visit);
    }
  }

  /** Sweeps no later than this. */
  expect(at: number): void {
    if (!this.#sweeping || this.#dispatcher.ending.aborted || (this.#alarm && this.#alarm.at <= at)) return;
    this.#alarm?.disarm();
    const disarm = this.#host.clock.at(at, () => {
      this.#alarm = undefined;
      this.#sweeping = this.#sweeping?.then(() => this.#sweep());
    });
    this.#alarm = { at, disarm };
  }

  async #sweep(): Promise<void> {
    const { clock } = this.#host;
    let next = clock.now() + SWEEP_MS;
    try {
      const agenda = await this.#noticingOutage(async () => {
        await this.#triggers.folder.verify();
        return this.#journal.agenda(next);
      });
      const now = clock.now();
      const due = agenda.filter(({ at }) => at <= now);
      next = agenda[due.length]?.at ?? next;
      for (const { kind, id, at } of due)
        if (kind !== 'schedule') this.take([id], kind === 'run' && at > 0 ? this.#deadlines : this.#work);
      if (due.some(({ kind }) => kind === 'schedule')) this.take(await this.#triggers.strike());
    } catch (error) {
      this.#host.warn(`Cannot look for runs that are due: ${messageOf(error)}`);
    }
    this.expect(next);
  }

  async #noticingOutage<Result>(ask: () => Promise<Result>): Promise<Result> {
    const { clock } = this.#host;
    const askedAt = clock.now();
    let hasFailed = true;
    try {
      const result = await ask();
      hasFailed = false;
      return result;
    } finally {
      if (hasFailed || clock.now() - askedAt > LEASE_MS / 15) this.#graceUntil = clock.now() + LEASE_MS / 3;
    }
  }

  async #visit(id: string): Promise<void> {
    const journal = this.#journal;
    const row = await this.#noticingOutage(() => journal.row(id));
    const now = this.#host.clock.now();
    if (row && isHeld(row, now < this.#graceUntil ? 0 : now)) return;
    if (row && (await journal.inbox(id)).length === 0) {
      if (row.wakeAt === undefined || row.wakeAt > now) return;
      // The program that has the functions looks for its run among the interrupted ones.
      if (row.status === 'running' && (await this.#lacksFunctions(id))) return journal.shelve(id, row.fence);
    }
    await this.#dispatcher.tend(id);
  }

  async #lacksFunctions(id: string): Promise<boolean> {
    const { bundle } = (await loadRun(this.#journal, id)).state.start;
    return callsIn(bundle).some(
      (name) => !operations.has(name) && !upstreamToolOf(name) && !this.#host.functions.has(name),
    );
  }

  #backOff(id: string, error: unknown): void {
    if (error instanceof BreakerOpen) {
      const pauseMs = Math.min(error.retryAfterMs, HELD_BACK_MS);
      this.#setbacks.set(id, { until: this.#host.clock.now() + pauseMs, pauseMs });
      return;
    }
    const pauseMs = Math.min(LONGEST_BACKOFF_MS, 2 * (this.#setbacks.get(id)?.pauseMs ?? SWEEP_MS));
    this.#setbacks.set(id, { until: this.#host.clock.now() + pauseMs, pauseMs });
    this.#host.warn(`Could not carry on run ${id}: ${messageOf(error)}`);
  }
}
