import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { modelOfTier } from '../src/platform/models/choice.ts';
import { fakeModel } from './support/fake-models.ts';
import { governedModel } from './support/governed-model.ts';
import { until } from './support/project.ts';

const FINE = { text: 'Hi' };

/** A model whose breaker has just opened. It answers with `next.turn`. */
async function tripped(toml = '') {
  const next = { turn: { status: 500 } };
  const model = await governedModel(() => next.turn, toml);
  for (let calls = 0; calls < 5; calls++)
    await expect(model.ask()).rejects.toMatchObject({ code: 'model_unavailable' });
  const state = async () => (await model.call('breakers')).breakers[0]?.state ?? 'closed';
  return { ...model, next, state };
}

test('five failures in a row open it, a pause half opens it, and a success closes it', async () => {
  const { ask, requests, pass, next, state, events } = await tripped();
  await expect(ask()).rejects.toMatchObject({
    code: 'breaker_open',
    message: expect.stringMatching(/model:default is open after 5 failures.*HTTP 500/),
    retryAfterMs: 30_000,
  });
  expect([requests.length, await state()]).toEqual([5, 'open']);
  pass(30_000);
  expect(await state()).toBe('half_open');
  next.turn = FINE;
  await ask();
  expect(await state()).toBe('closed');
  expect(events.map(({ event }) => event)).toEqual(['heart.breaker.opened', 'heart.breaker.closed']);
});

test('each failed probe doubles the pause, up to a limit', async () => {
  const { ask, pass } = await tripped();
  const pauses = [];
  for (let probes = 0; probes < 6; probes++) {
    pauses.push((await ask().catch((error) => error)).retryAfterMs / 1000);
    pass(pauses.at(-1) * 1000);
    await expect(ask()).rejects.toMatchObject({ code: 'model_unavailable' });
  }
  expect(pauses).toEqual([30, 60, 120, 240, 480, 480]);
});

test.for([400, 401, 404])("a caller's own mistake, HTTP %d, never trips it", async (status) => {
  const { ask, call, requests } = await governedModel(() => ({ status }));
  for (let calls = 0; calls < 8; calls++) await ask().catch(() => {});
  expect([requests.length, await call('breakers')]).toEqual([8, { breakers: [] }]);
});

test('failures with successes between them never trip it', async () => {
  const { ask, requests } = await governedModel((_, index) => (index % 5 === 4 ? FINE : { status: 503 }));
  for (let calls = 0; calls < 12; calls++) await ask().catch(() => {});
  expect(requests).toHaveLength(12);
});

test('a probe that ends in an auth error frees its slot, and a later success closes it', async () => {
  const { ask, pass, next, state } = await tripped();
  pass(30_000);
  next.turn = { status: 401 };
  await expect(ask()).rejects.toMatchObject({ code: 'model_unauthorized' });
  next.turn = FINE;
  await ask();
  expect(await state()).toBe('closed');
});

test('a probe that the budget refuses frees its slot', async () => {
  const { ask, pass, next, configure } = await tripped();
  pass(30_000);
  configure('[heart]\ndaily_usd = 0');
  await expect(ask()).rejects.toMatchObject({ code: 'over_budget' });
  configure('');
  next.turn = FINE;
  expect((await ask()).text).toBe('Hi');
});

test('one probe goes at a time, and one that never reports is given up', async () => {
  const { ask, pass, next, requests } = await tripped();
  pass(30_000);
  next.turn = { hang: true };
  const cancel = new AbortController();
  const probe = ask({}, cancel.signal).catch(() => {});
  await until(() => requests.length === 6);
  await expect(ask()).rejects.toMatchObject({ hint: expect.stringContaining('Another call is trying') });
  pass(30_000);
  next.turn = FINE;
  expect((await ask()).text).toBe('Hi');
  cancel.abort();
  await probe;
});

test('the named fallback takes over while it is open, and pays its own price', async () => {
  const spare = await fakeModel(() => ({ text: 'From the spare' }));
  onTestFinished(spare.close);
  const entry = spare.config.replace('default', 'spare').replace('output = 2', 'output = 50');
  const { ask, pass, next, call } = await tripped(`fallback = "spare"\n${entry}fallback = "default"`);
  expect(await ask()).toMatchObject({
    text: 'From the spare',
    regulated: [expect.stringContaining('"spare" took over')],
  });
  expect((await call('usage')).by_model).toMatchObject([{ name: 'spare', usd: 0.0011 }]);

  await spare.close();
  for (let calls = 0; calls < 5; calls++) await ask().catch(() => {});
  await expect(ask()).rejects.toMatchObject({ code: 'breaker_open' });
  pass(30_000);
  next.turn = FINE;
  expect((await ask()).text).toBe('Hi');
});

test('a fallback must name another model', async () => {
  const { ask } = await governedModel([], 'fallback = "nobody"');
  await expect(ask()).rejects.toThrow(/config.toml:7: models.default.fallback: must name another/);
});

test('the operator can close it', async () => {
  const { ask, call, next } = await tripped();
  await expect(call('reset', { breaker: 'default' })).rejects.toMatchObject({
    hint: 'Did you mean "model:default"?',
  });
  expect(await call('reset', { breaker: 'model:default' })).toEqual({ reset: ['model:default'] });
  next.turn = FINE;
  expect((await ask()).text).toBe('Hi');
});

test('with their store damaged, calls go on and say so', async () => {
  const { ask, home, warnings } = await governedModel([FINE]);
  mkdirSync(join(home, 'data/heart'), { recursive: true });
  writeFileSync(join(home, 'data/heart/vitals.db'), 'not a database, but long enough to be taken for one');
  expect((await ask()).text).toBe('Hi');
  expect(warnings).toContainEqual(expect.stringContaining('Going on without circuit breakers'));
});

test.for([
  ['big', null, 'big'],
  ['big', 'standard', 'middle'],
  ['big', 'budget', 'small'],
  ['small', 'standard', 'small'],
])('a call to %s, with the tier %s preferred, goes to %s', ([asked, tier, chosen]) => {
  const menu = { big: {}, small: { tier: 'budget' }, middle: { tier: 'standard' } };
  expect(modelOfTier(menu, asked, tier)).toBe(chosen);
  expect(modelOfTier({ [asked]: menu[asked] }, asked, tier)).toBe(asked);
});
