import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { streamText, wrapLanguageModel } from 'ai';
import { describe, expect, test } from 'vitest';
import * as exported from '../src/middleware.ts';
import { governedAgent, PRICE, provider, toolbox, warnings } from './support/governed-agent.ts';
import { until } from './support/project.ts';

const { govern, refusalOf } = exported;
const FINE = { text: 'Hi there' };
const READ = { toolCalls: [{ name: 'read', input: { path: 'a' } }] };
const TWO_FAILURES = '[heart.breakers]\nfailures = 2\n';

test('the exports are those that are promised', () => {
  expect(Object.keys(exported).sort()).toEqual(['govern', 'refusalOf']);
});

describe.for(['generate', 'stream'])('%s', (way) => {
  test('a reply passes unchanged, and is charged its real cost', async () => {
    const { ask, heart } = await governedAgent([FINE], { way, budget: { daily_usd: 1 } });
    expect(await ask()).toMatchObject({
      text: 'Hi there',
      providerMetadata: { autonomic: { usd: 0.00014, regulated: [] } },
    });
    expect(await heart('usage')).toMatchObject({
      total: { usd: 0.00014, calls: 1, input_tokens: 100, output_tokens: 20, lost: 0 },
      by_agent: [{ name: 'support' }],
      by_model: [{ name: 'local.chat/fake-model' }],
    });
  });

  test("Anthropic's cached tokens are charged once, each at its own rate", async () => {
    const price = { ...PRICE, usd_per_million_cache_read: 0.1, usd_per_million_cache_write: 1.25 };
    const turn = { ...FINE, tokens: { cacheRead: 1000, cacheWrite: 200 } };
    const { ask, spent } = await governedAgent([turn], {
      way,
      id: 'claude-x',
      prices: { 'claude-x': price },
    });
    await ask();
    expect(await spent()).toMatchObject({ input_tokens: 1300, usd: 0.00049 });
  });

  test('an agent that loops is refused before it overspends', async () => {
    const { ask, spent, requests } = await governedAgent(() => READ, { way, budget: { total_usd: 0.003 } });
    const refusal = refusalOf(await ask(toolbox({ read: (_, count) => count })).catch((error) => error));
    expect(refusal).toMatchObject({ code: 'over_budget', hint: expect.stringContaining('total_usd') });
    expect(requests.length).toBeGreaterThan(1);
    expect(await spent()).toMatchObject({ calls: requests.length, lost: 0 });
    expect((await spent()).usd).toBeLessThanOrEqual(0.003);
  });

  test('a model with no price is refused under a budget on money, and only there', async () => {
    const capped = await governedAgent([FINE], { way, id: 'gpt-5', budget: { daily_usd: 1 } });
    await expect(capped.ask()).rejects.toMatchObject({
      code: 'unknown_price',
      hint: expect.stringContaining('prices:'),
    });
    expect(capped.requests).toEqual([]);
    const counted = await governedAgent([FINE], { way, id: 'gpt-5', budget: { daily_tokens: 1000 } });
    expect((await counted.ask()).providerMetadata.autonomic.usd).toBeNull();
    expect(await counted.spent()).toMatchObject({ unpriced: 1 });
  });

  test('the fallback takes over while the breaker is open, at its own price', async () => {
    const spare = await provider(() => FINE, 'spare');
    const prices = { 'fake-model': PRICE, spare: { ...PRICE, usd_per_million_input: 10 } };
    const options = { way, config: TWO_FAILURES, fallback: spare.model, prices };
    const { ask, heart, requests, spent } = await governedAgent(
      [{ status: 503 }, { status: 503 }, FINE],
      options,
    );
    for (const _ of [1, 2]) await expect(ask()).rejects.toMatchObject({ statusCode: 503 });
    expect((await ask()).providerMetadata.autonomic.regulated).toEqual([
      'The model "local.chat/spare" took over, as the breaker of "local.chat/fake-model" is open.',
    ]);
    expect(await spent()).toMatchObject({ calls: 1, usd: 0.00104 });
    await heart('reset', { breaker: 'model:local.chat/fake-model' });
    await ask();
    expect([requests.length, spare.requests.length]).toEqual([3, 1]);
  });

  test('a loop that repeats is stopped, until the user speaks again', async () => {
    const { ask, requests } = await governedAgent((_, index) => (index < 4 ? READ : FINE), { way });
    const { tools, ran } = toolbox({ read: () => 'the same' });
    const prompts = [];
    const prepareStep = ({ messages }) => void prompts.push(messages);
    await expect(ask({ tools, prepareStep })).rejects.toMatchObject({
      code: 'loop',
      message: 'The model made the same call to read 4 times in a row, with the same result',
    });
    expect([requests.length, ran.length]).toEqual([4, 4]);
    expect((await ask({ tools, prompt: [...prompts.at(-1), { role: 'user', content: 'Go on' }] })).text).toBe(
      FINE.text,
    );
  });

  test('an abort is charged its worst case, and does not count against the model', async () => {
    const { ask, requests, spent, heart } = await governedAgent([{ hang: true }], { way });
    const stop = new AbortController();
    const asking = ask({ abortSignal: stop.signal }).catch((error) => error);
    await until(() => requests.length > 0);
    stop.abort();
    expect((await asking).name).toBe('AbortError');
    await until(async () => (await spent()).lost === 1);
    expect(await heart('breakers')).toEqual({ breakers: [] });
  });

  test('a call is cut off when the budget on time is used up', async () => {
    const { ask } = await governedAgent([{ hang: true }], { way, budget: { call_minutes: 0.02 } });
    await expect(ask()).rejects.toMatchObject({ code: 'over_budget' });
  });
});

