import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test } from 'vitest';
import { systemClock } from '../src/platform/clock.ts';
import { formatUsd } from '../src/protocol/units.ts';
import { governedModel } from './support/governed-model.ts';
import { project, until } from './support/project.ts';

const DAY_MS = 86_400_000;

/** Input is free, and a token of output costs a cent. */
const inCents = (config) => config.replace('input = 1', 'input = 0').replace('output = 2', 'output = 10000');
const unpriced = (config) => config.replace(/usd_.*\n/g, '');
const reply = (cents) => () => ({ text: 'Hi', tokens: { visible: cents } });
const tenCents = { maxTokens: 10 };

describe('a budget', () => {
  const spender = { agent: 'support', workflow: 'triage', runs: [{ id: 'run1' }] };

  test.for([
    ['[heart]\ndaily_usd = 0.25', 'the daily budget has $0.05 left of $0.25', '2026-01-16'],
    ['[heart]\nmonthly_usd = 0.25', 'the monthly budget has', '2026-02-01'],
    ['[heart]\ntotal_usd = 0.25', 'the total budget has'],
    ['[heart]\nrun_usd = 0.25', 'the budget of run run1 has'],
    ['[heart]\ndaily_usd = 0.25\nmonthly_usd = 0.25', 'the monthly budget has', '2026-02-01'],
    ['[heart.workflows.triage]\ndaily_usd = 0.25', 'the daily budget of workflow triage has', '2026-01-16'],
    ['[heart.agents.support]\ntotal_usd = 0.25', 'the total budget of agent support has'],
    ['[heart]\ndaily_tokens = 800', 'has 580 tokens left of 800 tokens', '2026-01-16'],
  ])('%j lets two calls through and refuses the third', async ([toml, words, renewal]) => {
    const { ask, requests } = await governedModel(reply(10), toml, inCents);
    await ask({ ...tenCents, spender });
    await ask({ ...tenCents, spender });
    await expect(ask({ ...tenCents, spender })).rejects.toMatchObject({
      code: 'over_budget',
      message: expect.stringContaining(words),
      renewsAt: renewal && Date.parse(renewal),
    });
    expect(requests).toHaveLength(2);
  });

  test.for(['call_usd = 0.15', 'call_tokens = 650', '[heart.token_budget]\nceiling = 650'])(
    '%j holds for each call, and no renewal helps',
    async (setting) => {
      const { ask } = await governedModel(reply(10), `[heart]\n${setting}`, inCents);
      for (let calls = 0; calls < 3; calls++) await ask(tenCents);
      await expect(ask({ maxTokens: 100 })).rejects.toMatchObject({
        code: 'over_budget',
        renewsAt: undefined,
      });
    },
  );

  test('of one agent does not bind another, whatever its name', async () => {
    const { ask } = await governedModel(reply(10), '[heart.agents.support]\ndaily_usd = 0', inCents);
    for (const agent of ['sales', '__proto__', 'constructor']) await ask({ ...tenCents, spender: { agent } });
    await expect(ask({ ...tenCents, spender })).rejects.toMatchObject({ code: 'over_budget' });
  });

  test('counts what was spent before it was set, and goes on when raised or renewed', async () => {
    const { ask, configure, pass } = await governedModel(reply(10), '', inCents);
    await ask(tenCents);
    configure('[heart]\ndaily_usd = 0.15');
    await expect(ask(tenCents)).rejects.toMatchObject({
      hint: 'Raise daily_usd under [heart] in config.toml to 0.2 or more. It begins anew at 2026-01-16T00:00Z.',
    });
    configure('[heart]\ndaily_usd = 0.2');
    await ask(tenCents);
    await expect(ask(tenCents)).rejects.toMatchObject({ code: 'over_budget' });
    pass(DAY_MS / 2);
    await ask(tenCents);
  });

  test("of a run binds its children, and a raise stands above its workflow's and the config's", async () => {
    const { ask, heart } = await governedModel(reply(10), '[heart]\nrun_usd = 0.1', inCents);
    const parent = { id: 'p', limits: { usd: 0.15 } };
    const child = (id) => ({ ...tenCents, spender: { agent: 'a', runs: [parent, { id }] } });
    await ask(child('p.1'));
    await expect(ask(child('p.2'))).rejects.toMatchObject({
      hint: expect.stringContaining('resume p --budget'),
    });
    await heart.governor.budgets.raise('p', { usd: 0.3 });
    await ask(child('p.2'));
    await ask(child('p.2'));
    await expect(ask(child('p.3'))).rejects.toMatchObject({
      hint: expect.stringContaining('resume p --budget'),
    });
  });

  test('is not overspent by parallel calls, which wait for what the others give back', async () => {
    let [under, most] = [0, 0];
    const slow = async () => {
      most = Math.max(most, ++under);
      await new Promise((resolve) => setTimeout(resolve, 30));
      under--;
      return reply(2)();
    };
    const { ask, call, clock } = await governedModel(slow, '[heart]\ntotal_usd = 0.3', inCents);
    clock.now = systemClock.now;
    const results = await Promise.allSettled(Array.from({ length: 20 }, () => ask(tenCents)));
    expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(11);
    expect(most).toBeLessThanOrEqual(3);
    expect((await call('usage')).total.usd).toBe(0.22);
  });

  test('gives a call with no max_tokens one, which a call under no budget does not get', async () => {
    const { ask, configure, requests } = await governedModel(reply(1));
    await ask();
    configure('[heart]\ndaily_usd = 1');
    await ask();
    expect(requests.map(({ max_tokens }) => max_tokens)).toEqual([undefined, 4096]);
  });

  test('reserves a token for each byte, at the dearest rate for input', async () => {
    const dear = (config) => `${config}usd_per_million_cache_write = 1000\n`;
    const { ask } = await governedModel(reply(1), '[heart]\ndaily_usd = 3', dear);
    const saying = (text) => ({ ...tenCents, messages: [{ role: 'user', text }] });
    await ask(saying('a'.repeat(1000)));
    await expect(ask(saying('語'.repeat(1000)))).rejects.toMatchObject({ code: 'over_budget' });
  });

  test('on time stops the call that uses it up', async () => {
    const { ask, call, clock } = await governedModel(() => ({ hang: true }), '[heart]\ntotal_minutes = 0.02');
    clock.now = systemClock.now;
    await expect(ask()).rejects.toMatchObject({
      code: 'over_budget',
      message: 'The call was stopped after 1.2s, when it had used up the total budget',
    });
    await expect(ask()).rejects.toThrow('needs time, and the total budget has 0ms left of 1.2s');
    expect(await call('breakers')).toEqual({ breakers: [] });
  });
});

