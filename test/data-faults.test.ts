import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { faultsOfData } from '../src/organs/body/data/checks.ts';
import { FULL_HOME, hashesIn, restoredProject } from './support/homes.ts';
import { CLI, project, until } from './support/project.ts';

const PAGE = 4096;

/** For each store, something that a user does every day. */
const USES = {
  'spine/journal.db': ['spine.run', { workflow: { name: 'w', nodes: { a: { type: 'gate', if: 'true' } } } }],
  'heart/ledger.db': ['heart.usage'],
  'heart/vitals.db': ['heart.agents'],
  'brain/graph/graph.db': ['brain.store', { fact: 'It rains', scope: 'global' }],
  'brain/packages.db': ['brain.package_list'],
  'mouth/mouth.db': ['mouth.outbox'],
  'healing/healing.db': ['healing.agents'],
  'eyes/eyes.db': ['eyes.baselines'],
};

const HARMS = {
  'an overwritten header': ['damaged_data', (bytes) => bytes.fill(65, 0, 100)],
  'overwritten pages': ['damaged_data', (bytes) => bytes.fill(65, PAGE)],
  'a lost end': ['damaged_data', (bytes) => bytes.subarray(0, bytes.length / 2)],
  'a newer format': ['newer_format', (bytes) => bytes.fill(99, 63, 64)],
};

function harm(home, store, spoil) {
  const file = join(home, 'data', store);
  writeFileSync(file, spoil(readFileSync(file)));
  return file;
}

const naming = (file) => ({
  message: expect.stringContaining(file),
  hint: expect.stringContaining('autonomic restore'),
});

test.for(Object.entries(HARMS))('a store with %s is named, and left as it is', async ([, [code, spoil]]) => {
  for (const [store, [operation, input]] of Object.entries(USES)) {
    const { app, home } = await restoredProject(FULL_HOME);
    const file = harm(home, store, spoil);
    const before = readFileSync(file);
    expect(faultsOfData(home)).toMatchObject([{ code, ...naming(file) }]);
    await expect(app.call(operation, input)).rejects.toMatchObject({ code, ...naming(file) });
    await app.close();
    expect(readFileSync(file).equals(before), store).toBe(true);
  }
});

test.for([
  ['newer_format', 'PRAGMA user_version = 99', (bytes) => bytes],
  ['damaged_data', 'UPDATE runs SET fence = fence + 1', HARMS['an overwritten header'][1]],
])('after %s, the log that a crash left is not moved into the file', async ([code, change, spoil]) => {
  const [running, crashed] = [await restoredProject(FULL_HOME), project()];
  const writer = new DatabaseSync(join(running.home, 'data/spine/journal.db'));
  writer.exec(change);
  cpSync(running.home, crashed.home, { recursive: true });
  writer.close();
  harm(crashed.home, 'spine/journal.db', spoil);
  const before = hashesIn(crashed.home);
  expect([(await crashed.json('runs')).error.code, hashesIn(crashed.home)]).toEqual([code, before]);
});

test('doctor finds one damaged page in any store, and each newer file', async () => {
  const place = await restoredProject(FULL_HOME);
  // The fixture's own names a model and a mail server, which doctor would call.
  place.write('../home/config.toml', '');
  const middle = (bytes) => Math.floor(bytes.length / PAGE / 2) * PAGE;
  const files = [
    ...[...Object.keys(USES), 'nerves/outbox.db'].map((store) =>
      harm(place.home, store, (bytes) => bytes.fill(65, middle(bytes), middle(bytes) + PAGE)),
    ),
    place.write('../home/data/immune/osv-cache.db', ''),
    ...['heart/upkeep.json', 'brain/upstream/greeter.json', 'brain/installs.json'].map((path) =>
      place.write(`../home/data/${path}`, { version: 99 }),
    ),
  ];
  const before = hashesIn(place.home);
  const { code, checks } = await place.json('doctor', '--set', 'eyes.chromium=/none');
  const found = (file) => checks.find(({ detail }) => detail.includes(file));
  expect([code, files.map(found)]).toMatchObject([
    1,
    files.map(() => ({ status: 'failed', remedy: expect.stringContaining('autonomic restore') })),
  ]);
  expect(hashesIn(place.home)).toEqual(before);
});

test('serve and start refuse a newer home unchanged, and serve warns of a damaged store that it can do without', async () => {
  const place = await restoredProject(FULL_HOME);
  const file = harm(place.home, 'eyes/eyes.db', HARMS['a newer format'][1]);
  const before = hashesIn(place.home);
  for (const command of ['serve', 'start'])
    expect(await place.json(command)).toMatchObject({
      code: 1,
      error: { code: 'newer_format', ...naming(file) },
    });
  expect(hashesIn(place.home)).toEqual(before);

  harm(place.home, 'eyes/eyes.db', HARMS['an overwritten header'][1]);
  const { seen } = place.start(['serve']);
  await until(() => seen.stdout.includes('Serving') && seen.stderr.includes('autonomic restore'));
  expect(seen.stderr).toMatch(`Cannot read ${file}`);
});

test('on a full disk each command says so, and a backup to another disk is whole', async () => {
  const place = await restoredProject(FULL_HOME, { 'disk/keep': '' });
  const disk = join(place.cwd, 'disk');
  const script = `
    autonomic() { "$NODE" "$CLI" "$@" --json; }
    cp -a ../home disk/home
    cat /dev/zero > disk/filler
    for command in runs serve start 'backup disk/b' 'restore ${FULL_HOME} --replace' 'init --home disk/new'; do
      autonomic $command
    done
    autonomic doctor
    autonomic backup whole.tar.gz
    cp -a disk/home disk/new .`;
  // An 8 MB file system that exists only for this script.
  const words = ['--dev-bind', '/', '/', '--size', String(8 << 20), '--tmpfs', disk, 'bash', '-c', script];
  const env = { AUTONOMIC_HOME: join(disk, 'home'), NODE: process.execPath, CLI };
  const { stdout } = await place.launch('bwrap', words, { env }).done;
  const results = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const [doctor, backup] = results.splice(-2);
  expect(results.map(({ error }) => error.code)).toEqual(Array(6).fill('disk_full'));
  expect(doctor.checks[1]).toMatchObject({
    name: 'home',
    status: 'failed',
    detail: expect.stringContaining('is full'),
  });
  expect([hashesIn(join(place.cwd, 'home')), place.exists('new/config.toml')]).toEqual([
    hashesIn(place.home),
    false,
  ]);
  const copy = await restoredProject(backup.file);
  expect(await copy.app.call('spine.runs')).toEqual(await place.app.call('spine.runs'));
});
