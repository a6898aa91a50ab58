import { expect, test } from 'vitest';
import { addressOf } from './addresses.ts';

test('spaces may surround a comma, and a great many without one are refused', () => {
  expect(addressOf({ channel: 'email', to: 'a@example.com  ;  b@example.com' })).toBe(
    'a@example.com, b@example.com',
  );
  expect(() => addressOf({ channel: 'email', to: `a${' '.repeat(500_000)}b` })).toThrow('to: ');
});
