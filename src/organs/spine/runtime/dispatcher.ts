import { setMaxListeners } from 'node:events';
import { sleep } from '../../../platform/clock.ts';
import { homeFolder } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { newId } from '../../../platform/ids.ts';
import { identify } from '../../../platform/processes.ts';
import { relocated } from '../../../platform/restoration.ts';
import { AutonomicError, failureOf, invariant, messageOf } from '../../../protocol/errors.ts';
import type { RunStarted } from '../core/engine/entries.ts';
import { initialState, type OpenWait, type RunState } from '../core/engine/state.ts';
import type { Commit, Journal, Owner, RunRow } from '../journal/journal.ts';
import { loadRun, noSuchRun } from '../journal/records.ts';
import type { Triggers } from '../triggers.ts';
import { removeIfCleared } from '../workspaces.ts';
import { isHeld, LEASE_MS, POLL_MS } from './leases.ts';
import { giveNotices } from './notices.ts';
import { reportRun } from './oversight.ts';
import { isHere, Site } from './placement.ts';
import { askTurn, concurrencyKey, displace } from './queue.ts';
import { emptyCommit, Recorder } from './recorder.ts';
import { type Neighbours, Runner } from './runner.ts';
import { childStart, watchSecrets } from './starts.ts';
import { traceRun } from './tracing.ts';

/** How a stint of work on a run ended. */
interface Rest {
  /** Absent if the run was not ours to carry. */
  state?: RunState;
  /** Work on other runs that it set off. Nobody waits for that while holding a run, so runs cannot deadlock. */
  followUps: Promise<Rest>[];
}

interface Stint {
  rest: Promise<Rest>;
  runner?: Runner;
  /** Set once the journal has the lease. */
  leaseEnd?: number;
  wake?: Neighbours['wake'];
  /** Nobody waits for the run, but only to hear that it is stored. */
  onStored?(): void;
}

/** What a dispatcher needs of whoever stays up, here or in another process. */
interface Background {
  /** False if nobody stays up. */
  adopt(run: string): Promise<boolean>;
  /** A run was let go of until then. */
  expect(wakeAt: number): void;
}

/** Decides who carries which run: at most one runner here for each, and none while another process has it. */
export class Dispatcher {
  readonly owner: Owner;
  readonly #host: Host;
  readonly #journal: Journal;
  readonly #triggers: Triggers;
  readonly #background: Background;
  /** Runs that no call waits for. They do not hold on while they queue, or pause before a retry. */
  readonly #unattended = new Set<string>();
  readonly #stints = new Map<string, Stint>();
  readonly #ending = new AbortController();
  #stopWatching: (() => void) | undefined;
  #watchedAt = 0;
  #looking: Promise<unknown> | undefined;
  /** What becomes of every runner from now on. */
  #closing: 'handOver' | 'interrupt' | undefined;

  constructor(host: Host, journal: Journal, triggers: Triggers, background: Background) {
    const self = identify(process.pid);
    invariant(self, 'this process is alive');
    this.#host = host;
    this.#journal = journal;
    this.#triggers = triggers;
    this.#background = background;
    this.owner = { id: newId(), process: self };
    setMaxListeners(0, this.ending);
  }

  /** Aborts once no more work is taken up, so that nothing goes on waiting for an organ that is away. */
  get ending(): AbortSignal {
    return this.#ending.signal;
  }

  /** Starts a run, and works until it and whatever it set off are at rest. Gives its state if that is final. */
  async start(start: RunStarted): Promise<RunState | undefined> {
    const rest = await this.#begin(start);
    await this.#settle(rest);
    return rest.state?.status ? rest.state : undefined;
  }

