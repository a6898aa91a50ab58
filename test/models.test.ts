import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Json, JsonObject } from '../src/protocol/json.ts';
import { fakeModel } from './support/fake-models.ts';
import { messages } from './support/fake-models-anthropic.ts';
import { gemini } from './support/fake-models-gemini.ts';
import { gatewayWith, NOW_MS } from './support/fake-models-host.ts';
import { chatCompletions, responses } from './support/fake-models-openai.ts';
import { type Dialect, type Script, serve } from './support/fake-models-server.ts';

const KEY = 'key-that-must-stay-secret';

async function start(script: Script, dialect: Dialect = chatCompletions) {
  const server = await serve(dialect, script, KEY);
  onTestFinished(server.close);
  const config = `${server.config}api_key = "${KEY}"\n`;
  return { ...server, config, unpriced: config.replace(/^usd_.*/gm, ''), ...gatewayWith(config) };
}

function rawReply(usage?: object) {
  return { raw: JSON.stringify({ choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }], usage }) };
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.doUnmock('@ai-sdk/openai-compatible');
});

describe('configuration', () => {
  test('an unknown name gets the nearest one', async () => {
    const { ask } = await start([]);
    await expect(ask({ model: 'defualt' })).rejects.toMatchObject({
      code: 'model_not_configured',
      hint: expect.stringMatching(/^Did you mean "default"\?/),
    });
  });

  test.each(['default', 'constructor', 'gpt-4.1'])(
    'the hint for %s, once followed, configures it',
    async (model) => {
      const { hint } = await gatewayWith('')
        .ask({ model })
        .catch((error) => error);
      const server = await fakeModel([{ text: 'Hi' }]);
      onTestFinished(server.close);
      const pasted = hint.slice(hint.indexOf('\n')).replace(/http:[^"]+/, server.url);
      expect((await gatewayWith(pasted).ask({ model })).text).toBe('Hi');
    },
  );

  test('an unset variable fails the call before the SDK is loaded', async () => {
    const load = vi.fn(() => ({}));
    vi.doMock('@ai-sdk/openai-compatible', load);
    const { config } = await start([]);
    const { ask } = gatewayWith(config.replace(KEY, 'env:MY_KEY'));
    await expect(ask()).rejects.toMatchObject({
      code: 'missing_secret',
      message: expect.stringContaining('MY_KEY'),
    });
    expect(load).not.toHaveBeenCalled();
  });

  test('a hosted model with no key names the usual variable', async () => {
    const { config } = await start([], messages);
    await expect(gatewayWith(config.replace(/^api_key.*/m, '')).ask()).rejects.toThrow(
      'ANTHROPIC_API_KEY is not set',
    );
  });

  test("a compatible server is not given OpenAI's key", async () => {
    const server = await fakeModel([{ text: 'No key came' }]);
    onTestFinished(server.close);
    expect((await gatewayWith(server.config, { OPENAI_API_KEY: KEY }).ask()).text).toBe('No key came');
  });

  test('base_url can be a secret', async () => {
    const { config, url } = await start([{ text: 'Hi' }]);
    expect((await gatewayWith(config.replace(url, 'env:MY_URL'), { MY_URL: url }).ask()).text).toBe('Hi');
  });

  test('Vertex needs a project or a key', async () => {
    vi.stubEnv('GOOGLE_VERTEX_PROJECT', undefined);
    // If the check were lost, this would keep the SDK from looking for Google's credentials.
    vi.stubEnv('GOOGLE_VERTEX_API_KEY', KEY);
    const { url } = await start([]);
    const { ask } = gatewayWith(`[models.default]\nprovider = "vertex"\nmodel = "m"\nbase_url = "${url}"`);
    await expect(ask()).rejects.toMatchObject({
      code: 'model_not_configured',
      hint: expect.stringContaining('project'),
    });
  });

  test.each([
    [/^base_url.*/m, 'needs a base_url'],
    ['http://', 'must start with http'],
    [/^usd_per_million_output.*/m, 'needs both'],
  ])('an entry without %s is refused', async (part, message) => {
    const { config } = await start([]);
    await expect(gatewayWith(config.replace(part, '')).ask()).rejects.toThrow(message);
  });

  test('the SDK drops a setting that a model does not take, and prints no warning', async () => {
    const { ask, requests } = await start([{ text: 'Hi' }], responses);
    const spies = (['log', 'info', 'warn'] as const).map((method) => vi.spyOn(console, method));
    await ask({ temperature: 0.5 });
    expect(requests[0]).not.toHaveProperty('temperature');
    expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
  });

  test("one model's signed thinking is not sent to another", async () => {
    const first = await start([{ text: 'Hi', thinks: true }], messages);
    const reply = await first.ask();
    const second = await start([{ text: 'Hi again' }], { ...messages, model: 'claude-haiku-4-5' });
    await second.ask({
      messages: [
        { role: 'user', text: 'A' },
        { role: 'assistant', reply },
        { role: 'user', text: 'B' },
      ],
    });
    expect(JSON.stringify(reply.carry)).toContain('signature-0');
    expect(JSON.stringify(second.requests)).not.toContain('signature-0');
  });
});

describe('schemas for a server that compiles them to a grammar', () => {
  const year = { type: 'string', pattern: '^\\d{4}$' };
  const looseYear = { type: 'string', description: '(pattern: ^\\d{4}$)' };

  test.each<[string, Json, Json]>([
    ['a pattern with \\d', year, looseYear],
    [
      'a pattern with no anchors',
      { description: 'Year', pattern: '19' },
      { description: 'Year (pattern: 19)' },
    ],
    ['a long string', { minLength: 1, maxLength: 2000 }, { minLength: 1, description: '(maxLength: 2000)' }],
    ['a long list', { items: year, maxItems: 5000 }, { items: looseYear, description: '(maxItems: 5000)' }],
    ['a union', { anyOf: [year, true] }, { anyOf: [looseYear, { description: 'Any value' }] }],
    ['a map', { additionalProperties: year }, { additionalProperties: looseYear }],
    ['recursion', { $ref: '#' }, { description: '($ref: #)' }],
  ])('%s is loosened, in an answer and in a tool', async (_, field, loose) => {
    const { ask, requests } = await start(() => ({ text: '{}' }));
    const schema = { type: 'object', properties: { field } };
    await ask({ schema });
    await ask({ tools: [{ name: 'file', description: 'Files it', input: schema }] });
    expect(requests[0].response_format.json_schema.schema.properties.field).toEqual(loose);
    expect(requests[0].messages[0].content).toContain(JSON.stringify(schema));
    expect(requests[1].tools[0].function.parameters.properties.field).toEqual(loose);
  });

  test.each<JsonObject>([
    { type: 'array', items: { type: 'string' }, maxItems: 3 },
    { enum: ['yes', 'no'] },
    { properties: { pattern: { const: { pattern: '19' } } }, additionalProperties: true },
    { properties: { n: { $ref: '#/$defs/n' } }, $defs: { n: { type: 'integer' } } },
  ])('%j is sent as it is', async (schema) => {
    const { ask, requests } = await start([{ text: '{}' }]);
    await ask({ schema });
    expect(requests[0].response_format.json_schema.schema).toEqual(schema);
  });
});

describe('prices', () => {
  test.each([
    ['is not in the table', { ...responses, model: 'unheard-of' }],
    [
      'is in the table with no rates',
      { ...gemini, model: 'gemma-3', path: '/models/gemma-3:generateContent' },
    ],
    ['runs locally under the name of a hosted one', { ...chatCompletions, model: 'gpt-4o' }],
  ])('the cost is unknown for a model that %s', async (_, dialect) => {
    const { unpriced } = await start([{ text: 'Hi' }], dialect);
    expect((await gatewayWith(unpriced).ask()).usage).toMatchObject({ input_tokens: 100, usd: null });
  });

  test('the cost is unknown when the server counts no tokens', async () => {
    const { ask } = await start([rawReply()]);
    expect(await ask()).toMatchObject({ text: 'Hi', usage: { usd: null } });
  });

  test('a model is free when its prices say so', async () => {
    const { unpriced } = await start([{ text: 'Hi' }], responses);
    const { ask } = gatewayWith(`${unpriced}usd_per_million_input = 0\nusd_per_million_output = 0`);
    expect((await ask()).usage.usd).toBe(0);
  });

  test('writing to the cache has its own rate, or else that of input', async () => {
    const { ask, config, unpriced } = await start(
      () => ({ text: 'Hi', tokens: { cacheWrite: 1000 } }),
      messages,
    );
    expect((await ask()).usage).toMatchObject({ input_tokens: 1100, cache_write_tokens: 1000, usd: 0.00114 });
    expect((await gatewayWith(`${config}usd_per_million_cache_write = 5`).ask()).usage.usd).toBe(0.00514);
    // 100 tokens at $3 a million, 1,000 written at $3.75, and 20 out at $15.
    expect((await gatewayWith(unpriced).ask()).usage.usd).toBeCloseTo(0.00435, 10);
  });

  test('cached tokens that a server counts apart are added to the input', async () => {
    const usage = { prompt_tokens: 10, completion_tokens: 0, prompt_tokens_details: { cached_tokens: 990 } };
    const { ask } = await start([rawReply(usage)]);
    expect((await ask()).usage).toMatchObject({ input_tokens: 1000, usd: 0.001 });
  });
});

describe('failures', () => {
  test.each([
    [{ 'retry-after-ms': '250', 'retry-after': '1' }, 250],
    [{ 'retry-after': '0' }, 0],
    [{ 'retry-after': new Date(NOW_MS + 30_000).toUTCString() }, 30_000],
    [{ 'retry-after': new Date(NOW_MS - 30_000).toUTCString() }, 0],
    [{ 'retry-after': 'soon' }, undefined],
    [{}, undefined],
  ])('the headers %j ask for a wait of %s ms', async (headers, retryAfterMs) => {
    const { ask } = await start([{ status: 429, headers }]);
    await expect(ask()).rejects.toMatchObject({ code: 'model_unavailable', retryAfterMs });
  });

  test.each([
    ['{"error": "Pull it first"}', 'Pull it first'],
    ['{"message": "Too long"}', 'Too long'],
    ['<h1>Bad\n  request</h1>', '<h1>Bad request</h1>'],
    ['', 'no message'],
  ])('the body %j is quoted', async (raw, quote) => {
    const { ask } = await start([{ status: 400, raw }]);
    await expect(ask()).rejects.toThrow(`HTTP 400: ${quote}`);
  });

  test('shortening a long message leaves no part of a key', async () => {
    const { ask } = await start([{ status: 400, message: KEY.repeat(200) }]);
    const { message } = await ask().catch((error) => error);
    expect(message.length).toBeLessThan(1000);
    expect(message).not.toContain('key-');
  });

  test('a key that cannot go in a header is not shown', async () => {
    const { config } = await start([]);
    const { ask } = gatewayWith(config.replace(KEY, 'env:MY_KEY'), { MY_KEY: 'first-half\nsecond-half' });
    await expect(ask()).rejects.toMatchObject({
      code: 'model_not_called',
      message: expect.not.stringContaining('half'),
    });
  });

  test('a redirect is not followed, so the key goes nowhere else', async () => {
    const elsewhere = await start([{ text: 'Hi' }], messages);
    const { ask } = await start(
      [{ status: 307, headers: { location: `${elsewhere.url}/messages` } }],
      messages,
    );
    await expect(ask()).rejects.toMatchObject({ code: 'model_not_found' });
    expect(elsewhere.requests).toEqual([]);
  });

  test("Google's bad request for a wrong key is a matter of the key", async () => {
    const error = { code: 400, message: 'API key not valid', details: [{ reason: 'API_KEY_INVALID' }] };
    const { ask } = await start([{ status: 400, raw: JSON.stringify({ error }) }], gemini);
    await expect(ask()).rejects.toMatchObject({ code: 'model_unauthorized' });
  });

  test('a tool call that Gemini garbles is an unfinished reply, and is paid for', async () => {
    const candidates = [{ finishReason: 'MALFORMED_FUNCTION_CALL' }];
    const { ask } = await start(
      [{ raw: JSON.stringify({ candidates, usageMetadata: { promptTokenCount: 50 } }) }],
      gemini,
    );
    expect(await ask()).toMatchObject({ finish: 'cut_off', usage: { usd: 0.00005 } });
  });

  test('a prompt larger than the context is not tried again, and is met with the setting for it', async () => {
    const message =
      'request (8923 tokens) exceeds the available context size (4096 tokens), try increasing it';
    const { ask } = await start([{ status: 400, message }]);
    await expect(ask()).rejects.toMatchObject({
      code: 'model_rejected',
      hint: expect.stringContaining('--ctx-size'),
    });
  });

  test('a server that refuses a schema is met with the switch for it', async () => {
    const { ask } = await start([{ status: 400, message: 'response_format is not supported' }]);
    await expect(ask()).rejects.toMatchObject({ hint: expect.stringContaining('json_schema = false') });
  });
});
