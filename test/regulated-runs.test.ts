import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fakeModel } from './support/fake-models.ts';
import { project, until } from './support/project.ts';
import { ready, SERVED } from './support/served.ts';

const poll = { call: 'poll', description: 'Look', input: { type: 'object' } };
const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });
const agent = (tools, more = {}) => ({
  name: 'flow',
  agent: 'flow',
  nodes: { ask: { type: 'prompt', prompt: 'Go', tools, ...more } },
});

async function withModel(script, functions = {}, toml = '') {
  const model = await fakeModel(script);
  onTestFinished(model.close);
  const place = project({}, { config: `${model.config}${SERVED}${toml}` });
  return { ...place, app: await place.open(functions), requests: model.requests };
}

const resultsIn = ({ messages }) =>
  messages.filter(({ role }) => role === 'tool').map(({ content }) => content);

describe('an agent that repeats a call', () => {
  test('is stopped if the result stays the same', async () => {
    const { app, requests, cli } = await withModel(() => calling('poll'), { poll: () => 'not yet' });
    const { id, error } = await app.run(agent([poll], { retry: 2 }));
    expect(error).toMatchObject({ code: 'loop', message: expect.stringContaining('poll 4 times') });
    expect(requests).toHaveLength(4);
    expect((await cli('replay', id)).code).toBe(0);
  });

  test.for([
    ['the result changes', '', Math.random],
    ['max_repeats allows it', '[heart]\nmax_repeats = 7', () => 'not yet'],
  ])('goes on if %s', async ([, toml, result]) => {
    const script = (_, index) => (index < 6 ? calling('poll') : { text: 'Done' });
    const { app } = await withModel(script, { poll: result }, toml);
    expect((await app.run(agent([poll]))).status).toBe('succeeded');
  });
});

describe("a prompt under its agent's profile", () => {
  test('makes no more tool calls for one reply than it allows', async () => {
    const toolCalls = Array.from({ length: 12 }, (_, n) => ({ name: 'poll', input: { n } }));
    const { app, requests } = await withModel([{ toolCalls }, { text: 'Done' }], { poll: ({ n }) => n });
    await app.run(agent([poll]));
    const refusal = expect.stringContaining('only 10 tool calls');
    expect(resultsIn(requests[1]).slice(9)).toEqual(['9', refusal, refusal]);
  });

  test('keeps to tools that only read once its tools keep failing', async () => {
    const script = [
      ...[1, 2, 3, 4, 5].map((n) => calling('poll', { n })),
      calling('shell', { command: 'touch made' }),
      calling('immune_check', { command: 'ls' }),
      { text: 'Done' },
    ];
    const { app, requests, exists } = await withModel(script, {
      poll: () => Promise.reject(new Error('Broken')),
    });
    await app.run(agent([poll, 'shell', 'immune.check']));
    expect(resultsIn(requests.at(-1)).slice(-2)).toEqual([
      expect.stringMatching(/side effects.*error_streak/),
      expect.stringContaining('allow'),
    ]);
    expect(exists('made')).toBe(false);
  });

  test('has no cap on its tools, however they fail, if its workflow names no agent', async () => {
    let polls = 0;
    const toolCalls = Array.from({ length: 12 }, (_, n) => ({ name: 'poll', input: { n } }));
    const { app } = await withModel([{ toolCalls }, { text: 'Done' }], {
      poll: () => Promise.reject(new Error(`${++polls}`)),
    });
    await app.run({ ...agent([poll]), agent: undefined });
    expect(polls).toBe(12);
  });

  test('is not held back by commands that report a failure', async () => {
    const script = (_, n) => (n < 7 ? calling('shell', { command: `touch ${n}; exit 1` }) : { text: 'Done' });
    const { app, exists } = await withModel(script);
    await app.run(agent(['shell']));
    expect(exists('6')).toBe(true);
  });

  test('waits before its next tool when the money runs out', async () => {
    let polls = 0;
    const { app, requests } = await withModel(
      [calling('poll'), { text: 'Done' }],
      {
        poll: () => ++polls,
      },
      '[heart.homeostasis]\nhold_secs = 0',
    );
    await app.call('heart.credit', { agent: 'flow', usd: 0.0001 });
    const { id, waits } = await app.run(agent([poll]));
    expect([polls, waits]).toMatchObject([
      0,
      [{ kind: 'budget', message: expect.stringContaining('hibernates') }],
    ]);
    await app.call('heart.credit', { agent: 'flow', usd: 0.0001 });
    expect((await app.call('spine.resume', { run: id })).status).toBe('succeeded');
    expect([polls, requests.length]).toEqual([1, 2]);
  });

  test('keeps its reply short when the context is nearly full, and why says so', async () => {
    const { app, requests, cli } = await withModel([{ text: 'Done' }]);
    await app.call('heart.record', { agent: 'flow', events: [{ kind: 'context', used: 95, limit: 100 }] });
    const { id } = await app.run(agent([], { max_tokens: 9000 }));
    expect(requests[0].max_tokens).toBeLessThan(9000);
    expect((await cli('why', id)).stdout).toContain(`The reply was held to ${requests[0].max_tokens} tokens`);
  });
});

