import * as z from 'zod';
import { jsonObject } from './any-json.ts';
import { agentName, usd } from './budgets.ts';
import { eventId } from './events.ts';
import { operation } from './operation.ts';
import type { Fault } from './validation.ts';

/** Both go from the freest to the strictest. */
export const TIERS = ['flagship', 'standard', 'budget'] as const;
export const MODES = ['sovereign', 'conserving', 'hustle', 'hibernate'] as const;
export type Tier = (typeof TIERS)[number];
export type Mode = (typeof MODES)[number];

export const OPERATING_MODES = ['explore', 'execute', 'verify', 'recover', 'ask_human', 'sleep'] as const;

/** What an agent's own loop tells the controller. Its spending comes from the ledger. */
/** How the rationale of an agent ends that hibernates for want of money, and not just until its hold is over. */
export const NEEDS_CREDIT = 'only a credit wakes it';

export type Observation =
  { kind: 'succeeded' | 'failed' | 'turn' } | { kind: 'context'; used: number; limit: number };

const amount = z.number().min(0).max(1_000_000).optional();
const share = z.number().min(0).max(1).optional();

const thresholdKeys = {
  hold_secs: amount.describe('The least time between two changes of a gate or of the mode'),
  conserving_on: amount.describe('Conserve when the balance is below this many times the burn'),
  conserving_off: amount.describe('Stop conserving from this many'),
  hustle_on: amount.describe('Hustle when the balance is below this many times the burn'),
  hustle_off: amount.describe('Stop hustling from this many'),
  velocity_on: amount.describe('spend_velocity turns on above this many dollars in 5 minutes'),
  velocity_off: amount.describe('It turns off at this many'),
  context_on: share.describe('context_pressure turns on at this share of the context'),
  context_off: share.describe('It turns off at this share'),
  tokens_low_on: share.describe('budget_exhaustion turns on below this share of tokens left'),
  tokens_low_off: share.describe('It turns off at this share'),
  tokens_out_on: share.describe('token_exhaustion turns on below this share of tokens left'),
  tokens_out_off: share.describe('It turns off at this share'),
  errors_on: share.describe('error_streak turns on above this share of failures'),
  errors_off: share.describe('It turns off at this share'),
  errors_quiet_secs: amount.describe('It also turns off after this long with no outcome'),
  knowledge_low_on: share.describe('knowledge_health turns on below this score'),
  knowledge_low_off: share.describe('It turns off at this score'),
  knowledge_poor_on: share.describe('knowledge_poor turns on below this score'),
  knowledge_poor_off: share.describe('It turns off at this score'),
};
export type Thresholds = Record<keyof typeof thresholdKeys, number>;

const DEFAULT_THRESHOLDS: Thresholds = {
  hold_secs: 30,
  conserving_on: 2,
  conserving_off: 2.2,
  hustle_on: 1,
  hustle_off: 1.1,
  velocity_on: 0.5,
  velocity_off: 0.25,
  context_on: 0.7,
  context_off: 0.3,
  tokens_low_on: 0.2,
  tokens_low_off: 0.3,
  tokens_out_on: 0.1,
  tokens_out_off: 0.2,
  errors_on: 0.3,
  errors_off: 0.15,
  errors_quiet_secs: 900,
  knowledge_low_on: 0.7,
  knowledge_low_off: 0.8,
  knowledge_poor_on: 0.5,
  knowledge_poor_off: 0.6,
};

/** The first of each pair must be below the second. */
const ASCENDING = [
  ['conserving_on', 'conserving_off'],
  ['hustle_on', 'hustle_off'],
  ['hustle_on', 'conserving_on'],
  ['velocity_off', 'velocity_on'],
  ['context_off', 'context_on'],
  ['tokens_low_on', 'tokens_low_off'],
  ['tokens_out_on', 'tokens_out_off'],
  ['errors_off', 'errors_on'],
  ['knowledge_low_on', 'knowledge_low_off'],
  ['knowledge_poor_on', 'knowledge_poor_off'],
] as const;

