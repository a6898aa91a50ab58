import { expect, test } from 'vitest';
import { diagnose } from './refusals.ts';

test('finds the refused path in a line with a very long word', () => {
  const scene = {
    job: { cwd: '/a', network: true },
    layout: new Map([['/', 'readonly']]),
    user: '/me',
    rulings: [],
  };
  const [{ message }] = diagnose(`${'x'.repeat(500_000)} '/etc/a': Read-only file system`, scene);
  expect(message).toMatch(/^\/etc\/a is outside/);
});
