import { count, percent } from '../../../../protocol/count.ts';
import type { Thresholds, Tier } from '../../../../protocol/homeostasis.ts';
import { formatDuration, formatUsd } from '../../../../protocol/units.ts';
import { toUsd } from '../money.ts';
import type { GateName, State } from './state.ts';

/** What a rule takes away. Of two limits on one thing, the stricter holds. */
export interface Limits {
  model?: Tier;
  tokens?: number;
  toolCalls?: number;
  fileMutations?: number;
  noExpensiveTools?: true;
  noSideEffects?: true;
}

/** A rule with split thresholds. Between the two it stays as it is. */
export interface Gate {
  name: GateName;
  limits: Limits;
  turnsOn(state: State, at: Thresholds): boolean;
  turnsOff(state: State, at: Thresholds): boolean;
  figures(state: State, at: Thresholds): string;
}

const FEWEST_OUTCOMES = 5;
const LOW_SCORES = 4;

function velocity({ money }: State): number {
  return money.balance === null ? 0 : toUsd(money.velocity.nanos);
}

function errorRate({ outcomes: { latest, failures } }: State): number {
  return latest.length < FEWEST_OUTCOMES ? 0 : failures / latest.length;
}

function tokensLeft({ context: { used }, cognitive: { tokens_remaining } }: State): number {
  return tokens_remaining === 0 ? 0 : tokens_remaining / (used + tokens_remaining);
}

/** A gate on a share that is worse the lower it is. */
function falling(
  name: GateName,
  key: 'tokens_low' | 'tokens_out' | 'knowledge_low' | 'knowledge_poor',
  [signal, words]: [(state: State) => number, (share: string) => string],
  limits: Limits,
): Gate {
  const [on, off] = [`${key}_on`, `${key}_off`] as const;
  return {
    name,
    limits,
    turnsOn: (state, at) => signal(state) < at[on],
    turnsOff: (state, at) => signal(state) >= at[off],
    figures: (state, at) =>
      `${words(percent(signal(state)))} (on below ${percent(at[on])}, off at ${percent(at[off])})`,
  };
}

type Signal = Parameters<typeof falling>[2];
const TOKENS: Signal = [tokensLeft, (share) => `${share} of the tokens are left`];
const KNOWLEDGE: Signal = [
  ({ cognitive }) => cognitive.knowledge_health,
  (share) => `the knowledge scores ${share}`,
];

export const GATES: readonly Gate[] = [
  {
    name: 'spend_velocity',
    limits: { model: 'budget', tokens: 2048 },
    turnsOn: (state, at) => velocity(state) > at.velocity_on,
    turnsOff: (state, at) => velocity(state) <= at.velocity_off,
    figures: (state, at) =>
      `${formatUsd(velocity(state))} spent in 5 minutes (on above ${formatUsd(at.velocity_on)}, off at ${formatUsd(at.velocity_off)})`,
  },
  {
    name: 'context_pressure',
    limits: { model: 'standard', tokens: 2048 },
    turnsOn: ({ cognitive }, at) => cognitive.context_pressure >= at.context_on,
    turnsOff: ({ cognitive }, at) => cognitive.context_pressure <= at.context_off,
    figures: ({ cognitive }, at) =>
      `the context is ${percent(cognitive.context_pressure)} full (on at ${percent(at.context_on)}, off at ${percent(at.context_off)})`,
  },
  falling('budget_exhaustion', 'tokens_low', TOKENS, {
    model: 'budget',
    tokens: 1024,
    noExpensiveTools: true,
  }),
  falling('token_exhaustion', 'tokens_out', TOKENS, { toolCalls: 2, tokens: 1024 }),
  {
    name: 'error_streak',
    limits: { noSideEffects: true, toolCalls: 3 },
    turnsOn: (state, at) => errorRate(state) > at.errors_on,
    turnsOff: (state, at) => errorRate(state) <= at.errors_off,
    figures: ({ outcomes: { latest, failures } }, at) =>
      latest.length === 0
        ? `no outcome for ${formatDuration(at.errors_quiet_secs * 1000)}`
        : `${failures} of the last ${count(latest.length, 'outcome')} failed (on above ${percent(at.errors_on)}, off at ${percent(at.errors_off)})`,
  },
  falling('knowledge_health', 'knowledge_low', KNOWLEDGE, {}),
  falling('knowledge_poor', 'knowledge_poor', KNOWLEDGE, { noExpensiveTools: true }),
  {
    name: 'knowledge_regression',
    limits: { noSideEffects: true },
    turnsOn: ({ cognitive: { knowledge_promotion: promotion } }) =>
      promotion.regression_evaluations >= LOW_SCORES && !promotion.rollback_requested,
    turnsOff: ({ cognitive: { knowledge_promotion: promotion } }) =>
      promotion.regression_evaluations === 0 || promotion.rollback_requested,
    figures: ({ cognitive: { knowledge_promotion: promotion } }) =>
      `${count(promotion.regression_evaluations, 'low score')} in a row since ${promotion.active_version} was promoted${promotion.rollback_requested ? ', and a rollback is requested' : ''} (on at ${LOW_SCORES}, off at a good score or a rollback)`,
  },
];

export function isOn(state: State, { name }: Gate): boolean {
  return state.gates[name]?.isOn ?? false;
}

/** Whether the gate would change now, but for its hold. */
export function wantsChange(state: State, gate: Gate, at: Thresholds): boolean {
  return isOn(state, gate) ? gate.turnsOff(state, at) : gate.turnsOn(state, at);
}

/** The first change waits for nothing. */
export function holdEndMs(sinceMs: number | null | undefined, at: Thresholds): number {
  return (sinceMs ?? -Infinity) + at.hold_secs * 1000;
}

export function explainGate(state: State, gate: Gate, at: Thresholds): string {
  const figures = `${gate.name}: ${gate.figures(state, at)}`;
  if (!wantsChange(state, gate, at)) return figures;
  return `${figures}; off in ${formatDuration(holdEndMs(state.gates[gate.name]?.sinceMs, at) - state.nowMs)}`;
}
