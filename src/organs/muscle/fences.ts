import type { Caller } from '../../protocol/operation.ts';

/** Far more runs than are taken over while a runner is frozen. */
const MOST_REMEMBERED = 10_000;

/** Knows the newest runner of each run that was taken over, so that one that was frozen can do nothing as it wakes. */
export class Fences {
  readonly #newest = new Map<string, { fence: number; stopped: Promise<number> }>();

  isStale(run: string | undefined, { fence }: Caller): boolean {
    return run !== undefined && fence !== undefined && fence < (this.#newest.get(run)?.fence ?? 0);
  }

  /** Has `stop` end the commands of earlier runners. It does so once for each, or a late request would end its own. */
  async raise(run: string, caller: Caller, stop: () => Promise<number>): Promise<number> {
    const { fence } = caller;
    if (fence === undefined) return stop();
    if (this.isStale(run, caller)) return 0;
    const known = this.#newest.get(run);
    const stopped = known?.fence === fence ? known.stopped.catch(stop) : stop();
    this.#newest.delete(run);
    this.#newest.set(run, { fence, stopped });
    if (this.#newest.size > MOST_REMEMBERED) this.#newest.delete(this.#newest.keys().next().value as string);
    return stopped;
  }
}
