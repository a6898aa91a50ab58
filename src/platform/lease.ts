import type { CallContext } from '../protocol/operation.ts';
import { type Clock, sleep } from './clock.ts';

const POLL_MS = 50;

/**
 * Comes before an effect. A runner that was frozen or cut off may have been replaced, and its step done again or
 * cancelled. So nothing begins on a lease that has run out: this waits until that is renewed, or the work is aborted.
 */
export async function awaitLease(
  clock: Clock,
  { leaseEnd, signal }: Pick<CallContext, 'leaseEnd' | 'signal'>,
): Promise<void> {
  while (leaseEnd && leaseEnd() <= clock.now() && !signal?.aborted) await sleep(clock, POLL_MS);
}
