import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  context,
  credited,
  custom,
  DAY_MS,
  regulated,
  START_MS,
  spent,
} from '../../../../../test/support/regulated.ts';
import { GATES, wantsChange } from './gates.ts';
import { wantedMode } from './modes.ts';
import { modeDueMs } from './time.ts';

const HOLD_MS = 30_000;
const HOUR_MS = 3_600_000;

const holds = (...property) => fc.assert(fc.property(...property), { seed: 20_261_226, numRuns: 1000 });

/** Eighths of a dollar add up exactly, and so few amounts often leave a balance of just 0. */
const usd = fc.constantFrom(0, 0.125, 0.25, 0.5, 1, 2, 4);
const event = fc.oneof(
  usd.map(credited),
  usd.map(spent),
  fc.constantFrom(0, 30, 50, 70, 85, 95, 120).map(context),
  fc.constantFrom({ kind: 'failed' }, { kind: 'succeeded' }, { kind: 'succeeded' }),
  fc.constantFrom(0.1, 0.55, 0.9).map((health_score) => ({ type: 'KnowledgeEvaluated', health_score })),
  fc.constantFrom(
    { kind: 'strategy' },
    { type: 'BudgetUpdated', budget: { tokens_remaining: 1000 } },
    custom('egri.knowledge.promoted', {
      version: 'v2',
      rollback_target: 'v1',
      artifact: { health_threshold: 0.8 },
    }),
    custom('autonomic.RollbackRequested', { rollback_to: 'v1' }),
    custom('autonomic.EconomicModeChanged', { from: 'hibernate', to: 'sovereign' }),
    custom('autonomic.CostCharged', { amount_micro_credits: 0, balance_after: 1e9 }),
  ),
);

/** Mostly within a hold. The clock may also be set back, and an event may claim another date. */
const step = fc.record({
  waitMs: fc.oneof(
    { arbitrary: fc.constantFrom(0, 1, 1000, 10_000, HOLD_MS - 1, HOLD_MS), weight: 6 },
    fc.constantFrom(-60_000, 299_999, 900_000, HOUR_MS, 29 * DAY_MS, 31 * DAY_MS),
  ),
  skewMs: fc.constantFrom(0, 0, 0, 0, -1, -60_000, -40 * DAY_MS, 60_000, 400 * DAY_MS),
  event,
  times: fc.constantFrom(1, 1, 1, 4),
});
const history = fc.array(step, { maxLength: 40, size: 'max' });

function play(steps, afterEach = (_agent, _event?) => {}) {
  const agent = regulated();
  for (const { waitMs, skewMs, event, times } of steps) {
    afterEach(agent.wait(waitMs));
    const dated = { ...event, at: agent.nowMs + skewMs };
    for (let n = 0; n < times; n++) afterEach(agent.tell(dated), dated);
  }
  return agent;
}

test('no gate or mode changes twice within a hold, but to hibernate, and none changes unannounced', () => {
  const reached = new Set();
  holds(history, (steps) => {
    const latest = new Map();
    play(steps, (agent) => {
      for (const change of agent.changes.splice(0)) {
        const { rule, at_ms, to, rationale } = change;
        if (to !== 'hibernate' && latest.has(rule))
          expect(at_ms - latest.get(rule).at_ms, rationale).toBeGreaterThanOrEqual(HOLD_MS);
        expect(at_ms).toBeLessThanOrEqual(agent.state.nowMs);
        latest.set(rule, change);
        reached.add(`${rule} ${to}`);
      }
      const { mode, gates } = agent.standing();
      const announced = GATES.map(({ name }) => name).filter((name) => latest.get(name)?.to === 'on');
      expect(`${mode} ${gates}`).toBe(`${latest.get('survival')?.to ?? 'sovereign'} ${announced}`);
    });
  });
  // The histories did turn every gate on and off, and reach all four modes.
  expect(reached.size).toBe(GATES.length * 2 + 4);
});