describe('a price', () => {
  test('that is not known is refused under a cap on money, and only there', async () => {
    const { ask, configure, requests, call } = await governedModel(
      reply(1),
      '[heart]\ndaily_tokens = 9000',
      unpriced,
    );
    await ask();
    configure('[heart]\nmonthly_usd = 100');
    await expect(ask()).rejects.toMatchObject({ code: 'unknown_price' });
    expect(requests).toHaveLength(1);
    expect((await call('usage')).total).toMatchObject({ usd: 0, unpriced: 1 });
  });

  test('of zero passes even a budget that is spent', async () => {
    const free = (config) => config.replace(/put = \d/g, 'put = 0');
    const { ask, call } = await governedModel(reply(1), '[heart]\ndaily_usd = 0', free);
    await call('record_usage', { organ: 'a', model: 'm', prompt_tokens: 1, completion_tokens: 1, usd: 5 });
    expect((await ask()).usage.usd).toBe(0);
  });
});

describe('a call is charged', () => {
  test('for cached and thinking tokens, each once at its own rate', async () => {
    const tokens = { uncached: 1000, cacheRead: 10_000, visible: 100, thinking: 400 };
    const { ask, call } = await governedModel([{ text: 'Hi', tokens }], 'usd_per_million_cache_read = 0.1');
    await ask();
    expect((await call('usage')).total).toMatchObject({
      usd: 0.003,
      input_tokens: 11_000,
      output_tokens: 500,
    });
  });

  const uncounted = JSON.stringify({ choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] });
  const negative = uncounted.replace(/}$/, ',"usage":{"prompt_tokens":-5,"completion_tokens":-500}}');
  test.for([
    ['its reservation if the reply breaks off', { hangUp: true }, 0.1],
    ['its reservation if the reply cannot be read', { raw: '<html>' }, 0.1],
    ['its reservation if the reply has no counts', { raw: uncounted }, 0.1],
    ['its reservation if the counts are negative', { raw: negative }, 0.1],
    ['its reservation if a proxy gave up on it', { status: 504 }, 0.1],
    ['nothing if the provider turned it down', { status: 429 }, 0],
    ['nothing if the provider failed', { status: 500 }, 0],
  ])('%s', async ([, turn, usd]) => {
    const { ask, call } = await governedModel([turn], '[heart]\ndaily_usd = 1', inCents);
    await ask(tenCents).catch(() => {});
    expect((await call('usage')).budgets).toMatchObject([{ spent: usd, held: 0 }]);
  });

  test('nothing if it never left', async () => {
    const { ask, call, close } = await governedModel([], '[heart]\ndaily_usd = 1', inCents);
    await close();
    await expect(ask(tenCents)).rejects.toMatchObject({ code: 'model_unavailable' });
    expect((await call('usage')).budgets).toMatchObject([{ spent: 0, held: 0 }]);
  });

  test('its reservation if it is cancelled halfway', async () => {
    const { ask, call, requests } = await governedModel([{ hang: true }], '[heart]\ndaily_usd = 1', inCents);
    const cancel = new AbortController();
    const asked = ask(tenCents, cancel.signal);
    await until(() => requests.length > 0);
    expect((await call('usage')).budgets).toMatchObject([{ spent: 0, held: 0.1, left: 0.9 }]);
    cancel.abort(new Error('Enough'));
    await expect(asked).rejects.toThrow('Enough');
    expect(await call('usage')).toMatchObject({ total: { usd: 0.1, lost: 1 }, budgets: [{ held: 0 }] });
  });

  test('once, if it is given up for lost and then settles', async () => {
    const { heart, call, pass } = await governedModel([]);
    const usage = { input_tokens: 1, output_tokens: 1, usd: 1 };
    const { settle } = await heart.governor.budgets.reserve({ agent: 'a' }, { model: 'm', usage, ms: 1000 });
    pass(DAY_MS);
    await call('usage');
    await settle({ ...usage, usd: 0.5 });
    expect((await call('usage')).total).toMatchObject({ calls: 1, usd: 1, lost: 1 });
  });

  test('in full, with a warning, if the provider counts more than its worst case', async () => {
    const { ask, call, warnings } = await governedModel(reply(50), '[heart]\ndaily_usd = 1', inCents);
    await ask(tenCents);
    expect((await call('usage')).total.usd).toBe(0.5);
    expect(warnings).toEqual([expect.stringContaining('more than was reserved')]);
  });
});

