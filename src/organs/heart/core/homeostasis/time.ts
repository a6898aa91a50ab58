import type { Change, Thresholds } from '../../../../protocol/homeostasis.ts';
import { explainGate, GATES, holdEndMs, isOn, wantsChange } from './gates.ts';
import { explainMode, wantedMode } from './modes.ts';
import { BURN, expire, nextExpiryMs, VELOCITY } from './spending.ts';
import type { State } from './state.ts';

/** An agent that may have no side effects may never succeed again, so its failures are forgotten in the end. */
function pardonMs({ gates: { error_streak: gate }, outcomes }: State, at: Thresholds): number {
  return gate?.isOn ? Math.max(outcomes.heardMs, gate.sinceMs) + at.errors_quiet_secs * 1000 : Infinity;
}

/** Makes the changes that are called for at the state's own time, and that no hold puts off. */
export function settle(state: State, at: Thresholds, changes: Change[]): void {
  const { nowMs, money, mode: from } = state;
  expire(money.burn, BURN, nowMs);
  expire(money.velocity, VELOCITY, nowMs);
  if (pardonMs(state, at) <= nowMs) Object.assign(state.outcomes, { latest: [], failures: 0 });

  const to = wantedMode(state, at);
  if (to !== from && (to === 'hibernate' || holdEndMs(state.modeSinceMs, at) <= nowMs)) {
    state.mode = to;
    state.modeSinceMs = nowMs;
    changes.push({ at_ms: nowMs, rule: 'survival', from, to, rationale: explainMode(state, at) });
  }
  for (const gate of GATES) {
    if (!wantsChange(state, gate, at) || holdEndMs(state.gates[gate.name]?.sinceMs, at) > nowMs) continue;
    const [from, to] = isOn(state, gate) ? (['on', 'off'] as const) : (['off', 'on'] as const);
    state.gates[gate.name] = { isOn: to === 'on', sinceMs: nowMs };
    changes.push({ at_ms: nowMs, rule: gate.name, from, to, rationale: explainGate(state, gate, at) });
  }
}

/** The next time at which anything can change with no event. */
function nextMomentMs(state: State, at: Thresholds): number {
  const { nowMs, money } = state;
  const ahead = (ms: number): number => (ms > nowMs ? ms : Infinity);
  let next = Math.min(
    nextExpiryMs(money.burn, BURN),
    nextExpiryMs(money.velocity, VELOCITY),
    ahead(pardonMs(state, at)),
    ahead(holdEndMs(state.modeSinceMs, at)),
  );
  for (const { name } of GATES) next = Math.min(next, ahead(holdEndMs(state.gates[name]?.sinceMs, at)));
  return next;
}

/** Stops at each moment on the way, so the outcome is the same however often anyone looks. */
export function passTime(state: State, toMs: number, at: Thresholds): Change[] {
  const changes: Change[] = [];
  const endMs = Math.max(toMs, state.nowMs);
  do {
    state.nowMs = Math.min(nextMomentMs(state, at), endMs);
    settle(state, at, changes);
  } while (state.nowMs < endMs);
  return changes;
}

/** The earliest that time alone can change the mode, if it can. */
export function modeDueMs(state: State, at: Thresholds): number | null {
  if (wantedMode(state, at) !== state.mode) return holdEndMs(state.modeSinceMs, at);
  return state.mode === 'conserving' || state.mode === 'hustle' ? nextExpiryMs(state.money.burn, BURN) : null;
}
