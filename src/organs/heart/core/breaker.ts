import type { Verdict } from '../../../protocol/breakers.ts';

export type BreakerSettings = { failures: number; cooldown_secs: number };

/** Each failed probe doubles the pause, up to this many times the first. */
const LONGEST_PAUSE = 16;

/** A breaker that has seen a failure since its last success. It is stored. */
export type Breaker = {
  failures: number;
  cause: string;
  /** Present unless it is closed. */
  open?: { since: number; pauseMs: number; until: number; probeUntil?: number };
};

export function stateOf(breaker: Breaker | undefined, nowMs: number): 'closed' | 'open' | 'half_open' {
  if (!breaker?.open) return 'closed';
  return nowMs < breaker.open.until ? 'open' : 'half_open';
}

/** How long calls are still turned away. */
export function refusesForMs({ open }: Breaker, nowMs: number): number {
  return open ? Math.max(0, (open.probeUntil ?? open.until) - nowMs) : 0;
}

/** A probe that dies with its process never reports, so it holds the slot for one pause at most. */
export function startProbe(breaker: Breaker, nowMs: number): Breaker {
  const { open } = breaker;
  return open ? { ...breaker, open: { ...open, probeUntil: nowMs + open.pauseMs } } : breaker;
}

/** Gives the same object if nothing changes. */
export function afterVerdict(
  breaker: Breaker | undefined,
  verdict: Verdict,
  settings: BreakerSettings,
  nowMs: number,
): Breaker | undefined {
  if (verdict.outcome === 'success') return undefined;
  const open = breaker?.open;
  if (verdict.outcome !== 'failure')
    return breaker && open?.probeUntil ? { ...breaker, open: { ...open, probeUntil: undefined } } : breaker;

  const failed = { failures: (breaker?.failures ?? 0) + 1, cause: verdict.cause };
  // The calls that were under way as it opened are no news, and must not lengthen the pause.
  if (open ? nowMs < open.until : failed.failures < settings.failures) return { ...failed, open };
  const firstMs = Math.ceil(settings.cooldown_secs * 1000);
  const pauseMs = open ? Math.min(2 * open.pauseMs, LONGEST_PAUSE * firstMs) : firstMs;
  return { ...failed, open: { since: open?.since ?? nowMs, pauseMs, until: nowMs + pauseMs } };
}
