import type { Host } from '../../../platform/host.ts';
import { AutonomicError, type Failure, failureOf } from '../../../protocol/errors.ts';
import { type Decision, type Fact, HANDED_OVER, type Wait } from '../core/engine/entries.ts';
import { isBusy, type OpenStep, type OpenWait, type RunState } from '../core/engine/state.ts';
import type { Commit, Journal } from '../journal/journal.ts';
import { Halt } from './halt.ts';
import { POLL_MS } from './leases.ts';
import { scanChanges } from './lockfiles.ts';
import { Site } from './placement.ts';
import type { Recorder } from './recorder.ts';
import { performStep } from './steps.ts';

/** A pause before a retry that is this short is sat out, if a call waits for the run. Any other holds no process. */
const LONGEST_PAUSE_MS = 60_000;

const INTERRUPTED = new AutonomicError('interrupted', 'Its runner was closed before it could start');
const NO_ROOM = {
  code: 'disk_full',
  message: 'The disk is full, so its result could not be recorded',
  hint: 'Free some space, and resume.',
};

const ON_HOLD = {
  code: 'restored',
  message: 'The run comes from a backup, and the original may have done this step since',
  hint: 'If it did not, resume the run. If it did, cancel it',
};

/** Waits that end from outside, whether or not the run was interrupted. */
const RESTFUL: readonly Wait['kind'][] = ['approval', 'event', 'unknown', 'turn', 'budget'];

function lacksSecret({ wait }: OpenWait): boolean {
  return wait.kind === 'blocked' && wait.reason.code === 'missing_secret';
}

/** What a runner needs done to other runs. */
export interface Neighbours {
  /** Starts or carries on the child run that `wait` is for, until it ends or has to wait. */
  carryChild(parent: RunState, wait: OpenWait): Promise<void>;
  /** Brings the triggers up to date with their files. */
  refreshTriggers(): Promise<void>;
  /** When the run's lease ends, as last renewed. */
  leaseEnd(): number;
  /** A commit is on the disk. */
  committed(commit: Commit): void;
  /** These runs have mail, or were triggered. */
  wake(runs: readonly string[]): void;
  /** No call waits for the run, and a keeper brings it back if it rests. */
  isUnattended(): boolean;
  /** `soon`: the runs ahead in the queue are being worked on. `later`: they wait themselves. */
  askTurn(run: RunState, key: string): Promise<'now' | 'soon' | 'later' | Fact>;
}

/**
 * Carries one run on while it holds the lease. Each lap records the facts that have come in, commits them
 * with the decisions that follow, and only then acts on those. So every intent is durable before its effect.
 */
export class Runner {
  readonly #host: Host;
  readonly #journal: Journal;
  readonly #neighbours: Neighbours;
  readonly #recorder: Recorder;
  readonly #run: RunState;
  readonly #site: Site;

  /** By ticket: the steps under way, and the child runs and the scan that were taken up. */
  readonly #started = new Map<number, Halt | undefined>();
  readonly #jobs = new Set<Promise<void>>();
  readonly #arrived: Fact[] = [];
  #hasMail = true;
  #stirred = false;
  #alarm: (() => void) | undefined;
  /** Why no further step starts. */
  #closing: Failure | undefined;
  #isOnHold = false;
  #fault: unknown;
  /** Every event that was acknowledged before this time has reached the journal. With no bus, all have. */
  #heardUntil: number;
  #isCatchingUp = false;

  constructor(host: Host, journal: Journal, neighbours: Neighbours, recorder: Recorder) {
    this.#host = host;
    this.#journal = journal;
    this.#neighbours = neighbours;
    this.#recorder = recorder;
    this.#run = recorder.run;
    this.#site = new Site(host, recorder.run, recorder.fence, neighbours.leaseEnd);
    this.#heardUntil = host.caughtUp ? 0 : Number.POSITIVE_INFINITY;
  }

  /** There may be mail. */
  poke(): void {
    this.#hasMail = true;
    this.#stir();
  }

  /** Lets the steps under way finish, and leaves the rest to the next spine that stays up. */
  handOver(): void {
    this.#closing ??= HANDED_OVER;
    this.#stir();
  }

  /** Ends the steps under way. A command was stopped on purpose, so its run is left for `resume`. */
  interrupt(): void {
    this.#closing ??= this.#host.mode === 'command' ? failureOf(INTERRUPTED) : HANDED_OVER;
    for (const halt of this.#started.values()) halt?.abort(INTERRUPTED);
    this.#stir();
  }

  #stir(): void {
    this.#stirred = true;
    this.#alarm?.();
  }

