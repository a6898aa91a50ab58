import type { Mode, Projection } from '../../../../protocol/homeostasis.ts';
import type { Spending } from './spending.ts';

export const STATE_VERSION = 1;

export type GateName =
  | 'spend_velocity'
  | 'context_pressure'
  | 'budget_exhaustion'
  | 'token_exhaustion'
  | 'error_streak'
  | 'knowledge_health'
  | 'knowledge_poor'
  | 'knowledge_regression';

export type Promotion = Projection['cognitive']['knowledge_promotion'];

/** All that is known of one agent. It is plain JSON of bounded size, and is updated in place. */
export interface State {
  version: number;
  /** The controller's clock, by which holds are measured. It never runs back. */
  nowMs: number;
  events: number;
  lastEventMs: number;

  mode: Mode;
  /** `null` until the first change. */
  modeSinceMs: number | null;
  /** A gate that never changed is absent. */
  gates: { [Name in GateName]?: { isOn: boolean; sinceMs: number } };

  money: {
    /** In nanos, as are the others. `null` until the first credit. */
    balance: number | null;
    revenue: number;
    costs: number;
    lastCostMs: number;
    burn: Spending;
    velocity: Spending;
    /** From before the first credit. A credit that comes late may still have to pay for it. */
    unbilled: Spending;
  };
  /** The latest outcomes, `true` for a failure. */
  outcomes: { latest: boolean[]; failures: number; heardMs: number };
  /** How many of all outcomes were those of a whole run. The others are those of tool calls. */
  runsEnded?: number;
  /** What the context holds, and the date of that reading. */
  context: { used: number; readMs: number };
  trust: [peer: string, score: number][];

  operational: Projection['operational'];
  cognitive: Omit<Projection['cognitive'], 'dilation_gate' | 'tool_density'>;
  strategy: Projection['strategy'];
  eval: Projection['eval'];
  belief: Pick<Projection['belief'], 'capability_count' | 'violations' | 'last_belief_event_ms'>;
}

export const NO_PROMOTION: Promotion = {
  active_version: null,
  rollback_target: null,
  trial_id: null,
  baseline_score: null,
  promoted_score: null,
  health_threshold: null,
  promoted_at_ms: 0,
  regression_evaluations: 0,
  last_regression_score: null,
  last_regression_ms: 0,
  rollback_requested: false,
  rollback_requested_ms: 0,
};

export function initialState(): State {
  const none = (): Spending => ({ nanos: 0, buckets: [] });
  return {
    version: STATE_VERSION,
    nowMs: 0,
    events: 0,
    lastEventMs: 0,
    mode: 'sovereign',
    modeSinceMs: null,
    gates: {},
    money: {
      balance: null,
      revenue: 0,
      costs: 0,
      lastCostMs: 0,
      burn: none(),
      velocity: none(),
      unbilled: none(),
    },
    outcomes: { latest: [], failures: 0, heardMs: 0 },
    context: { used: 0, readMs: 0 },
    trust: [],
    operational: { mode: 'execute', error_streak: 0, total_errors: 0, total_successes: 0, last_tick_ms: 0 },
    cognitive: {
      total_tokens_used: 0,
      tokens_remaining: 120_000,
      context_pressure: 0,
      turns_completed: 0,
      turns_since_compact: 0,
      observation_count: 0,
      memory_commit_count: 0,
      compaction_count: 0,
      knowledge_health: 1,
      knowledge_note_count: 0,
      knowledge_search_count: 0,
      knowledge_last_indexed_ms: 0,
      knowledge_promotion: { ...NO_PROMOTION },
    },
    strategy: { drift_alerts: 0, decisions_logged: 0, critiques_completed: 0, last_strategy_event_ms: 0 },
    eval: {
      inline_eval_count: 0,
      async_eval_count: 0,
      aggregate_quality_score: 1,
      quality_trend: 0,
      last_eval_ms: 0,
    },
    belief: { capability_count: 0, violations: 0, last_belief_event_ms: 0 },
  };
}
