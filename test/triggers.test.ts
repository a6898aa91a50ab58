import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AutonomicError } from '../src/index.ts';
import { nameOf } from '../src/protocol/events.ts';
import { openServed } from '../src/wiring/embedded.ts';
import { approval, call, sh } from './support/nodes.ts';
import { project, ROOT, until } from './support/project.ts';

const CONFIG = '[immune]\nosv_scan_enabled = false\n[http]\nport = 0\n';
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const NOTHING = { ok: { type: 'gate', if: true } };
const forever = () => new Promise(() => {});
const wait = (event, more = {}) => ({ type: 'event', wait: event, ...more });
const emit = (event, more = {}) => ({ type: 'event', emit: event, ...more });
const envelope = (id, name, payload = {}, more = {}) => ({
  ...{ id, schema: `${name}/1`, source: 'test', at: '2020-01-01T00:00:00Z', trace: id, cause: null, payload },
  ...more,
});

function home(workflows = {}) {
  const place = project({}, { config: CONFIG });
  const live = (name, workflow) => place.write(`../home/workflows/${name}.yaml`, workflow);
  for (const [name, workflow] of Object.entries(workflows)) live(name, workflow);
  return { ...place, live };
}

function sql(place, statements) {
  mkdirSync(join(place.home, 'data/spine'), { recursive: true });
  const database = new DatabaseSync(join(place.home, 'data/spine/journal.db'));
  database.exec(statements);
  database.close();
}

async function serve(place, functions = {}) {
  const warnings = [];
  const wiring = openServed(
    { home: place.home, functions: new Map(Object.entries(functions)), warn: (text) => warnings.push(text) },
    ['spine'],
  );
  onTestFinished(wiring.close);
  await wiring.start(expect.unreachable);
  const caller = { kind: 'operator', name: 'ann', via: 'library', cwd: place.cwd };
  const ask = (name, input = {}, id?) => wiring.call(`spine.${name}`, input, { caller, id });
  const runs = async () => (await ask('runs')).runs.reverse();
  const show = (run) => ask('show', { run });
  return {
    publish: (input) => wiring.call('nerves.publish', input, { caller }),
    ...{ wiring, warnings, ask, runs, show, organ: await wiring.organ('spine') },
    run: (nodes, id?, more = {}) => ask('run', { workflow: { nodes }, ...more }, id),
    reaches: (run, status) => until(async () => (await show(run)).status === status),
    /** All runs, once there are so many and each has ended. */
    ended: (count) =>
      until(async () => {
        const all = await runs();
        return (
          all.length >= count &&
          all.every((run) => run.ended_at) &&
          Promise.all(all.map(({ id }) => show(id)))
        );
      }),
  };
}