test('an agent that has spent all it was credited may do nothing, whatever else happens', () => {
  let broke = 0;
  holds(history, (steps) => {
    let most: number | undefined;
    play(steps, (agent, event) => {
      if (event?.kind === 'credited') most = (most ?? 0) + event.usd;
      if (event?.kind === 'spent' && most !== undefined) most -= event.usd;
      if (most === undefined) return expect(agent.state.mode).toBe('sovereign');
      if (most > 0) return;
      broke++;
      const { economic, operational } = agent.profile();
      const allowed = Object.entries({ ...economic, ...operational }).filter(
        ([name, value]) => /^allow_|_per_tick$/.test(name) && value,
      );
      expect([economic.economic_mode, allowed]).toEqual(['hibernate', []]);
    });
  });
  expect(broke).toBeGreaterThan(1000);
});

test('no order of arrival leaves more money than the order in which things happened', () => {
  // Several events may have one date, and the sender's clock may be ahead.
  const dated = fc.record({
    make: fc.constantFrom(credited, spent, spent),
    usd,
    second: fc.nat(5),
    turn: fc.nat(),
  });
  holds(fc.array(dated, { maxLength: 12 }), fc.constantFrom(-60_000, 0, 60_000), (happened, skewMs) => {
    const balance = (order) =>
      happened
        .toSorted((a, b) => a[order] - b[order])
        .reduce(
          (agent, { make, usd, second }) =>
            agent.wait(1000).tell(make(usd, { at: START_MS + skewMs + second * 1000 })),
          regulated(),
        )
        .standing().balance_usd ?? 0;
    expect(balance('turn')).toBeLessThanOrEqual(balance('second'));
  });
});

test('a change that a hold put off is made when the hold ends, and the mode never changes before it is due', () => {
  holds(history, fc.constantFrom(HOLD_MS, HOUR_MS, 31 * DAY_MS), (steps, waitMs) => {
    const agent = play(steps);
    const dueMs = modeDueMs(agent.state, agent.thresholds) ?? Infinity;
    agent.changes = [];
    const { state, thresholds, changes } = agent.wait(waitMs);
    const isHeld = (sinceMs) => state.nowMs - (sinceMs ?? 0) < HOLD_MS;
    const overdue = GATES.filter(
      (gate) => wantsChange(state, gate, thresholds) && !isHeld(state.gates[gate.name]?.sinceMs),
    );
    expect(overdue).toEqual([]);
    if (!isHeld(state.modeSinceMs)) expect(state.mode).toBe(wantedMode(state, thresholds));
    expect(changes.filter(({ rule, at_ms }) => rule === 'survival' && at_ms < dueMs)).toEqual([]);
  });
});

test('the outcome is the same however often anyone looks, and whenever the state is stored', () => {
  holds(history, (steps) => {
    const watched = regulated();
    for (const { waitMs, skewMs, event, times } of steps) {
      const part = Math.trunc(waitMs / 3);
      watched
        .wait(part)
        .wait(part)
        .wait(waitMs - 2 * part);
      watched.state = JSON.parse(JSON.stringify(watched.state));
      watched.tell(Array(times).fill({ ...event, at: watched.nowMs + skewMs }));
    }
    const { state, changes } = play(steps);
    expect([watched.state, watched.changes]).toEqual([state, changes]);
  });
});

test('burn is the spending of 30 days, to the hour, and velocity that of 5 minutes, to the second', () => {
  holds(history, (steps) => {
    const charges = [];
    play(steps, (agent, event) => {
      const { nowMs } = agent.state;
      if (event?.kind === 'spent') charges.push({ atMs: Math.min(event.at, nowMs), micros: event.usd * 1e6 });
      const within = (ms) =>
        charges.reduce((sum, { atMs, micros }) => sum + (atMs > nowMs - ms ? micros : 0), 0);
      const fits = (sum, ms, slackMs) => within(ms) <= sum && sum <= within(ms + slackMs);
      const { monthly_burn_estimate: burn, cost_last_5min: velocity } = agent.projection().economic;
      expect([fits(burn, 30 * DAY_MS, HOUR_MS), fits(velocity, 300_000, 1000)]).toEqual([true, true]);
    });
  });
});
