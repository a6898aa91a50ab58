import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeMeshRecord } from '../src/platform/mesh-record.ts';
import { identify } from '../src/platform/processes.ts';
import { approval } from './support/nodes.ts';
import { project, ROOT, until } from './support/project.ts';
import { ready, SERVED } from './support/served.ts';

const alias = (place, organ, ...words) =>
  place.launch(process.execPath, [join(ROOT, `dist/agent-${organ}.js`), ...words]);

describe('flags', () => {
  test('override the file, before and after the verb, and leave its other keys', async () => {
    const place = project({}, { config: '[muscle]\ndefault_sandbox = "none"\ntimeout_secs = 500' });
    const words = [
      '--set',
      'muscle.timeout_secs=1',
      'exec',
      'sleep 100',
      '--set',
      'muscle.writable=["/opt"]',
    ];
    const { stdout } = await alias(place, 'muscle', ...words, '--json').done;
    expect(JSON.parse(stdout)).toMatchObject({ sandbox: 'none', timed_out: true });
    const last = ['--set', 'muscle.default_sandbox="none"', '--set', 'muscle.default_sandbox=seccomp'];
    expect((await place.json('muscle', 'exec', 'true', ...last)).sandbox).toBe('seccomp');
  });

  test('choose the home', async () => {
    const place = project({ 'w.yaml': { nodes: { a: approval() } } });
    const { id } = await place.json(
      'run',
      'w.yaml',
      '--home',
      'other',
      '--set',
      'immune.osv_scan_enabled=false',
    );
    expect((await place.json('--home', 'other', 'runs')).runs).toMatchObject([{ id }]);
    expect(place.exists('../home')).toBe(false);
  });

  test.each([
    ['immune check ls --set muscle.timout_secs=5', /^--set: muscle\.timout_secs: .*"timeout_secs"/],
    ['runs --set muscle.timeout_secs=soon', /^--set: muscle\.timeout_secs: must be a number/],
    ['runs --set timeout', /KEY=VALUE/],
    ['immune check ls --set immune.rules.sudo.verdict=allow', /cannot change immune\.rules/],
    ['immune check ls --set immune={rules={}}', /cannot change immune\.rules/],
    ['start --set http.port=0', /does not reach/],
    ['--set http.port=0 hook cursor', /neither --home nor --set/],
    ['runs --home=', /is empty/],
  ])('that would be passed over are refused: %s', async (line, message) => {
    const { code, stderr } = await project({}, { config: SERVED }).cli(...line.split(' '));
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  });

  test('hide no decision from the guard', async () => {
    const { verdict } = await project().json('immune', 'check', 'autonomic --home /srv/a approve run node');
    expect(verdict).toBe('ask');
  });

  test('keep a command off the mesh', async () => {
    const place = project({ '../home/run/.keep': '' });
    writeMeshRecord(place.home, { body: identify(process.pid), stop_ms: 0, organs: {} });
    expect(await place.json('runs', '--standalone')).toMatchObject({ code: 0, runs: [] });
    expect(await place.json('runs', '--set', 'muscle.timeout_secs=5')).toMatchObject({ code: 0, runs: [] });
  });
});

test('an organ serves only its own operations, by default on its own port', async () => {
  const place = project({}, { config: SERVED });
  const { call, send, url } = await ready(place, alias(place, 'immune', 'serve', '--json'));
  expect((await call('immune.check', { command: 'ls' })).body.verdict).toBe('allow');
  expect([(await call('spine.runs')).status, (await send('GET', '/v1/events')).status]).toEqual([404, 404]);
  const paths = Object.keys((await send('GET', '/openapi.json')).body.paths);
  expect(paths.filter((path) => !path.startsWith('/v1/immune/'))).toEqual(['/health']);

  const taken = await alias(place, 'spine', 'serve', '--set', `spine.server.port=${new URL(url).port}`).done;
  expect(taken).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: Port.*\n.*\[spine\.server\] port/),
  });
});

test('an alias has a version, help shows the flags that work, and an empty list says so on stderr', async () => {
  const place = project();
  expect((await alias(place, 'muscle', '--version').done).stdout).toBe((await place.cli('--version')).stdout);
  expect((await place.cli('start', '--help')).stdout).not.toContain('--set');
  expect((await place.cli('nerves', 'publish', '--help')).stdout).toContain('--payload');
  expect(await place.cli('logs')).toMatchObject({ stdout: '', stderr: expect.stringContaining('Nothing') });
  expect(await place.cli('nerves', 'tail', 'spine.*')).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining("'spine.>'"),
  });
});

describe('--follow', () => {
  const publish = (place, n) => place.json('nerves', 'publish', 'build.done', `n=${n}`);

  test('prints the latest, then each new item on a line, until a signal', async () => {
    const place = project({}, { config: SERVED });
    await publish(place, 1);
    const { child, seen, done } = place.start(['nerves', 'tail', 'build.*', '-f', '--json']);
    const payloads = () =>
      seen.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line).payload);
    await until(() => payloads().length === 1);
    await publish(place, 2);
    await until(() => payloads().length === 2);
    child.kill('SIGINT');
    expect(await done).toMatchObject({ code: 130, stderr: '' });
    expect(payloads()).toEqual([{ n: '1' }, { n: '2' }]);
  });

  test('ends when its reader has left', async () => {
    const place = project({}, { config: SERVED });
    await publish(place, 1);
    const { child, seen, done } = place.start(['nerves', 'tail', '-f']);
    await until(() => seen.stdout.includes('build.done'));
    child.stdout.destroy();
    await publish(place, 2);
    expect(await done).toMatchObject({ code: 0, stderr: '' });
  });
});
