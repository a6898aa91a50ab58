import { describe, expect, onTestFinished, test } from 'vitest';
import { hashOf } from '../src/organs/spine/journal/chain.ts';
import { SqlJournal } from '../src/organs/spine/journal/sql/journal.ts';
import { JOURNAL } from '../src/organs/spine/journal/sql/schema.ts';
import { emptyCommit } from '../src/organs/spine/runtime/recorder.ts';
import { memoryJournal } from './simulation/memory-journal.ts';
import { databases, usePostgres } from './support/postgres.ts';

// The contract of every journal.

const postgres = usePostgres();

const owner = (id) => ({ id, process: { space: 'here', pid: 1, born: '' } });
const entry = (seq) => ({ seq, hash: `h${seq}`, body: `{"seq":${seq}}` });
const event = (id, name) => ({
  id,
  schema: `${name}/1`,
  source: 'spine',
  at: '2026-01-01T00:00:00.000Z',
  trace: id,
  cause: null,
  payload: {},
});
const commit = (run, more = {}) => ({ ...emptyCommit(run, 1), ...more });
const create = (run, row = {}, more = {}) =>
  commit(run, {
    create: { name: 'w', startedAt: 1, lease: { owner: owner('a'), until: 10 }, ...row },
    ...more,
  });
const ended = { release: { status: 'succeeded', endedAt: 5, tip: { length: 1, hash: 'h1' } } };

const payload = (field, value) => ({
  field,
  hash: hashOf(JSON.stringify(value)),
  text: JSON.stringify(value),
});
const ids = async (rows) => (await rows).map(({ id }) => id);
const live = (file, on, more = {}) => ({
  file,
  stamps: { [file]: 'v1' },
  live: { name: file, on, since: 0 },
  ...more,
});
const everything = { now: 9, runsBefore: 9, payloadsBefore: 9, taken: { entry: 99, event: 99 } };

const STORES = databases(postgres, JOURNAL).map(([name, makeStore]) => [
  name,
  () => {
    const open = makeStore();
    return () => new SqlJournal(open());
  },
]);
const SIMULATED = [
  "the simulation's",
  () =>
    (
      (journal) => () =>
        journal
    )(memoryJournal()),
];

function pairOf(open) {
  const pair = [open(), open()];
  onTestFinished(() => Promise.all(pair.map((journal) => journal.close?.())));
  return pair;
}

describe.each([...STORES, SIMULATED])('%s', (_, makeStore) => {
  const connect = () => pairOf(makeStore());

  test('what one connection has committed, another reads', async () => {
    const [ours, theirs] = connect();
    await ours.commit(
      create(
        'r',
        {},
        { entries: [entry(1), entry(2)], payloads: [{ field: 'output', hash: 'p', text: '"big"' }] },
      ),
    );
    expect(await theirs.read('r')).toMatchObject({
      row: { id: 'r', status: 'running', fence: 1 },
      entries: [entry(1), entry(2)],
    });
    expect([await theirs.payload('p'), await theirs.read('other')]).toEqual(['"big"', undefined]);
  });

  test('a run is made once', async () => {
    const [ours, theirs] = connect();
    await ours.commit(create('r'));
    expect(await theirs.commit(create('r', {}, { entries: [entry(1)] }))).toBeUndefined();
  });

  test('of two claims one wins, and the earlier owner can write nothing more', async () => {
    const [ours, theirs] = connect();
    await ours.commit(create('r'));
    const claims = await Promise.all([theirs, ours].map((journal) => journal.claim('r', 1, owner('b'), 20)));
    expect(claims.sort()).toEqual([2, undefined]);
    const late = commit('r', { entries: [entry(1)], letters: [{ id: 'l', to: 'x', at: 1 }] });
    expect(await Promise.all([ours.commit(late), ours.commit(create('bystander'))])).toEqual([undefined, []]);
    expect(await ours.renew(['r', 'bystander'], owner('a'), 99)).toEqual(['bystander']);
    expect(await ours.read('r')).toMatchObject({
      entries: [],
      row: { lease: { owner: { id: 'b' }, until: 20 } },
    });
    expect(await ours.inbox('x')).toEqual([]);
  });

  test('a commit that fails leaves nothing behind', async () => {
    const [journal] = connect();
    await journal.commit(create('r', {}, { entries: [entry(1)] }));
    await expect(journal.commit(commit('r', { entries: [entry(2), entry(1)] }))).rejects.toThrow();
    expect((await journal.read('r')).entries).toEqual([entry(1)]);
  });

  test('a letter stays until it is taken, and none reaches a run that has ended', async () => {
    const [journal] = connect();
    await journal.commit(create('r'));
    await journal.post(['one', 'two', 'one'].map((id) => ({ id, to: 'r', at: 1 })));
    await journal.commit(commit('r', { taken: ['one'] }));
    expect([await journal.runsWithMail(), await journal.inbox('r')]).toEqual([
      ['r'],
      [{ id: 'two', to: 'r', at: 1 }],
    ]);
    await journal.commit(commit('r', ended));
    await journal.post([{ id: 'three', to: 'r', at: 1 }]);
    expect([await journal.inbox('r'), await journal.claim('r', 1, owner('b'), 20)]).toEqual([[], undefined]);
  });

  test('an event reaches its listeners once, even one that began to listen in the same commit', async () => {
    const [journal] = connect();
    await journal.commit(create('deaf', {}, { listening: ['other'] }));
    expect(
      await journal.commit(create('r', {}, { listening: ['ping'], events: [event('e1', 'ping')] })),
    ).toEqual(['r']);
    expect(await journal.emit(event('e1', 'ping'))).toBeUndefined();
    await journal.commit(commit('r', { listening: [] }));
    expect(await journal.emit(event('e2', 'ping'))).toEqual([]);
  });
});

