import { expect, test } from 'vitest';
import { fuzz } from './harness.ts';
import { BRAIN } from './targets/brain.ts';
import { IMMUNE } from './targets/immune.ts';
import { MESSAGES } from './targets/messages.ts';
import { SETTINGS } from './targets/settings.ts';
import { SPINE } from './targets/spine.ts';

// FUZZ_SEED gives other inputs. FUZZ_ROUNDS gives more, and prints those whose time outgrows their size.
const { FUZZ_SEED = '1', FUZZ_ROUNDS } = process.env;
const ROUNDS = Number(FUZZ_ROUNDS ?? 56);

const TARGETS = { ...SPINE, ...SETTINGS, ...IMMUNE, ...BRAIN, ...MESSAGES };

test.for(Object.keys(TARGETS))('%s: a result or a clear error', { timeout: ROUNDS * 1000 }, async (name) => {
  const given = TARGETS[name];
  const target = typeof given === 'function' ? await given() : given;
  for (const seed of target.seeds) await target.read(seed);
  const { faults, slow } = await fuzz(target, `${FUZZ_SEED} ${name}`, ROUNDS, FUZZ_ROUNDS !== undefined);
  for (const line of slow) console.warn(`${name}: ${line}`);
  expect(faults, `FUZZ_SEED=${FUZZ_SEED}\n${faults.join('\n')}\n`).toHaveLength(0);
});

test.for([
  ['a TypeError', (text) => JSON.parse(text.match(/^\{"a":\[1\]\}$/)[0]), /Cannot read properties/],
  [
    'a stack overflow',
    function descend(text) {
      return text && `${descend(text.slice(1))}.`;
    },
    /call stack/,
  ],
])('the harness finds %s', async ([, read, fault]) => {
  const { faults } = await fuzz({ seeds: ['{"a":[1]}'], read }, '1', 16);
  expect(faults.join()).toMatch(fault);
});