  /** Until the run ends or has to wait. False if the lease was lost on the way. */
  async drive(create?: Commit['create']): Promise<boolean> {
    let queued = false;
    // Only a parent knows of a run before it is made, and so can have written to it.
    this.#hasMail = !create || create.parent !== undefined;
    try {
      this.#isOnHold = this.#mayBeOnHold(create) && (await this.#journal.isOnHold(this.#run.start.id));
      for (let first = true; ; first = false) {
        this.#stirred = false;
        await this.#gather();
        const turn = this.#run.waits.get(1)?.wait;
        // A new run has no place in the queue until it is stored.
        queued =
          turn?.kind === 'turn' && ((first && create !== undefined) || (await this.#awaitTurn(turn.key)));
        const resting =
          !this.#hasWork() && (this.#closing !== undefined || (!queued && !this.#sitsOutRetry()));

        if (resting || this.#recorder.isDirty) {
          const { commit, entries } = this.#recorder.drain(resting ? { wakeAt: this.#wakeAt() } : undefined);
          if (first || resting || commit.events.length > 0) await this.#neighbours.refreshTriggers();
          const woken = await this.#journal.commit(first ? { ...commit, create } : commit);
          if (!woken) return false;
          this.#host.flagOutbox();
          this.#neighbours.committed(commit);
          // A run may have emitted just what it waits for. If it has let go already, it is woken like any other.
          if (woken.length > 0) this.#neighbours.wake(woken);
          if (resting) return true;
          for (const { decisions } of entries) for (const decision of decisions) this.#act(decision);
        }
        if (first) for (const wait of this.#run.waits.values()) this.#takeUp(wait);
        if (!(first && queued)) await this.#idle(queued);
      }
    } finally {
      // Whoever takes over must find the commands dead.
      this.interrupt();
      await Promise.all(this.#jobs);
    }
  }

  /** A run that was just asked for is in no backup. One that an organ started touches only what was restored with it. */
  #mayBeOnHold(create: Commit['create']): boolean {
    const { parent, trigger, via } = this.#run.start;
    return via !== 'workflow' && (!create || parent !== undefined || trigger !== undefined);
  }

  async #gather(): Promise<void> {
    if (this.#fault) throw this.#fault;
    // Another process may have stored an answer in time, so a deadline counts only after a look that began past it.
    const lookedAt = this.#host.clock.now();
    const isDue = this.#run.waits.size > 0 && this.#earliest([...this.#run.waits.values()]) <= lookedAt;
    const hadMail = (this.#hasMail || isDue) && !this.#closing;
    this.#hasMail = false;
    // What was heard by now is among the letters.
    const heardUntil = this.#heardUntil;
    const letters = hadMail ? await this.#journal.inbox(this.#run.start.id) : [];
    const now = this.#host.clock.now();
    for (const fact of this.#arrived.splice(0)) this.#recorder.record(fact, now);
    this.#recorder.takeAll(letters, now, heardUntil);
    if (!this.#closing) {
      this.#recorder.recordDeadlines(lookedAt, now);
      return this.#catchUp(now);
    }
    // A step that will not start says so in the commit that holds its intent, so no crash can put it in doubt.
    for (const { ticket } of this.#run.steps.values())
      if (!this.#started.has(ticket))
        this.#recorder.record({ type: 'step.blocked', ticket, reason: this.#closing }, now);
  }

  /** An event that came in time may still be on the bus. Only the deadline that it would beat waits for it. */
  #catchUp(now: number): void {
    if (this.#isCatchingUp || this.#recorder.unheard(now).length === 0) return;
    this.#isCatchingUp = true;
    void this.#host.caughtUp?.().then(() => {
      this.#isCatchingUp = false;
      this.#heardUntil = now;
      this.poke();
    });
  }

  #wakeAt(): number | undefined {
    const run = this.#run;
    if (run.status) return undefined;
    const waits = [...run.waits.values()];
    if (this.#closing === HANDED_OVER) return 0;
    if (this.#closing && (isBusy(run) || waits.some(({ wait }) => !RESTFUL.includes(wait.kind))))
      return undefined;
    // A triggered run that a command carried on may need a secret that only `serve` has.
    const isForServe = this.#host.mode === 'command' && run.start.by === 'trigger' && waits.some(lacksSecret);
    const deadline = isBusy(run) || isForServe ? 0 : this.#earliest(waits);
    return Number.isFinite(deadline) ? deadline : undefined;
  }

  /** Whether to stay and ask again. */
  async #awaitTurn(key: string): Promise<boolean> {
    const answer = await this.#neighbours.askTurn(this.#run, key);
    if (answer === 'soon' || answer === 'later') return answer === 'soon' && !this.#neighbours.isUnattended();
    this.#recorder.record(
      answer === 'now' ? { type: 'wait.lifted', ticket: 1 } : answer,
      this.#host.clock.now(),
    );
    return false;
  }

  #hasWork(): boolean {
    const { steps, waits, status } = this.#run;
    if (status) return false;
    // The next lap throws it. To let go instead would leave a child that nobody starts.
    if (this.#fault) return true;
    if (this.#jobs.size > 0 || this.#arrived.length > 0 || (this.#hasMail && !this.#closing)) return true;
    if (this.#isCatchingUp && !this.#closing) return true;
    for (const ticket of steps.keys()) if (!this.#started.has(ticket)) return true;
    return (
      !this.#closing &&
      [...waits.values()].some(
        ({ wait, ticket }) => (wait.kind === 'child' || wait.kind === 'scan') && !this.#started.has(ticket),
      )
    );
  }

  #earliest(waits: OpenWait[]): number {
    return waits.reduce(
      (soonest, { deadline = soonest }) => Math.min(soonest, deadline),
      Number.POSITIVE_INFINITY,
    );
  }

  #sitsOutRetry(): boolean {
    const due = this.#earliest([...this.#run.waits.values()].filter(({ wait }) => wait.kind === 'retry'));
    return due - this.#host.clock.now() <= (this.#neighbours.isUnattended() ? 0 : LONGEST_PAUSE_MS);
  }

  async #idle(polling: boolean): Promise<void> {
    if (this.#stirred) return;
    const { clock } = this.#host;
    const until = polling
      ? clock.now() + POLL_MS
      : this.#closing
        ? Number.POSITIVE_INFINITY
        : this.#earliest(
            [...this.#run.waits.values()].filter(({ wait }) => !this.#isCatchingUp || wait.kind !== 'event'),
          );
    let disarm: (() => void) | undefined;
    await new Promise<void>((resolve) => {
      this.#alarm = resolve;
      if (Number.isFinite(until)) disarm = clock.at(until, resolve);
    });
    disarm?.();
  }

  #act(decision: Decision): void {
    if (!('ticket' in decision)) return;
    const step = this.#run.steps.get(decision.ticket);
    const wait = this.#run.waits.get(decision.ticket);
    if (decision.type === 'step.started' && step) this.#perform(step);
    if (decision.type === 'wait.opened' && wait) this.#takeUp(wait);
    if (decision.type !== 'stop.ordered') return;
    this.#started.get(decision.ticket)?.abort(new AutonomicError(decision.why.code, decision.why.message));
    // The child has been sent a letter, and may be at rest.
    if (wait) this.#takeUp(wait, true);
  }

  #track(work: Promise<unknown>): void {
    const job: Promise<void> = work
      .catch((error) => {
        this.#fault ??= error;
      })
      .then(() => {
        this.#jobs.delete(job);
        this.#stir();
      });
    this.#jobs.add(job);
  }

  #perform(step: OpenStep): void {
    const { ticket, stopped } = step;
    const halt = new Halt();
    this.#started.set(ticket, halt);
    const obstacle =
      stopped ?? this.#closing ?? (this.#isOnHold ? ON_HOLD : this.#journal.hasRoom() ? undefined : NO_ROOM);
    const report = (fact: Fact | undefined): void => {
      if (fact) this.#arrived.push(fact);
      this.#started.set(ticket, undefined);
    };
    // Saying that a step never began spares it the doubt that a crash would leave.
    const done = obstacle
      ? Promise.resolve<Fact>({ type: 'step.blocked', ticket, reason: obstacle })
      : performStep(this.#host, this.#run, this.#site, step, halt);
    this.#track(done.then(report));
  }

  /** Most waits end from outside. A child run and the scan need work from here. */
  #takeUp(wait: OpenWait, again = false): void {
    if (this.#closing || (this.#started.has(wait.ticket) && !again)) return;
    if (wait.wait.kind === 'child') this.#carryChild(wait);
    if (wait.wait.kind === 'scan') this.#scan(wait);
  }

  #scan({ ticket }: OpenWait): void {
    const halt = new Halt();
    this.#started.set(ticket, halt);
    const done = scanChanges(this.#host, this.#run.start, halt.signal);
    // One that was cut short is done again by the next runner.
    this.#track(
      done.then((result) => {
        if (!halt.reason && result !== 'closed')
          this.#arrived.push({ type: 'scan.finished', ticket, result });
      }),
    );
  }

  #carryChild(wait: OpenWait): void {
    this.#started.set(wait.ticket, undefined);
    this.#track(this.#neighbours.carryChild(this.#run, wait).then(() => this.poke()));
  }
}
