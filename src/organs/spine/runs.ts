import type { Host } from '../../platform/host.ts';
import { newId } from '../../platform/ids.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { RunSummary, RunView } from '../../protocol/runs.ts';
import type { Fact, RunStarted } from './core/engine/entries.ts';
import { allChildren, openChildren } from './core/engine/state.ts';
import { describeErasure } from './core/record/remnants.ts';
import { defined, isoTime, viewRun } from './core/record/view.ts';
import type { Journal, Letter, RunRow } from './journal/journal.ts';
import { loadFamily, loadRun } from './journal/records.ts';
import { Dispatcher } from './runtime/dispatcher.ts';
import { Keeper } from './runtime/keeper.ts';
import { isHeld } from './runtime/leases.ts';
import { withLockfiles } from './runtime/lockfiles.ts';
import { runIdFor } from './runtime/starts.ts';
import { Triggers } from './triggers.ts';

/** The runs of one home: starting them, reaching them and looking at them. */
export class Runs {
  readonly journal: Journal;
  readonly triggers: Triggers;
  readonly keeper: Keeper;
  readonly dispatcher: Dispatcher;
  readonly #host: Host;

  constructor(host: Host, journal: Journal) {
    this.journal = journal;
    this.#host = host;
    this.triggers = new Triggers(host, journal);
    this.dispatcher = new Dispatcher(host, journal, this.triggers, {
      adopt: (run) => {
        if (host.mode !== 'command') this.keeper.take([run]);
        return this.isKept();
      },
      expect: (wakeAt) => this.keeper.expect(wakeAt),
    });
    this.keeper = new Keeper(host, journal, this.dispatcher, this.triggers);
  }

  /** Whether a run goes on when no call waits for it. */
  async isKept(): Promise<boolean> {
    return this.#host.mode !== 'command' || this.keeper.isAnyUp();
  }

