import type { Change, Observation, Projection, Thresholds } from '../../../../protocol/homeostasis.ts';
import { add, BURN, coarsen, takeFrom, VELOCITY } from './spending.ts';
import { NO_PROMOTION, type Promotion, type State } from './state.ts';
import { passTime, settle } from './time.ts';

export const STRATEGY_COUNTERS = {
  drift_detected: 'drift_alerts',
  decision_logged: 'decisions_logged',
  critique_completed: 'critiques_completed',
} as const;

export type Fact =
  | Observation
  | { kind: 'credited'; nanos: number }
  | { kind: 'spent'; nanos: number; tokens?: number }
  | { kind: 'strategy'; event: keyof typeof STRATEGY_COUNTERS }
  | { kind: 'run_ended'; hasFailed: boolean }
  | { kind: 'context_grew'; tokens: number }
  | { kind: 'tokens_left'; tokens: number; pressure?: number }
  | { kind: 'operating'; mode: Projection['operational']['mode'] }
  | { kind: 'streak'; errors: number }
  | { kind: 'counted'; counter: keyof State['cognitive'] & `${string}_count` }
  | { kind: 'knowledge'; health?: number; notes?: number }
  | { kind: 'promoted'; promotion: Partial<Promotion> }
  | { kind: 'rollback'; to: string }
  | {
      kind: 'evaluated';
      counter?: 'inline_eval_count' | 'async_eval_count';
      scores: number[];
      weight: number;
    }
  | { kind: 'belief'; capabilities?: number; violations?: number; trust?: State['trust'][number] };

/** An event that has been checked. */
export interface Event {
  /** Events with one key count once. */
  key?: string;
  /** When it happened, by its own account. */
  atMs?: number;
  facts: readonly Fact[];
}

/** Ids of money are kept apart, so that no charge is dropped for sharing its id with a credit or an outcome. */
export function keyOf(id: string, facts: readonly Fact[]): string {
  const money = facts.find(({ kind }) => kind === 'credited' || kind === 'spent');
  return `${money?.kind ?? 'other'} ${JSON.stringify(id)}`;
}

const OUTCOMES_KEPT = 20;
const UNBILLED_KEPT = 100;
const PEERS_KEPT = 100;

function spend({ money }: State, nanos: number, atMs: number, claimedMs = atMs): void {
  money.costs += nanos;
  money.lastCostMs = Math.max(money.lastCostMs, atMs);
  add(money.burn, atMs, nanos, BURN.bucketMs);
  add(money.velocity, atMs, nanos, VELOCITY.bucketMs);
  if (money.balance !== null) money.balance -= nanos;
  else {
    add(money.unbilled, claimedMs, nanos, 1);
    coarsen(money.unbilled, UNBILLED_KEPT);
  }
}

/**
 * Spending that overtook a credit is paid from it, or the order of arrival would make money. The sender's own
 * dates tell, since its clock may be ahead, and of two events with one date the credit counts as the first.
 */
function credit({ money }: State, nanos: number, atMs: number, claimedMs = atMs + 1): void {
  money.revenue += nanos;
  money.balance = (money.balance ?? 0) + nanos - takeFrom(money.unbilled, claimedMs);
}

function noteOutcome({ outcomes, operational, nowMs }: State, hasFailed: boolean, atMs: number): void {
  outcomes.heardMs = nowMs;
  outcomes.latest.push(hasFailed);
  if (hasFailed) outcomes.failures++;
  if (outcomes.latest.length > OUTCOMES_KEPT && outcomes.latest.shift()) outcomes.failures--;
  operational[hasFailed ? 'total_errors' : 'total_successes']++;
  operational.error_streak = hasFailed ? operational.error_streak + 1 : 0;
  operational.last_tick_ms = Math.max(operational.last_tick_ms, atMs);
}

function readContext(state: State, atMs: number, used: number, left: number, pressure?: number): void {
  if (atMs < state.context.readMs) return;
  state.context = { used, readMs: atMs };
  state.cognitive.tokens_remaining = Math.max(0, left);
  state.cognitive.context_pressure = pressure ?? (left > 0 ? used / (used + left) : 1);
}

