import { expect, test } from 'vitest';
import { mostInputTokens } from './usage.ts';

const saying = (text) => [{ role: 'user', content: [{ type: 'text', text }] }];
const digits = Array.from({ length: 6000 }, (_, place) => place % 10);

// The first two are what llama.cpp counted under SmolLM3's template. The last is its 3 tokens for each item of a list.
test.for([
  ["a template's own system prompt", { prompt: saying('Hi') }, 255],
  ['text with a token in every byte', { prompt: saying('1 2 3 4 5 6 7 8 9 0 '.repeat(40)) }, 1054],
  [
    'a schema that is written out with spaces',
    { prompt: [], tools: [{ inputSchema: { enum: digits } }] },
    18_000,
  ],
])('the most input covers %s', ([, call, counted]) => {
  expect(mostInputTokens(call)).toBeGreaterThanOrEqual(counted);
});
