import { createHash, randomBytes } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { DatabaseSync } from '@photostructure/sqlite';
import { extract, pack } from 'tar-stream';
import { describe, expect, test } from 'vitest';
import { FULL_HOME, hashesIn, restoredProject } from './support/homes.ts';
import { meshProject } from './support/mesh.ts';
import { sh } from './support/nodes.ts';
import { project, until } from './support/project.ts';

async function membersOf(file) {
  const members = [];
  for await (const entry of Readable.from([gunzipSync(readFileSync(file))]).pipe(extract()))
    members.push({ ...entry.header, content: await buffer(entry) });
  return members;
}

async function archiveOf(members) {
  const tar = pack();
  for (const { content, size, pax, ...heading } of members)
    tar.entry(heading, heading.type === 'file' ? content : undefined);
  tar.finalize();
  return gzipSync(await buffer(tar));
}

/** With a manifest that agrees, as a faulty or later writer would make it. */
function relisted(members) {
  const listed = members.filter(({ name }) => name !== 'manifest.jsonl');
  const lines = listed.map(({ name, type, mode, linkname, content }) => {
    const facts =
      type === 'file'
        ? { sha256: createHash('sha256').update(content).digest('hex') }
        : { link: linkname || undefined };
    return `${JSON.stringify({ name, type, mode, ...facts })}\n`;
  });
  return [...listed, file('manifest.jsonl', lines.join(''))];
}

const file = (name, text = 'x') => ({ name, type: 'file', mode: 0o600, content: Buffer.from(text) });
const link = (name, linkname) => ({ name, type: 'symlink', mode: 0o777, linkname });
const edited = (members, name, edit) =>
  members.map((member) =>
    member.name === name ? { ...member, content: Buffer.from(edit(member.content)) } : member,
  );

test('a backup of a home that is being written to has every effect of each step that it has', async () => {
  const place = project({}, { config: '[brain]\nembedding_model = "none"' });
  const app = await place.open();
  const store = {
    type: 'tool',
    call: 'brain.store',
    with: { fact: 'Run ${{ run.id }}', topic: '${{ run.id }}', scope: 'global' },
  };
  const work = () => app.run({ name: 'note', nodes: { store } });
  await work();
  let isBackedUp = false;
  const writers = [1, 2].map(async () => {
    while (!isBackedUp) await work().then(() => new Promise(setImmediate));
  });
  const backup = await place.json('backup', 'home.tar.gz');
  isBackedUp = true;
  await Promise.all(writers);
  expect([backup.code, statSync(backup.file).mode & 0o777, readdirSync(place.cwd)]).toEqual([
    0,
    0o600,
    ['home.tar.gz'],
  ]);

  const copy = await restoredProject(backup.file);
  const { runs } = await copy.app.call('spine.runs', { status: 'succeeded', limit: 900 });
  const { facts } = await copy.app.call('brain.list', { limit: 1000 });
  expect(runs.length).toBeGreaterThan(1);
  expect(facts.map(({ topic }) => topic)).toEqual(expect.arrayContaining(runs.map(({ id }) => id)));
  expect(await copy.app.call('spine.verify', { run: runs[0].id })).toMatchObject({ ok: true });
  const feed = async ({ call }) => (await call('spine.events', { back: 1e6, limit: 5 })).events;
  expect(await feed(copy.app)).toEqual(await feed(app));
});

