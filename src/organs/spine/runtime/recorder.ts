import { nameOf } from '../../../protocol/events.ts';
import { advance } from '../core/engine/advance.ts';
import { awaitedEvent, type Entry, type Fact, type Outcome } from '../core/engine/entries.ts';
import { isBusy, type RunState } from '../core/engine/state.ts';
import { announcements, envelope } from '../core/record/announcements.ts';
import { seal } from '../journal/chain.ts';
import type { Commit, Letter, Tip } from '../journal/journal.ts';

function resultOf({ status, outputs = {}, error }: RunState): Outcome {
  return status === 'succeeded' ? { output: outputs } : { error };
}

export function emptyCommit(run: string, fence: number): Commit {
  return {
    run,
    fence,
    entries: [],
    payloads: [],
    taken: [],
    letters: [],
    events: [],
    precious: false,
  };
}

/** Feeds facts to the engine, and turns what it decides into commits. Between the two, the state is ahead of the disk. */
export class Recorder {
  readonly run: RunState;
  readonly fence: number;
  #tip: Tip;
  #listening: string;
  #entries: Entry[] = [];
  #taken: string[] = [];
  /** The deadline of an event wait counts only up to this time. */
  #heardUntil = 0;

  constructor(run: RunState, fence: number, tip: Tip) {
    this.run = run;
    this.fence = fence;
    this.#tip = tip;
    this.#listening = this.#awaitedEvents().join();
  }

  get isDirty(): boolean {
    return this.#entries.length > 0 || this.#taken.length > 0;
  }

  record(fact: Fact, at: number, letter?: string): void {
    const decisions = advance(this.run, fact, at);
    if (decisions)
      this.#entries.push({ seq: this.#tip.length + this.#entries.length + 1, at, letter, fact, decisions });
  }

  /**
   * `heardUntil`: all events from before this time are among the letters, or were taken. A late event stays in
   * the inbox until then, since it may have overtaken one that was in time.
   */
  takeAll(letters: readonly Letter[], now: number, heardUntil: number): void {
    const late = letters.filter((letter) => !this.#take(letter, now));
    this.#heardUntil = heardUntil;
    for (const letter of late) this.#take(letter, now);
  }

  /** Whatever was due before the letter was sent comes first: an approval that is late finds its request expired. */
  #take({ id, at: sentAt, fact }: Letter, now: number): boolean {
    if (fact?.type === 'event.received' && this.unheard(Math.min(sentAt, now)).includes(nameOf(fact.event)))
      return false;
    this.recordDeadlines(sentAt, now);
    if (fact) this.record(fact, now, id);
    this.#taken.push(id);
    return true;
  }

  recordDeadlines(dueBy: number, now: number): void {
    for (const { ticket, wait, deadline } of [...this.run.waits.values()]) {
      const limit = wait.kind === 'event' ? Math.min(dueBy, this.#heardUntil) : dueBy;
      if (deadline !== undefined && deadline <= limit) this.record({ type: 'deadline.reached', ticket }, now);
    }
  }

  /** The events whose waits are due by then, but that may yet turn out to have come in time. */
  unheard(dueBy: number): string[] {
    if (dueBy <= this.#heardUntil) return [];
    return [...this.run.waits.values()].flatMap(({ wait, deadline = 0 }) =>
      wait.kind === 'event' && deadline > this.#heardUntil && deadline <= dueBy ? wait.event : [],
    );
  }

  #awaitedEvents(): string[] {
    if (this.run.waits.size === 0) return [];
    return [...new Set([...this.run.waits.values()].flatMap(({ wait }) => awaitedEvent(wait) ?? []))];
  }

  /** Takes what was recorded since the last commit, with the letters and events that have to be stored along with it. */
  drain(release?: { wakeAt: number | undefined }): { commit: Commit; entries: Entry[] } {
    const { run } = this;
    const { id, parent } = run.start;
    const entries = this.#entries.splice(0);
    const commit = emptyCommit(id, this.fence);
    commit.taken = this.#taken.splice(0);

    for (const entry of entries) {
      const stored = seal(entry, this.#tip.hash, commit.payloads);
      commit.entries.push(stored);
      commit.precious ||= entry.fact.type === 'step.finished' || entry.fact.type === 'step.blocked';
      this.#tip = { length: stored.seq, hash: stored.hash };
      const send = (to: string, fact: Fact): void =>
        void commit.letters.push({ id: `${id}#${entry.seq}`, to, at: entry.at, fact });

      for (const decision of entry.decisions) {
        if (decision.type === 'event.emitted')
          commit.events.push(envelope(id, entry, decision.id, decision.event, decision.payload));
        if (decision.type === 'run.settled' && parent)
          send(parent.run, {
            type: 'child.settled',
            ticket: parent.ticket,
            usage: run.usage,
            worked_ms: run.workedMs,
            ...resultOf(run),
          });
        const stopped = decision.type === 'stop.ordered' ? run.waits.get(decision.ticket)?.wait : undefined;
        if (stopped?.kind === 'child')
          send(stopped.run, {
            type: 'cancel.requested',
            by: id,
            via: 'workflow',
            reason: `stopped by its parent run ${id}`,
          });
      }
    }

    const listening = this.#awaitedEvents();
    if (listening.join() !== this.#listening) commit.listening = listening;
    this.#listening = listening.join();
    // An agent could give its run the name and the ending that a workflow of the operator's waits for.
    if (!run.start.ceiling)
      commit.announce = () =>
        entries.flatMap((entry) => announcements({ run: id, workflow: run.workflow.name }, entry));
    if (release) {
      const status = run.status ?? (isBusy(run) ? 'running' : 'waiting');
      commit.release = { ...release, status, endedAt: run.endedAt, tip: this.#tip };
    }
    return { commit, entries };
  }
}