function scoreKnowledge({ cognitive }: State, health: number, atMs: number, at: Thresholds): void {
  cognitive.knowledge_health = health;
  const promotion = cognitive.knowledge_promotion;
  if (promotion.active_version === null || promotion.rollback_requested || atMs < promotion.promoted_at_ms)
    return;
  const isLow = health < (promotion.health_threshold ?? at.knowledge_low_on);
  promotion.regression_evaluations = isLow ? promotion.regression_evaluations + 1 : 0;
  promotion.last_regression_score = isLow ? health : null;
  promotion.last_regression_ms = isLow ? atMs : 0;
}

function apply(state: State, fact: Fact, atMs: number, at: Thresholds, claimedMs?: number): void {
  const { context, cognitive, strategy, belief } = state;
  switch (fact.kind) {
    case 'credited':
      return credit(state, fact.nanos, atMs, claimedMs);
    case 'spent':
      cognitive.total_tokens_used += fact.tokens ?? 0;
      if (fact.nanos > 0) spend(state, fact.nanos, atMs, claimedMs);
      return;
    case 'succeeded':
    case 'failed':
      return noteOutcome(state, fact.kind === 'failed', atMs);
    case 'run_ended':
      state.runsEnded = (state.runsEnded ?? 0) + 1;
      return noteOutcome(state, fact.hasFailed, atMs);
    case 'turn':
      cognitive.turns_completed++;
      cognitive.turns_since_compact++;
      return;
    case 'context':
      return readContext(state, atMs, fact.used, fact.limit - fact.used);
    case 'context_grew':
      return readContext(state, atMs, context.used + fact.tokens, cognitive.tokens_remaining - fact.tokens);
    case 'tokens_left':
      return readContext(state, atMs, context.used, fact.tokens, fact.pressure ?? cognitive.context_pressure);
    case 'strategy':
      strategy[STRATEGY_COUNTERS[fact.event]]++;
      strategy.last_strategy_event_ms = Math.max(strategy.last_strategy_event_ms, atMs);
      return;
    case 'operating':
      state.operational.mode = fact.mode;
      return;
    case 'streak':
      state.operational.error_streak = fact.errors;
      return;
    case 'counted':
      cognitive[fact.counter]++;
      if (fact.counter === 'compaction_count') cognitive.turns_since_compact = 0;
      return;
    case 'knowledge':
      if (atMs < cognitive.knowledge_last_indexed_ms) return;
      cognitive.knowledge_last_indexed_ms = atMs;
      cognitive.knowledge_note_count = fact.notes ?? cognitive.knowledge_note_count;
      if (fact.health !== undefined) scoreKnowledge(state, fact.health, atMs, at);
      return;
    case 'promoted':
      if (atMs < cognitive.knowledge_promotion.promoted_at_ms) return;
      cognitive.knowledge_promotion = { ...NO_PROMOTION, ...fact.promotion, promoted_at_ms: atMs };
      return;
    case 'rollback':
      if (atMs < cognitive.knowledge_promotion.promoted_at_ms) return;
      cognitive.knowledge_promotion.rollback_requested = true;
      cognitive.knowledge_promotion.rollback_requested_ms = atMs;
      cognitive.knowledge_promotion.rollback_target = fact.to;
      return;
    case 'evaluated':
      if (fact.counter) state.eval[fact.counter]++;
      state.eval.last_eval_ms = Math.max(state.eval.last_eval_ms, atMs);
      for (const score of fact.scores) {
        state.eval.quality_trend = fact.weight * (score - state.eval.aggregate_quality_score);
        state.eval.aggregate_quality_score += state.eval.quality_trend;
      }
      return;
    case 'belief': {
      const { trust, capabilities = 0, violations = 0 } = fact;
      belief.capability_count = Math.max(0, belief.capability_count + capabilities);
      belief.violations += violations;
      belief.last_belief_event_ms = Math.max(belief.last_belief_event_ms, atMs);
      if (trust)
        state.trust = [...state.trust.filter(([peer]) => peer !== trust[0]), trust].slice(-PEERS_KEPT);
      return;
    }
  }
}

/**
 * Folds in an event that arrives at `nowMs`, and says what changed. Its own date places it in the windows and
 * among the readings, but moves no clock: one in the future counts as the present.
 */
export function fold(state: State, event: Event, nowMs: number, at: Thresholds): Change[] {
  const changes = passTime(state, nowMs, at);
  const atMs = Math.floor(Math.min(event.atMs ?? Infinity, state.nowMs));
  state.events++;
  state.lastEventMs = Math.max(state.lastEventMs, atMs);
  for (const fact of event.facts) apply(state, fact, atMs, at, event.atMs);
  settle(state, at, changes);
  return changes;
}
