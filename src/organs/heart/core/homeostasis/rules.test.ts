import { describe, expect, test } from 'vitest';
import {
  context,
  credited,
  custom,
  DAY_MS,
  regulated,
  START_MS,
  spent,
} from '../../../../../test/support/regulated.ts';

const HOLD_MS = 30_000;
const failed = (times) => Array(times).fill({ kind: 'failed' });
const succeeded = (times) => Array(times).fill({ kind: 'succeeded' });
const scored = (health_score) => ({ type: 'KnowledgeEvaluated', health_score });

/** The fields of the profile that differ from those of a new agent. */
function limits(agent) {
  const [now, free] = [agent, regulated()].map((each) => ({
    ...each.profile().operational,
    ...each.profile().economic,
  }));
  return Object.fromEntries(Object.entries(now).filter(([name, value]) => value !== free[name]));
}

/** With a burn of $10, long enough ago that no hold or velocity is left. */
const withBalance = (usd) => regulated().tell(spent(10)).wait(DAY_MS).tell(credited(usd)).wait(HOLD_MS);

describe('the mode', () => {
  const thrifty = { preferred_model: 'budget', allow_expensive_tools: false, allow_replication: false };

  test.for([
    [20, {}],
    [19.99, { economic_mode: 'conserving', preferred_model: 'standard', allow_replication: false }],
    [10, { economic_mode: 'conserving', preferred_model: 'standard', allow_replication: false }],
    [
      9.99,
      { ...thrifty, economic_mode: 'hustle', max_tool_calls_per_tick: 5, max_file_mutations_per_tick: 2 },
    ],
    [
      0,
      {
        ...thrifty,
        economic_mode: 'hibernate',
        allow_side_effects: false,
        require_approval_for_risk: 'low',
        max_tool_calls_per_tick: 0,
        max_file_mutations_per_tick: 0,
        allow_network: false,
        allow_shell: false,
      },
    ],
  ])('with $%d against a burn of $10', ([usd, expected]) => {
    expect(limits(withBalance(usd))).toEqual(expected);
  });

  test('takes more to leave than to stay out of', () => {
    const agent = withBalance(9);
    const modes = [1.99, 0.01, 10.99, 0.01].map((usd) => agent.tell(credited(usd)).wait(HOLD_MS).state.mode);
    expect(modes).toEqual(['hustle', 'conserving', 'conserving', 'sovereign']);
  });

  test('is hibernate at once, for as long as there is no money, and says when that will end', () => {
    const agent = regulated().tell(credited(10), spent(4), spent(7));
    expect(agent.changes.filter(({ rule }) => rule === 'survival')).toMatchObject([
      {
        at_ms: START_MS,
        to: 'conserving',
        rationale: expect.stringContaining('$6.00 is 1.5 times the $4.00'),
      },
      { at_ms: START_MS, to: 'hibernate', rationale: expect.stringContaining('-$1.00') },
    ]);
    expect(agent.wait(400 * DAY_MS).tell(credited(1)).state.mode).toBe('hibernate');
    expect(agent.tell(credited(0.01)).state.mode).toBe('sovereign');

    agent.tell(spent(0.01)).wait(10_000).tell(credited(5));
    expect(agent.profile().rationale[0]).toMatch(/hibernate.*sovereign in 20s/);
    expect([agent.wait(19_999).state.mode, agent.wait(1).state.mode]).toEqual(['hibernate', 'sovereign']);
  });

  test('recovers by itself as spending leaves the 30 days', () => {
    const { changes } = withBalance(5).wait(60 * DAY_MS);
    expect(changes.at(-1)).toMatchObject({ from: 'hustle', to: 'sovereign', at_ms: START_MS + 30 * DAY_MS });
  });

  test('of an agent that was given no balance limits nothing, and neither does its velocity', () => {
    const agent = regulated().tell(spent(1000));
    expect([limits(agent), agent.standing()]).toMatchObject([
      {},
      { gates: [], balance_usd: null, burn_usd: 1000 },
    ]);
    expect(agent.state.mode).toBe('sovereign');
  });
});

