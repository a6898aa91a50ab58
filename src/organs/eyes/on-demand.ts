import type { Clock } from '../../platform/clock.ts';

export interface Program {
  isAlive(): boolean;
  close(): Promise<void>;
}

/** A costly program that starts when it is first used, is shared, and ends when nobody has used it for a while. */
export class OnDemand<Running extends Program> {
  readonly #clock: Clock;
  readonly #idleMs: number;
  readonly #start: () => Promise<Running>;
  #running: Promise<Running | undefined> = Promise.resolve(undefined);
  #users = 0;
  #disarm: (() => void) | undefined;

  constructor(clock: Clock, idleMs: number, start: () => Promise<Running>) {
    this.#clock = clock;
    this.#idleMs = idleMs;
    this.#start = start;
  }

  async use<Result>(work: (running: Running) => Promise<Result>): Promise<Result> {
    this.#users++;
    this.#disarm?.();
    const ready = this.#running.then((running) => (running?.isAlive() ? running : this.#start()));
    this.#running = ready.catch(() => undefined);
    try {
      return await work(await ready);
    } finally {
      if (--this.#users === 0)
        this.#disarm = this.#clock.at(
          this.#clock.now() + this.#idleMs,
          () => void this.close().catch(() => {}),
        );
    }
  }

  async close(): Promise<void> {
    this.#disarm?.();
    const closed = this.#running.then((running) => running?.close());
    this.#running = closed.then(
      () => undefined,
      () => undefined,
    );
    await closed;
  }
}
