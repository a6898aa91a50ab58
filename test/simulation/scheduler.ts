import { setImmediate } from 'node:timers';
import type { Random } from './random.ts';

/** Noon, so that no daily budget begins anew. */
const EPOCH = Date.UTC(2030, 0, 15, 12);

/** A dead process does nothing more. A frozen one does what fell due once it wakes. */
export type Process = { name: string; isDead: boolean; frozenUntil: number };

type Event = { at: number; action?: () => void; process?: Process };

/** Node runs all promise callbacks between two immediates, and a batch of them needs no system call. */
const BATCH = 64;

/** Virtual time. It does one event, lets the code run until all of it waits again, and only then does the next. */
export class Scheduler {
  now = EPOCH;
  /** The process whose code is running. */
  current: Process | undefined;
  /** Absent unless it was asked for, so that a line which nobody reads costs nothing. */
  readonly note: ((who: string, what: string) => void) | undefined;
  readonly #random: Random;
  /** Latest first. */
  readonly #events: Event[] = [];
  #isStopped = false;

  constructor(random: Random, trace?: string[]) {
    this.#random = random;
    this.note =
      trace &&
      ((who, what) =>
        trace.push(`${((this.now - EPOCH) / 1000).toFixed(3).padStart(8)} ${who.padEnd(7)} ${what}`));
  }

  /** Gives a function that calls it off. With no process, it happens whoever dies. */
  at(timeMs: number, action: () => void, process?: Process): () => void {
    const event: Event = { at: Math.max(timeMs, this.now), action, process };
    this.#insert(event);
    return () => {
      event.action = undefined;
    };
  }

  after(ms: number, action: () => void, process?: Process): () => void {
    return this.at(this.now + ms, action, process);
  }

  sleep(ms: number, process?: Process): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve, process));
  }

  stop(): void {
    this.#isStopped = true;
  }

  /** Until it is stopped, or nothing is left to do. */
  async run(): Promise<void> {
    const step = (): void => this.#step();
    while (!this.#isStopped && this.#events.length > 0) {
      for (let count = 0; count < BATCH; count++) setImmediate(step);
      await new Promise((resolve) => setImmediate(resolve));
    }
  }

  #insert(event: Event): void {
    const events = this.#events;
    let place = events.length;
    for (; place > 0 && events[place - 1].at <= event.at; place--) events[place] = events[place - 1];
    events[place] = event;
  }

  #step(): void {
    while (!this.#isStopped && this.#events.length > 0) {
      const event = this.#events.pop();
      const { at, action, process } = event;
      if (!action || process?.isDead) continue;
      if (process && process.frozenUntil > at) {
        event.at = process.frozenUntil + this.#random.between(0, 2);
        this.#insert(event);
        continue;
      }
      [this.now, this.current] = [at, process];
      return action();
    }
  }
}