describe('usage', () => {
  test('is summed by day, workflow, agent and model, with the burn and the days left', async () => {
    const toml = '[heart]\nmonthly_usd = 10\n[heart.agents.b]\ntotal_usd = 3';
    const { ask, call, pass } = await governedModel(reply(100), toml, inCents);
    await ask({ maxTokens: 100, spender: { agent: 'a', workflow: 'w' } });
    pass(4 * DAY_MS);
    await ask({ maxTokens: 100, spender: { agent: 'b' } });
    expect(await call('usage')).toMatchObject({
      total: { usd: 2, calls: 2 },
      burn_usd_per_day: 0.5,
      days_left: 16,
      by_day: [
        { name: '2026-01-15', usd: 1 },
        { name: '2026-01-19', usd: 1 },
      ],
      by_workflow: [{ name: 'w', usd: 1 }],
      by_agent: [{ name: 'a' }, { name: 'b' }],
      by_model: [{ name: 'default', usd: 2 }],
      budgets: [{ left: 8 }, { name: 'b', left: 2, days_left: 2 }],
    });
    expect(await call('usage', { lookback_days: 1 })).toMatchObject({
      total: { usd: 1 },
      burn_usd_per_day: 0.5,
    });
  });

  test('from elsewhere is priced, counted once and shown as text', async () => {
    const { cli, json } = project({}, { config: '[heart]\ndaily_usd = 5' });
    const words =
      'heart record-usage --provider openai --model gpt-4o --prompt-tokens 1000000 --completion-tokens 0 --id c1';
    const record = (...more) => json(...words.split(' '), '--organ', 'bot\x1b[2J', ...more);
    expect(await record()).toMatchObject({ usd: 2.5, duplicate: false });
    expect(await record()).toMatchObject({ duplicate: true });
    expect(await record('--usd=-1')).toMatchObject({ code: 2 });
    const { stdout } = await cli('heart', 'usage');
    expect(stdout).toMatch(/daily +\$5.00 +\$2.50 +\$0.00 +\$2.50/);
    expect(stdout).not.toContain('\x1b');
  });

  test.for([
    [0, '$0.00'],
    [0.1 + 0.2, '$0.30'],
    [0.000123456, '$0.000123'],
    [1234.567, '$1234.57'],
    [-0.5, '-$0.50'],
  ])('%d is written %s', ([usd, text]) => expect(formatUsd(usd)).toBe(text));
});

describe('budgets fail closed', () => {
  test.for([
    ['damaged_data', (file) => writeFileSync(file, 'not a database, but long enough to be taken for one')],
    ['newer_format', (file) => new DatabaseSync(file).exec('PRAGMA user_version = 99')],
  ])('on %s', async ([code, spoil]) => {
    const { ask, home, requests } = await governedModel(reply(1));
    mkdirSync(join(home, 'data/heart'), { recursive: true });
    spoil(join(home, 'data/heart/ledger.db'));
    await expect(ask()).rejects.toMatchObject({ code });
    expect(requests).toEqual([]);
  });

  test('while config.toml is faulty, empty or gone, and follow it otherwise', async () => {
    const { open, write, home } = project({}, { config: '[heart]\ndaily_usd = 1' });
    const app = await open();
    const limit = async () => (await app.call('heart.usage')).budgets[0]?.limit;
    expect(await limit()).toBe(1);
    for (const text of ['[heart]\ndaily_usd = 20', '[heart]\ndialy_usd = 3', '']) {
      write('../home/config.toml', text);
      expect(await limit()).toBe(20);
    }
    rmSync(join(home, 'config.toml'));
    expect(await limit()).toBe(20);
  });
});
