import type { Caller } from '../../protocol/operation.ts';

/** Far more runs than are taken over while a runner is frozen. */
const MOST_REMEMBERED = 10_000;

/** Knows the newest runner of each run that was taken over, so that one that was frozen can do nothing as it wakes. */
export class Fences {
  readonly #newest = new Map<string, number>();

  isStale(run: string | undefined, { fence }: Caller): boolean {
    return run !== undefined && fence !== undefined && fence < (this.#newest.get(run) ?? 0);
  }

  raise(run: string, { fence }: Caller): void {
    if (fence === undefined) return;
    this.#newest.delete(run);
    this.#newest.set(run, fence);
    if (this.#newest.size > MOST_REMEMBERED) this.#newest.delete(this.#newest.keys().next().value as string);
  }
}
