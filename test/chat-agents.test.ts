import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { vertex } from './support/fake-models-gemini.ts';
import { serve } from './support/fake-models-server.ts';
import { AGENT, clinic, healingWorld, obedient } from './support/healing.ts';
import { project, ROOT, until } from './support/project.ts';
import { client, WIRINGS } from './support/served.ts';

const ORIGINAL = {
  version: 4,
  created_at: '2025-12-01T10:00:00Z',
  metadata: { agentid: 'dealer', name: 'Concierge', creator: 'ops', deployment_state: 'ACTIVE' },
  config: { model_id: 'default', temperature: 0.2, max_tokens: 300 },
  prompt: {
    persona: { role: 'A concierge', tone: 'Warm' },
    style_guide: ['Be brief.'],
    objectives: ['Sell cars.'],
    operational_guidelines: ['Greet first.'],
  },
  economics: { likes: 3, dislikes: 0, input_token_count_prompt: 420, budget_per_message: '0.5$' },
  resources: { knowledge_base_text: 'One van is in stock.', policy_text: 'No discounts.' },
  upgrade_config: { auditor_rules: ['FAIL if rude.'] },
  evaluator_rubric: ['Is it concise?'],
};

describe("an agent's file", () => {
  test("may have the original system's shape, and what show gives is a file again", async () => {
    const app = await (await healingWorld()).open();
    const { definition } = await app.call('healing.add', { file: ORIGINAL });
    expect(definition).toMatchObject({
      agent_id: 'dealer',
      max_tokens: 300,
      immutable: { safety: ['No discounts.'], knowledge: 'One van is in stock.' },
      mutable: {
        behavior: ['Your role: A concierge', 'Your tone: Warm', 'Sell cars.', 'Be brief.', 'Greet first.'],
      },
      auditor_rules: ['FAIL if rude.'],
      evaluator_rubric: ['Is it concise?'],
      economics: { budget_per_message: 0.5 },
    });
    expect((await app.call('healing.add', { file: definition })).versions).toHaveLength(1);
  });

  test('gives the same with a byte-order mark, CRLF, tabs and blank lines', async () => {
    const { write, json } = await clinic();
    write('saved.json', `\ufeff\r\n${JSON.stringify(AGENT, null, '\t').replaceAll('\n', '\r\n\r\n')}\r\n`);
    expect(await json('healing', 'add', 'saved.json')).toMatchObject({
      code: 0,
      agent_id: 'shop',
      version: 1,
    });
  });

  test.each([
    [{ auditor_rule: [] }, /agent\.json:3:3: auditor_rule: unknown key. Did you mean "auditor_rules"/],
    [
      { auditor_rules: [{ check: 'reply.contains("x")', reason: 'r' }] },
      /agent\.json:5:7: auditor_rules\.0\.check: broken expression: .*reply/,
    ],
    [{ auditor_rules: [{ check: 'response', reason: 'r' }] }, /must give true or false/],
    [{ auditor_rules: [{ check: 'response.matches("(")', reason: 'r' }] }, /regular expression/],
    [{ economics: { budget_per_message: '5 cents' } }, /must be an amount in dollars/],
    [{ model_id: 'a', config: { model_id: 'b' } }, /config\.model_id: differs from model_id/],
    [{ agent_id: '../x' }, /agent_id: an id has/],
  ])('is refused with the place of its fault: %j', async (fields, message) => {
    const { open, write } = project();
    const file = write('agent.json', { agent_id: 'a', ...fields });
    await expect((await open()).call('healing.add', { file })).rejects.toMatchObject({
      code: 'invalid_agent',
      message: expect.stringMatching(message),
    });
  });

  test('the example runs on Gemini through Vertex AI, named by the model alone', async () => {
    const model = await serve(vertex, [{ text: 'Welcome!' }], 'the-vertex-key');
    onTestFinished(() => model.close());
    const app = await project({}, { config: `${model.config}api_key = "the-vertex-key"` }).open();
    const example = JSON.parse(readFileSync(join(ROOT, 'examples/carsalesman101.json'), 'utf8'));
    await app.call('healing.add', { file: { ...example, model_id: vertex.model } });
    expect(await app.call('healing.chat', { agent_id: 'carsalesman101', user_message: 'Hi' })).toMatchObject({
      response: 'Welcome!',
    });
    expect(JSON.stringify(model.requests[0].systemInstruction)).toContain('Harbour Motors');
  });
});

