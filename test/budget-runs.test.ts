import { describe, expect, onTestFinished, test } from 'vitest';
import { payersOf } from '../src/organs/spine/core/engine/payers.ts';
import { fakeModel } from './support/fake-models.ts';
import { mesh } from './support/mesh.ts';
import { project, statuses, until } from './support/project.ts';
import { ready, SERVED } from './support/served.ts';

/** Each call of it costs ten cents, at most and in fact. */
const ask = { type: 'prompt', prompt: 'Hi', max_tokens: 10 };
const thrice = { a: ask, b: { ...ask, needs: 'a' }, c: { ...ask, needs: 'b' } };

async function paying(toml = '', files = {}, make = project) {
  const model = await fakeModel(() => ({ text: 'Hi', tokens: { visible: 10 } }));
  onTestFinished(model.close);
  const prices = model.config.replace('input = 1', 'input = 0').replace('output = 2', 'output = 10000');
  const configWith = (heart) => `${prices}${SERVED}[heart]\nping_secs = 1\n${heart}`;
  const place = await make(files, { config: configWith(toml) });
  return {
    ...place,
    requests: model.requests,
    edit: (heart) => place.write('../home/config.toml', configWith(heart)),
    reaches: (id, status) => until(async () => (await place.json('show', id)).status === status),
  };
}