/** A clock that stands still. Moving it rings the timers that are due, and lets what they set off be stored. */
function fakeClock(start) {
  vi.useFakeTimers({ now: new Date(start), toFake: ['Date', 'setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  return async (time) => {
    vi.setSystemTime(new Date(time).getTime() - 1000);
    await vi.advanceTimersByTimeAsync(1000);
    await vi.dynamicImportSettled();
    for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
  };
}

const flood = (spine, count) =>
  Promise.all(Array.from({ length: count }, (_, n) => spine.organ.consume(envelope(`e${n}`, 'flood'))));

async function pages(read) {
  const all = [await read(undefined)];
  while (all.at(-1).more) all.push(await read(all.at(-1).cursor));
  return all;
}

describe('the outbox', () => {
  test('gives each event once and in order, whatever the size of a page', async () => {
    const spine = await serve(home());
    await spine.ask('emit', { event: 'first' });
    await spine.run({ a: emit('inner'), b: approval({ message: 'long '.repeat(1000) }), ...NOTHING });
    await spine.organ.consume(envelope('theirs', 'from.bus'));
    await spine.ask('emit', { event: 'last' });
    const { events: heard } = await spine.organ.outbox(undefined, 100);
    const announced = ['spine.node.completed', 'spine.wait.opened', 'spine.node.completed'];
    expect(heard.map(nameOf)).toEqual(['first', ...announced, 'inner', 'last']);
    for (const limit of [1, 2, 100]) {
      const all = await pages((after) => spine.organ.outbox(after, limit));
      expect(all.flatMap(({ events }) => events)).toEqual(heard);
      const { cursor } = all.at(-1);
      expect(await spine.organ.outbox(cursor, limit)).toEqual({ events: [], cursor, more: false });
    }
    expect((await spine.ask('events', { back: 2 })).events.map(nameOf)).toEqual(['from.bus', 'last']);
    for (const after of ['nonsense', '99-0-0'])
      await expect(spine.ask('events', { after })).rejects.toThrow('not a cursor');
  });

  test('bounds a page in bytes', async () => {
    const spine = await serve(home());
    for (const size of [400_000, 400_000, 1_800_000, 1])
      await spine.ask('emit', { event: 'big', payload: { text: 'x'.repeat(size) } });
    const all = await pages((after) => spine.ask('events', { after }));
    expect(all.map(({ events }) => events.length)).toEqual([2, 1, 1]);
  });
});

test('events from the bus count once and in order, with no secret, and within the limits', async () => {
  const spine = await serve(home());
  spine.wiring.host.secrets.hide('hunter22', 'TOKEN');
  const { id } = await spine.run({ a: wait('go') });
  await Promise.all(
    [1, 2, 1].map((n) => spine.organ.consume(envelope(`e${n}`, 'go', { n, key: 'hunter22' }))),
  );
  expect((await spine.ended(1))[0].nodes.a.output).toEqual({ n: 1, key: '[secret TOKEN]' });
  const { events } = await spine.ask('events');
  expect(events.filter(({ trace }) => trace !== id).map((event) => event.id)).toEqual(['e1', 'e2']);
  await Promise.all(events.map(spine.organ.consume));
  expect((await spine.ask('events')).events).toEqual(events);
  await expect(spine.organ.consume(envelope('e3', 'go', 'x'.repeat(17 << 20)))).rejects.toThrow(
    'may take up to',
  );
});

describe('a call that is repeated', () => {
  test('attaches to its run or its fork', async () => {
    const work = vi.fn();
    const spine = await serve(home(), { work });
    const start = (id) => spine.run({ a: call('work') }, id);
    const views = [...(await Promise.all([start('one'), start('one')])), await start('one')];
    expect(views).toMatchObject(Array(3).fill({ id: 'one', status: 'succeeded' }));
    for (const _ of [1, 2])
      expect((await spine.ask('replay', { run: 'one', from: 'a' }, 'two')).id).toBe('two');
    expect((await start('../odd.1')).id).toBe((await start('../odd.1')).id.match(/^\w+$/)[0]);
    expect(work).toHaveBeenCalledTimes(3);
  });

  test('never answers the next question, and is no duplicate of its own event', async () => {
    const spine = await serve(home());
    const { id } = await spine.run({ ask: approval({ repeat: { until: 'round == 2', max: 2 } }) });
    const approve = async (letter) => (await spine.ask('approve', { run: id, node: 'ask' }, letter)).status;
    expect([await approve('a'), await approve('a'), await approve('b'), await approve('b')]).toEqual([
      ...['waiting', 'waiting', 'succeeded', 'succeeded'],
    ]);
    for (const _ of [1, 2])
      expect(await spine.ask('emit', { event: 'go' }, 'c')).toMatchObject({ id: 'c', duplicate: false });
    expect((await spine.ask('emit', { event: 'go', id: 'c' }, 'd')).duplicate).toBe(true);
  });
});

test('a step that is lost is in doubt, or runs again if it may, and its neighbours go on', async () => {
  const lost = new AutonomicError('outcome_unknown', 'muscle ended during muscle.exec');
  const [risky, safe] = [vi.fn().mockRejectedValue(lost), vi.fn().mockRejectedValueOnce(lost)];
  const spine = await serve(home(), { risky, safe });
  const { id: run, nodes } = await spine.run({
    a: call('risky', { retry: 2 }),
    b: call('safe', { idempotent: true }),
  });
  expect([nodes.a.status, nodes.b.status, risky.mock.calls.length]).toEqual(['unknown', 'succeeded', 1]);
  expect((await spine.ask('why', { run, node: 'a' })).causes[1].summary).toContain('muscle ended');
  expect((await spine.ask('resolve', { run, node: 'a', succeeded: true })).status).toBe('succeeded');
  expect((await spine.ask('replay', { run })).ok).toBe(true);
});

describe('a spine that stays up', () => {
  test('drains: the step under way is recorded, and the next start does the rest', async () => {
    const place = home();
    place.write('child.json', { nodes: { a: call('slow'), b: call('next', { needs: 'a' }) } });
    const finishers = [];
    const functions = { slow: () => new Promise((resolve) => finishers.push(resolve)), next: vi.fn() };
    const first = await serve(place, functions);
    const cut = first.run({ child: { type: 'workflow', uses: 'child.json' } }, 'r').catch(({ code }) => code);
    const finish = await until(() => finishers[0]);
    const drained = first.organ.drain();
    await expect(first.run(NOTHING)).rejects.toMatchObject({ code: 'closed' });
    finish();
    await drained;
    expect([await cut, functions.next.mock.calls.length]).toEqual(['closed', 0]);
    await first.wiring.close();

    const second = await serve(place, functions);
    expect(await second.ended(1)).toMatchObject([{ id: 'r', status: 'succeeded' }]);
    expect(functions.next).toHaveBeenCalledOnce();
    expect((await second.ask('replay', { run: 'r' })).ok).toBe(true);
  });

  test('fires the deadlines that another process left, at their time and no sooner', async () => {
    const start = Date.parse('2027-01-01');
    const moveTo = fakeClock(start);
    const place = home();
    place.write('child.json', { nodes: { ask: approval() } });
    const work = vi.fn().mockRejectedValueOnce(new Error('not yet'));
    const app = await place.open({ work });
    const long = await app.run({ nodes: { a: approval({ timeout: '30d' }) } });
    expect(long.notice).toContain('No process keeps');
    const spine = await serve(place, { work });
    expect((await app.call('spine.show', { run: long.id })).notice).toBeUndefined();
    await app.run({ nodes: { a: wait('never', { timeout: '1h' }) } });
    await app.run({ nodes: { a: call('work', { retry: { max: 1, backoff: '1h' } }) } });
    await app.run({ nodes: { a: { type: 'workflow', uses: join(place.cwd, 'child.json'), timeout: '1h' } } });

    const at = async (ms) => {
      await moveTo(start + ms);
      return (await spine.runs()).map(({ status }) => status).join(' ');
    };
    expect(await at(HOUR - 1)).toBe('waiting waiting waiting waiting');
    expect(await at(HOUR)).toBe('waiting failed succeeded failed');
    expect(await at(30 * DAY - 1)).toMatch(/^waiting/);
    expect(await at(30 * DAY)).toMatch(/^failed/);
  });

  test('lets go of runs that pause before a retry, so that a flood of them holds up no other', async () => {
    const failing = { a: wait('never', { timeout: '1ms', retry: { max: 1, backoff: '50s' } }) };
    const spine = await serve(
      home({
        pausing: { on: { event: 'flood' }, nodes: { a: { type: 'workflow', uses: 'part' } } },
        part: { nodes: failing },
      }),
    );
    await flood(spine, 260);
    await until(async () => (await spine.ask('runs', { status: 'waiting', limit: 300 })).runs.length === 260);
    const [{ id }] = (await spine.ask('runs')).runs;
    await until(async () => (await spine.show(id)).waits[0]?.kind === 'retry');
    await spine.reaches((await spine.run({ a: approval({ timeout: '100ms' }) })).id, 'failed');
    expect((await spine.ask('runs', { status: 'failed' })).runs).toHaveLength(1);
    await until(
      async () => (await spine.ask('runs', { status: 'running', children: true })).runs.length === 0,
    );
    expect((await spine.show(id)).waits).toMatchObject([{ kind: 'retry' }]);
  });

  test('brings a run back from a short pause, which a call sits out', async () => {
    const work = vi.fn(() => {
      if (work.mock.calls.length % 2) throw new Error('not yet');
    });
    const spine = await serve(home(), { work });
    const nodes = { a: call('work', { retry: { max: 1, backoff: '100ms' } }) };
    expect((await spine.run(nodes)).status).toBe('succeeded');
    await spine.reaches((await spine.run(nodes, undefined, { detach: true })).id, 'succeeded');
  });

  test('fires a deadline while as many runs as it carries are in long steps', async () => {
    const slow = vi.fn(forever);
    const spine = await serve(home(), { slow });
    const nodes = { a: wait('flood'), b: call('slow', { needs: 'a' }) };
    await Promise.all(Array.from({ length: 260 }, () => spine.run(nodes)));
    await flood(spine, 1);
    await until(() => slow.mock.calls.length === 256);
    await spine.reaches((await spine.run({ a: approval({ timeout: '100ms' }) })).id, 'failed');
    expect(slow).toHaveBeenCalledTimes(256);
  });

  test('hears the bus out before an event wait times out, and holds up nothing else for that', async () => {
    const spine = await serve(home());
    let catchUp = () => {};
    const caughtUp = new Promise((resolve) => (catchUp = resolve));
    spine.wiring.host.caughtUp = () => caughtUp;
    const sent = { at: new Date().toISOString() };
    const timeout = '300ms';
    const nodes = { a: wait('go', { timeout }), b: wait('late', { timeout }), c: approval({ timeout }) };
    const { id } = await spine.run(nodes, undefined, { detach: true });
    await until(async () => (await spine.show(id)).nodes.c.status === 'failed');
    for (const name of ['go', 'late'])
      await spine.organ.consume(envelope(name, name, { n: 2 }, { at: new Date().toISOString() }));
    await spine.organ.consume(envelope('in time', 'go', { n: 1 }, sent));
    await until(async () => (await spine.show(id)).nodes.a.status !== 'waiting');
    expect((await spine.show(id)).nodes).toMatchObject({ a: { output: { n: 1 } }, b: { status: 'waiting' } });
    catchUp();
    expect((await spine.ended(1))[0].nodes.b.error.code).toBe('timeout');
    expect((await spine.ask('replay', { run: id })).ok).toBe(true);
  });

  test('is left the runs that a publish wakes, while emit waits for them', async () => {
    const place = home();
    const finishers = [];
    const spine = await serve(place, { slow: () => new Promise((resolve) => finishers.push(resolve)) });
    const app = await place.open({ slow: expect.unreachable });
    const nodes = { a: wait('go'), b: call('slow', { needs: 'a' }) };
    for (const publish of [spine.publish, (input) => app.call('nerves.publish', input)]) {
      const { id } = await spine.run(nodes);
      await publish({ event: 'go' });
      (await until(() => finishers.pop()))();
      await spine.reaches(id, 'succeeded');
    }
    await spine.run(nodes);
    const emitted = spine.ask('emit', { event: 'go' });
    (await until(() => finishers.pop()))();
    expect((await emitted).runs).toMatchObject([{ status: 'succeeded' }]);
  });

  test('says to restart it for a secret that it lacks', async () => {
    const { waits } = await (await serve(home())).run({ a: sh('true', { env: { A: 'env:NOT_SET_HERE' } }) });
    expect(waits[0].message).toMatch(/NOT_SET_HERE is not set.+restart `autonomic serve`.+resume/);
  });

  test('leaves alone a run that was stopped on purpose, or that needs functions, and outlives a damaged one', async () => {
    const place = home();
    const work = vi.fn(forever);
    const [app, other] = [await place.open({ work }), await serve(place, { work, own: work })];
    const cut = Promise.allSettled([
      app.run({ nodes: { a: call('work', { idempotent: true }) } }),
      other.run({ a: call('own', { idempotent: true }) }),
      other.run({ a: call('work') }, 'damaged'),
    ]);
    await until(() => work.mock.calls.length === 3);
    await Promise.all([app.close(), other.wiring.close(), cut]);
    sql(place, `UPDATE entries SET hash = '' WHERE body LIKE '%"damaged"%'`);

    const spine = await serve(place, { work });
    await spine.reaches((await spine.run({ a: approval({ timeout: '200ms' }) })).id, 'failed');
    expect(
      (await spine.runs()).filter(({ id, interrupted }) => interrupted && id !== 'damaged'),
    ).toHaveLength(2);
    expect(work).toHaveBeenCalledTimes(3);
    expect(spine.warnings[0]).toMatch(/run damaged: The record was altered/);
  });

  test('takes a detached run, which a command refuses while nothing is up', async () => {
    const place = home();
    const work = vi.fn();
    const app = await place.open({ work: expect.unreachable });
    const input = { workflow: { nodes: { a: call('work') } }, detach: true };
    await expect(app.call('spine.run', input)).rejects.toMatchObject({
      hint: expect.stringContaining('serve'),
    });
    const spine = await serve(place, { work, forever });
    const view = await app.call('spine.run', input);
    expect([view.detached, view.interrupted, view.waits]).toEqual([true, undefined, []]);
    await spine.reaches(view.id, 'succeeded');
    expect(work).toHaveBeenCalledOnce();
    expect((await spine.run({ a: call('forever') }, undefined, { detach: true })).status).toBe('running');
  });

  test('opens a home of the first release whole', async () => {
    const place = home();
    sql(place, readFileSync(join(ROOT, 'test/fixtures/journal-1.sql'), 'utf8'));
    fakeClock('2030-01-01');
    const spine = await serve(place, { work: () => 'done' });
    const ids = Object.fromEntries((await spine.runs()).map(({ name, id }) => [name, id]));
    await spine.reaches(ids.crashed, 'succeeded');
    await spine.reaches(ids.expiring, 'failed');
    expect((await spine.show(ids.stopped)).interrupted).toBe(true);
    expect((await spine.ask('resume', { run: ids.stopped })).status).toBe('succeeded');
    expect((await spine.ask('approve', { run: ids.asking, node: 'ask' })).status).toBe('succeeded');
    for (const run of Object.values(ids))
      for (const check of ['verify', 'replay']) expect((await spine.ask(check, { run })).ok).toBe(true);
    const times = (await spine.ask('events')).events.map(({ at }) => at);
    expect(times).toEqual(times.toSorted());
    expect((await spine.ask('emit', { event: 'go', id: 'old-event' })).duplicate).toBe(true);
  });
});

describe('an event', () => {
  const onPr = {
    on: { event: 'incoming.pr', match: 'event.number > 1' },
    nodes: NOTHING,
    outputs: { number: '${{ event.?number.orValue(0) }}', folder: '${{ run.workspace }}' },
  };

  test('starts each workflow that it matches once, however many spines take it', async () => {
    const place = home({ a: onPr, b: onPr });
    const [one, two] = [await serve(place), await serve(place)];
    const events = [{ number: 1 }, { number: 2 }, {}].map((payload, n) =>
      envelope(`e${n}`, 'incoming.pr', payload),
    );
    await Promise.all([one, two].flatMap(({ organ }) => events.map(organ.consume)));
    const runs = await one.ended(2);
    expect(runs.map(({ name, outputs }) => [name, outputs.number]).sort()).toEqual([
      ['a', 2],
      ['b', 2],
    ]);
    expect(runs[0].outputs.folder).toBe(join(place.home, 'data/spine/workspaces', runs[0].id));
    expect((await one.ask('why', { run: runs[0].id })).causes[0].summary).toContain(
      'by the event incoming.pr {"number":2}',
    );
    expect([...one.warnings, ...two.warnings].join()).toMatch(/"e2".+did not start a.yaml: Cannot evaluate/);
    expect((await one.ask('replay', { run: runs[0].id, from: 'ok' })).outputs.number).toBe(2);
    expect((await one.ask('run', { workflow: 'a' })).outputs).toEqual({ number: 0, folder: place.cwd });
  });

  test('that was taken starts its run after a restart, and none that was added since', async () => {
    const place = home({ a: onPr });
    const first = await serve(place);
    await first.organ.drain();
    await first.organ.consume(envelope('taken', 'incoming.pr', { number: 2 }));
    await first.wiring.close();
    place.live('later', onPr);
    const second = await serve(place);
    await second.organ.consume(envelope('on-the-bus', 'incoming.pr', { number: 3 }, { source: 'nerves' }));
    expect(await second.ended(1)).toMatchObject([{ name: 'a', outputs: { number: 2 } }]);
  });

  test('meets the files as they are, and a broken one is reported once and stops no other', async () => {
    const place = home({ stored: { nodes: { a: call('own') } }, bad: 'on: { event: go }\nnodes: {}' });
    const spine = await serve(place);
    const started = async (event) => (await spine.ask('emit', { event })).runs.map(({ name }) => name);
    const file = place.live('a', { on: { event: 'go' }, nodes: { a: { type: 'workflow', uses: 'part' } } });
    expect(await started('go')).toEqual([]);
    place.live('part', { nodes: NOTHING });
    expect(await started('go')).toEqual(['a']);
    place.live('a', { on: { event: 'other' }, nodes: NOTHING });
    expect([await started('go'), await started('other')]).toEqual([[], ['a']]);
    expect(await spine.ask('triggers')).toMatchObject({
      triggers: [{ file: 'a.yaml', event: 'other' }],
      broken: [{ file: 'bad.yaml', problem: 'bad.yaml:2:1: nodes: has no nodes' }],
    });
    rmSync(file);
    expect(await started('other')).toEqual([]);
    expect(spine.warnings.map((text) => /(\w+).yaml is broken/.exec(text)[1])).toEqual(['bad', 'a']);
  });

  test('from a node or from the spine reaches triggers and waits, with nothing up', async () => {
    const done = 'spine.run.completed';
    const app = await home({
      answer: { on: { event: 'question' }, nodes: { a: emit('answer') } },
      after: { on: { event: done, match: 'event.workflow == "asker"' }, nodes: NOTHING },
    }).open();
    await app.run({ name: 'watcher', nodes: { a: wait(done, { match: 'event.workflow == "after"' }) } });
    await app.run({ name: 'asker', nodes: { a: emit('question', { wait: 'answer' }) } });
    expect((await app.call('spine.runs')).runs.map(({ name, status }) => `${name} ${status}`)).toEqual(
      ['after', 'answer', 'asker', 'watcher'].map((name) => `${name} succeeded`),
    );
  });

  test('cannot set off a loop, or an endless chain', async () => {
    const link = (n) => [`link${n}`, { on: { event: `n${n}` }, nodes: { a: emit(`n${n + 1}`) } }];
    const spine = await serve(
      home({
        echo: { on: { event: 'n0' }, nodes: { a: emit('n0.again'), b: { type: 'workflow', uses: 'shout' } } },
        shout: { nodes: { a: emit('n0') } },
        notify: {
          on: { event: 'spine.run.completed', match: 'event.workflow in ["link0", "notify"]' },
          nodes: NOTHING,
        },
        ...Object.fromEntries(Array.from({ length: 10 }, (_, n) => link(n))),
      }),
    );
    await spine.ask('emit', { event: 'n0' });
    await until(() => spine.warnings.length === 3);
    const names = (await spine.ended(18)).map(({ name }) => name);
    expect(
      ['echo', 'notify', 'link7', 'link8'].map((name) => names.filter((each) => each === name).length),
    ).toEqual([1, 2, 1, 0]);
    expect(spine.warnings.join()).toMatch(/only once in a chain.+ends after 8 runs/);
  });

  test('in a flood starts runs that keep to their queue', async () => {
    const spine = await serve(home({ a: { ...onPr, concurrency: 'one' } }));
    const numbers = Array.from({ length: 300 }, (_, n) => n + 2);
    await Promise.all(
      numbers.map((number) => spine.organ.consume(envelope(`e${number}`, 'incoming.pr', { number }))),
    );
    expect((await spine.ended(300)).map(({ outputs }) => outputs.number)).toEqual(numbers);
  });
});

describe('a live workflow', () => {
  const onGo = { on: { event: 'go' }, nodes: NOTHING };
  const using = (uses) => ({ ...onGo, nodes: { a: { type: 'workflow', uses } } });

  test('and its children must really lie in the folder, or be built in', async () => {
    const place = home({ parent: using('../../work/child.json'), own: using('parts/a.json') });
    const folder = join(place.home, 'workflows');
    place.write('child.json', { nodes: NOTHING });
    place.write('../home/workflows/parts/a.json', onGo);
    place.write('../home/workflows/form.YAML', onGo);
    place.live('reviewing', { ...using('review'), on: { event: 'other' } });
    symlinkSync(place.write('t.json', onGo), join(folder, 't.json'));
    symlinkSync(join(place.cwd, 'child.json'), join(folder, 'by-hand.json'));
    const spine = await serve(place);
    const outside = (name) => expect.stringMatching(`work/${name} lies outside .+copy it there`);
    expect(await spine.ask('triggers')).toMatchObject({
      triggers: [{ file: 'form.YAML' }, { file: 'own.yaml' }, { file: 'reviewing.yaml' }],
      broken: [
        { file: 'parent.yaml', problem: outside('child.json') },
        { file: 't.json', problem: outside('t.json') },
      ],
    });
    expect((await spine.ask('emit', { event: 'go' })).runs.map(({ name }) => name)).toEqual(['form', 'own']);
    expect((await spine.ask('run', { workflow: 'parent' })).status).toBe('succeeded');
  });

  test.each(['work/flows', 'home/data/flows'])(
    'is broken once the folder is a link to %s',
    async (target) => {
      const place = home({ a: onGo });
      const spine = await serve(place);
      renameSync(join(place.home, 'workflows'), join(place.base, target));
      symlinkSync(join(place.base, target), join(place.home, 'workflows'));
      expect(await spine.ask('triggers')).toMatchObject({
        triggers: [],
        broken: [{ problem: expect.stringMatching(/is a link to .+copy it there/) }],
      });
    },
  );

  test.each([
    ['on:\n  schedule: */5 * * * *', 'Write schedule: "*/5 * * * *"'],
    ['on: { schedule: * 1,2 * * *, timezone: UTC }', 'Write schedule: "* 1,2 * * *"'],
    ['on:\n  schedule: @daily', 'Write schedule: "@daily"'],
    ['on: build.done', 'Write on: { event: build.done }'],
    ['on:\n  schedule:\n    - cron: "0 4 * * 1"', 'Write on: { schedule: "0 4 * * 1" }'],
  ])('that says %j is shown the right form', async (on, hint) => {
    const spine = await serve(home({ a: `${on}\nnodes: ${JSON.stringify(NOTHING)}` }));
    const [{ problem }] = (await spine.ask('triggers')).broken;
    expect(problem.split('\n')).toEqual([expect.stringContaining(hint)]);
  });

  test('has its secrets kept out of events by a process that never loaded it', async () => {
    vi.stubEnv('MY_KEY', 'hunter22');
    vi.stubEnv('NO_KEY', 'ordinary');
    onTestFinished(() => void vi.unstubAllEnvs());
    const place = home({ a: using('parts/a.yaml') });
    place.write(
      '../home/workflows/parts/a.yaml',
      'nodes:\n  a: { type: tool, run: echo $env:NO_KEY, env: { A: Bearer env:MY_KEY } }',
    );
    await (await serve(place)).wiring.close();
    const payload = { text: 'hunter22 ordinary' };
    const [one, two] = [await serve(place), await serve(place)];
    await one.publish({ event: 'other', payload });
    await two.organ.consume(envelope('e', 'other', payload));
    expect((await one.ask('events')).events.map((event) => event.payload.text)).toEqual(
      Array(2).fill('[secret MY_KEY] ordinary'),
    );
  });
});

describe('a schedule', () => {
  const scheduled = (schedule, timezone?) => ({
    on: { schedule, timezone },
    nodes: NOTHING,
    outputs: { at: '${{ event.scheduled_at }}' },
  });
  const times = async (spine) => (await spine.ended(0)).map(({ outputs }) => outputs.at.slice(5, 16));

  test.each([
    [
      'in a gap fires as the clocks jump',
      '30 2 * * *',
      '2027-03-27',
      3 * DAY,
      ['03-27T01:30', '03-28T01:00', '03-29T00:30'],
    ],
    [
      'in a repeated hour fires once',
      '30 2 * * *',
      '2027-10-30',
      3 * DAY,
      ['10-30T00:30', '10-31T00:30', '11-01T01:30'],
    ],
    [
      'of every hour keeps its pace',
      '0 * * * *',
      '2027-10-30T23:30Z',
      3 * HOUR,
      ['10-31T00:00', '10-31T01:00', '10-31T02:00'],
    ],
  ])('%s', async (_, schedule, from, spanMs, expected) => {
    const moveTo = fakeClock(from);
    const place = home({ a: scheduled(schedule, 'Europe/Berlin') });
    const [spine] = [await serve(place), await serve(place)];
    for (let ms = 0; ms <= spanMs; ms += 30 * MINUTE) await moveTo(Date.parse(from) + ms);
    expect(await times(spine)).toEqual(expected);
  });

  test('makes up for the last of the times that it missed, in UTC', async () => {
    const moveTo = fakeClock('2027-01-01T12:00Z');
    const place = home({ a: scheduled('0 3 * * *') });
    await (await serve(place)).wiring.close();
    await moveTo('2027-06-10T12:00Z');
    place.live('a', { ...scheduled('0 3 * * *'), description: 'edited' });
    place.live('new', scheduled('0 3 * * *'));
    const spine = await serve(place);
    await moveTo('2027-06-10T13:00Z');
    expect(await times(spine)).toEqual(['06-10T03:00']);
    expect((await spine.ask('triggers')).triggers[0].next_at).toBe('2027-06-11T03:00:00.000Z');
  });
});

test('serve takes over from a command that is killed, and from itself', async () => {
  const step = (name) =>
    sh('echo "$NAME" >> log; until [ -e go ]; do sleep 0.05; done', {
      env: { NAME: name },
      idempotent: true,
      sandbox: 'none',
    });
  const place = home();
  place.live('a', { on: { event: 'go' }, nodes: { a: { ...step('triggered'), cwd: place.cwd } } });
  place.write('slow.json', { nodes: { a: step('by hand') } });
  const started = (name) => place.lines('log').filter((line) => line === name).length;
  const first = place.start(['serve']);
  await until(async () => (await place.json('triggers')).served);

  const command = place.start(['run', 'slow.json']);
  await until(() => started('by hand') === 1);
  command.child.kill('SIGKILL');
  expect((await place.json('emit', 'go', '--id', 'once')).runs).toMatchObject([{ status: 'running' }]);
  await until(() => started('by hand') === 2 && started('triggered') === 1);
  first.child.kill('SIGKILL');
  await first.done;

  place.start(['serve']);
  await until(() => started('by hand') === 3 && started('triggered') === 2);
  place.write('go', '');
  expect((await place.json('emit', 'go', '--id', 'once')).duplicate).toBe(true);
  await until(
    async () => (await place.json('runs')).runs.map(({ status }) => status).join() === 'succeeded,succeeded',
  );
});