describe('a chat', () => {
  test('over POST /chat keeps its history, and does not wait for an audit that hangs', async () => {
    const world = await healingWorld({
      judge: () => ({ hang: true }),
      agent: { auditor_rules: ['Is polite.'] },
    });
    const { api } = await WIRINGS.embedded(world);
    await api.call('healing.add', { file: 'agent.json' });
    const chat = (fields, options?) =>
      api.send('POST', '/chat', {
        body: JSON.stringify({ agent_id: 'shop', chat_id: 'c', ...fields }),
        ...options,
      });

    expect((await chat({ user_message: 'One' })).body).toMatchObject({
      response: 'It is $500.',
      meta: { agent_version: 'v1', latency_ms: expect.any(Number), cost: 0.00014 },
    });
    await until(() => world.calls.judge.length > 0);
    await Promise.all([chat({ user_message: 'Two' }), chat({ user_message: 'Two' })]);
    await chat({ user_message: 'Elsewhere', chat_id: 'd' });
    expect(world.calls.agent.map(({ body }) => body.messages.length)).toEqual([2, 4, 6, 2]);

    expect(await chat({ user_message: 'Hi', agent_id: 'shob' })).toMatchObject({
      status: 404,
      body: { detail: 'There is no agent shob', error: { hint: 'Did you mean "shop"?' } },
    });
    const backend = client(api.url, readFileSync(join(world.home, 'run/chat-token'), 'utf8'));
    const statuses = [
      await backend.call('healing.prompt', { agent_id: 'shop' }),
      await backend.call('healing.pin', { agent_id: 'shop' }),
    ];
    expect(statuses.map(({ status }) => status)).toEqual([200, 401]);
    expect(await chat({ user_message: 'x'.repeat(100_001) })).toMatchObject({ status: 400 });
    expect(await chat({ user_message: 'Hi' }, { headers: { authorization: undefined } })).toMatchObject({
      status: 401,
    });
  });

  test('that costs more than ten cents is answered, and raises a breach', async () => {
    const { say, call, app, roles } = await clinic();
    roles.agent = ({ user }) => ({ text: 'Here.', tokens: { uncached: Number(user), visible: 0 } });
    expect((await say('100000', '100001')).map(({ meta }) => meta.budget_breach)).toEqual([false, true]);
    expect((await call('stats')).total.budget_breaches).toBe(1);
    expect((await app.call('nerves.tail', { event: 'healing.budget.breached' })).events).toMatchObject([
      { payload: { agent_id: 'shop', cost: 0.100001, limit: 0.1 } },
    ]);
  });

  test('that the model fails leaves no turn behind', async () => {
    const { say, call, roles } = await clinic();
    roles.agent = () => ({ status: 500 });
    await expect(say('Hi')).rejects.toMatchObject({ code: 'model_unavailable' });
    expect((await call('turns')).turns).toEqual([]);
  });

  test('keeps a pasted key off the disk, and is gone once it is forgotten', async () => {
    const key = `sk-ant-${'a1B2'.repeat(8)}`;
    const { call, drain, home, roles } = await clinic();
    const onDisk = (text) =>
      readdirSync(home, { recursive: true, withFileTypes: true }).some(
        (entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text),
      );
    roles.agent = (asked) => ({ text: `${obedient(asked).text} ${asked.user}` });
    await call('chat', { chat_id: 'a', user_message: `The price? My key is ${key}` });
    await call('chat', { chat_id: 'b', user_message: 'The price, for Zebedee?' });
    await drain();
    expect([onDisk(key), onDisk('Zebedee')]).toEqual([false, true]);
    expect(await call('forget', { chat_id: 'b' })).toEqual({ turns: 1 });
    expect(onDisk('Zebedee')).toBe(false);
  });

  test('is pruned when it is old, unless it is in the regression set', async () => {
    const { say, drain, call, app } = await clinic();
    await say('The price?', 'Hello');
    await drain();
    expect((await app.call('healing.prune', { max_age_days: 1 })).removed).toMatchObject([{ count: 0 }]);
    expect((await app.call('healing.prune', { max_age_days: 0 })).removed).toMatchObject([{ count: 1 }]);
    expect((await call('turns')).turns).toMatchObject([{ user_message: 'The price?' }]);
  });

  test('that is served elsewhere posts its turns, each once, and fetches the repaired prompt', async () => {
    const { call, drain } = await clinic();
    const transcript = {
      chat_id: 'c',
      turns: [{ id: '1', user_message: 'The price?', response: '$500', cost: 0.2 }],
    };
    expect([await call('record', transcript), await call('record', transcript)]).toEqual([
      { recorded: 1, duplicates: 0 },
      { recorded: 0, duplicates: 1 },
    ]);
    await drain();
    expect(await call('prompt')).toMatchObject({
      version: 2,
      prompt: expect.stringMatching(/Never promise a discount[\s\S]*email/),
    });
    expect((await call('turns', { only: 'breaches' })).turns).toHaveLength(1);
  });
});

test('no workflow but its own can work on a repair, and no model can chat or deploy', async () => {
  const { say, drain, app, call } = await clinic({ config: '[healing]\napproval = true' });
  await say('The price?');
  const [{ id }] = (await drain()).repairs;
  const calling = (name, input) => ({ nodes: { go: { type: 'tool', call: name, with: input } } });
  expect((await app.run(calling('healing.deploy', { repair: id }))).error.message).toContain(
    'Only its own run',
  );
  const yaml = JSON.stringify(calling('healing.chat', { agent_id: 'shop', user_message: 'Hi' }));
  expect((await app.call('spine.submit', { yaml })).error.code).toBe('forbidden');
  expect(await call('show')).toMatchObject({ version: 1 });
});

test("the commands give the contract's fields, and show users' text as text", async () => {
  const { json, cli } = await healingWorld({ refiner: () => ({ text: 'No' }) });
  expect(await json('healing', 'cases')).toEqual({ cases: [], more: false, code: 0 });
  expect(await json('healing', 'add', 'agent.json')).toMatchObject({
    agent_id: 'shop',
    version: 1,
    versions: [{ version: 1 }],
  });
  expect(
    await json(
      'healing',
      'chat',
      '--agent-id',
      'shop',
      '--chat-id',
      'c',
      '--user-message',
      'The price?\x1b[2J',
    ),
  ).toMatchObject({ response: 'It is $500.', meta: { agent_version: 'v1' } });
  expect((await cli('healing', 'drain')).stdout).toMatch(/Audited 1 turn[\s\S]*open case[\s\S]*Attempt 3/);
  expect((await json('healing', 'cases')).cases).toMatchObject([
    { agent_id: 'shop', chat_id: 'c', failure_reason: 'Asks for an email address', attempts: [{}, {}, {}] },
  ]);
  expect((await cli('healing', 'turns', 'shop')).stdout).toContain('The price?\\u{1b}[2J');
});
