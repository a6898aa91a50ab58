import { describe, expect, test } from 'vitest';
import { refusalOf } from '../src/middleware.ts';
import { governedAgent, provider, toolbox, warnings } from './support/governed-agent.ts';

const FINE = { text: 'Hi there' };
const calling = (...names) => ({ toolCalls: names.map((name, at) => ({ name, input: { path: `${at}` } })) });
const offered = ({ tools = [] }) => tools.map((tool) => tool.function?.name ?? tool.name);

/** Events that leave an agent with `usd`, after it spent 0.1. That is too little for spend_velocity. */
const leaving = (usd) => [
  { kind: 'credited', id: 'first', usd: usd + 0.1 },
  { kind: 'spent', usd: 0.1 },
];
const FAILING = Array(5).fill({ kind: 'failed' });

describe.for(['generate', 'stream'])('%s', (way) => {
  test.for([
    [1, 'fake-model'],
    [0.15, 'middling'],
    [0.05, 'cheap'],
  ])('with $%d left, the call goes to %s', async ([usd, expected]) => {
    const [standard, budget] = [await provider([FINE], 'middling'), await provider([FINE], 'cheap')];
    const tiers = { standard: standard.model, budget: budget.model };
    const { ask, record, requests, heart } = await governedAgent([FINE], { way, tiers });
    await record(...leaving(usd));
    await ask();
    expect([requests, standard.requests, budget.requests].flat()).toMatchObject([{ model: expected }]);
    expect((await heart('usage')).by_model).toMatchObject([{ name: `local.chat/${expected}` }]);
  });

  test('a context that fills up caps the next reply, and the reply says why', async () => {
    const { ask, requests } = await governedAgent(() => FINE, { way, contextWindow: 160 });
    await ask({ maxOutputTokens: 9000 });
    const { providerMetadata } = await ask({ maxOutputTokens: 9000 });
    await ask({ maxOutputTokens: 50 });
    expect(requests.map(({ max_tokens }) => max_tokens)).toEqual([9000, 2048, 50]);
    expect(providerMetadata.autonomic.regulated.join('\n')).toMatch(/held to 2048.*context is 75% full/s);
  });

  test('an agent that spends its balance hibernates, and a credit wakes it', async () => {
    const config = '[heart.homeostasis]\nhold_secs = 0\n';
    const { ask, heart, requests } = await governedAgent(() => FINE, { way, config });
    await heart('credit', { agent: 'support', usd: 0.0001 });
    await ask();
    await expect(ask({ ...toolbox({ read: () => '' }), toolChoice: 'required' })).rejects.toMatchObject({
      code: 'hibernating',
      hint: expect.stringContaining('autonomic heart credit'),
    });
    expect(requests).toHaveLength(1);
    await heart('credit', { agent: 'support', usd: 1 });
    expect((await ask()).text).toBe(FINE.text);
  });

  test('tools that keep failing leave the agent with those that only read', async () => {
    const script = [calling(...Array(5).fill('write')), FINE];
    const config = '[heart]\nmax_repeats = 9\n';
    const { ask, requests } = await governedAgent(script, { way, config, readOnlyTools: ['read'] });
    const { tools } = toolbox({ read: () => 'text', write: () => Promise.reject(new Error('Disk full')) });
    const { providerMetadata } = await ask({ tools });
    expect(requests.map(offered)).toEqual([['read', 'write'], ['read']]);
    expect(providerMetadata.autonomic.regulated.join('\n')).toMatch(/withheld: write.*5 of the last 5/s);
  });

  test.for(['fake-model', 'claude-x'])(
    'calls by %s beyond the cap are not run, and it is told why',
    async (id) => {
      const script = [calling('read', 'read', 'read', 'read', 'read'), FINE];
      const { ask, record, requests } = await governedAgent(script, { way, id, readOnlyTools: ['read'] });
      await record(...FAILING);
      const { tools, ran } = toolbox({ read: () => 'text' });
      expect((await ask({ tools })).text).toBe(FINE.text);
      expect(ran).toHaveLength(3);
      const told = JSON.stringify(requests[1].messages);
      expect(told.match(/This call was not run. A reply may have at most 3 tool calls/g)).toHaveLength(2);
      expect(told).not.toContain('autonomic_withheld');
    },
  );

  test.for(['fake-model', 'claude-x'])('a withheld tool that %s calls anyway is not run', async (id) => {
    const { ask, record, requests } = await governedAgent([calling('write'), FINE], { way, id });
    await record(...FAILING);
    const { tools, ran } = toolbox({ write: () => 'done' });
    expect((await ask({ tools })).text).toBe(FINE.text);
    expect([offered(requests[0]), ran]).toEqual([[], []]);
  });

  test('with the controller down the agent goes on, and its budget holds', async () => {
    const warned = warnings();
    const { ask, place } = await governedAgent(() => FINE, { way, budget: { total_tokens: 2000 } });
    place.write('../home/data/heart/vitals.db', 'This is no database. '.repeat(100));
    expect((await ask()).text).toBe(FINE.text);
    expect(warned().join()).toContain('vitals.db');
    await expect(ask({ maxOutputTokens: 1900 })).rejects.toMatchObject({ code: 'over_budget' });
  });
});

test('an agent that must save loses its expensive tools, and a call that insists on one is not made', async () => {
  const { ask, record, requests } = await governedAgent([FINE], { expensiveTools: ['search'] });
  await record(...leaving(0.05));
  const { tools } = toolbox({ read: () => '', search: () => '' });
  for (const settings of [
    { tools, toolChoice: { type: 'tool', toolName: 'search' } },
    { tools, toolChoice: 'required', activeTools: ['search'] },
  ])
    expect(refusalOf(await ask(settings).catch((error) => error))).toMatchObject({
      code: 'tool_withheld',
      message: expect.stringMatching(/needs search.*survival: hustle/),
    });
  await ask({ tools });
  expect(requests.map(offered)).toEqual([['read']]);
});

test("a tool's outcome counts once, though the SDK sends it again", async () => {
  const script = [calling('read'), { status: 503, headers: { 'retry-after-ms': '1' } }, FINE];
  const { ask, heart } = await governedAgent(script);
  await ask({ ...toolbox({ read: () => 'text' }), maxRetries: 1 });
  expect((await heart('projection', { agent: 'support' })).state).toMatchObject({
    operational: { total_successes: 1, total_errors: 0 },
    cognitive: { turns_completed: 2 },
  });
});