describe('a run that cannot afford its next call', () => {
  test('waits, says what it needs, and goes on with the command that it gives', async () => {
    const flow = { name: 'flow', budget: { usd: 0.25 }, nodes: thrice };
    const { cli, json, requests } = await paying('', { 'flow.json': flow });
    const { code, stdout } = await cli('run', 'flow.json');
    expect(code).toBe(3);
    expect(stdout).toContain('needs up to $0.10');
    expect(stdout).toContain('has $0.05 left of $0.25');
    const words = /autonomic (resume .*)/.exec(stdout)[1].split(' ');
    const id = words[1];
    expect(await json('resume', id)).toMatchObject({ code: 3, waits: [{ kind: 'budget', node: 'c' }] });
    expect(requests).toHaveLength(2);

    expect(await json(...words)).toMatchObject({ code: 0, status: 'succeeded' });
    expect(requests).toHaveLength(3);
    expect((await cli('why', id)).stdout).toContain("set the run's budget to $0.30");
    expect((await cli('replay', id)).code).toBe(0);
    expect(await json(...words)).toMatchObject({ error: { code: 'ended' } });
  });

  test.for(['usd=-1', 'usd=lots', 'dollars=1', 'tokens=1.5'])('refuses --budget %s', async (given) => {
    const { json } = await paying('', { 'flow.json': { name: 'flow', budget: { usd: 0 }, nodes: { ask } } });
    const { id } = await json('run', 'flow.json');
    const { code, error } = await json('resume', id, '--budget', given);
    expect([code, error.message]).toEqual([2, expect.stringContaining(given.split('=')[0])]);
  });

  test('uses no retry, is no failure to allow, and can be cancelled', async () => {
    const app = await (await paying('total_usd = 0')).open({ tidy: () => 'tidied' });
    const nodes = { ask: { ...ask, retry: 1, allow_failure: true } };
    const run = await app.run({ name: 'flow', nodes, finally: { tidy: { type: 'tool', call: 'tidy' } } });
    await app.call('spine.resume', { run: run.id });
    expect((await app.call('spine.resume', { run: run.id })).waits).toMatchObject([{ kind: 'budget' }]);
    expect(statuses(await app.call('spine.cancel', { run: run.id }))).toEqual({
      ask: 'cancelled',
      tidy: 'succeeded',
    });
  });

  test.for([{ ask }, { pass: { type: 'gate', if: 'true' } }])(
    'ends at a cancel, even with a prompt under finally',
    async (nodes) => {
      const app = await (await paying('total_usd = 0')).open();
      const { id } = await app.run({ name: 'flow', nodes, finally: { report: ask } });
      expect((await app.call('spine.cancel', { run: id })).status).toBe('cancelled');
    },
  );

  test('has a deadline at the renewal of a daily budget', async () => {
    const app = await (await paying('daily_usd = 0.15')).open();
    const { waits } = await app.run({ name: 'flow', nodes: thrice });
    expect(waits).toMatchObject([{ kind: 'budget', deadline: expect.stringMatching(/T00:00:00/) }]);
  });

  test('may be a child, which spends as its outermost workflow', async () => {
    const { json, requests } = await paying('', {
      'child.json': { name: 'child', agent: 'other', budget: { usd: 5 }, nodes: { ask } },
      'flow.json': {
        name: 'flow',
        agent: 'support',
        budget: { usd: 0.2 },
        nodes: { each: { type: 'workflow', uses: 'child.json', for_each: [1, 2, 3, 4] } },
      },
    });
    const { id, code } = await json('run', 'flow.json');
    expect([code, requests.length]).toEqual([3, 2]);
    expect(await json('resume', id, '--budget', 'usd=1')).toMatchObject({ code: 0, usage: { usd: 0.4 } });
    const usage = JSON.stringify(await json('heart', 'usage'));
    expect(usage).toMatch(/"flow".*"support"/);
    expect(usage).not.toMatch(/"child"|"other"/);
  });

  test('goes on at a raise while another of its nodes is still at work', async () => {
    const { open, requests, write } = await paying();
    const uses = write('child.json', { name: 'child', nodes: { ask } });
    const app = await open({ busy: () => until(() => requests.length === 2) });
    const nodes = {
      ask,
      child: { type: 'workflow', uses },
      busy: { type: 'tool', call: 'busy' },
    };
    const running = app.run({ name: 'flow', budget: { usd: 0 }, nodes });
    const { id } = await until(async () => (await app.call('spine.runs', {})).runs[0]);
    await until(async () => (await app.call('spine.show', { run: id })).waits.length === 2);
    expect((await app.call('spine.resume', { run: id, budget: { usd: 1 } })).status).toBe('succeeded');
    await running;
  });

  test('goes on by itself when config.toml was edited, before serve started or after', async () => {
    const place = await paying('total_usd = 0.1', { 'flow.json': { name: 'flow', nodes: thrice } });
    const { id } = await place.json('run', 'flow.json');
    place.edit('total_usd = 0.2');
    await ready(place, place.start(['serve', '--json']));
    await until(async () => (await place.json('show', id)).waits[0]?.node === 'c');
    place.edit('total_usd = 0.3');
    await place.reaches(id, 'succeeded');
    expect(place.requests).toHaveLength(3);
  });

  test('in a mesh is held to it with heart stopped, and its agent wakes when it is given money', async () => {
    const files = {
      'capped.json': { name: 'capped', budget: { usd: 0.1 }, nodes: thrice },
      'flow.json': { name: 'flow', nodes: { ask } },
    };
    const { json, reaches, requests } = await paying('[heart.homeostasis]\nhold_secs = 0', files, mesh);
    const { pid } = (await json('status')).organs.find(({ name }) => name === 'heart');
    process.kill(pid, 'SIGSTOP');
    const capped = await json('run', 'capped.json').finally(() => process.kill(pid, 'SIGKILL'));
    expect([capped.code, requests.length]).toEqual([3, 1]);

    await json('heart', 'credit', 'flow', '0');
    const { id, waits } = await json('run', 'flow.json');
    expect(waits).toMatchObject([{ kind: 'budget', message: expect.stringContaining('hibernates') }]);
    await json('heart', 'credit', 'flow', '5');
    await reaches(id, 'succeeded');
  });
});

test('a child from before budgets spends as its outermost workflow', () => {
  const bundle = [{ name: 'child' }, { name: 'parent' }];
  const start = { id: 'run.1.2', parent: { run: 'run.1' }, bundle };
  expect(payersOf({ start, workflow: bundle[0] }, { workedBefore: 0 })).toMatchObject({
    agent: 'parent',
    workflow: 'parent',
    runs: [{ id: 'run' }, { id: 'run.1' }, { id: 'run.1.2' }],
  });
});