describe('a gate', () => {
  const noSideEffects = { allow_side_effects: false, require_approval_for_risk: 'low' };
  const fewTokens = { preferred_model: 'budget', max_tokens_next_turn: 1024, allow_expensive_tools: false };
  const promoted = custom('egri.knowledge.promoted', { version: 'v2', rollback_target: 'v1' });

  // Each row: what leaves it off, turns it on, leaves it on, and turns it off.
  test.for([
    [
      'context_pressure',
      context(69),
      context(70),
      context(31),
      context(30),
      { preferred_model: 'standard', max_tokens_next_turn: 2048 },
    ],
    ['budget_exhaustion', context(80), context(81), context(71), context(70), fewTokens],
    [
      'token_exhaustion',
      context(90),
      context(91),
      context(81),
      context(80),
      { ...fewTokens, max_tool_calls_per_tick: 2 },
    ],
    [
      'error_streak',
      failed(4),
      succeeded(1),
      succeeded(15),
      succeeded(1),
      { ...noSideEffects, max_tool_calls_per_tick: 3 },
    ],
    ['knowledge_health', scored(0.7), scored(0.69), scored(0.79), scored(0.8), {}],
    [
      'knowledge_poor',
      scored(0.5),
      scored(0.49),
      scored(0.59),
      scored(0.6),
      { allow_expensive_tools: false },
    ],
    [
      'knowledge_regression',
      [promoted, ...Array(3).fill(scored(0.6))],
      scored(0.6),
      scored(0.6),
      scored(0.7),
      noSideEffects,
    ],
  ])('%s has split thresholds, its limits and a reason', ([name, below, on, between, off, expected]) => {
    const agent = regulated();
    const isOnAfter = (events) => agent.tell(events).wait(HOLD_MS).standing().gates.includes(name);
    expect([isOnAfter(below), isOnAfter(on)]).toEqual([false, true]);
    expect(limits(agent)).toEqual(expected);
    expect(agent.profile().rationale).toContainEqual(expect.stringMatching(`^${name}: .*\\d`));
    expect([isOnAfter(between), isOnAfter(off)]).toEqual([true, false]);
  });

  test('spend_velocity follows the last 5 minutes', () => {
    const agent = regulated().tell(credited(100), spent(0.2)).wait(60_000).tell(spent(0.3));
    expect(limits(agent)).toEqual({});
    expect(limits(agent.tell(spent(0.01)))).toEqual({
      preferred_model: 'budget',
      max_tokens_next_turn: 2048,
    });
    expect(agent.wait(299_999).standing().gates).toEqual(['spend_velocity']);
    expect(agent.wait(1).standing().gates).toEqual([]);
  });

  test('is held for 30 s both ways, and then changes with no further event', () => {
    const agent = regulated().tell(context(70)).wait(1000).tell(context(0));
    expect(agent.profile().rationale[1]).toContain('off in 29s');
    agent.wait(30_000).tell(context(70)).wait(DAY_MS);
    expect(agent.changes.map(({ at_ms, to }) => [at_ms - START_MS, to])).toEqual([
      [0, 'on'],
      [30_000, 'off'],
      [60_000, 'on'],
    ]);
  });

  test('error_streak lets go of an agent that has been quiet for 15 minutes', () => {
    const agent = regulated().tell(failed(5));
    expect(agent.wait(899_999).standing().gates).toEqual(['error_streak']);
    expect(agent.wait(1).wait(HOLD_MS).tell(failed(1)).standing().gates).toEqual([]);
  });

  test('knowledge_regression asks for a rollback until one is requested', () => {
    const agent = regulated().tell(promoted, Array(4).fill(scored(0.6)));
    expect(agent.profile().advisory_events).toMatchObject([{ type: 'RollbackRequested', rollback_to: 'v1' }]);
    agent.tell(custom('autonomic.RollbackRequested', { rollback_to: 'v1' }));
    expect([agent.profile().advisory_events, limits(agent.wait(HOLD_MS))]).toEqual([[], {}]);
  });

  test('gives way to no laxer one', () => {
    expect(limits(withBalance(5).tell(context(75), failed(5)))).toMatchObject({
      preferred_model: 'budget',
      max_tokens_next_turn: 2048,
      max_tool_calls_per_tick: 3,
      max_file_mutations_per_tick: 2,
    });
  });
});

test.for([
  ['drift_detected', 4, '4 drift alerts'],
  ['decision_logged', 11, '11 decisions'],
  ['critique_completed', 1, '1 critique'],
])('%s gives advice from number %d on, and limits nothing', ([event, times, words]) => {
  const agent = regulated().tell(Array(times - 1).fill({ kind: 'strategy', event }));
  expect(agent.profile().rationale).toHaveLength(1);
  expect(agent.tell(custom(`strategy.${event}`)).profile().rationale[1]).toContain(words);
  expect(limits(agent)).toEqual({});
});

test('the state stays small, however long the agent lives', () => {
  const agent = regulated();
  for (let n = 0; n < 5000; n++)
    agent
      .wait(1_800_000)
      .tell(spent(0.01), failed(1), custom('anima.trust_updated', { peer_id: `p${n}`, new_score: 1 }));
  expect(JSON.stringify(agent.state).length).toBeLessThan(30_000);
});
