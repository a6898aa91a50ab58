import { admitData, newEvent } from '../../platform/events.ts';
import type { Host } from '../../platform/host.ts';
import { newId } from '../../platform/ids.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { type Envelope, eventName, nameOf } from '../../protocol/events.ts';
import type { CallContext } from '../../protocol/operation.ts';
import type { RunSummary, RunView } from '../../protocol/runs.ts';
import { check, describeFaults } from '../../protocol/validation.ts';
import type { Fact, RunStarted } from './core/engine/entries.ts';
import { allChildren, openChildren } from './core/engine/state.ts';
import { announcer } from './core/record/announcements.ts';
import { defined, isoTime, viewRun } from './core/record/view.ts';
import type { Journal, RunRow } from './journal/journal.ts';
import { loadFamily, loadRun } from './journal/records.ts';
import { Dispatcher } from './runtime/dispatcher.ts';
import { Keeper } from './runtime/keeper.ts';
import { isHeld, POLL_MS } from './runtime/leases.ts';
import { withLockfiles } from './runtime/lockfiles.ts';
import { runIdFor } from './runtime/starts.ts';
import { Triggers } from './triggers.ts';

/** The runs of one home: starting them, reaching them and looking at them. */
export class Runs {
  readonly journal: Journal;
  readonly triggers: Triggers;
  readonly keeper: Keeper;
  readonly #host: Host;
  readonly #dispatcher: Dispatcher;

  constructor(host: Host, journal: Journal) {
    this.journal = journal;
    this.#host = host;
    this.triggers = new Triggers(host, journal);
    this.#dispatcher = new Dispatcher(host, journal, this.triggers, {
      adopt: (run) => {
        if (host.mode !== 'command') this.keeper.take([run]);
        return this.#isKept();
      },
      expect: (wakeAt) => this.keeper.expect(wakeAt),
    });
    this.keeper = new Keeper(host, journal, this.#dispatcher, this.triggers);
  }

  /** Whether a run goes on when no call waits for it. */
  async #isKept(): Promise<boolean> {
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
    if (detach && !(await this.#isKept())) {
      throw new AutonomicError(
        'invalid_input',
        'A detached run needs a process that stays up to carry it, and none is',
        {
          hint: 'Start one with `autonomic serve` or `autonomic start`, or leave out --detach.',
        },
      );
    }
    const { ending } = this.#dispatcher;
    const start = await withLockfiles(this.#host, await make(id), ending);
    if (this.#host.mode !== 'command') ending.throwIfAborted();
    if (detach) return this.#dispatcher.detach(start).then(() => this.#detached(id));
    const ended = await this.#dispatcher.start(start);
    return ended ? viewRun(ended, new Map()) : this.outcome(id);
  }

  async #detached(id: string): Promise<RunView> {
    return { ...(await this.view(id)), detached: true };
  }

  async resume(id: string): Promise<RunView> {
    await this.#dispatcher.carryOn(id);
    return this.outcome(id);
  }

  /** Where a call has brought a run. If a spine that stays up cut the call short, it is to be repeated at the next. */
  async outcome(id: string): Promise<RunView> {
    const view = await this.view(id);
    if (view.ended_at || this.#host.mode === 'command' || !this.#dispatcher.ending.aborted) return view;
    throw new AutonomicError(
      'closed',
      `The spine is shutting down, and run ${id} goes on at its next start`,
      {
        hint: `See: autonomic show ${id}`,
      },
    );
  }

  async view(id: string): Promise<RunView> {
    const { state, row } = await loadRun(this.journal, id);
    const family = await loadFamily(this.journal, state, openChildren);
    const view = viewRun(state, family);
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
    await this.#dispatcher.carryOn(run);
    return this.#got(run, id);
  }

  /** If we were closed before a letter was read, it is safe in the inbox. */
  async #got(run: string, letter: string): Promise<boolean> {
    return (await this.journal.inbox(run)).some(({ id }) => id === letter) || this.#took(run, letter);
  }

  async #recipient(root: string, letter: string): Promise<string | undefined> {
    const family = await loadFamily(this.journal, (await loadRun(this.journal, root)).state, allChildren);
    for (const run of [root, ...family.keys()]) if (await this.#got(run, letter)) return run;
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
      await this.#dispatcher.carryOn(root);
      if (await this.#got(recipient, call)) return this.outcome(root);
    } else {
      const { run, fact } = await write();
      if (await this.tell(run, fact, call)) return this.outcome(root);
    }
    throw new AutonomicError('not_waiting', 'Too late: someone else answered first, or the request ended', {
      hint: `See: autonomic why ${root}`,
    });
  }

  async emit(request: Request<'spine.emit'>, context: CallContext): Promise<Output<'spine.emit'>> {
    await this.triggers.folder.refresh();
    const event = newEvent(this.#host, 'spine', request, context);
    const [{ id }, { caller, id: call }] = [event, context];
    const woken = await this.journal.emit(event, { call });
    if (woken) this.#host.flagOutbox();
    const duplicate = !woken;
    // A step cannot wait for those who listen: its own run may be one of them.
    if (caller.run !== undefined && this.#dispatcher.wakeFor(caller.run, woken ?? []))
      return { id, duplicate, runs: [] };

    const isKept = await this.#isKept();
    // With nobody up, what an earlier command triggered and did not live to start falls to this one.
    const stranded = isKept
      ? []
      : (await this.journal.agenda(1)).filter(({ kind, id }) => kind === 'firing' && !woken?.includes(id));
    const [takers] = await Promise.all([
      Promise.all((woken ?? []).map((run) => this.#handOn(id, run, isKept))),
      ...stranded.map(({ id }) => this.#dispatcher.wake(id)),
    ]);
    return { id, duplicate, runs: takers.flatMap((row) => (row ? this.summary(row, isKept) : [])) };
  }

  /** Carries on a run that got the event, or starts one that it triggered. Gives the run, if that took the event. */
  async #handOn(event: string, run: string, isKept: boolean): Promise<RunRow | undefined> {
    const start = await this.triggers.startOf(run);
    if (start) await (isKept ? this.#dispatcher.detach(start) : this.#dispatcher.start(start));
    else await this.#dispatcher.wake(run);
    if (!(await this.journal.row(run))) return undefined;
    const { row, state, entries } = await loadRun(this.journal, run);
    return state.start.trigger?.event.id === event || entries.some(({ letter }) => letter === event)
      ? row
      : undefined;
  }

  /** Takes an event from the bus. The runs that it wakes are carried on with nobody waiting. */
  async consume(given: Envelope): Promise<void> {
    const { faults } = check(eventName, nameOf(given), ['schema']);
    if (faults) throw new AutonomicError('invalid_input', describeFaults(faults));
    await this.triggers.folder.refresh();
    const { id, schema, at, payload, ...rest } = given;
    const { secrets } = this.#host;
    const event = { ...given, ...secrets.redact(rest), payload: admitData('The payload', payload, secrets) };
    // What a run of ours announced had its effect as it was committed.
    const run = announcer(event);
    if (run !== undefined && (await this.journal.row(run))) return;
    const woken = (await this.journal.emit(event, { consumed: true })) ?? [];
    this.keeper.take(woken);
    // A runner that was just letting go has missed its letter.
    if (woken.length > 0) this.keeper.expect(this.#host.clock.now() + POLL_MS);
  }

  /** `handOver` lets the steps under way finish. `interrupt` ends them. */
  async end(how: 'handOver' | 'interrupt'): Promise<void> {
    await Promise.all([this.#dispatcher.end(how), this.keeper.stop()]);
  }
}