describe.for(['fake-model', 'claude-x'])('a stream from %s', (id) => {
  const options = { id, prices: { [id]: PRICE }, way: 'stream' };
  const call = {
    prompt: [{ role: 'user', content: [{ type: 'text', text: 'Hello' }] }],
    maxOutputTokens: 100,
  };

  test('is charged its worst case when it is cancelled halfway', async () => {
    const { model, spent, heart } = await governedAgent([{ ...FINE, midway: 'stalls' }], options);
    for await (const { type } of (await model.doStream(call)).stream) if (type === 'text-delta') break;
    expect(await spent()).toMatchObject({ calls: 1, lost: 1, output_tokens: 100 });
    expect((await spent()).usd).toBeGreaterThan(0.0002);
    expect(await heart('breakers')).toEqual({ breakers: [] });
  });

  test('is charged when it is aborted halfway', async () => {
    const { model, spent } = await governedAgent([{ ...FINE, midway: 'stalls' }], options);
    const stop = new AbortController();
    for await (const _ of streamText({ model, ...call, abortSignal: stop.signal }).textStream) stop.abort();
    await until(async () => (await spent()).lost === 1);
  });

  test('is charged its real cost when nobody reads it', async () => {
    const { model, spent } = await governedAgent([FINE], options);
    await model.doStream(call);
    await until(async () => (await spent()).calls === 1);
    expect(await spent()).toMatchObject({ usd: 0.00014, lost: 0 });
  });

  test.for(['breaks', 'ends', 'fails'])(
    'that %s halfway is charged, and counts against the model',
    async (midway) => {
      const { ask, spent, heart } = await governedAgent([{ ...FINE, midway }], options);
      await ask().catch(() => {});
      expect(await spent()).toMatchObject({ calls: 1, lost: 1 });
      expect((await heart('breakers')).breakers).toMatchObject([{ failures: 1 }]);
    },
  );
});

test('a stream with no counts is charged its worst case, and a warning names the remedy', async () => {
  const warned = warnings();
  const { ask, middleware, spent } = await governedAgent([], { way: 'stream' });
  const { model } = await provider([FINE], 'fake-model', { includeUsage: false });
  await ask({ model: wrapLanguageModel({ model, middleware }) });
  expect(await spent()).toMatchObject({ lost: 1 });
  expect(warned()).toEqual([expect.stringContaining('includeUsage: true')]);
});

test('a reply with no limit gets one only under a budget', async () => {
  for (const [budget, limit] of [
    [undefined, undefined],
    [{ daily_usd: 1 }, 4096],
  ]) {
    const { ask, requests } = await governedAgent([FINE], { budget });
    await ask({ maxOutputTokens: undefined });
    expect(requests[0].max_tokens).toBe(limit);
  }
});

test('calls at once, each with middleware of its own, share one budget', async () => {
  const server = await provider(() => ({ tokens: { visible: 100 }, ...FINE }));
  const { ask, place, spent } = await governedAgent([]);
  const options = { agent: 'support', home: place.home, budget: { daily_tokens: 2000 } };
  const ends = await Promise.allSettled(
    Array.from({ length: 20 }, () =>
      ask({ model: wrapLanguageModel({ ...server, middleware: govern(options) }) }),
    ),
  );
  expect(new Set(ends.map(({ reason }) => reason?.code))).toEqual(new Set([undefined, 'over_budget']));
  expect((await spent()).calls).toBe(server.requests.length);
  expect(server.requests.length * 200).toBeLessThanOrEqual(2000);
});

test('budgets in config.toml hold too, and an edit takes effect at the next call', async () => {
  const config = '[heart.agents.support]\ndaily_usd = 0\n';
  const { ask, place } = await governedAgent([FINE], { config, budget: { daily_usd: 5 } });
  await expect(ask()).rejects.toMatchObject({ code: 'over_budget' });
  place.write('../home/config.toml', '[heart.agents.support]\ndaily_usd = 1.5\n');
  expect((await ask()).text).toBe(FINE.text);
});

