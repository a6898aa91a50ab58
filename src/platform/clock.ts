export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls back at the given time and no sooner. Returns a function that calls it off. */
  at(timeMs: number, callback: () => void): () => void;
}

/** Node fires a longer timer at once, so a far deadline is approached in stages. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(timeMs, callback) {
    const arm = (): NodeJS.Timeout =>
      setTimeout(ring, Math.min(Math.max(0, timeMs - Date.now()), LONGEST_TIMER_MS));
    const ring = (): void => {
      if (Date.now() >= timeMs) callback();
      else timer = arm();
    };
    let timer = arm();
    return () => clearTimeout(timer);
  },
};

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.at(clock.now() + ms, resolve));
}

/** What `work` gives, or `undefined` if it takes longer than `ms`. */
export function within<Value>(clock: Clock, ms: number, work: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject).finally(clock.at(clock.now() + ms, () => resolve(undefined)));
  });
}

/** What `work` gives, unless the signal comes first. The work itself goes on. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

/** Aborts with the first of the two. */
export function either(given: AbortSignal | undefined, own: AbortSignal): AbortSignal {
  return given ? AbortSignal.any([given, own]) : own;
}

/** Gives `work` a signal that aborts with the given one, or after `ms` with `reason`. */
export function withDeadline<Value>(
  clock: Clock,
  { ms, reason, signal }: { ms: number; reason: Error; signal?: AbortSignal },
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const late = new AbortController();
  const disarm = clock.at(clock.now() + ms, () => late.abort(reason));
  return work(either(signal, late.signal)).finally(disarm);
}
