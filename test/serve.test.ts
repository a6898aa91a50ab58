import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeMeshRecord } from '../src/platform/mesh-record.ts';
import { identify } from '../src/platform/processes.ts';
import { mesh } from './support/mesh.ts';
import { approval, sh } from './support/nodes.ts';
import { CLI, project, until } from './support/project.ts';
import { client, HELD, ready, SERVED, storedToken } from './support/served.ts';

const served = (config = '') =>
  project({ 'w.yaml': { nodes: { held: sh(HELD) } } }, { config: SERVED + config });
const serve = (place, env = {}) => ready(place, place.start(['serve', '--json'], { env }));

test('it says where it is, and at a signal finishes and answers the calls under way', async () => {
  const place = served();
  const { child, seen, done } = place.start(['serve']);
  await until(() => seen.stdout.includes('openapi'));
  expect(seen.stdout).toContain(join(place.home, 'run/token'));
  const { call, token } = client(seen.stdout.match(/http:\S+/)[0], storedToken(place));
  const [run, command] = [
    call('spine.run', { workflow: 'w.yaml' }),
    call('muscle.exec', { command: `touch also; ${HELD}` }),
  ];
  await until(async () => place.exists('also') && (await call('spine.runs')).body.runs.length > 0);
  await until(() => readdirSync(join(place.home, 'run/commands')).length > 0);

  child.kill('SIGTERM');
  await until(() => seen.stderr.includes('second signal'));
  expect(
    await call('spine.runs').then(
      ({ status }) => status,
      () => 503,
    ),
  ).toBe(503);
  place.write('go', '');
  expect([(await run).body.status, (await command).body.exit_code]).toEqual(['succeeded', 0]);
  expect(await done).toMatchObject({ code: 0 });
  expect(seen.stdout + seen.stderr).not.toContain(token);
});

test('work that outlasts the drain is interrupted, and its caller is told', async () => {
  const place = served('[body]\ndrain_timeout_secs = 1');
  const { child, call, done } = await serve(place);
  const run = call('spine.run', { workflow: 'w.yaml' });
  await until(() => place.exists('began'));
  child.kill('SIGINT');
  expect(await run).toMatchObject({
    status: 503,
    body: { error: { hint: expect.stringContaining('show') } },
  });
  expect((await done).code).toBe(0);
});

test('a second signal ends it at once', async () => {
  const place = served();
  const { child, call, done, seen } = await ready(place, place.start(['serve', '--json']));
  const run = call('spine.run', { workflow: 'w.yaml' }).catch(({ code }) => code);
  await until(() => place.exists('began'));
  child.kill('SIGTERM');
  await until(() => seen.stderr.includes('second signal'));
  child.kill('SIGINT');
  expect([(await done).signal, await run]).toEqual(['SIGINT', 'ECONNRESET']);
});

test('it holds the home while it lives, and commands work beside it', async () => {
  const place = served();
  // What a mesh leaves when all of it is killed.
  place.write('../home/run/mesh.json', {
    version: 1,
    body: { space: 'far', pid: 7, born: '' },
    stop_ms: 0,
    organs: {},
  });
  const { child, url, done } = await serve(place);
  const named = expect.stringContaining(`process ${child.pid} at ${url}`);
  for (const line of ['start', 'start --foreground', 'restart', 'serve'])
    expect((await place.json(...line.split(' '))).error).toMatchObject({
      code: 'already_running',
      message: named,
    });
  for (const command of ['status', 'stop'])
    expect(await place.cli(command)).toMatchObject({ code: 0, stdout: named });
  expect(await place.json('runs')).toMatchObject({ code: 0, runs: [] });

  child.kill('SIGKILL');
  await done;
  expect((await place.json('status')).serve).toBeUndefined();
  await serve(place);
});

test('servers that start together share one private token, and an empty variable is none', async () => {
  const place = served();
  const alone = ready(place, place.start(['spine', 'serve', '--json']));
  const servers = await Promise.all([alone, serve(place, { AUTONOMIC_TOKEN: '' })]);
  for (const { call, url } of servers)
    expect([(await call('spine.runs')).status, (await client(url, '').call('spine.runs')).status]).toEqual([
      200, 401,
    ]);
  expect(statSync(join(place.home, 'run/token')).mode & 0o777).toBe(0o600);
});

