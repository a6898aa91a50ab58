import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test, vi } from 'vitest';
import { approval, call, gate } from '../../../test/support/nodes.ts';
import { project, statuses } from '../../../test/support/project.ts';
import { snapshot } from '../../protocol/runs.ts';
import { hashOf } from './journal/chain.ts';

const BIG = 'large '.repeat(2000);

const WORKFLOW = {
  name: 'ship',
  nodes: {
    build: call('work', { with: { size: 7, log: BIG } }),
    aside: call('work', { with: { log: BIG } }),
    small: gate('nodes.build.output.size < 10', { needs: 'build', then: 'ask', else: 'slim' }),
    slim: call('work'),
    ask: approval({ message: 'Ship ${{ nodes.build.output.size }} MB?' }),
    upload: call('work', { needs: 'ask' }),
    tell: call('work', { needs: 'upload' }),
  },
};

async function shipped() {
  const place = project();
  const work = vi.fn((input) => input);
  const app = await place.open({ work });
  const { id } = await app.run(WORKFLOW);
  await app.call('spine.approve', { run: id, node: 'ask', comment: 'fine' });
  const sql = (statement) => {
    const db = new DatabaseSync(join(place.home, 'data/spine/journal.db'));
    const rows = db.prepare(statement).all();
    db.close();
    return rows;
  };
  return { place, app, id, work, sql };
}

describe('a snapshot', () => {
  test("holds every node's input, output and decision", async () => {
    const { app, id } = await shipped();
    const { nodes } = snapshot.parse(await app.call('spine.export', { run: id }));
    expect(nodes.build).toMatchObject({
      input: { name: 'work', input: { size: 7 } },
      output: { log: BIG },
      decision: 'succeeded',
    });
    expect(nodes.ask).toMatchObject({
      input: { message: 'Ship 7 MB?' },
      output: { approved: true, comment: 'fine' },
    });
    expect([nodes.small.decision, nodes.slim.decision]).toEqual([
      '`nodes.build.output.size < 10` was true, so on to ask',
      'skipped: the gate small was true',
    ]);
  });

  test('verifies and replays in another home, with no effects, however it was saved', async () => {
    const { app, id, work } = await shipped();
    const reversed = (_, value) =>
      value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
    const text = JSON.stringify(await app.call('spine.export', { run: id }), reversed, 4);
    const elsewhere = project();
    const run = elsewhere.write('run.json', `\uFEFF${text.replaceAll('\n', '\r\n')}`);
    work.mockClear();
    const other = await elsewhere.open({ work });
    expect([
      await other.call('spine.verify', { run }),
      await other.call('spine.replay', { run }),
    ]).toMatchObject([{ ok: true, id }, { ok: true }]);
    expect(work).not.toHaveBeenCalled();
  });

  const reseal = (file) => Object.assign(file, { seal: hashOf({ ...file, seal: undefined }) });
  const rechain = (file) =>
    file.journal.reduce((previous, link) => (link.hash = hashOf(link.entry, previous)), '');
  const decided = (file) =>
    file.journal.find(({ entry }) => entry.fact.type === 'approval.decided').entry.fact;

  test('does not verify with a journal that no run could leave, even under new hashes', async () => {
    const { place, app, id } = await shipped();
    const file = await app.call('spine.export', { run: id });
    file.journal[0].entry.decisions = [{}];
    rechain(file);
    expect(await app.call('spine.verify', { run: place.write('run.json', reseal(file)) })).toMatchObject({
      ok: false,
      problems: [`the journal of ${id} is not one that a run could have left`],
    });
  });

  test.each([
    ['the approver', (file) => Object.assign(decided(file), { by: 'someone' })],
    [
      'the approver, under a new seal',
      (file) => Object.assign(decided(file), { by: 'someone' }) && reseal(file),
    ],
    [
      'an output in the summary, under a new seal',
      (file) => Object.assign(file.nodes.build.output, { size: 8 }) && reseal(file),
    ],
    ['a decision in the summary', (file) => Object.assign(file.nodes.slim, { decision: 'succeeded' })],
    ['the last entry dropped, under a new seal', (file) => file.journal.pop() && reseal(file)],
    [
      'two entries swapped',
      (file) => file.journal.push(...file.journal.splice(-2).reverse()) && reseal(file),
    ],
    [
      'a payload',
      (file) => Object.assign(file.payloads, { [Object.keys(file.payloads)[0]]: '"x"' }) && reseal(file),
    ],
  ])('is caught when altered: %s', async (_, alter) => {
    const { place, app, id } = await shipped();
    const file = await app.call('spine.export', { run: id });
    alter(file);
    expect(await app.call('spine.verify', { run: place.write('run.json', file) })).toMatchObject({
      ok: false,
    });
  });

  test('forged with a whole new chain still fails replay, where its decisions do not follow', async () => {
    const { place, app, id } = await shipped();
    const file = await app.call('spine.export', { run: id });
    decided(file).approved = false;
    rechain(file);
    const run = place.write('run.json', reseal(file));
    expect((await app.call('spine.verify', { run })).ok).toBe(true);
    expect((await app.call('spine.replay', { run })).problems).toEqual([
      expect.stringMatching(/recorded .*"succeeded".*derived .*"failed"/),
    ]);
  });

  test('of a newer format, or no snapshot at all, is refused as such', async () => {
    const { place, app, id } = await shipped();
    const newer = place.write('newer.json', { ...(await app.call('spine.export', { run: id })), version: 3 });
    await expect(app.call('spine.verify', { run: newer })).rejects.toMatchObject({ code: 'newer_format' });
    await expect(app.call('spine.verify', { run: place.write('other.json', []) })).rejects.toMatchObject({
      code: 'invalid_file',
    });
  });
});

