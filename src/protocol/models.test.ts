import { expect, test } from 'vitest';
import { jsonIn } from './models.ts';

test('finds fenced JSON after blank lines, and none in a reply that trails off in them', () => {
  expect([jsonIn('```json \r\n\n[1]\n```'), jsonIn(`\`\`\`json${'\n'.repeat(500_000)}`)]).toEqual([
    [1],
    undefined,
  ]);
});