test('it holds the files that a user would miss, and no others', async () => {
  const place = project(
    {
      '../home/skills/a/SKILL.md': 'kept',
      '../home/skills/a/large.bin': randomBytes(200_001),
      [`../home/skills/a/${'é'.repeat(120)}\n`]: '',
      '../home/run/token': 'the-token',
      '../home/logs/spine.log': 'a line',
      '../home/data/nerves/jetstream/block': 'rebuilt',
      'flows/a.yaml': 'name: a',
    },
    { config: '[brain]\nembedding_model = "none"\nknowledge_graph_path = "../memory"\n' },
  );
  symlinkSync(join(place.cwd, 'flows'), join(place.home, 'workflows'));
  const app = await place.open();
  await app.call('brain.store', { fact: 'Memory lies elsewhere', scope: 'global' });
  const make = sh('echo "echo hi" > tool; chmod 755 tool; ln -s /etc outside; mkfifo pipe', {
    sandbox: 'none',
  });
  const ask = { type: 'approval', needs: ['make'], message: 'Go on?' };
  const ended = await app.run({ name: 'ended', workspace: 'fresh', nodes: { make } });
  const open = await app.run({ name: 'open', workspace: 'fresh', nodes: { make, ask } });
  const forked = await app.run({ name: 'forked', workspace: 'fresh', nodes: { make, ask } });
  await app.call('spine.reject', { run: forked.id, node: 'ask' });
  await app.call('spine.replay', { run: forked.id, from: 'ask' });
  await app.call('body.backup', { file: join(place.cwd, 'home.tar.gz') });

  const home = join(place.base, 'new', 'home');
  const { stdout } = await place.cli('restore', 'home.tar.gz', '--home', home);
  expect(stdout).toMatch(
    new RegExp(
      `knowledge_graph_path is commented out[^]*2 unfinished runs[^]*${open.id}[^]*autonomic cancel`,
    ),
  );
  const workspace = (run, ...path) => join(home, 'data/spine/workspaces', run.id, ...path);
  expect([ended, open, forked].map((run) => existsSync(workspace(run)))).toEqual([false, true, true]);
  expect([statSync(workspace(open, 'tool')).mode & 0o777, readlinkSync(workspace(open, 'outside'))]).toEqual([
    0o755,
    '/etc',
  ]);
  expect(hashesIn(join(home, 'skills'))).toEqual(hashesIn(join(place.home, 'skills')));
  expect(readdirSync(join(home, 'skills/a'))).toHaveLength(3);
  expect([
    lstatSync(join(home, 'workflows')).isDirectory(),
    existsSync(join(home, 'workflows/a.yaml')),
  ]).toEqual([true, true]);
  expect(
    ['run/token', 'logs', 'data/nerves/jetstream'].filter((path) => existsSync(join(home, path))),
  ).toEqual([]);

  await app.call('brain.store', { fact: 'Only the original knows this', scope: 'global' });
  expect((await place.json('brain', 'list', '--home', home)).facts).toMatchObject([
    { fact: 'Memory lies elsewhere' },
  ]);
});

test('a backup replaces a file only when told to, and never with a damaged home', async () => {
  const { app, write, read, home, cwd } = await restoredProject(FULL_HOME);
  const backup = (input) =>
    app.call('body.backup', { file: join(cwd, 'b'), ...input }).catch((error) => error.message);
  write('b', 'earlier');
  expect(await backup()).toMatch('exists');
  expect(await backup({ file: join(home, 'b') })).toMatch('inside the home');
  expect(await backup({ file: join(cwd, 'no/b') })).toMatch('There is no folder');
  const journal = readFileSync(join(home, 'data/spine/journal.db'));
  write('../home/data/spine/journal.db', Buffer.from(journal).fill(7, 8192, 12_288));
  expect(await backup({ replace: true })).toMatch(`Cannot read ${home}/data/spine/journal.db`);
  expect([read('b'), readdirSync(cwd)]).toEqual(['earlier', ['b']]);
  write('../home/data/spine/journal.db', journal);
  expect(await backup({ replace: true })).toMatchObject({ stores: { length: 9 } });
});

test('a restored run repeats no step until a person says so', async () => {
  const note = (word, more) =>
    sh(`echo "${word} $RUN" >> log`, { sandbox: 'none', env: { RUN: '${{ run.id }}' }, ...more });
  const nodes = { built: { type: 'event', wait: 'built' }, ship: note('shipped', { needs: ['built'] }) };
  const place = meshProject({ 'w.yaml': { nodes, finally: { tidy: note('tidied') } } });
  const app = await place.open();
  const [resumed, cancelled] = [await app.run('w.yaml'), await app.run('w.yaml')];
  const { file } = await app.call('body.backup', { file: join(place.cwd, 'home.tar.gz') });

  const copy = (await restoredProject(file)).app;
  await copy.call('spine.emit', { event: 'built' });
  expect([(await copy.call('spine.show', { run: resumed.id })).waits, place.lines('log')]).toMatchObject([
    [{ kind: 'blocked', node: 'ship', message: expect.stringContaining('from a backup') }],
    [],
  ]);
  expect(await copy.call('spine.cancel', { run: cancelled.id })).toMatchObject({ status: 'cancelled' });
  expect(await copy.call('spine.resume', { run: resumed.id })).toMatchObject({ status: 'succeeded' });
  expect(place.lines('log')).toEqual([
    `tidied ${cancelled.id}`,
    `shipped ${resumed.id}`,
    `tidied ${resumed.id}`,
  ]);
});