  /** Starts a run, and returns once it is stored. A command leaves its steps to the process that stays up. */
  detach(start: RunStarted): Promise<void> {
    return new Promise((resolve, reject) => {
      let onFault = reject;
      const onStored = (): void => {
        onFault = (error) => this.#giveUp(start.id, error);
        if (this.#host.mode !== 'command') resolve();
      };
      this.#unwatched(start.id, () => this.#begin(start, false, onStored))
        .then((rest) => this.#settle(rest))
        .catch((error) => onFault(error))
        .then(resolve);
    });
  }

  /** Carries a run on. If another process has it, waits until that lets go. */
  async carryOn(id: string): Promise<void> {
    await this.#settle(await this.#carry(id, true));
  }

  /** Carries on a run that has mail, or starts one that was triggered. Another process may keep it once it has the mail. */
  async wake(id: string): Promise<void> {
    this.#unattended.delete(id);
    await this.#settle(await this.#wake(id));
  }

  /** As `wake`, for the spine's own sake. */
  async tend(id: string): Promise<void> {
    const work = async (): Promise<Rest> =>
      (await this.#journal.row(id)) ? this.#carry(id, false) : this.#fire(id);
    await this.#settle(await this.#unwatched(id, work));
  }

  /** Has the run's runner look for mail. False if it has none here. */
  poke(id: string): boolean {
    this.#stints.get(id)?.runner?.poke();
    return this.#stints.has(id);
  }

  /** Has these runs carried on as a follow-up of the work on `run`, with nobody waiting. False if it is not ours. */
  wakeFor(run: string, others: readonly string[]): boolean {
    const wake = this.#stints.get(run)?.wake;
    wake?.(others);
    return wake !== undefined;
  }

  /** Takes up nothing more, and resolves once every run is let go of. */
  async end(how: 'handOver' | 'interrupt'): Promise<void> {
    if (this.#closing !== 'interrupt') this.#closing = how;
    this.#ending.abort(new AutonomicError('closed', 'The spine is shutting down'));
    while (this.#stints.size > 0) {
      for (const { runner } of this.#stints.values()) runner?.[how]();
      await Promise.allSettled([...this.#stints.values()].map(({ rest }) => rest));
    }
  }

  #unwatched(id: string, work: () => Promise<Rest>): Promise<Rest> {
    // A call may be waiting for the stint that is under way.
    if (this.#stints.has(id)) return work();
    this.#unattended.add(id);
    return work().finally(() => this.#unattended.delete(id));
  }

  /** Whether the run, or one that it is a child of, is carried with no call waiting. */
  #isUnattended(id: string): boolean {
    const end = id.lastIndexOf('.');
    return this.#unattended.has(id) || (end > 0 && this.#isUnattended(id.slice(0, end)));
  }

  async #wake(id: string): Promise<Rest> {
    if (this.#stints.has(id) || (await this.#journal.row(id))) return this.#carry(id, false);
    return (await this.#background.adopt(id)) ? { followUps: [] } : this.#fire(id);
  }

  async #fire(id: string): Promise<Rest> {
    const start = await this.#triggers.startOf(id);
    return start && !this.#closing ? this.#begin(start, false) : { followUps: [] };
  }

  async #settle(first: Rest): Promise<void> {
    const rests = new Set([first]);
    for (const { followUps } of rests) for (const followUp of followUps) rests.add(await followUp);
    if (this.#host.mode !== 'command' || this.#closing) return;
    const states = [...rests].flatMap(({ state }) => state ?? []);
    await giveNotices(this.#host, states, this.ending);
  }

  #occupy(id: string, work: (stint: Stint) => Promise<Rest>): Promise<Rest> {
    const stint = {} as Stint;
    const now = this.#host.clock.now();
    // If the clock was set back, the next look would come too late for this lease.
    if (this.#stints.set(id, stint).size === 1 || now < this.#watchedAt) this.#watch(now);
    stint.rest = work(stint).finally(() => {
      this.#stints.delete(id);
      if (this.#stints.size === 0) this.#stopWatching?.();
    });
    return stint.rest;
  }

  async #begin(start: RunStarted, patient = true, onStored?: () => void): Promise<Rest> {
    if (this.#stints.has(start.id)) return this.#carry(start.id, patient);
    const rest = await this.#occupy(start.id, async (stint) => {
      stint.onStored = onStored;
      const now = this.#host.clock.now();
      const recorder = new Recorder(initialState(start, now), 1, { length: 0, hash: '' });
      recorder.record(start, now);
      const lease = { owner: this.owner, until: now + LEASE_MS };
      const create = {
        name: recorder.run.workflow.name,
        parent: start.parent?.run,
        startedAt: now,
        lease,
        concurrencyKey: concurrencyKey(recorder.run),
        chain: start.trigger?.chain,
      };
      return this.#drive(stint, recorder, create);
    });
    return rest.state ? rest : this.#carry(start.id, patient);
  }

  async #carry(id: string, patient: boolean): Promise<Rest> {
    const followUps: Promise<Rest>[] = [];
    if (patient) this.#unattended.delete(id);
    while (!this.#closing) {
      const stint = this.#stints.get(id);
      stint?.runner?.poke();
      const rest = await (stint?.rest ?? this.#occupy(id, (own) => this.#takeOver(id, own)));
      followUps.push(Promise.resolve(rest));
      if (this.#closing) break;
      const hasMail = (await this.#journal.inbox(id)).length > 0;
      if (!hasMail && (rest.state || !patient || (await this.#journal.row(id))?.endedAt !== undefined)) break;
      if (!rest.state) await sleep(this.#host.clock, POLL_MS);
    }
    return { followUps };
  }

  async #takeOver(id: string, stint: Stint): Promise<Rest> {
    const host = this.#host;
    const row = await this.#journal.row(id);
    if (!row) throw await noSuchRun(this.#journal, id);
    const isTaken = row.lease?.owner.id !== this.owner.id && isHeld(row, host.clock.now());
    if (row.endedAt !== undefined || isTaken) return { followUps: [] };
    const until = host.clock.now() + LEASE_MS;
    const fence = await this.#journal.claim(id, row.fence, this.owner, until);
    if (fence === undefined) return { followUps: [] };
    stint.leaseEnd = until;

    try {
      return this.#drive(stint, await this.#recover(row, fence));
    } catch (error) {
      await this.#journal.commit({
        ...emptyCommit(id, fence),
        release: { status: row.status, tip: row.tip, wakeAt: row.wakeAt },
      });
      if (this.#closing) return { followUps: [] };
      throw error;
    }
  }

  /** Reads a run that was just claimed, and clears away what its last runner left. */
  async #recover({ id }: RunRow, fence: number): Promise<Recorder> {
    const host = this.#host;
    const { state, tip } = await loadRun(this.#journal, id);
    watchSecrets(state.start.bundle, host.secrets);
    if ([...state.steps.values()].some(({ action }) => action.kind === 'run' || action.kind === 'call')) {
      // A host that is away is told before the run's next command.
      await new Site(host, state, fence).stopStrays(this.ending).catch((error) => {
        if (failureOf(error).code !== 'host_away') throw error;
      });
    }
    const recorder = new Recorder(state, fence, tip);
    // A cancel must find a wait for a budget as it is, since it ends one even under `finally`.
    const isCancelled = (await this.#journal.inbox(id)).some(({ fact }) => fact?.type === 'cancel.requested');
    const blocked = [...state.waits.values()].filter(
      ({ wait }) => wait.kind === 'blocked' || (wait.kind === 'budget' && !isCancelled),
    );
    recorder.record({ type: 'runner.lost' }, host.clock.now());
    for (const { ticket } of blocked) recorder.record({ type: 'wait.lifted', ticket }, host.clock.now());
    return recorder;
  }

  async #drive(stint: Stint, recorder: Recorder, create?: Commit['create']): Promise<Rest> {
    const [host, journal, { run }] = [this.#host, this.#journal, recorder];
    const { id } = run.start;
    const followUps: Promise<Rest>[] = [];
    const wake = (runs: readonly string[]): void => {
      for (const other of new Set(runs)) {
        const work = (): Promise<Rest> => this.#wake(other).catch((error) => this.#giveUp(other, error));
        followUps.push(this.#isUnattended(id) ? this.#unwatched(other, work) : work());
      }
    };
    let displaces = run.workflow.concurrency?.mode === 'cancel';
    const neighbours: Neighbours = {
      wake,
      isUnattended: () => this.#isUnattended(id),
      refreshTriggers: () => this.#triggers.folder.refresh(),
      leaseEnd: () => stint.leaseEnd ?? 0,
      committed: ({ release }) => {
        stint.leaseEnd ??= create?.lease?.until;
        stint.onStored?.();
        if (release?.wakeAt) this.#background.expect(release.wakeAt);
      },
      carryChild: async (parent, wait) =>
        void followUps.push(Promise.resolve(await this.#carryChild(parent, wait))),
      askTurn: async (_, wanted) => {
        const letters = displaces ? await displace(journal, id, wanted, host.clock.now()) : [];
        displaces = false;
        if (letters.length > 0) await journal.post(letters);
        wake(letters.map(({ to }) => to));
        return askTurn(journal, id, wanted, host.clock.now());
      },
    };

    const hasOwnWorkspace =
      (run.workflow.workspace === 'fresh' || run.start.trigger !== undefined) && isHere(host, run.start);
    // A host that took the place of a lost one has not got its workspaces, and must not make as if.
    if (hasOwnWorkspace && (create || !run.start.host)) homeFolder(relocated(host, run.start.workspace));
    stint.wake = wake;
    stint.runner = new Runner(host, journal, neighbours, recorder);
    if (stint.onStored && host.mode === 'command') stint.runner.handOver();
    if (this.#closing) stint.runner[this.#closing]();
    if (!(await stint.runner.drive(create))) return { followUps };
    if (run.status) traceRun(host, run);
    if (run.status && hasOwnWorkspace) await removeIfCleared(host, run);
    if (run.status && run.workflow.on && !run.start.parent) await reportRun(host, run);
    return { state: run, followUps };
  }

  async #carryChild(parent: RunState, open: OpenWait): Promise<Rest> {
    const start = childStart(parent, open, this.#host.home);
    const exists = (await this.#journal.row(start.id)) !== undefined;
    return exists ? this.#carry(start.id, true) : this.#begin(start);
  }

  #giveUp(id: string, error: unknown): Rest {
    this.#host.warn(`Could not carry on run ${id}: ${messageOf(error)}`);
    return { followUps: [] };
  }

  /** While any run is ours: hands on mail from other processes, and keeps the leases. */
  #watch(renewedAt: number): void {
    const { clock } = this.#host;
    this.#stopWatching?.();
    this.#watchedAt = clock.now();
    this.#stopWatching = clock.at(this.#watchedAt + POLL_MS, () => {
      const now = clock.now();
      // While the journal is away, one look waits for it and no more join it.
      const renews = !this.#looking && now - renewedAt >= LEASE_MS / 6;
      this.#watch(renews ? now : renewedAt);
      this.#looking ??= this.#look(renews).finally(() => (this.#looking = undefined));
    });
  }

  /** The runners meet any fault at their next commit, where there is someone to tell. */
  #look(renews: boolean): Promise<unknown> {
    return Promise.allSettled([
      this.#journal.runsWithMail().then((runs) => runs.map((id) => this.poke(id))),
      renews && this.#renew(),
    ]);
  }

  /** Whoever took a run over may not have reached its commands, so they are ended from here too. */
  async #renew(): Promise<void> {
    const until = this.#host.clock.now() + LEASE_MS;
    const held = new Map([...this.#stints].filter(([, { leaseEnd }]) => leaseEnd !== undefined));
    const kept = new Set(await this.#journal.renew([...held.keys()], this.owner, until));
    for (const [id, stint] of held) {
      if (kept.has(id)) stint.leaseEnd = until;
      else stint.runner?.interrupt();
    }
  }
}
