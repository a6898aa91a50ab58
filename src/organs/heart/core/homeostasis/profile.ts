import { count } from '../../../../protocol/count.ts';
import { type Profile, type Thresholds, TIERS } from '../../../../protocol/homeostasis.ts';
import { explainGate, GATES, isOn, type Limits } from './gates.ts';
import { explainMode, MODE_LIMITS } from './modes.ts';
import type { State } from './state.ts';

const TOOL_CALLS = 10;
const FILE_MUTATIONS = 5;
const TOLERATED = { drifts: 3, decisions: 10 };

function tighten({ operational, economic }: Profile, limits: Limits): void {
  const { model, tokens, toolCalls = Infinity, fileMutations = Infinity } = limits;
  if (model && TIERS.indexOf(model) > TIERS.indexOf(economic.preferred_model ?? 'flagship'))
    economic.preferred_model = model;
  if (tokens) economic.max_tokens_next_turn = Math.min(economic.max_tokens_next_turn ?? tokens, tokens);
  if (limits.noExpensiveTools) economic.allow_expensive_tools = false;
  operational.max_tool_calls_per_tick = Math.min(operational.max_tool_calls_per_tick, toolCalls);
  operational.max_file_mutations_per_tick = Math.min(operational.max_file_mutations_per_tick, fileMutations);
  if (limits.noSideEffects) {
    operational.allow_side_effects = false;
    operational.require_approval_for_risk = 'low';
  }
}

/** This limits nothing, and its counts only rise, so it needs no gate. */
function strategyAdvice({ drift_alerts, decisions_logged, critiques_completed }: State['strategy']): string {
  return [
    drift_alerts > TOLERATED.drifts && `${drift_alerts} drift alerts, so review the goals`,
    decisions_logged > TOLERATED.decisions &&
      `${decisions_logged} decisions logged, so check that they agree`,
    critiques_completed > 0 && `${count(critiques_completed, 'critique')} to take into account`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** What the agent may do at the state's own time. */
export function profileOf(state: State, at: Thresholds): Profile {
  const { mode } = state;
  const profile: Profile = {
    operational: {
      allow_side_effects: true,
      require_approval_for_risk: 'high',
      max_tool_calls_per_tick: TOOL_CALLS,
      max_file_mutations_per_tick: FILE_MUTATIONS,
      allow_network: mode !== 'hibernate',
      allow_shell: mode !== 'hibernate',
    },
    economic: {
      economic_mode: mode,
      max_tokens_next_turn: null,
      preferred_model: null,
      allow_expensive_tools: true,
      allow_replication: mode === 'sovereign',
    },
    rationale: [explainMode(state, at)],
    advisory_events: [],
  };
  tighten(profile, MODE_LIMITS[mode]);

  for (const gate of GATES) {
    if (!isOn(state, gate)) continue;
    tighten(profile, gate.limits);
    const reason = explainGate(state, gate, at);
    profile.rationale.push(reason);
    const { rollback_target: rollback_to } = state.cognitive.knowledge_promotion;
    if (gate.name === 'knowledge_regression' && rollback_to !== null && gate.turnsOn(state, at))
      profile.advisory_events.push({
        type: 'RollbackRequested',
        artifact: 'knowledge_thresholds',
        rollback_to,
        reason,
      });
  }
  const advice = strategyAdvice(state.strategy);
  if (advice) profile.rationale.push(`strategy_advisory: ${advice}`);
  return profile;
}
