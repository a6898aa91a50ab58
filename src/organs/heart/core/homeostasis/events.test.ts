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
import { readEvent } from './events.ts';

test.for([
  [spent(-1), 'usd: must not be negative'],
  [credited(Number.NaN), 'usd: must be a number, but is NaN'],
  [credited(Infinity), 'usd: must be a number, but is Infinity'],
  [credited(1e7), 'usd: must be at most 1000000'],
  [spent('1'), 'usd: must be a number, but is "1"'],
  [{ kind: 'spent' }, 'usd: is required'],
  [{ kind: 'credited', usd: 1 }, 'a credit needs an id or an at'],
  [context(1, { limit: 0 }), 'limit: must be above 0'],
  [{ kind: 'spend' }, 'Did you mean "spent"?'],
  [{ kind: 'constructor' }, 'kind: there is no kind "constructor"'],
  [{ type: 'spent', usd: 1 }, 'kind: must be one of'],
  [spent(1, { at: '2026-03-01 09:00' }), 'at: must be milliseconds since 1970, or a time with its zone'],
  [spent(1, { at: '2026-02-30T09:00:00Z' }), 'at: must be'],
  [spent(1, { at: START_MS * 1000 }), 'at: must be'],
  [custom('autonomic.CostCharged', { amount_micro_credits: -5 }), 'data.amount_micro_credits: must not be'],
  [{ type: 'RunFinished', usage: { prompt_tokens: -1, completion_tokens: 0 } }, 'usage.prompt_tokens'],
  [null, 'must be a JSON object'],
])('%j is refused', ([event, cause]) => {
  expect(() => regulated().tell(event)).toThrow(cause);
});

test('a date is the same in any zone and usual spelling', () => {
  const spellings = [
    START_MS,
    '2026-03-01T09:00:00Z',
    '2026-03-01 10:00:00.000000+01:00',
    '2026-03-01T04:00:00-0500',
  ];
  expect(spellings.map((at) => readEvent(credited(1, { at })).value.atMs)).toEqual(Array(4).fill(START_MS));
});

test('tool_density is tool calls per turn, and the end of a run is no tool call', () => {
  const agent = regulated().tell({ kind: 'succeeded' }, { kind: 'failed' }, { type: 'ToolCallFailed' });
  expect(agent.projection().cognitive.tool_density).toBe(0);
  agent.tell({ kind: 'turn' }, { type: 'RunFinished' }, { type: 'RunErrored' });
  expect(agent.projection().cognitive.tool_density).toBe(1.5);
});

describe('an event out of its time', () => {
  test('is charged, but counts only in the windows that it falls in', () => {
    const agent = regulated().tell(
      credited(10),
      spent(1, { at: START_MS - DAY_MS }),
      spent(2, { at: START_MS - 31 * DAY_MS }),
    );
    expect(agent.projection().economic).toMatchObject({
      balance_micro_credits: 7e6,
      monthly_burn_estimate: 1e6,
      cost_last_5min: 0,
    });
  });

  test('does not replace a later reading', () => {
    const agent = regulated().tell(context(75), context(0, { at: START_MS - 1 }));
    expect(agent.projection().cognitive.context_pressure).toBe(0.75);
  });

  test('ends no hold by claiming to be from the future, and blocks no later reading', () => {
    const agent = regulated().tell(context(75), context(0, { at: START_MS + DAY_MS }));
    expect(agent.standing().gates).toEqual(['context_pressure']);
    expect(agent.wait(1).tell(context(50)).projection().cognitive.context_pressure).toBe(0.5);
  });

  test('if a first credit, pays for the spending that overtook it, and for none before', () => {
    const agent = regulated().tell(spent(1)).wait(2000).tell(spent(2));
    expect(agent.tell(credited(10, { at: START_MS + 1000 })).standing().balance_usd).toBe(8);
    expect(regulated().tell(spent(1), credited(10)).standing().balance_usd).toBe(10);
  });
});

describe('the events of the original controller', () => {
  const usage = { prompt_tokens: 1000, completion_tokens: 200, total_tokens: 1200 };
  const deposit = {
    ...custom('autonomic.CreditDeposited', { amount_micro_credits: 50, balance_after: 1e9 }),
    id: 1,
  };

  test.for([
    [
      [{ type: 'RunFinished', usage }],
      {
        economic: { lifetime_costs: 6000 },
        cognitive: {
          total_tokens_used: 1200,
          tokens_remaining: 118_800,
          context_pressure: 0.01,
          turns_completed: 1,
        },
        operational: { total_successes: 1 },
      },
    ],
    [
      [
        { type: 'Message', token_usage: usage },
        { type: 'AssistantMessageCommitted', token_usage: null },
      ],
      { economic: { lifetime_costs: 6000 } },
    ],
    [
      [
        { type: 'RunErrored' },
        { type: 'ToolCallCompleted', status: 'ok' },
        { type: 'ToolCallCompleted', status: 'error' },
        { type: 'ToolCallFailed' },
      ],
      { operational: { total_errors: 3, total_successes: 1, error_streak: 2 } },
    ],
    [
      [
        {
          type: 'StateEstimated',
          mode: 'verify',
          state: { context_pressure: 0.9, budget: { tokens_remaining: 7 } },
        },
      ],
      {
        operational: { mode: 'verify' },
        cognitive: { tokens_remaining: 7, dilation_gate: { active: true } },
      },
    ],
    [
      [
        { type: 'ModeChanged', to: 'sleep' },
        { type: 'CircuitBreakerTripped', error_streak: 9 },
      ],
      { operational: { mode: 'sleep', error_streak: 9 } },
    ],
    [
      [
        { kind: 'turn' },
        ...['ObservationAppended', 'MemoryCommitted', 'ReflectionCompacted', 'KnowledgeSearched'].map(
          (type) => ({ type }),
        ),
      ],
      {
        cognitive: {
          observation_count: 1,
          memory_commit_count: 1,
          compaction_count: 1,
          turns_since_compact: 0,
          knowledge_search_count: 1,
        },
      },
    ],
    [
      [deposit, custom('autonomic.CostCharged', { amount_micro_credits: 20, balance_after: 1e9 })],
      { economic: { balance_micro_credits: 30, lifetime_revenue: 50, cost_last_5min: 20 } },
    ],
    [
      [
        custom('eval.InlineCompleted', { score: 0 }),
        custom('eval.AsyncCompleted', { scores: [{ value: 0 }] }),
      ],
      { eval: { inline_eval_count: 1, async_eval_count: 1, aggregate_quality_score: expect.closeTo(0.49) } },
    ],
    [
      [
        custom('anima.capability_revoked'),
        custom('anima.capability_granted'),
        custom('anima.trust_updated', { peer_id: 'p', new_score: 0.5 }),
        custom('anima.policy_violation_detected'),
      ],
      { belief: { capability_count: 1, min_trust: 0.5, violations: 1, reputation_score: 0.45 } },
    ],
  ])('%j', ([events, projection]) => {
    expect(regulated().tell(events).projection()).toMatchObject(projection);
  });

  test('that it has no use for give no facts', () => {
    for (const event of [{ type: 'SessionCreated' }, custom('other.thing')])
      expect(readEvent(event).value.facts).toEqual([]);
  });
});