/** `base`, with what is given in its place. A fault names a key that was given. */
export function withThresholds(
  base: Thresholds,
  given: Partial<Thresholds>,
): { thresholds: Thresholds; faults: Fault[] } {
  const set = Object.entries(given).filter(([, value]) => value !== undefined);
  const thresholds: Thresholds = { ...base, ...Object.fromEntries(set) };
  const faults = ASCENDING.filter(([low, high]) => thresholds[low] >= thresholds[high]).map(([low, high]) =>
    given[low] === undefined
      ? { path: [high], message: `must be above ${low}, which is ${thresholds[low]}` }
      : { path: [low], message: `must be below ${high}, which is ${thresholds[high]}` },
  );
  return { thresholds, faults };
}

/** `[heart.homeostasis]` in config.toml. */
export const thresholdSettings = z
  .strictObject(thresholdKeys)
  .transform((given, context) => {
    const { thresholds, faults } = withThresholds(DEFAULT_THRESHOLDS, given);
    for (const { path, message } of faults)
      context.issues.push({ code: 'custom', path: [...path], message, input: given });
    return thresholds;
  })
  .prefault({});

const profile = z.lazy(() =>
  z.object({
    operational: z.object({
      allow_side_effects: z.boolean(),
      require_approval_for_risk: z.enum(['low', 'medium', 'high', 'critical']),
      max_tool_calls_per_tick: z.int(),
      max_file_mutations_per_tick: z.int(),
      allow_network: z.boolean(),
      allow_shell: z.boolean(),
    }),
    economic: z.object({
      economic_mode: z.enum(MODES),
      max_tokens_next_turn: z.int().nullable(),
      preferred_model: z.enum(TIERS).nullable(),
      allow_expensive_tools: z.boolean(),
      allow_replication: z.boolean(),
    }),
    rationale: z.array(z.string()).describe('A line for the mode, and one for each rule that applies'),
    advisory_events: z.array(
      z.object({
        type: z.literal('RollbackRequested'),
        artifact: z.string(),
        rollback_to: z.string(),
        reason: z.string(),
      }),
    ),
  }),
);
export type Profile = z.output<typeof profile>;

const projection = z.lazy(() => {
  const numbers = <Key extends string>(...keys: Key[]): Record<Key, z.ZodNumber> =>
    Object.fromEntries(keys.map((key) => [key, z.number()])) as never;
  const [text, score] = [z.string().nullable(), z.number().nullable()];
  const gate = z.object({
    ...numbers('threshold_enter', 'threshold_exit', 'min_hold_ms', 'last_transition_ms'),
    active: z.boolean(),
  });
  return z.object({
    agent_id: z.string(),
    ...numbers('last_event_seq', 'last_event_ms'),
    operational: z.object({
      mode: z.enum(OPERATING_MODES),
      ...numbers('error_streak', 'total_errors', 'total_successes', 'last_tick_ms'),
    }),
    cognitive: z.object({
      ...numbers('total_tokens_used', 'tokens_remaining', 'context_pressure', 'tool_density'),
      ...numbers('turns_completed', 'turns_since_compact'),
      ...numbers('observation_count', 'memory_commit_count', 'compaction_count'),
      ...numbers('knowledge_health', 'knowledge_note_count', 'knowledge_search_count'),
      knowledge_last_indexed_ms: z.number(),
      knowledge_promotion: z.object({
        active_version: text,
        rollback_target: text,
        trial_id: text,
        baseline_score: score,
        promoted_score: score,
        health_threshold: score,
        last_regression_score: score,
        rollback_requested: z.boolean(),
        ...numbers('promoted_at_ms', 'regression_evaluations', 'last_regression_ms', 'rollback_requested_ms'),
      }),
      dilation_gate: gate,
    }),
    economic: z.object({
      identity_address: text,
      regulated: z.boolean().describe('Whether the agent was ever credited'),
      ...numbers('balance_micro_credits', 'lifetime_revenue', 'lifetime_costs'),
      ...numbers('monthly_burn_estimate', 'cost_last_5min', 'last_cost_event_ms'),
      mode: z.enum(MODES),
      mode_gate: gate,
    }),
    strategy: z.object(
      numbers('drift_alerts', 'decisions_logged', 'critiques_completed', 'last_strategy_event_ms'),
    ),
    eval: z.object({
      ...numbers('inline_eval_count', 'async_eval_count', 'last_eval_ms'),
      ...numbers('aggregate_quality_score', 'quality_trend'),
    }),
    belief: z.object({
      ...numbers('capability_count', 'violations', 'last_belief_event_ms'),
      ...numbers('trust_peer_count', 'average_trust', 'min_trust', 'reputation_score'),
    }),
  });
});
export type Projection = z.output<typeof projection>;