describe('the breaker', () => {
  const twice = `${SERVED}[heart.breakers]\nfailures = 2\n`;

  async function upstream(statusOf) {
    const seen = [];
    const server = createServer(({ url }, response) => response.writeHead(statusOf(seen.push(url))).end());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    const http = { url: `http://127.0.0.1:${server.address().port}/` };
    return {
      seen,
      getting: (more = {}) => ({ name: 'flow', nodes: { get: { type: 'tool', http, ...more } } }),
    };
  }

  test('of a server refuses steps until it is reset, but for one that allows failure', async () => {
    const { seen, getting } = await upstream(() => 503);
    const app = await project({}, { config: twice }).open();
    const codes = [];
    for (let n = 0; n < 3; n++) codes.push((await app.run(getting())).error.code);
    expect([codes, seen.length]).toEqual([['http_status', 'http_status', 'breaker_open'], 2]);
    expect((await app.run(getting({ allow_failure: true }))).nodes.get.output.status).toBe(503);
    await app.call('heart.reset', { all: true });
    expect((await app.run(getting())).error.code).toBe('http_status');
  });

  test("of a server is not tripped by the caller's mistakes", async () => {
    const { seen, getting } = await upstream(() => 404);
    await (await project({}, { config: twice }).open()).run(getting({ retry: { max: 4, backoff: '1ms' } }));
    expect(seen).toHaveLength(5);
  });

  test('of a server leaves a step its retries, and is waited out without using one', async () => {
    const { seen, getting } = await upstream((count) => (count === 5 || count > 8 ? 200 : 503));
    const app = await project({}, { config: `${twice}cooldown_secs = 1` }).open();
    const retrying = (max) => app.run(getting({ retry: { max, backoff: '1ms' } }));
    expect((await retrying(4)).status).toBe('succeeded');
    await app.run(getting());
    await app.run(getting());
    expect((await app.call('heart.breakers', {})).breakers[0]).toMatchObject({ failures: 2 });
    expect([(await retrying(1)).status, seen.length]).toEqual(['succeeded', 9]);
  });

  test('of a workflow holds its events back until it is reset, and they run as it was repaired', async () => {
    const file = '../home/workflows/flow.json';
    const flow = (run) => ({
      name: 'flow',
      on: { event: 'go' },
      nodes: { work: { type: 'tool', run, timeout: '1s' } },
    });
    const place = project({ [file]: flow('sleep 20') }, { config: twice });
    const ends = async () => (await place.json('runs')).runs.map(({ status }) => status).join();
    await place.cli('emit', 'go');
    await place.cli('emit', 'go');
    expect((await place.cli('emit', 'go')).stdout).toContain('held back. The breaker workflow:flow is open');
    await ready(place, place.start(['serve', '--json']));
    expect((await place.json('run', file)).status).toBe('failed');
    place.write(file, flow('true'));
    expect((await place.cli('triggers')).stdout).toContain('1 event held back');
    await place.cli('heart', 'reset', 'workflow:flow');
    await until(async () => (await ends()) === 'succeeded,failed,failed,failed');
  });

  test('of a workflow is not tripped by exit codes, denied commands or rejections', async () => {
    const flow = (node) => ({ name: 'flow', on: { event: 'go' }, nodes: { node } });
    const app = await project({}, { config: twice }).open();
    await app.run(flow({ type: 'tool', run: 'git push --force origin main' }));
    await app.run(flow({ type: 'tool', run: 'exit 1' }));
    const { id } = await app.run(flow({ type: 'approval' }));
    await app.call('spine.reject', { run: id, node: 'node' });
    expect((await app.call('heart.breakers', {})).breakers).toEqual([]);
  });
});
