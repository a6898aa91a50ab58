import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { LEDGER } from '../src/organs/heart/ledger-schema.ts';
import { all, run } from '../src/platform/sql/script.ts';
import { approval, call, sh } from './support/nodes.ts';
import { connect, ON_POSTGRES, query, usePostgres } from './support/postgres.ts';
import { project, until } from './support/project.ts';
import { HELD, ready, SERVED } from './support/served.ts';

const postgres = usePostgres();

const homeOn = (url, files = {}) =>
  project(files, { config: SERVED + ON_POSTGRES, env: { DATABASE_URL: url } });

/** Stands before the server, and breaks the connection once, as a COMMIT goes there or its answer comes back. */
async function breakingProxy(url, when) {
  const target = new URL(url);
  const proxy = { url: new URL(url), isArmed: false };
  const server = createServer((near) => {
    const far = createConnection(Number(target.port), target.hostname);
    const relay = (from, to, direction) =>
      from
        .on('error', () => {})
        .on('close', () => to.destroy())
        .on('data', (bytes) => {
          if (!proxy.isArmed || direction !== when || !bytes.includes('COMMIT')) return to.write(bytes);
          proxy.isArmed = false;
          return from.destroy();
        });
    relay(near, far, 'there');
    relay(far, near, 'back');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  proxy.url.port = server.address().port;
  return proxy;
}

test.each(['there', 'back'])(
  'a write whose commit is lost on the way %s is made exactly once',
  async (when) => {
    const proxy = await breakingProxy(postgres.database(), when);
    const sql = connect(proxy.url, LEDGER);
    await sql.write(() => run("INSERT INTO accounts VALUES ('a', 0, 0, 0)"));
    proxy.isArmed = true;
    const result = await sql.write(() => all('UPDATE accounts SET usd = usd + 1 RETURNING usd'));
    expect([proxy.isArmed, result]).toEqual([false, [{ usd: 1 }]]);
    expect(await sql.glance(() => all('SELECT usd FROM accounts'))).toEqual([{ usd: 1 }]);
  },
);

test.each([
  ['off', 'on'],
  ['remote_apply', 'remote_apply'],
])('where synchronous_commit is %s, a write has it %s', async (given, used) => {
  const url = postgres.database();
  await query(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = ${given}`);
  const rows = await connect(url, LEDGER).write(() =>
    all("SELECT current_setting('synchronous_commit') AS used"),
  );
  expect(rows).toEqual([{ used }]);
});

test('a result that comes while the server is down is stored once it is back', async () => {
  const nodes = { held: sh(HELD), after: sh('echo once >> out', { needs: ['held'] }) };
  const place = homeOn(postgres.database(), { 'w.json': { nodes } });
  const running = place.start(['run', 'w.json', '--json']);
  await until(() => place.exists('began'));
  postgres.stop();
  place.write('go', '');
  await until(() => running.seen.stderr.includes('Trying again'));
  postgres.start();
  expect(JSON.parse((await running.done).stdout).status).toBe('succeeded');
  expect(place.lines('out')).toEqual(['once']);
});

test('a wrong URL or a newer schema is named, and the password is not', async () => {
  const url = new URL(postgres.database());
  const errorWith = async (change) => {
    const { error } = await homeOn(Object.assign(new URL(url), change).href).json('runs');
    expect(JSON.stringify(error)).not.toContain(change.password ?? url.password);
    return `${error.code}: ${error.message}`;
  };
  expect(await errorWith({ password: 'not-the-password' })).toMatch(
    /^storage: .*password authentication failed/,
  );
  expect(await errorWith({ pathname: '/absent' })).toMatch(/^storage: .*"absent" does not exist/);
  expect((await homeOn('mysql://localhost/db').json('runs')).error.message).toContain('postgresql://');
  expect(await errorWith({ password: '50%off' })).toContain('as %25');
  const place = homeOn(url.href);
  expect((await place.json('runs')).runs).toEqual([]);
  await query(url.href, 'UPDATE autonomic_journal.format SET version = 99');
  expect((await place.json('runs')).error).toMatchObject({
    code: 'newer_format',
    message: expect.stringContaining('autonomic_journal has format 99'),
  });
  postgres.stop();
  onTestFinished(() => postgres.start());
  expect(await errorWith({})).toMatch(/^unavailable: Cannot reach PostgreSQL at 127.0.0.1/);
});

test('a database has one main host, and a main host one database', async () => {
  const url = postgres.database();
  const [main, other] = [homeOn(url, { 'w.json': { nodes: { ask: approval() } } }), homeOn(url)];
  const { id } = await main.json('run', 'w.json');
  const { message, hint } = (await other.json('runs')).error;
  expect(message).toContain('belongs to another main host');
  other.write('../home/config.toml', SERVED + ON_POSTGRES + /installation = "\w+"/.exec(hint));
  expect((await other.json('runs')).runs).toMatchObject([{ id }]);

  // Even one that has the id takes the main host's triggers only for a moment.
  main.write('../home/workflows/t.json', { on: { event: 'ping' }, nodes: { ask: approval() } });
  const server = await ready(main, main.start(['serve', '--json']));
  await other.json('triggers');
  await until(async () => (await query(url, 'SELECT file FROM autonomic_journal.triggers')).length === 1);
  server.child.kill();
  await server.done;

  const astray = await main.start(['runs'], { env: { DATABASE_URL: postgres.database() } }).done;
  expect(astray.stderr).toContain("is empty, and this home's runs and spending are in another");
  main.write('../home/config.toml', SERVED);
  for (const command of [['runs'], ['backup', 'b.tar.gz']])
    expect((await main.json(...command)).error.message).toContain('The journal is in PostgreSQL');
});

test('a run that PostgreSQL cannot store fails alone', async () => {
  const place = project({}, { config: `${SERVED}[database]\nurl = "${postgres.database()}"` });
  const app = await place.open({ work: () => 'a \0 b' });
  const flow = {
    inputs: { key: 'string' },
    concurrency: { key: '${{ inputs.key }}' },
    nodes: { a: call('work') },
  };
  const [bad, good] = await Promise.allSettled(['\0', 'k'].map((key) => app.run(flow, { key })));
  expect([bad.reason.code, good.value.nodes.a.output]).toEqual(['invalid_input', 'a \0 b']);
});

describe('migrate', () => {
  async function usedHome(url) {
    const files = {
      'child.json': { nodes: { ask: approval() } },
      'w.json': {
        nodes: { big: sh('seq 2000'), inner: { type: 'workflow', uses: './child.json', needs: ['big'] } },
      },
      '../home/workflows/t.json': {
        on: { event: 'ping' },
        nodes: { a: call('immune.check', { with: { command: 'ls' } }) },
      },
    };
    const place = project(files, { config: SERVED, env: { DATABASE_URL: url } });
    const { id } = await place.json('run', 'w.json');
    await place.json('spine', 'emit', 'ping', '--id', 'e1');
    await place.json(
      ...'heart record-usage --organ a --model m --prompt-tokens 1 --completion-tokens 2 --usd 0.25'.split(
        ' ',
      ),
    );
    const point = (config = ON_POSTGRES) => place.write('../home/config.toml', SERVED + config);
    return { ...place, id, point, file: join(place.home, 'data/spine/journal.db') };
  }

  test('moves runs, events, triggers and spending, and all goes on from there', async () => {
    const place = await usedHome(postgres.database());
    const look = () =>
      Promise.all(
        [['runs'], ['export', place.id], ['spine', 'events'], ['triggers']].map((words) =>
          place.json(...words),
        ),
      );
    const [before, spent] = [await look(), (await place.json('heart', 'usage')).total];
    expect((await place.json('migrate')).error.message).toContain('names no PostgreSQL');
    place.point();
    expect((await place.json('runs')).error).toMatchObject({
      code: 'not_migrated',
      hint: expect.stringContaining('autonomic migrate'),
    });

    expect((await place.json('migrate')).moved).toMatchObject([
      { store: 'journal', runs: 3, altered: [] },
      { store: 'ledger' },
    ]);
    expect(await look()).toEqual(before);
    expect([spent.usd, (await place.json('heart', 'usage')).total]).toEqual([0.25, spent]);
    expect((await place.json('approve', place.id, 'inner/ask')).status).toBe('succeeded');
    expect((await place.json('spine', 'emit', 'ping', '--id', 'e1')).duplicate).toBe(true);
    expect((await place.json('spine', 'emit', 'ping')).runs).toMatchObject([{ status: 'succeeded' }]);
    const later = await place.json('spine', 'events', '--after', before[2].cursor);
    expect(later.events.filter(({ schema }) => schema.startsWith('spine.run.completed'))).toHaveLength(3);
    expect((await place.cli('migrate')).stdout).toContain('nothing left to move');

    place.point('');
    expect((await place.json('runs')).error.message).toContain('is in PostgreSQL');
  });

  test('a backup takes the stores out of PostgreSQL, and its restore serves from SQLite or moves into another', async () => {
    const place = await usedHome(postgres.database());
    place.point();
    await place.json('migrate');
    const check = call('immune.check', { with: { command: 'ls' }, needs: 'hear' });
    const listening = await place.json(
      'run',
      place.write('l.json', { nodes: { hear: { type: 'event', wait: 'paid' }, check } }),
    );
    expect((await place.json('backup', 'home.tar.gz')).stores).toContain('data/heart/ledger.db');

    const plain = project();
    await plain.json('restore', join(place.cwd, 'home.tar.gz'));
    plain.write('../home/config.toml', SERVED);
    await ready(plain, plain.start(['serve', '--json']));
    expect((await plain.json('show', place.id)).status).toBe('waiting');

    const env = { DATABASE_URL: postgres.database() };
    const copy = project({}, { env });
    expect((await copy.json('restore', join(place.cwd, 'home.tar.gz'))).code).toBe(0);
    expect((await copy.json('migrate')).moved).toMatchObject([{ runs: 4, altered: [] }, { store: 'ledger' }]);
    expect(await copy.json('spine', 'events')).toEqual(await place.json('spine', 'events'));
    expect((await copy.json('approve', place.id, 'inner/ask')).status).toBe('succeeded');

    // A worker knows of the hold that the restore put on a run.
    const worker = project({}, { env, config: `${SERVED}${ON_POSTGRES}[body]\nworker = "w1"` });
    await worker.json('emit', 'paid');
    expect((await worker.json('show', listening.id)).waits).toMatchObject([
      { message: expect.stringContaining('from a backup') },
    ]);
    expect((await copy.json('resume', listening.id)).status).toBe('succeeded');
  });

  test('waits for no program that has the home open, mixes no two homes, and ends a move that was cut short', async () => {
    const url = postgres.database();
    const [place, other] = [await usedHome(url), await usedHome(url)];
    const holder = place.launch(
      process.execPath,
      [
        '--input-type=module',
        '-e',
        `
      const app = await (await import(${JSON.stringify(import.meta.resolve('../dist/index.js'))})).open();
      console.log(await app.call('spine.runs'));
      process.stdin.resume();`,
      ],
      { interactive: true },
    );
    await until(() => holder.seen.stdout);
    place.point();
    expect((await place.json('migrate')).error.code).toBe('busy');
    holder.child.kill('SIGKILL');
    await holder.done;

    await place.json('migrate');
    renameSync(`${place.file}.moved`, place.file);
    expect((await place.json('migrate')).moved).toMatchObject([{ store: 'journal', runs: 3 }]);

    other.point();
    expect((await other.json('migrate')).error.message).toContain('another main host');
    other.write('../home/data/installation.json', place.read('../home/data/installation.json'));
    expect((await other.json('migrate')).error.message).toContain('holds another journal');
    other.point('');
    expect((await other.json('approve', other.id, 'inner/ask')).status).toBe('succeeded');
  });
});