describe.each(STORES)('%s', (_, makeStore) => {
  const connect = () => pairOf(makeStore());

  test('lists go newest first, and queues oldest first', async () => {
    const [journal] = connect();
    for (const id of ['a', 'b', 'c']) await journal.commit(create(id, { concurrencyKey: 'k' }));
    await journal.commit(create('c.1', { parent: 'c' }));
    await journal.commit(commit('a', ended));
    expect(await ids(journal.list({ limit: 9 }))).toEqual(['c', 'b', 'a']);
    expect(await ids(journal.list({ limit: 2, children: true }))).toEqual(['c.1', 'c']);
    expect(await ids(journal.list({ limit: 9, status: 'succeeded' }))).toEqual(['a']);
    expect(await ids(journal.list({ limit: 9, before: 'c' }))).toEqual(['b', 'a']);
    expect(await ids(journal.list({ limit: 9, search: 'b' }))).toEqual(['b']);
    expect(await ids(journal.list({ limit: 9, search: 'W' }))).toEqual(['c', 'b', 'a']);
    expect(await journal.census()).toEqual({ running: 2, succeeded: 1 });
    expect(await ids(journal.queue('k'))).toEqual(['b', 'c']);
    expect(await ids(journal.inbox('b'))).toEqual(['a:ended']);
  });

  test('commits that come together keep their order, and each has its own fate', async () => {
    const [journal] = connect();
    const runs = Array.from({ length: 300 }, (_, number) => `r${number}`);
    const made = runs.map((run) => create(run, { concurrencyKey: 'k' }, { entries: [entry(1), entry(2)] }));
    const results = await Promise.all(
      [...made, create('r7', {}, { entries: [entry(3)] })].map((each) => journal.commit(each)),
    );
    expect(results).toEqual([...runs.map(() => []), undefined]);
    expect(await ids(journal.queue('k'))).toEqual(runs);
    expect((await journal.read('r7')).entries).toEqual([entry(1), entry(2)]);
  });

  test('a lease is renewed by its owner, and the agenda holds what is due', async () => {
    const [journal] = connect();
    for (const run of ['held', 'timed', 'idle']) await journal.commit(create(run));
    await journal.renew(['held'], owner('a'), 99);
    const rest = (wakeAt) => ({ release: { status: 'waiting', tip: { length: 0, hash: '' }, wakeAt } });
    await Promise.all([
      journal.commit(commit('timed', rest(50))),
      journal.commit(commit('idle', rest(undefined))),
    ]);
    expect((await journal.row('held')).lease.until).toBe(99);
    expect(await journal.commit(commit('idle', { entries: [entry(1)] }))).toBeUndefined();
    expect([await ids(journal.agenda(49)), await ids(journal.agenda(50))]).toEqual([
      ['held'],
      ['held', 'timed'],
    ]);
    await journal.shelve('held', 1);
    await journal.setKeeper(owner('a'), true);
    expect([await journal.agenda(49), await journal.keepers()]).toEqual([[], [owner('a')]]);
  });

  test('a trigger fires once for an event, an announcement or a time, whoever sees it', async () => {
    const [ours, theirs] = connect();
    const clock = live('clock', { schedule: '* * * * *' }, { nextAt: 7 });
    const files = [live('a', { event: 'ping' }), live('b', { event: 'spine.run.completed' }), clock];
    for (const found of files)
      await ours.triggers.replace(found.file, undefined, found, [{ name: found.file }]);
    expect(await theirs.triggers.files()).toEqual(files);

    const [run] = await ours.emit(event('e1', 'ping'), { call: 'c' });
    expect([
      await theirs.emit(event('e1', 'ping'), { call: 'c' }),
      await theirs.emit(event('e1', 'ping')),
    ]).toEqual([[], undefined]);
    expect(await theirs.triggers.firing(run)).toEqual({
      file: 'a',
      bundle: [{ name: 'a' }],
      event: event('e1', 'ping'),
    });
    await ours.triggers.hold(run);
    expect(await theirs.triggers.held()).toEqual(new Map([['a', 1]]));
    const announce = () => [event('e2', 'spine.run.started'), event('e3', 'spine.run.completed')];
    expect(await theirs.commit(create(run, { chain: ['a'] }, { announce }))).toHaveLength(1);
    expect(await ours.triggers.firing(run)).toBeUndefined();

    const strikes = [ours, theirs].map(({ triggers }) =>
      triggers.strike(clock, 8, event('e4', 'spine.schedule')),
    );
    expect((await Promise.all(strikes)).flat()).toHaveLength(1);
    await ours.triggers.replace('a', { ...files[0], stamps: { a: 'older' } });
    await ours.triggers.replace('b', files[1]);
    expect((await theirs.triggers.files()).map(({ file }) => file)).toEqual(['a', 'clock']);
  });

  test('a reader of the feed misses nothing, while two connections write', async () => {
    const [ours, theirs] = connect();
    async function write(journal, run) {
      await journal.commit(create(run));
      for (let seq = 1; seq <= 30; seq++)
        await journal.commit(commit(run, { entries: [entry(seq)], events: [event(`${run}${seq}`, 'ping')] }));
    }
    const seen = [];
    async function follow() {
      for (let place = { entry: 0, event: 0 }; seen.length < 120; await new Promise(setImmediate))
        for (const item of await ours.feed.read(place, 7)) {
          seen.push(item.body ? `${item.run}${JSON.parse(item.body).seq}` : `${(await item.read()).id}!`);
          place = item.next;
        }
    }
    await Promise.all([write(ours, 'a'), write(theirs, 'b'), follow()]);
    for (const run of ['a', 'b'])
      expect(seen.filter((name) => name.startsWith(run))).toEqual(
        Array.from({ length: 30 }, (_, index) => [`${run}${index + 1}`, `${run}${index + 1}!`]).flat(),
      );
  });

  test('pruning takes whole trees that have ended, keeps what others hold, and never moves the feed back', async () => {
    const [journal] = connect();
    const [shared, own] = [payload('bundle', 'shared'), payload('output', 'own')];
    const first = { seq: 1, hash: 'h1', body: '{"fact":{"workspace":"/w"}}' };
    await journal.commit(create('open', {}, { entries: [first], payloads: [shared] }));
    await journal.commit(create('done', {}, { entries: [entry(1)], payloads: [shared, own], ...ended }));
    await journal.commit(create('done.1', { parent: 'done' }, { entries: [entry(1)], ...ended }));
    const end = await journal.feed.position(0);

    await journal.prune({ ...everything, runsBefore: 0 }, { dryRun: false });
    expect([await journal.payload(own.hash), (await journal.erasure('done')).at]).toEqual([
      undefined,
      new Date(9).toISOString(),
    ]);
    const planned = await journal.prune(everything, { dryRun: true });
    expect(planned.removed[0]).toEqual({ what: 'runs', count: 2, bytes: 18 });
    expect(await journal.prune(everything, { dryRun: false })).toEqual(planned);

    expect(await ids(journal.list({ limit: 9, children: true }))).toEqual(['open']);
    expect([await journal.payload(shared.hash), await journal.prunedAt('done')]).toEqual([shared.text, 9]);
    expect(await journal.borrowedWorkspaces()).toEqual([{ run: 'open', workspace: '/w' }]);
    expect([await journal.feed.position(0), await journal.commit(create('done'))]).toEqual([end, undefined]);
  });

  test('a recalled fact goes once the last run has let go of it', async () => {
    const [journal] = connect();
    const fact = payload('context.0', { id: 'f', text: 'a \0 b' });
    for (const run of ['a', 'b']) await journal.commit(create(run, {}, { payloads: [fact] }));
    await journal.eraseContext(['a'], ['f'], 5);
    expect(await journal.payload(fact.hash)).toBe(fact.text);
    await journal.eraseContext(['b'], ['f'], 5);
    expect(await journal.payload(fact.hash)).toBeUndefined();
    expect((await journal.erasure('a')).remnants).toEqual({
      [`context.0 ${fact.hash}`]: { id: 'f', forgotten_at: 5 },
    });
  });
});
