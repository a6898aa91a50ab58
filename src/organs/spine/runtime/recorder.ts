import { advance } from '../core/engine/advance.ts';
import type { Entry, Fact, Outcome } from '../core/engine/entries.ts';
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
    payloads: new Map(),
    taken: [],
    letters: [],
    events: [],
    precious: false,
  };
}

/** Feeds facts to the engine, and turns what it decides into commits. Between the two, the state is ahead of the disk. */
export class Recorder {
  readonly run: RunState;
  readonly #fence: number;
  #tip: Tip;
  #listening: string;
  #entries: Entry[] = [];
  #taken: string[] = [];

  constructor(run: RunState, fence: number, tip: Tip) {
    this.run = run;
    this.#fence = fence;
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

  /** Whatever was due before the letter was sent comes first: an approval that is late finds its request expired. */
  take({ id, at: sentAt, fact }: Letter, now: number): void {
    this.recordDeadlines(sentAt, now);
    if (fact) this.record(fact, now, id);
    this.#taken.push(id);
  }

  recordDeadlines(dueBy: number, now: number): void {
    for (const { ticket, deadline } of [...this.run.waits.values()]) {
      if (deadline !== undefined && deadline <= dueBy) this.record({ type: 'deadline.reached', ticket }, now);
    }
  }

  #awaitedEvents(): string[] {
    if (this.run.waits.size === 0) return [];
    return [
      ...new Set(
        [...this.run.waits.values()].flatMap(({ wait }) => (wait.kind === 'event' ? [wait.event] : [])),
      ),
    ];
  }

  /** Takes what was recorded since the last commit, with the letters and events that have to be stored along with it. */
  drain(release?: { wakeAt: number | undefined }): { commit: Commit; entries: Entry[] } {
    const { run } = this;
    const { id, parent } = run.start;
    const entries = this.#entries.splice(0);
    const commit = emptyCommit(id, this.#fence);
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
    commit.announce = () =>
      entries.flatMap((entry) => announcements({ run: id, workflow: run.workflow.name }, entry));
    if (release) {
      const status = run.status ?? (isBusy(run) ? 'running' : 'waiting');
      commit.release = { ...release, status, endedAt: run.endedAt, tip: this.#tip };
    }
    return { commit, entries };
  }
}
