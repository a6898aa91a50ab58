import { expect, test } from 'vitest';
import { readLines } from './lines.ts';

test('an object in place of a number is a fault of its line', () => {
  expect(() => readLines('{"text":"a","ttl":{"toString":1}}', 'f')).toThrow('f:1: ttl: must be a duration');
});
