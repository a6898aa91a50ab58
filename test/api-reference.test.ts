import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { publicApi, shapeOf } from './support/public-api.ts';

const LISTING = 'public-api.txt';

const brokenOf = (promised, offered) => [...promised].filter((line) => !offered.has(line));

test('the public API keeps every promise, and each is listed', async () => {
  const promised = readFileSync(new URL(LISTING, import.meta.url), 'utf8')
    .split('\n')
    .filter(Boolean);
  const offered = await publicApi();
  expect(
    brokenOf(promised, offered),
    `These lines of test/${LISTING} are no longer true, and users rely on them. Bring them back. Only a line that no release had, or whose successor takes and gives all that it did, may be deleted by hand`,
  ).toEqual([]);
  // Only additions get this far, so -u can drop nothing.
  await expect(
    `${[...offered].sort().join('\n')}\n`,
    'The public API has grown. If that is to be kept for good, list it with: npx vitest run reference -u',
  ).toMatchFileSnapshot(LISTING);
});

const before = z.object({ run: z.string(), limit: z.int().default(5), mode: z.enum(['a', 'b']).optional() });

test.for([
  ['input', 'a lost field', before.omit({ limit: true }), true],
  ['input', 'another type', before.extend({ run: z.int() }), true],
  ['input', 'another default', before.extend({ limit: z.int().default(6) }), true],
  ['input', 'a lost choice', before.extend({ mode: z.enum(['a']).optional() }), true],
  ['input', 'a new required field', before.extend({ node: z.string() }), true],
  ['input', 'a new optional field', before.extend({ node: z.string().optional() }), false],
  ['input', 'a new choice', before.extend({ mode: z.enum(['a', 'b', 'c']).optional() }), false],
  ['output', 'a field that may now be absent', before.partial(), true],
  ['output', 'a new field', before.extend({ node: z.string() }), false],
])('in an %s, whether %s breaks a promise', ([io, , after, breaks]) => {
  expect(brokenOf(shapeOf(before, io, 'x'), new Set(shapeOf(after, io, 'x'))).length > 0).toBe(breaks);
});