test('a model that is free passes a budget of nothing', async () => {
  const prices = { 'fake-model': { usd_per_million_input: 0, usd_per_million_output: 0 } };
  const { ask } = await governedAgent([FINE], { prices, budget: { daily_usd: 0 } });
  expect((await ask()).providerMetadata.autonomic.usd).toBe(0);
});

test.for(['fake-model', 'claude-opus-4-5'])(
  'a price in config.toml is for %s at that address alone',
  async (id) => {
    const { ask, place, config, middleware } = await governedAgent([FINE], {
      id,
      prices: {},
      budget: { daily_usd: 1 },
    });
    place.write('../home/config.toml', config.replace(/^model = .*/m, `model = "${id}"`));
    expect((await ask()).providerMetadata.autonomic.usd).toBe(0.00014);
    const { model } = await provider([FINE], id);
    const elsewhere = await ask({ model: wrapLanguageModel({ model, middleware }) }).then(
      ({ providerMetadata }) => providerMetadata.autonomic.usd,
      ({ code }) => code,
    );
    expect(elsewhere).toBe(id === 'fake-model' ? 'unknown_price' : 0.001);
  },
);

test("a provider's own address brings its listed price", async () => {
  const { ask, middleware } = await governedAgent([], { budget: { daily_usd: 0 } });
  const fetch = () => expect.unreachable();
  for (const model of [
    createOpenAI({ apiKey: 'key', fetch })('gpt-5'),
    createGoogleGenerativeAI({ apiKey: 'key', fetch })('gemini-2.5-flash'),
    createAnthropic({ apiKey: 'key', fetch })('claude-sonnet-4-5'),
    createOpenAICompatible({ name: 'any', baseURL: 'https://api.openai.com/v1', fetch })('gpt-5'),
  ])
    await expect(ask({ model: wrapLanguageModel({ model, middleware }) })).rejects.toMatchObject({
      code: 'over_budget',
    });
});

test.for([
  [
    'an image',
    { prompt: [{ role: 'user', content: [{ type: 'image', image: 'AAAA', mediaType: 'image/png' }] }] },
  ],
  [
    'a budget for thinking',
    { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 6000 } } } },
  ],
  ['a length of its own', { providerOptions: { local: { max_tokens: 6000 } } }],
])('the worst case of a call with %s is more than its text', async ([, settings]) => {
  const { ask } = await governedAgent([FINE], { budget: { call_tokens: 5000 } });
  await expect(ask(settings)).rejects.toMatchObject({ code: 'over_budget' });
  expect((await ask()).text).toBe(FINE.text);
});

test("a caller's mistake is free, trips nothing, and comes back as the provider's error", async () => {
  const { ask, spent, heart } = await governedAgent([{ status: 401 }]);
  const error = await ask().catch((thrown) => thrown);
  expect([error.statusCode, refusalOf(error)]).toEqual([401, undefined]);
  expect([(await spent()).calls, await heart('breakers')]).toEqual([0, { breakers: [] }]);
});

test('a server that cannot be reached is free, and counts against the model', async () => {
  const { ask, close, spent, heart } = await governedAgent([]);
  await close();
  await expect(ask()).rejects.toThrow('ECONNREFUSED');
  expect([(await spent()).calls, (await heart('breakers')).breakers[0].failures]).toEqual([0, 1]);
});

test("a breaker that opens during the SDK's retries is found by refusalOf", async () => {
  const busy = () => ({ status: 503, headers: { 'retry-after-ms': '1' } });
  const { ask, requests } = await governedAgent(busy, { config: TWO_FAILURES });
  const error = await ask({ maxRetries: 5 }).catch((thrown) => thrown);
  expect([error.name, refusalOf(error).code, requests.length]).toEqual(['AI_RetryError', 'breaker_open', 2]);
});

test('with a ledger that cannot be opened, no model is called', async () => {
  const { ask, place, requests } = await governedAgent([FINE]);
  place.write('../home/data/heart/ledger.db', 'This is no database. '.repeat(100));
  await expect(ask()).rejects.toThrow('ledger.db');
  expect(requests).toEqual([]);
});

test.for([
  [{ agent: undefined }, 'options.agent'],
  [{ budget: { dayly_usd: 5 } }, 'daily_usd'],
  [{ budget: { daily_usd: Number.NaN } }, 'options.budget.daily_usd'],
  [{ prices: { m: { ...PRICE, usd_per_million_input: -1 } } }, 'options.prices.m.usd_per_million_input'],
  [{ fallback: 'openai/gpt-5' }, 'must be a model of AI SDK 6'],
  [{ controller: { url: 'localhost:7420' } }, 'must start with http://'],
])('the options %j are refused at once', ([options, message]) => {
  expect(() => govern({ agent: 'support', ...options })).toThrow(message);
});