describe('a restore', () => {
  const newerStore = (bytes) => Buffer.from(bytes).fill(9, 63, 64);
  const JOURNAL = 'home/data/spine/journal.db';
  const adding =
    (...more) =>
    (members) =>
      archiveOf(relisted([...members, ...more]));
  const whole = readFileSync(FULL_HOME);

  test.for([
    ['an empty file', () => Buffer.alloc(0), /cut short/],
    ['a text', () => 'hello', /no backup/],
    ['another tar file', () => archiveOf([file('notes.txt')]), /did not make it/],
    ['half of it', () => whole.subarray(0, whole.length / 2), /cut short/],
    ['all but its last byte', () => whole.subarray(0, -1), /cut short/],
    ['a flipped bit', () => whole.map((byte, at) => (at === 9000 ? byte ^ 1 : byte)), /cannot be restored/],
    ['no manifest', (all) => archiveOf(all.slice(0, -1)), /manifest/],
    [
      'an edited file',
      (all) => archiveOf(edited(all, 'home/config.toml', () => '')),
      /altered.*config\.toml/,
    ],
    [
      'an edited label',
      (all) => archiveOf(edited(all, 'backup.json', (text) => `${text} `)),
      /altered.*backup\.json/,
    ],
    [
      'a missing file',
      (all) => archiveOf(all.filter(({ name }) => name !== JOURNAL)),
      /altered.*journal\.db/,
    ],
    ['an added file', (all) => archiveOf(all.toSpliced(-1, 0, file('home/more'))), /altered.*more/],
    ['a file twice', adding(file('home/config.toml')), /cannot be restored/],
    [
      'a newer format',
      (all) =>
        archiveOf(edited(all, 'backup.json', (text) => `${text}`.replace('"version":1', '"version":2'))),
      /has format 2/,
    ],
    [
      'a newer store',
      (all) => archiveOf(relisted(edited(all, JOURNAL, newerStore))),
      /journal\.db in .* has format 9/,
    ],
    [
      'a damaged store',
      (all) => archiveOf(relisted(edited(all, JOURNAL, (bytes) => bytes.fill(7, 8192, 12_288)))),
      /cannot be restored.*journal\.db/,
    ],
    ['a path upwards', adding(file('home/../../../escaped')), /outside the home/],
    ['a path with no home', adding(file('escaped')), /outside the home/],
    [
      'a path through a link',
      adding(link('home/skills/up', '../../../..'), file('home/skills/up/escaped')),
      /outside the home/,
    ],
    ['a link for a store', adding(link('home/data/immune', '../../../..')), /outside the home/],
    ['a token', adding(file('home/run')), /outside the home/],
    [
      'a hard link',
      adding({ ...link('home/skills/hard', 'home/config.toml'), type: 'link' }),
      /no backup holds/,
    ],
  ])('refuses %s, and changes nothing', async ([, make, message]) => {
    const place = project({ 'bad.tar.gz': await make(await membersOf(FULL_HOME)) }, { config: '# mine' });
    const before = hashesIn(place.base);
    const restoring = (await place.open()).call('body.restore', {
      file: join(place.cwd, 'bad.tar.gz'),
      replace: true,
    });
    await expect(restoring).rejects.toThrow(message);
    expect([hashesIn(place.base), readdirSync(place.home)]).toEqual([before, ['config.toml', 'run']]);
  });

  test('refuses a home that holds anything, or keeps that aside', async () => {
    const place = project(
      { '../home/data/spine/journal.db': 'damaged', '../home/run/token': 'stays' },
      { config: '# mine' },
    );
    const before = hashesIn(place.home);
    expect(await place.json('restore', FULL_HOME)).toMatchObject({
      code: 2,
      error: { hint: expect.stringContaining('--replace') },
    });
    const { replaced, unfinished } = await place.json('restore', FULL_HOME, '--replace');
    expect([hashesIn(replaced), place.read('../home/run/token'), unfinished.run_count]).toEqual([
      before,
      'stays',
      2,
    ]);
  });

  test('refuses a home that serve holds, or that any process has a store of open', async () => {
    const place = meshProject();
    const refusal = async () => (await place.json('restore', FULL_HOME, '--replace')).error;
    const serve = place.start(['serve']);
    await until(() => serve.seen.stdout.includes('Serving'));
    expect(await refusal()).toMatchObject({
      code: 'already_running',
      hint: expect.stringContaining(`kill ${serve.child.pid}`),
    });
    serve.child.kill('SIGKILL');
    await serve.done;
    const reader = new DatabaseSync(join(place.home, 'data/spine/journal.db'));
    expect((await refusal()).message).toMatch(`Process ${process.pid} `);
    reader.close();
    expect(await refusal()).toBeUndefined();
  });
});