  /** Starts the run that `make` gives. A call that is repeated finds its run there, and carries that on. */
  async start(
    call: string | undefined,
    make: (id: string) => Promise<RunStarted>,
    detach = false,
  ): Promise<RunView> {
    const id = runIdFor(call);
    if (call !== undefined && (await this.journal.row(id)))
      return detach ? this.#detached(id) : this.resume(id);
    if (detach && !(await this.isKept())) {
      throw new AutonomicError(
        'invalid_input',
        'A detached run needs a process that stays up to carry it, and none is',
        {
          hint: 'Start one with `autonomic serve` or `autonomic start`, or leave out --detach.',
        },
      );
    }
    const { ending } = this.dispatcher;
    const start = await withLockfiles(this.#host, await make(id), ending);
    if (this.#host.mode !== 'command') ending.throwIfAborted();
    if (detach) return this.dispatcher.detach(start).then(() => this.#detached(id));
    const ended = await this.dispatcher.start(start);
    return ended ? viewRun(ended, new Map()) : this.outcome(id);
  }

  async #detached(id: string): Promise<RunView> {
    return { ...(await this.view(id)), detached: true };
  }

  async resume(id: string): Promise<RunView> {
    await this.dispatcher.carryOn(id);
    return this.outcome(id);
  }

  /** Sets a run's budget, and has all in its tree that waits for one try again. */
  async raise(id: string, fact: Extract<Fact, { type: 'budget.raised' }>): Promise<RunView> {
    const { state } = await loadRun(this.journal, id);
    if (state.status) throw new AutonomicError('ended', `Run ${id} has ended, so it needs no budget`);
    await (await this.#host.governor()).budgets.raise(id, fact.limits);
    const at = this.#host.clock.now();
    const children = [...(await loadFamily(this.journal, state, openChildren))];
    const lifts = children.flatMap(([to, child]) =>
      [...child.state.waits.values()]
        .filter(({ wait }) => wait.kind === 'budget')
        .map(({ ticket }): Letter => ({ id: newId(), to, at, fact: { type: 'wait.lifted', ticket } })),
    );
    await this.journal.post([{ id: newId(), to: id, at, fact }, ...lifts]);
    await Promise.all([id, ...lifts.map(({ to }) => to)].map((run) => this.dispatcher.carryOn(run)));
    return this.outcome(id);
  }

  /** Where a call has brought a run. If a spine that stays up cut the call short, it is to be repeated at the next. */
  async outcome(id: string): Promise<RunView> {
    const view = await this.view(id);
    if (view.ended_at || this.#host.mode === 'command' || !this.dispatcher.ending.aborted) return view;
    throw new AutonomicError(
      'closed',
      `The spine is shutting down, and run ${id} goes on at its next start`,
      {
        hint: `See: autonomic show ${id}`,
      },
    );
  }

  async view(id: string): Promise<RunView> {
    const { state, row, erasedAt } = await loadRun(this.journal, id);
    const family = await loadFamily(this.journal, state, openChildren);
    const view = viewRun(state, family);
    if (erasedAt) Object.assign(view, { erased_at: erasedAt, notice: `${describeErasure(erasedAt)}.` });
    const isKept = !state.status && (await this.keeper.isAnyUp());
    const rows = [row, ...[...family.values()].map((child) => child.row)];
    const isCarried = rows.some((each) => this.#isCarried(each, isKept));
    // The notice says that nobody keeps the deadlines.
    if (isKept && rows.some(({ wakeAt }) => wakeAt !== undefined)) delete view.notice;
    const [ahead] =
      row.concurrencyKey && !state.status ? await this.journal.queue(row.concurrencyKey, 1) : [];
    if (ahead && ahead.id !== id) {
      const { status, interrupted } = this.summary(ahead, isKept);
      view.notice = `Run ${ahead.id} holds the key, and is ${interrupted ? 'interrupted' : status}. This one starts when that one ends or is cancelled: autonomic show ${ahead.id}`;
    }
    return view.status === 'running' && !isCarried ? { ...view, interrupted: true } : view;
  }

  /** As `view`, once deadlines that passed, and letters that came, while no process was there have had their effect. */
  async settledView(id: string): Promise<RunView> {
    const view = await this.view(id);
    if (view.status !== 'waiting') return view;
    const now = this.#host.clock.now();
    const row = await this.journal.row(id);
    const isOverdue = view.waits.some(
      ({ deadline }) => deadline !== undefined && Date.parse(deadline) <= now,
    );
    return row && !isHeld(row, now) && (isOverdue || (await this.journal.inbox(id)).length > 0)
      ? this.resume(id)
      : view;
  }

  /** A runner has it, or it was handed over and is about to get one. */
  #isCarried(row: RunRow, isKept: boolean): boolean {
    return isHeld(row, this.#host.clock.now()) || (isKept && !row.lease && row.wakeAt === 0);
  }

  summary(row: RunRow, isKept: boolean): RunSummary {
    const { id, name, status, parent, startedAt, endedAt } = row;
    const interrupted = (status === 'running' && !this.#isCarried(row, isKept)) || undefined;
    return defined({
      id,
      name,
      status,
      interrupted,
      parent,
      started_at: isoTime(startedAt),
      ended_at: endedAt === undefined ? undefined : isoTime(endedAt),
    });
  }

  async #took(run: string, letter: string): Promise<boolean> {
    return (await loadRun(this.journal, run)).entries.some((entry) => entry.letter === letter);
  }

  /** Gives a fact to a run, whoever carries it, and sees it on its way. False if the run had no use for it by then. */
  async tell(run: string, fact: Fact, id: string = newId()): Promise<boolean> {
    await this.journal.post([{ id, to: run, at: this.#host.clock.now(), fact }]);
    await this.dispatcher.carryOn(run);
    return this.#got(run, id);
  }

  async #holds(run: string, letter: string): Promise<boolean> {
    return (await this.journal.inbox(run)).some(({ id }) => id === letter) || this.#took(run, letter);
  }

  /**
   * Once the run was carried on. If we were closed before a letter was read, it is safe in the inbox. Otherwise
   * one that lies there was posted again by a double of the call, and the run may have had no use for it.
   */
  #got(run: string, letter: string): Promise<boolean> {
    return this.dispatcher.ending.aborted ? this.#holds(run, letter) : this.#took(run, letter);
  }

  async #recipient(root: string, letter: string): Promise<string | undefined> {
    const family = await loadFamily(this.journal, (await loadRun(this.journal, root)).state, allChildren);
    for (const run of [root, ...family.keys()]) if (await this.#holds(run, letter)) return run;
    return undefined;
  }

  /**
   * Answers one wait of a run or of its children. Of two answers at once, one wins and the other is told so.
   * The letter has the id of the call, so a call that is repeated never answers the node's next question.
   */
  async answer(
    root: string,
    call: string | undefined,
    write: () => Promise<{ run: string; fact: Fact }>,
  ): Promise<RunView> {
    const recipient = call && (await this.#recipient(root, call));
    if (recipient) {
      for (const run of new Set([recipient, root])) await this.dispatcher.carryOn(run);
      if (await this.#got(recipient, call)) return this.outcome(root);
    } else {
      const { run, fact } = await write();
      if (await this.tell(run, fact, call)) return this.outcome(root);
    }
    throw new AutonomicError('not_waiting', 'Too late: someone else answered first, or the request ended', {
      hint: `See: autonomic why ${root}`,
    });
  }

  /** `handOver` lets the steps under way finish. `interrupt` ends them. */
  async end(how: 'handOver' | 'interrupt'): Promise<void> {
    await Promise.all([this.dispatcher.end(how), this.keeper.stop()]);
  }
}
