import type { BreakerName, Verdict } from './breakers.ts';
import { type Limits, OverBudget, type RunBudget, type Spender } from './budgets.ts';
import { NEEDS_CREDIT, type Observation, type Profile } from './homeostasis.ts';
import type { Usage } from './models.ts';
import { quoted } from './suggest.ts';

/** The most that a call can take. */
export interface WorstCase {
  model: string;
  usage: Usage;
  ms: number;
}

export interface Reservation {
  /** The id that its charge has in the ledger. */
  id: string;
  /** Under a budget on time: how long the call has, and the error to end it with. */
  cutOff?: { afterMs: number; error: Error };
  /** `lost` charges the worst case. `unspent` is for a call that the provider never took. Only the first counts. */
  settle(cost: Usage | 'lost' | 'unspent'): Promise<void>;
}

/** These fail closed. */
export interface Budgets {
  /** The most tokens for one call, which may be `Infinity`. Nothing if neither money nor tokens are limited. */
  tokensPerCall(spender: Spender): Promise<number | undefined>;
  /** Waits while other calls hold what this one needs. Rejects with `OverBudget` if it is spent. */
  reserve(spender: Spender, worst: WorstCase, signal?: AbortSignal): Promise<Reservation>;
  /** What a run may use: as raised, or else the stricter of its workflow and config.toml. */
  limitsOf(run: RunBudget, spender: Spender): Promise<Limits>;
  /** Replaces the given limits of a run. */
  raise(run: string, limits: Limits): Promise<void>;
}

/** These fail open, with a warning. */
export interface Breakers {
  /** Rejects with `BreakerOpen`. Otherwise the call may be made, and its verdict is due. */
  admit(name: BreakerName): Promise<void>;
  report(name: BreakerName, verdict: Verdict): Promise<void>;
}

/** This fails open, with a warning. */
export interface Advisor {
  /** Nothing if the controller is down. */
  profile(agent: string): Promise<Profile | undefined>;
  observe(agent: string, observations: readonly Observation[]): Promise<void>;
}

/**
 * The part of heart that stands in the way of work. It runs in the process that asks, on stores that all
 * processes share. So budgets hold, and work goes on, while heart's own process is down.
 */
export interface Governor {
  budgets: Budgets;
  breakers: Breakers;
  advisor: Advisor;
}

export function refuseIfHibernating(agent: string, profile: Profile | undefined): void {
  if (profile?.economic.economic_mode !== 'hibernate') return;
  const message = `The agent ${agent} hibernates, and calls no model. ${profile.rationale.join(' ')}`;
  const hint = message.includes(NEEDS_CREDIT)
    ? `Give it money: autonomic heart credit ${quoted(agent)} USD`
    : 'It has money again, and wakes by itself.';
  throw new OverBudget('hibernating', message, { hint });
}
