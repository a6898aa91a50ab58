import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { STORES } from '../src/organs/body/core/home-layout.ts';
import { Outbox } from '../src/organs/nerves/outbox.ts';
import { FULL_HOME, HOMES, restoredProject } from './support/homes.ts';

// What a release stored keeps working. When this fails, mend the code: a fixture is never made again once released.

const BEFORE_HEALING_AND_EYES = ['ef16a9a.tar.gz'];
const rowsOf = (file, sql) => new DatabaseSync(file, { readOnly: true }).prepare(sql).all();
const namesOf = (list) => list.map(({ name }) => name);

test.for(HOMES.map((file) => [basename(file), file]))(
  'the home %s opens, and its work goes on',
  async ([name, file]) => {
    const { app, home } = await restoredProject(file);
    const runs = Object.fromEntries((await app.call('spine.runs')).runs.map((run) => [run.name, run]));
    expect(runs).toMatchObject({
      finished: { status: 'succeeded' },
      failed: { status: 'failed' },
      waiting: { status: 'waiting' },
      drafting: { status: 'waiting' },
      'on-build': { status: 'succeeded' },
    });
    const { nodes } = await app.call('spine.show', { run: runs.finished.id });
    expect([nodes.count.output.stdout.split('\n').length, nodes.sum_up.output]).toEqual([
      1001,
      { text: 'Hello.' },
    ]);
    expect(readFileSync(join(home, 'data/spine/workspaces', runs.drafting.id, 'notes.txt'), 'utf8')).toBe(
      'draft\n',
    );

    const { facts } = await app.call('brain.list', { history: true });
    expect(facts.map(({ fact }) => fact)).toEqual(['The database is Postgres', 'The database is MySQL']);
    expect((await app.call('brain.recall', { query: 'database' })).results).toMatchObject([
      { id: facts[0].id },
    ]);
    expect(namesOf((await app.call('brain.skills')).skills)).toEqual(['brief', 'tidy']);
    expect((await app.call('brain.mcp_list')).servers).toMatchObject([{ name: 'greeter', tool_count: 1 }]);
    expect((await app.call('heart.agents')).agents).toContainEqual(
      expect.objectContaining({ agent: 'scout', balance_usd: 3 }),
    );
    expect((await app.call('mouth.outbox')).messages).toMatchObject([
      { status: 'sent', run: runs.finished.id },
    ]);
    // The charges and nerves' outbox are read as tables: a report covers only the last days, and the outbox needs a mesh.
    await app.call('heart.usage');
    const rows = (store, sql) => rowsOf(join(home, 'data', store), sql);
    expect(rows('heart/ledger.db', "SELECT nanos FROM charges WHERE workflow = 'finished'")).toEqual([
      { nanos: 2e7 },
    ]);
    expect(rows('nerves/outbox.db', 'SELECT id FROM events')).toContainEqual({ id: 'mesh-1' });

    if (!BEFORE_HEALING_AND_EYES.includes(name)) {
      const agent = await app.call('healing.show', { agent_id: 'shop' });
      expect(agent).toMatchObject({
        version: 2,
        versions: [{ state: 'retired' }, { state: 'active', passed: 1 }],
      });
      expect((await app.call('healing.turns', { agent_id: 'shop' })).turns).toMatchObject([
        { response: 'Hello.' },
      ]);
      // A baseline belongs to its project's folder, which is not here.
      const [{ image }] = rows('eyes/eyes.db', "SELECT image FROM baselines WHERE name = 'front'");
      expect(await app.call('eyes.diff', { before: image, after: image })).toMatchObject({ changed: false });
    }

    const build = (id) => app.call('spine.emit', { event: 'build.finished', payload: { ok: true }, id });
    expect([await build('build-1'), await build('build-2')]).toMatchObject([
      { duplicate: true },
      { runs: [{ name: 'on-build', status: 'succeeded' }] },
    ]);
    const approved = await app.call('spine.approve', { run: runs.waiting.id, node: 'review/sign_off' });
    expect(approved).toMatchObject({ status: 'succeeded', nodes: { announce: { status: 'succeeded' } } });
    const printed = await app.call('spine.approve', { run: runs.drafting.id, node: 'sign_off' });
    expect(printed.nodes.print.output.stdout).toBe('draft\n');
    for (const { id } of Object.values(runs))
      for (const check of ['spine.verify', 'spine.replay'])
        expect(await app.call(check, { run: id })).toMatchObject({ ok: true, problems: [] });
  },
);

test('STORES in core/home-layout.ts has every store, at the format that its organ brings it to', async () => {
  const { app, home, write } = await restoredProject(FULL_HOME);
  new Outbox(join(home, 'data/nerves')).close();
  write('../home/data/immune/osv-cache.db', '');
  await app.call('heart.gc', { dry_run: true });
  await app.call('brain.package_list');
  const found = readdirSync(home, { recursive: true })
    .filter((path) => path.endsWith('.db'))
    .map((path) => [path, rowsOf(join(home, path), 'PRAGMA user_version')[0].user_version]);
  expect(STORES.map(({ path, format }) => [path, format]).sort()).toEqual(found.sort());
});
