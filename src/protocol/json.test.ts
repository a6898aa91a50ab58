import { expect, test } from 'vitest';
import { canonical, mapStrings, parseJson } from './json.ts';

test('JSON that is too deep to walk is not read, and the deepest that is read can be walked', () => {
  const nested = (levels) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;
  expect(parseJson(nested(1101))).toBeUndefined();
  expect(canonical(mapStrings(parseJson(nested(1100)), String))).toBe(nested(1100));
});
