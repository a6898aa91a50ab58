import { describe, expect, onTestFinished, test } from 'vitest';
import { fakeModel } from './support/fake-models.ts';
import { KEYWORDS_ONLY } from './support/memory.ts';
import { meshProject } from './support/mesh.ts';
import { approval, call, gate, sh } from './support/nodes.ts';
import { ON_POSTGRES, usePostgres } from './support/postgres.ts';
import { statuses, until } from './support/project.ts';
import { HELD, WIRINGS } from './support/served.ts';

// One behaviour in two wirings: each test runs against `autonomic serve` and against the mesh, and on PostgreSQL.

const SECRET = 'the-deploy-key-4f9a';

const postgres = usePostgres();

describe.each([
  ['embedded', 'SQLite'],
  ['mesh', 'SQLite'],
  ['embedded', 'PostgreSQL'],
])('%s, %s', (wiring, database) => {
  async function system(files = {}, config = '') {
    const url = database === 'PostgreSQL' ? postgres.database() : '';
    const place = meshProject(files, {
      config: config + (url && `\n${ON_POSTGRES}`),
      env: { DEPLOY_KEY: SECRET, DATABASE_URL: url },
    });
    let up = await WIRINGS[wiring](place);
    const ask = async (name, input?) => (await up.api.call(name, input)).body;
    const runs = async () => (await ask('spine.runs')).runs;
    return {
      ...place,
      ask,
      runs,
      api: () => up.api,
      stop: () => up.stop(),
      async startAgain() {
        up = await WIRINGS[wiring](place);
      },
      run: (nodes, more = {}) =>
        ask('spine.run', { workflow: { name: 'test', nodes }, cwd: place.cwd, ...more }),
      ended: (run) => until(async () => ((view) => view.ended_at && view)(await ask('spine.show', { run }))),
      endedRuns: (count) =>
        until(async () => ((all) => all.filter((run) => run.ended_at).length >= count && all)(await runs())),
    };
  }

  test('a workflow runs through the guard and the sandbox, waits for approval, and is explained', async () => {
    const nodes = {
      build: sh('echo "built with $KEY" | tee out', { env: { KEY: 'env:DEPLOY_KEY' } }),
      check: call('immune.check', { with: { command: 'rm -rf /' } }),
      sign: approval({ needs: ['build', 'check'] }),
      ship: sh('cp out shipped', { needs: ['sign'] }),
    };
    const { json, ask, read } = await system({ 'flow.json': { name: 'ship', nodes } });
    const run = await json('run', 'flow.json');
    expect(run).toMatchObject({ code: 3, status: 'waiting' });
    expect(run.nodes.build.output).toMatchObject({
      stdout: 'built with [secret DEPLOY_KEY]\n',
      sandbox: 'seccomp',
    });
    expect(run.nodes.check.output.verdict).toBe('deny');

    const answers = await Promise.all([1, 2].map(() => ask('spine.approve', { run: run.id, node: 'sign' })));
    expect(answers.map(({ status, error }) => status ?? error.code).sort()).toEqual([
      'not_waiting',
      'succeeded',
    ]);
    expect(read('shipped')).toBe(`built with ${SECRET}\n`);
    expect(JSON.stringify(await json('why', run.id, 'ship'))).toContain('http');
    expect(await json('replay', run.id)).toMatchObject({ code: 0, ok: true });
  });

  test("facts are read from the caller's folder, given to a prompt, and forgotten by its run too", async () => {
    const model = await fakeModel([{ text: 'Done' }]);
    onTestFinished(model.close);
    const files = { 'facts.jsonl': '{"id": "how", "text": "Deploy as Zyxwarth", "scope": "project"}' };
    const { json, run, ask } = await system(files, KEYWORDS_ONLY + model.config);
    expect(await json('brain', 'import', 'facts.jsonl')).toEqual({ code: 0, imported: 1 });
    const { id } = await run({ a: { type: 'prompt', prompt: 'How do we deploy?', context: true } });
    expect(JSON.stringify(model.requests)).toContain('Zyxwarth');
    expect(await json('brain', 'forget', 'how')).toEqual({ code: 0, deleted: 1, runs: [id] });
    expect(JSON.stringify(await ask('spine.export', { run: id }))).not.toContain('Zyxwarth');
    expect(await ask('spine.replay', { run: id })).toMatchObject({ ok: true });
  });

  test('errors keep their code, hint, place and exit code', async () => {
    const { json, run } = await system({
      'bad.yaml': 'name: bad\nnodes:\n  a: { type: tool, run: ls, needs: [b] }\n',
    });
    expect(await json('validate', 'bad.yaml')).toMatchObject({ code: 2, error: { problems: [{ line: 3 }] } });
    expect(await json('show', 'nothing')).toMatchObject({
      code: 2,
      error: { code: 'not_found', hint: expect.any(String) },
    });
    expect(await json('muscle', 'exec', 'exit 7')).toMatchObject({ exit_code: 7 });
    expect(await json('muscle', 'exec', 'rm -rf ~')).toMatchObject({ exit_code: 126 });
    const overreach = await run({ a: call('nerves.publish', { with: { event: 'x' } }) });
    expect(overreach.error.message).toMatch(/operator/);
  });

  test('a cancel, a timeout and a caller that leaves each end their command', async () => {
    const { run, ask, api, cwd, launch } = await system();
    const nap = (name) => `flock ${name} sleep 300`;
    const isNapping = async (name) =>
      (await launch('flock', ['-n', name, 'true'], { interactive: true }).done).code === 1;

    const { id } = await run({ a: sh(nap('cancelled')) }, { detach: true });
    await until(() => isNapping('cancelled'));
    expect((await ask('spine.cancel', { run: id })).status).toBe('cancelled');
    expect(await isNapping('cancelled')).toBe(false);

    const late = await run({ a: call('muscle.exec', { with: { command: nap('late') }, timeout: '1s' }) });
    expect(late.nodes.a.error.code).toBe('timeout');
    expect(await isNapping('late')).toBe(false);

    const leaving = new AbortController();
    const left = api().call('muscle.exec', { command: nap('left'), cwd }, { signal: leaving.signal });
    await until(() => isNapping('left'));
    leaving.abort();
    await expect(left).rejects.toThrow();
    await until(async () => !(await isNapping('left')));
  });

  test('an event wakes the run that it matches, once', async () => {
    const { run, ask, json, ended } = await system();
    const waiting = (id) => run({ built: { type: 'event', wait: 'build.done', match: `event.id == ${id}` } });
    const [one, two] = [await waiting(1), await waiting(2)];
    const publish = () =>
      json('nerves', 'publish', 'build.done', '--payload', '{"id": 2}', '--id', 'delivery');
    expect(await publish()).toEqual({ code: 0, id: 'delivery', duplicate: false });
    expect((await ended(two.id)).status).toBe('succeeded');

    const later = await waiting(2);
    expect(await publish()).toMatchObject({ duplicate: true });
    await ask('nerves.publish', { event: 'build.done', payload: { id: 1 } });
    expect((await ended(one.id)).status).toBe('succeeded');
    expect((await ask('spine.show', { run: later.id })).status).toBe('waiting');
  });

  test('events start the workflows that name them, in a chain', async () => {
    const { ask, json, endedRuns } = await system({
      '../home/workflows/review.json': {
        name: 'review',
        on: { event: 'incoming.pr' },
        nodes: { tell: { type: 'event', emit: 'review.done', with: { pr: '${{ event.number }}' } } },
      },
      '../home/workflows/merge.json': {
        name: 'merge',
        on: { event: 'review.done' },
        nodes: { say: sh('echo "merged $PR"', { env: { PR: '${{ event.pr }}' } }) },
      },
    });
    for (const _ of [1, 2])
      await ask('nerves.publish', { event: 'incoming.pr', payload: { number: 7 }, id: 'pr-7' });
    const runs = await endedRuns(2);
    expect(runs.map(({ name, status }) => `${name} ${status}`)).toEqual([
      'merge succeeded',
      'review succeeded',
    ]);
    expect((await json('show', runs[0].id)).nodes.say.output.stdout).toBe('merged 7\n');
    expect(JSON.stringify(await json('why', runs[1].id))).toContain('incoming.pr');
  });

  test('a workflow is live as soon as its file is there, and not for earlier events', async () => {
    const { ask, write, endedRuns, json } = await system();
    await ask('nerves.publish', { event: 'tick', payload: { n: 1 } });
    await until(async () => (await ask('spine.events')).events.length === 1);
    const flow = {
      name: 'late',
      on: { event: 'tick' },
      nodes: { a: gate('true') },
      outputs: { n: '${{ event.n }}' },
    };
    write('../home/workflows/late.json', flow);
    await ask('nerves.publish', { event: 'tick', payload: { n: 2 } });
    const [run, ...others] = await endedRuns(1);
    expect([(await json('show', run.id)).outputs, others]).toEqual([{ n: 2 }, []]);
  });

  test('a schedule and a deadline fire with no command', async () => {
    const { run, runs, write } = await system();
    const { id, status } = await run({ sign: approval({ timeout: '1s' }) });
    expect(status).toBe('waiting');
    const on = { schedule: '* * * * * *', timezone: 'Asia/Kolkata' };
    write('../home/workflows/often.json', { name: 'often', on, nodes: { a: gate('true') } });
    await until(async () => (await runs()).find((each) => each.id === id).status === 'failed');
    await until(async () =>
      (await runs()).some(({ name, status }) => name === 'often' && status === 'succeeded'),
    );
  });

  test('the events of a run can be followed, in order and in their envelopes', async () => {
    const { run, ask, start, json } = await system({
      'package-lock.json': { lockfileVersion: 3, packages: {} },
    });
    const first = await ask('nerves.publish', { event: 'marker' });
    const follower = start(['nerves', 'tail', '--follow', '--json']);
    await until(() => follower.seen.stdout.includes(first.id));
    const { id } = await run({ a: sh('true') });
    await until(() => /spine.run.completed.*\n/.test(follower.seen.stdout));
    const events = follower.seen.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(events).toMatchObject([
      { schema: 'marker/1', source: 'nerves', trace: first.id, cause: null },
      { schema: 'spine.step.started/1', source: 'spine', trace: id, cause: `${id}#1` },
      { schema: 'spine.node.completed/1', payload: { run: id, node: 'a', status: 'succeeded' } },
      { schema: 'spine.run.completed/1', payload: { run: id, status: 'succeeded' } },
    ]);
    expect((await json('nerves', 'tail', 'spine.*.completed', '--limit', '1')).events).toEqual([events[3]]);

    await json('immune', 'scan', '.');
    const scans = await until(async () => (await ask('nerves.tail', { event: 'immune.>' })).events[0]);
    expect(scans).toMatchObject({
      schema: 'immune.scan.result/1',
      source: 'immune',
      payload: { status: 'clean' },
    });
  });

  test('payloads beyond the limit of the bus arrive whole, and those beyond ours are refused', async () => {
    const { run, ask, ended, start } = await system();
    const text = 'größe→'.repeat(500_000);
    const { id } = await run({ got: { type: 'event', wait: 'big' } });
    await ask('nerves.publish', { event: 'big', payload: { text } });
    expect(JSON.stringify((await ended(id)).nodes.got.output).includes(text)).toBe(true);
    expect((await ask('nerves.tail', { event: 'big' })).events[0].payload.text === text).toBe(true);

    const stdin = JSON.stringify({ event: 'big', payload: { text: 'x'.repeat(17 << 20) } });
    const { code, stdout } = await start(['nerves', 'publish', '--jsonl'], { stdin }).done;
    expect([code, JSON.parse(stdout).error.message]).toEqual([2, expect.stringContaining('may take up to')]);
  });

  test('stopping lets the step under way finish, and the next start carries the run on', async () => {
    const { run, stop, startAgain, api, ended, exists, write, processes, lines } = await system();
    const nodes = {
      held: sh(`${HELD}; echo held >> log`),
      next: sh('echo next >> log', { needs: ['held'] }),
    };
    const { id } = await run(nodes, { detach: true });
    await until(() => exists('began'));
    const stopped = stop();
    await until(
      async () =>
        (
          await api()
            .send('GET', '/health')
            .catch(() => ({}))
        ).status !== 200,
    );
    write('go', '');
    expect((await stopped).code).toBe(0);
    expect(lines('log')[0]).toBe('held');
    expect(processes()).toEqual([]);

    await startAgain();
    expect(statuses(await ended(id))).toEqual({ held: 'succeeded', next: 'succeeded' });
    expect(lines('log')).toEqual(['held', 'next']);
  });
});
