import { readEvent } from '../../src/organs/heart/core/homeostasis/events.ts';
import { fold } from '../../src/organs/heart/core/homeostasis/fold.ts';
import { profileOf } from '../../src/organs/heart/core/homeostasis/profile.ts';
import { initialState } from '../../src/organs/heart/core/homeostasis/state.ts';
import { passTime } from '../../src/organs/heart/core/homeostasis/time.ts';
import { projectionOf, standingOf } from '../../src/organs/heart/core/homeostasis/views.ts';
import { thresholdSettings } from '../../src/protocol/homeostasis.ts';
import { describeFaults } from '../../src/protocol/validation.ts';

export const START_MS = Date.parse('2026-03-01T09:00:00Z');
export const DAY_MS = 86_400_000;

let credits = 0;
export const credited = (usd, more = {}) => ({ kind: 'credited', usd, id: `credit-${credits++}`, ...more });
export const spent = (usd, more = {}) => ({ kind: 'spent', usd, ...more });
export const context = (used, more = {}) => ({ kind: 'context', used, limit: 100, ...more });
export const custom = (event_type, data = {}) => ({ type: 'Custom', event_type, data });

/** One agent in the controller's core, on a clock that the test moves. */
export function regulated(settings = {}) {
  const thresholds = thresholdSettings.parse(settings);
  const agent = {
    thresholds,
    nowMs: START_MS,
    state: { ...initialState(), nowMs: START_MS },
    changes: [],
    tell(...events) {
      for (const event of events.flat()) {
        const { value, faults } = readEvent(event);
        if (faults) throw new Error(describeFaults(faults));
        agent.changes.push(...fold(agent.state, value, agent.nowMs, thresholds));
      }
      return agent;
    },
    wait(ms) {
      agent.nowMs += ms;
      agent.changes.push(...passTime(agent.state, agent.nowMs, thresholds));
      return agent;
    },
    profile: () => profileOf(agent.state, thresholds),
    projection: () => projectionOf('a', agent.state, thresholds),
    standing: () => standingOf('a', agent.state, thresholds),
  };
  return agent;
}
