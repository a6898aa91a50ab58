import type { Projection, Standing, Thresholds } from '../../../../protocol/homeostasis.ts';
import { toUsd } from '../money.ts';
import { GATES, isOn } from './gates.ts';
import { profileOf } from './profile.ts';
import type { State } from './state.ts';

/** What each violation takes off the reputation. */
const PENALTY = 0.05;

/** A credit is a dollar. */
const microCredits = (nanos: number): number => Math.round(nanos / 1000);

function beliefOf({ belief, trust }: State): Projection['belief'] {
  const scores = trust.map(([, score]) => score);
  const average = scores.length === 0 ? 1 : scores.reduce((sum, score) => sum + score) / scores.length;
  return {
    ...belief,
    trust_peer_count: scores.length,
    average_trust: average,
    min_trust: Math.min(1, ...scores),
    reputation_score: Math.max(0, average - PENALTY * belief.violations),
  };
}

/** Tool calls per turn. */
function toolDensityOf({ operational, cognitive, runsEnded = 0 }: State): number {
  const calls = operational.total_successes + operational.total_errors - runsEnded;
  return cognitive.turns_completed === 0 ? 0 : calls / cognitive.turns_completed;
}

export function projectionOf(agent: string, state: State, at: Thresholds): Projection {
  const { money, mode } = state;
  const pressure = state.gates.context_pressure;
  const min_hold_ms = Math.round(at.hold_secs * 1000);
  return {
    agent_id: agent,
    last_event_seq: state.events,
    last_event_ms: state.lastEventMs,
    operational: state.operational,
    cognitive: {
      ...state.cognitive,
      tool_density: toolDensityOf(state),
      dilation_gate: {
        threshold_enter: at.context_on,
        threshold_exit: at.context_off,
        min_hold_ms,
        active: pressure?.isOn ?? false,
        last_transition_ms: Math.round(pressure?.sinceMs ?? 0),
      },
    },
    economic: {
      identity_address: null,
      regulated: money.balance !== null,
      balance_micro_credits: microCredits(money.balance ?? 0),
      lifetime_revenue: microCredits(money.revenue),
      lifetime_costs: microCredits(money.costs),
      monthly_burn_estimate: microCredits(money.burn.nanos),
      cost_last_5min: microCredits(money.velocity.nanos),
      last_cost_event_ms: money.lastCostMs,
      mode,
      mode_gate: {
        threshold_enter: at.conserving_on,
        threshold_exit: at.conserving_off,
        min_hold_ms,
        active: mode !== 'sovereign',
        last_transition_ms: Math.round(state.modeSinceMs ?? 0),
      },
    },
    strategy: state.strategy,
    eval: state.eval,
    belief: beliefOf(state),
  };
}

export function standingOf(agent: string, state: State, at: Thresholds): Standing {
  const { balance, burn } = state.money;
  return {
    agent,
    mode: state.mode,
    balance_usd: balance === null ? null : toUsd(balance),
    burn_usd: toUsd(burn.nanos),
    gates: GATES.filter((gate) => isOn(state, gate)).map(({ name }) => name),
    rationale: profileOf(state, at).rationale,
  };
}
