import { Engine } from 'json-rules-engine';

const rule = (fact, operator, value) => ({
  conditions: { all: [{ fact, operator, value }] },
  event: { type: `${fact} ${operator} ${value}` },
});

const engine = new Engine([
  rule('months', 'lessThan', 2),
  rule('months', 'lessThan', 1),
  rule('balance', 'lessThanInclusive', 0),
  rule('velocity', 'greaterThan', 0.5),
  rule('pressure', 'greaterThanInclusive', 0.7),
  rule('tokensLeft', 'lessThan', 0.2),
  rule('tokensLeft', 'lessThan', 0.1),
  rule('errorRate', 'greaterThan', 0.3),
  rule('knowledge', 'lessThan', 0.7),
  rule('knowledge', 'lessThan', 0.5),
  rule('lowScores', 'greaterThanInclusive', 4),
]);

const facts = {
  months: 0.5,
  balance: 36,
  velocity: 2,
  pressure: 0.8,
  tokensLeft: 0.2,
  errorRate: 1,
  knowledge: 1,
  lowScores: 0,
};

/** As many thresholds as heart has, on figures that are given. No windows, holds or rationale. */
export async function decide() {
  const { events } = await engine.run(facts);
  if (events.length !== 5) throw new Error(`The peer fired ${events.length} rules`);
}
