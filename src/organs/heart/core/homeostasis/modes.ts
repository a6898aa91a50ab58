import { type Mode, NEEDS_CREDIT, type Thresholds } from '../../../../protocol/homeostasis.ts';
import { formatDuration, formatUsd } from '../../../../protocol/units.ts';
import { toUsd } from '../money.ts';
import { holdEndMs, type Limits } from './gates.ts';
import type { State } from './state.ts';

export const MODE_LIMITS: Record<Mode, Limits> = {
  sovereign: {},
  conserving: { model: 'standard' },
  hustle: { model: 'budget', noExpensiveTools: true, toolCalls: 5, fileMutations: 2 },
  hibernate: { model: 'budget', noExpensiveTools: true, toolCalls: 0, fileMutations: 0, noSideEffects: true },
};

/** The mode that the money calls for. Leaving a mode takes more than it took to stay out of it. */
export function wantedMode({ mode, money: { balance, burn } }: State, at: Thresholds): Mode {
  if (balance === null) return 'sovereign';
  if (balance <= 0) return 'hibernate';
  const months = balance / burn.nanos;
  if (months < (mode === 'hustle' || mode === 'hibernate' ? at.hustle_off : at.hustle_on)) return 'hustle';
  return months < (mode === 'sovereign' ? at.conserving_on : at.conserving_off) ? 'conserving' : 'sovereign';
}

function bounds(mode: Mode, at: Thresholds): string {
  if (mode === 'sovereign') return ` (conserving below ${at.conserving_on})`;
  if (mode === 'conserving') return ` (hustle below ${at.hustle_on}, sovereign from ${at.conserving_off})`;
  return mode === 'hustle' ? ` (conserving from ${at.hustle_off})` : '';
}

export function explainMode(state: State, at: Thresholds): string {
  const { mode, modeSinceMs, nowMs } = state;
  const { balance, burn } = state.money;
  if (balance === null) return 'survival: no balance was given, so spending is not regulated';
  const has = formatUsd(toUsd(balance));
  if (balance <= 0) return `survival: hibernate; the balance is ${has}, and ${NEEDS_CREDIT}`;

  // Rounded down, so that 1.999 does not read as the 2 that it is below.
  const months = Math.floor((balance * 100) / burn.nanos) / 100;
  const figures =
    burn.nanos === 0
      ? `the balance is ${has}, and nothing was spent in 30 days`
      : `the balance of ${has} is ${months} times the ${formatUsd(toUsd(burn.nanos))} spent in 30 days${bounds(mode, at)}`;
  const wanted = wantedMode(state, at);
  const next = wanted === mode ? '' : `; ${wanted} in ${formatDuration(holdEndMs(modeSinceMs, at) - nowMs)}`;
  return `survival: ${mode}; ${figures}${next}`;
}