test('days left of a balance follow from spending that was posted', async () => {
  const { json } = project();
  await json('heart', 'credit', 'looper', '10');
  await json('heart', 'record', 'looper', '{"kind":"spent","usd":6}');
  expect((await json('heart', 'usage')).balances).toMatchObject([{ usd: 4, days_left: 0.6 }]);
});

test('calls that take turns at a budget have their whole timeout', async () => {
  const model = await fakeModel(() => new Promise((resolve) => setTimeout(resolve, 400, { text: 'Hi' })));
  onTestFinished(model.close);
  const app = await project({}, { config: `${model.config}${SERVED}[heart]\ntotal_tokens = 9000` }).open();
  const each = {
    ...ask,
    max_tokens: 5000,
    timeout: '2s',
    for_each: { items: [...'1234567'], concurrency: 7 },
  };
  expect((await app.run({ name: 'flow', nodes: { each } })).status).toBe('succeeded');
});

test('a prompt with no max_tokens is fitted to a budget on one call', async () => {
  const { open, requests } = await paying('call_tokens = 4096');
  await (await open()).run({ name: 'flow', nodes: { ask: { type: 'prompt', prompt: 'Hi' } } });
  expect(requests[0].max_tokens).toBeLessThan(4096 - 512);
});

describe('a budget on time', () => {
  const minutes = 0.01;
  const hang = (_, { signal }) => new Promise((resolve) => signal.addEventListener('abort', resolve));

  test('stops a step that may be repeated, and repeats it after a raise', async () => {
    let calls = 0;
    const app = await project().open({ work: (...given) => (calls++ === 0 ? hang(...given) : 'done') });
    const nodes = { work: { type: 'tool', call: 'work', idempotent: true } };
    const { id, waits } = await app.run({ name: 'flow', budget: { minutes }, nodes });
    expect(waits).toMatchObject([{ kind: 'budget', message: expect.stringContaining('--budget minutes=1') }]);
    expect(calls).toBe(1);
    expect((await app.call('spine.resume', { run: id, budget: { minutes: 1 } })).status).toBe('succeeded');
  });

  test('lets a step go on that was given more while it worked', async () => {
    const app = await project().open({
      async work(_, { run, signal }) {
        void app.call('spine.resume', { run, budget: { minutes: 5 } });
        await new Promise((resolve) => setTimeout(resolve, 2500));
        return signal.aborted;
      },
    });
    const nodes = { work: { type: 'tool', call: 'work' } };
    expect((await app.run({ name: 'flow', budget: { minutes: 0.03 }, nodes })).nodes.work.output).toBe(false);
  });

  test('kills a command, leaves its outcome to a person, and spares finally', async () => {
    const flow = {
      name: 'flow',
      nodes: { work: { type: 'tool', run: 'sleep 50; touch late' } },
      finally: { tidy: { type: 'tool', run: 'touch tidied' } },
    };
    const { json, exists } = project(
      { 'flow.json': flow },
      { config: `${SERVED}[heart]\nrun_minutes = ${minutes}` },
    );
    const { id, code, waits } = await json('run', 'flow.json');
    expect([code, waits]).toMatchObject([
      3,
      [{ kind: 'unknown', message: expect.stringContaining('used up') }],
    ]);
    expect(await json('resolve', id, 'work', '--failed')).toMatchObject({ status: 'failed' });
    expect([exists('late'), exists('tidied')]).toEqual([false, true]);
  });

  test("binds a child, and what the child took is gone from its parent's", async () => {
    const work = { type: 'tool', call: 'hang', idempotent: true };
    const { open, write } = project();
    const uses = write('child.json', { name: 'child', nodes: { work } });
    const app = await open({
      hang,
      quick: () => 1,
    });
    const nodes = {
      child: { type: 'workflow', uses, allow_failure: true },
      next: { type: 'tool', call: 'quick', needs: 'child' },
    };
    const { id, waits } = await app.run({ name: 'flow', budget: { minutes }, nodes });
    expect(waits).toMatchObject([{ kind: 'budget', node: 'child/work' }]);
    await app.call('spine.cancel', { run: `${id}.1` });
    expect((await app.call('spine.show', { run: id })).waits).toMatchObject([
      { kind: 'budget', node: 'next' },
    ]);
  });
});
