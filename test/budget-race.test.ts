import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { fakeModel } from './support/fake-models.ts';
import { project, ROOT, until } from './support/project.ts';

const RACERS = 32;
// Input is free and a token of output costs a cent, so the provider's bill is a whole number of cents.
const [MOST_CENTS, BUDGET_CENTS] = [10, 1505];

const RACER = `
  import { once } from 'node:events';
  import { open } from '${pathToFileURL(join(ROOT, 'dist/index.js'))}';
  const app = await open();
  const ask = { type: 'prompt', prompt: process.argv[2], max_tokens: ${MOST_CENTS} };
  console.log('ready');
  await once(process.stdin.resume(), 'end');
  let run;
  do run = await app.run({ name: 'racer', nodes: { ask } });
  while (run.status === 'succeeded');
  console.log(run.status);
  await app.close();
`;

test('32 processes race for one budget, some are killed mid-call, and nothing is overspent', {
  timeout: 240_000,
}, async () => {
  let billedCents = 0;
  const killedInCall = new Set();
  const model = await fakeModel(async (body, index) => {
    // The provider bills a call as it takes it, whether or not anyone is left to read the reply.
    const cents = index % 3 === 0 ? 4 : MOST_CENTS;
    billedCents += cents;
    const number = Number(body.messages.at(-1).content);
    if (index % 12 === 5 && killedInCall.size < 10) {
      killedInCall.add(number);
      racers[number].child.kill('SIGKILL');
      await racers[number].done;
    }
    // And some die at whatever point they have reached.
    if (index % 40 === 39) racers[(number + 7) % RACERS].child.kill('SIGKILL');
    await new Promise((resolve) => setTimeout(resolve, (index * 7) % 60));
    return { text: 'Done', tokens: { visible: cents } };
  });
  onTestFinished(model.close);
  const prices = model.config.replace('input = 1', 'input = 0').replace('output = 2', 'output = 10000');
  const { launch, json } = project(
    { 'racer.mjs': RACER },
    { config: `${prices}[heart]\ntotal_usd = ${BUDGET_CENTS / 100}\n[immune]\nosv_scan_enabled = false` },
  );

  const racers = Array.from({ length: RACERS }, (_, number) =>
    launch(process.execPath, ['racer.mjs', `${number}`], { interactive: true }),
  );
  await until(() => racers.every(({ seen }) => seen.stdout.includes('ready')));
  for (const { child } of racers) child.stdin.end();
  const ends = await Promise.all(racers.map(({ done }) => done));

  const survivors = ends.filter(({ signal }) => signal === null);
  expect(survivors.length).toBeGreaterThan(10);
  for (const end of survivors) expect(end).toMatchObject({ code: 0, stdout: 'ready\nwaiting\n', stderr: '' });
  const { total, budgets } = await json('heart', 'usage');
  const chargedCents = Math.round(total.usd * 100);
  expect(killedInCall.size).toBe(10);
  expect(total.lost).toBeGreaterThanOrEqual(10);
  expect(billedCents).toBeLessThanOrEqual(chargedCents);
  expect(chargedCents).toBeLessThanOrEqual(BUDGET_CENTS);
  // Nor is it kept by refusing too soon: what is left would not pay for one more call.
  expect(chargedCents).toBeGreaterThan(BUDGET_CENTS - MOST_CENTS);
  expect(budgets).toMatchObject([{ held: 0, spent: total.usd }]);
});