describe('the journal', () => {
  test('stores a large value once, however many runs have it', async () => {
    const { app, sql } = await shipped();
    const before = sql('SELECT hash FROM payloads');
    await app.run(WORKFLOW);
    expect(sql('SELECT hash FROM payloads')).toEqual(before);
    expect(sql("SELECT seq FROM entries WHERE body LIKE '%large large%'")).toEqual([]);
  });

  test.each([
    "UPDATE entries SET body = replace(body, 'fine', 'okay')",
    "UPDATE entries SET body = '{' WHERE seq = 2",
    'DELETE FROM entries WHERE seq = 3',
    'DELETE FROM entries WHERE seq = (SELECT max(seq) FROM entries)',
    "UPDATE payloads SET body = replace(body, 'large', 'small')",
  ])('is neither verified nor shown after: %s', async (statement) => {
    const { app, id, sql } = await shipped();
    sql(statement);
    expect((await app.call('spine.verify', { run: id })).ok).toBe(false);
    await expect(app.call('spine.show', { run: id })).rejects.toMatchObject({ code: 'altered' });
  });

  test('of a newer version is refused, and one that is damaged says so', async () => {
    const { place, app, sql } = await shipped();
    await app.close();
    sql('PRAGMA user_version = 99');
    await expect((await place.open()).call('spine.runs')).rejects.toMatchObject({ code: 'newer_format' });
    const damaged = project({ '../home/data/spine/journal.db': 'not a database '.repeat(100) });
    await expect((await damaged.open()).call('spine.runs')).rejects.toMatchObject({ code: 'damaged_data' });
  });
});

test('a fork keeps what owes nothing to its node, but asks again', async () => {
  const { app, id, work } = await shipped();
  work.mockClear();
  const fork = await app.call('spine.replay', { run: id, from: 'tell' });
  expect(statuses(fork)).toMatchObject({
    build: 'succeeded',
    ask: 'waiting',
    upload: 'pending',
    tell: 'pending',
  });
  const done = await app.call('spine.approve', { run: fork.id, node: 'ask' });
  expect(done.nodes.upload).toMatchObject({ status: 'succeeded', reason: `kept from run ${id}` });
  expect(work.mock.calls.map(([, { node }]) => node)).toEqual(['tell']);
  expect((await app.call('spine.replay', { run: fork.id })).ok).toBe(true);
});

test('why gives what led to a node, in order, and nothing else', async () => {
  const { app, id } = await shipped();
  const { causes } = await app.call('spine.why', { run: id, node: 'upload' });
  expect(causes.map(({ node = 'run', kind }) => `${node} ${kind}`)).toEqual([
    ...['run trigger', 'build call', 'build outcome', 'small gate'],
    ...['ask wait', 'ask approval', 'ask outcome', 'upload call', 'upload outcome'],
  ]);
  expect(causes[5].summary).toMatch(/^approved by .+ \(library\): fine$/);
  await expect(app.call('spine.why', { run: id, node: 'uplod' })).rejects.toMatchObject({
    hint: 'Did you mean "upload"?',
  });
});

test('graph draws branches, and for a run their status', async () => {
  const { app, id } = await shipped();
  const { mermaid } = await app.call('spine.graph', { workflow: id });
  expect(mermaid.split('\n').map((line) => line.trim())).toEqual(
    expect.arrayContaining([
      'flowchart TD',
      'n3["slim<br/>call, skipped"]',
      'n0 --> n2',
      'n2 -->|true| n4',
      'n2 -->|false| n3',
    ]),
  );
});