test('a token from the environment is the only one, and reaches no record', async () => {
  const place = served();
  place.write('../home/run/token', 'the-stored-one');
  const env = { AUTONOMIC_TOKEN: 'the-given-one' };
  const { call, url, printed } = await ready(
    place,
    place.start(['serve', '--json'], { env }),
    'the-given-one',
  );
  expect(printed.token_source).toBe('AUTONOMIC_TOKEN');
  expect((await client(url, 'the-stored-one').call('spine.runs')).status).toBe(401);
  const { body } = await call('spine.run', {
    workflow: { name: 'w', nodes: { a: sh('echo the-given-one') } },
  });
  expect(body.nodes.a.output.stdout).toContain('[secret AUTONOMIC_TOKEN]');
});

test.each(['/', '$HOME', '$AUTONOMIC_HOME'])('started in %s, it runs commands elsewhere', async (folder) => {
  const place = served();
  const launched = place.launch('sh', [
    '-c',
    `cd "${folder}" && exec "$0" "$1" serve --json`,
    process.execPath,
    CLI,
  ]);
  const { body } = await (await ready(place, launched)).call('muscle.exec', { command: 'touch made && pwd' });
  expect(body.stdout).toBe(`${place.home}/work\n`);
});

test('what keeps it from starting is named, and nothing is started', async () => {
  const { port } = new URL((await serve(served())).url);
  const place = served();
  const refusal = async (...words) => (await place.json('serve', ...words)).error;
  expect(await refusal('--port', port)).toMatchObject({
    code: 'port_in_use',
    message: expect.stringContaining(port),
    hint: expect.stringMatching(/--port.*\[http\] port/),
  });
  expect((await refusal('--port', '70000')).code).toBe('invalid_input');
  place.write('../home/run/token', '\n');
  expect((await refusal()).message).toContain('run/token');
  place.write('../home/config.toml', '[http]\nprot = 0');
  expect((await refusal()).message).toMatch(/config\.toml:2: http\.prot/);
  writeMeshRecord(place.home, { body: identify(process.pid), stop_ms: 0, organs: {} });
  expect(await refusal()).toMatchObject({
    code: 'already_running',
    hint: expect.stringContaining('autonomic stop'),
  });
  expect(place.exists('../home/data')).toBe(false);
});

test('a mesh offers the same API, and carries on a run whose command was interrupted', async () => {
  const place = await mesh({ 'w.yaml': { nodes: { held: sh(HELD) } } });
  const { call, open } = client(place.started.url, storedToken(place));
  expect((await call('muscle.exec', { command: 'pwd' })).body.stdout).toBe(`${place.home}/work\n`);
  const { outgoing, answer } = open('GET', '/v1/events?event=spine.>');
  outgoing.end();
  let events = '';
  const stream = (await answer).on('data', (more) => (events += more));

  const { child, done } = place.start(['run', 'w.yaml']);
  await until(() => place.exists('began'));
  child.kill('SIGINT');
  const { code, stderr } = await done;
  const [, run] = stderr.match(/autonomic cancel (\w+)/);
  expect([code, (await call('spine.show', { run })).body.status]).toEqual([130, 'running']);
  await until(() => events.includes(run));

  place.write('go', '');
  await until(async () => (await call('spine.show', { run })).body.status === 'succeeded');
  await Promise.all([once(stream, 'end'), place.cli('stop')]);
});

test('serve does the step of a triggered run whose secret a command lacked', async () => {
  const nodes = {
    ask: approval(),
    use: sh('test -n "$KEY"', { needs: 'ask', env: { KEY: 'env:DEPLOY_KEY' } }),
  };
  const place = project({ '../home/workflows/w.json': { on: { event: 'ping' }, nodes } }, { config: SERVED });
  const [{ id }] = (await place.json('emit', 'ping')).runs;
  const server = await ready(
    place,
    place.start(['serve', '--json'], { env: { DEPLOY_KEY: 'the-deploy-key' } }),
  );
  await place.json('approve', id, 'ask');
  await until(async () => (await server.call('spine.show', { run: id })).body.status === 'succeeded');
});