const standing = z.lazy(() =>
  z.object({
    agent: z.string(),
    mode: z.enum(MODES),
    balance_usd: z.number().nullable().describe('null if it was never credited'),
    burn_usd: z.number().describe('What it spent in the last 30 days'),
    gates: z.array(z.string()).describe('Those that are on'),
    rationale: z.array(z.string()),
  }),
);
export type Standing = z.output<typeof standing>;

const change = z.lazy(() =>
  z.object({
    at_ms: z.number(),
    rule: z.string().describe('A gate, or `survival` for the mode'),
    from: z.string().describe('A mode, or else `on` or `off`'),
    to: z.string(),
    rationale: z.string(),
  }),
);
export type Change = z.output<typeof change>;

const agent = agentName.describe('The name of the agent, or of its session');
const oneAgent = z.strictObject({ agent });

export const homeostasisOperations = {
  'heart.gating': operation({
    description: 'Show what an agent may do now, and why',
    effect: 'read',
    positional: ['agent'],
    input: oneAgent,
    output: () =>
      z.object({ session_id: z.string(), profile, last_event_seq: z.int(), last_event_ms: z.number() }),
  }),
  'heart.projection': operation({
    description: "Show the state that an agent's events add up to",
    effect: 'read',
    positional: ['agent'],
    input: oneAgent,
    output: () => z.object({ session_id: z.string(), found: z.boolean(), state: projection }),
  }),
  'heart.agents': operation({
    description: 'List the agents with their modes, balances and gates',
    effect: 'read',
    input: () =>
      z.strictObject({ limit: z.int().positive().max(1000).default(100).describe('The most to list') }),
    output: () =>
      z.object({ agents: z.array(standing).describe('The latest changed first'), total: z.int() }),
  }),
  'heart.record': operation({
    description: 'Tell the controller what an agent did. If one event is faulty, none is recorded',
    effect: 'write',
    operatorOnly: true,
    positional: ['agent', 'events'],
    input: () =>
      z.strictObject({
        agent,
        events: z
          .array(jsonObject)
          .max(10_000)
          .describe(
            'A list in JSON. Each is {kind, id?, at?} with its fields: credited {usd}, spent {usd}, succeeded, failed, context {used, limit}, turn, strategy {event}',
          ),
      }),
    output: () =>
      z.object({
        session_id: z.string(),
        recorded: z.int(),
        duplicates: z.int().describe('Seen before, and dropped'),
        ignored: z.int().describe('Of a `type` that the controller has no use for'),
        profile,
      }),
  }),
  'heart.credit': operation({
    description: "Add to an agent's balance. From its first credit on, its mode follows its money",
    effect: 'write',
    operatorOnly: true,
    repeatable: true,
    positional: ['agent', 'usd'],
    input: () =>
      z.strictObject({
        agent,
        usd: usd.describe('Dollars'),
        id: eventId.optional().describe('A credit with an id that was seen before is dropped'),
      }),
    output: () => standing.unwrap().extend({ duplicate: z.boolean() }),
  }),
  'heart.simulate': operation({
    description: 'Show the timeline that a file of events would produce. Nothing is stored',
    effect: 'read',
    operatorOnly: true,
    local: true,
    positional: ['file'],
    input: () =>
      z.strictObject({
        file: z.string().min(1).describe('JSON Lines, each {at, kind, ...}'),
        ...thresholdKeys,
      }),
    output: () =>
      z.object({
        steps: z.array(
          z.object({
            at: z.union([z.number(), z.string()]).describe('As the line gave it'),
            profile,
            note: z.enum(['duplicate', 'ignored', 'late']).optional(),
          }),
        ),
        changes: z.array(change).describe('Also those that time alone made, between two lines'),
      }),
  }),
};
