import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readMeshRecord, writeMeshRecord } from '../src/platform/mesh-record.ts';
import { identify } from '../src/platform/processes.ts';
import { ORGAN_NAMES } from '../src/protocol/catalog.ts';
import { mesh, meshProject } from './support/mesh.ts';
import { CLI, project, until } from './support/project.ts';

const pidsOf = ({ organs }) => Object.fromEntries(organs.map(({ name, pid }) => [name, pid]));
const statesOf = ({ organs }) => Object.fromEntries(organs.map(({ name, state }) => [name, state]));
const all = (state) => Object.fromEntries(ORGAN_NAMES.map((name) => [name, state]));

/** The mesh is healthy, and its processes are those in its status and one nats-server. */
function expectWhole(place, status) {
  expect(statesOf(status)).toEqual(all('healthy'));
  const running = place.processes().map(({ pid }) => pid);
  expect(running.sort()).toEqual([...Object.values(pidsOf(status)), place.natsPid()].sort());
}

async function kill(...pids) {
  for (const pid of pids) process.kill(pid, 'SIGKILL');
  await until(() => !pids.some(identify));
}

async function checkups(place) {
  return Object.fromEntries((await place.json('doctor')).checks.map(({ name, status }) => [name, status]));
}

async function takenPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Options for a project in which one organ's process runs this code first. */
function preloading(organ, code) {
  const source = `if (process.argv.at(-1) === '${organ}' && process.send) { ${code} }`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(source)}` };
}

describe('a mesh', () => {
  test('starts once however many ask, and stop lets the work finish and leaves no process', async () => {
    const slow = { name: 'slow', nodes: { work: { type: 'tool', run: 'touch began; sleep 1; touch done' } } };
    const place = meshProject({ 'slow.json': slow });
    const [first, second] = await Promise.all([place.json('start'), place.json('start')]);
    expect(pidsOf(second)).toEqual(pidsOf(first));
    const third = await place.json('start');
    // Heart's first pings may have come meanwhile.
    expect([pidsOf(third), third.url, third.was_running]).toEqual([pidsOf(first), first.url, true]);
    expectWhole(place, first);
    expect((await fetch(`${first.url}/health`)).status).toBe(200);
    for (const { pid } of first.organs)
      expect(readlinkSync(`/proc/${pid}/cwd`)).toBe(join(place.home, 'run'));
    expect((await place.json('start', '--foreground')).error.code).toBe('already_running');

    const run = place.json('run', 'slow.json');
    await until(() => place.exists('began'));
    const stopped = await place.json('stop');
    expect([stopped.code, statesOf(stopped), (await run).status]).toEqual([0, all('stopped'), 'succeeded']);
    expect(place.processes()).toEqual([]);
    expect([stopped.was_running, (await place.cli('stop')).stdout]).toEqual([
      true,
      'The mesh was not running.\n',
    ]);
    const { lines } = await place.json('logs');
    const order = lines.filter(({ message }) => message === 'Stopped').map(({ organ }) => organ);
    expect(order.filter((organ) => /spine|muscle|nerves|body/.test(organ))).toEqual([
      'spine',
      'muscle',
      'nerves',
      'body',
    ]);
  });

  test('offers its API on [body.server] port, if that is set', async () => {
    const port = await takenPort();
    const { error } = await meshProject({}, { config: `[body.server]\nport = ${port}` }).json('start');
    expect(error).toMatchObject({
      message: expect.stringContaining(`${port}`),
      hint: expect.stringContaining('[body.server] port'),
    });
  });

  test('replaces a killed organ with its whole process group, and says so', async () => {
    const place = await mesh();
    const [{ nerves }, nats] = [pidsOf(place.started), place.natsPid()];
    const follower = place.start(['logs', 'nerves', '-f']);
    await until(() => follower.seen.stdout.includes(`Ready as process ${nerves}`));
    await kill(nerves);
    const replaced = await place.replaced('nerves', nerves);
    expect(replaced).toMatchObject({ restarts: 1, last_error: { message: 'Killed by SIGKILL' } });
    expect([identify(nats), place.natsPid()]).toEqual([undefined, expect.any(Number)]);
    await until(() => follower.seen.stdout.includes(`Ready as process ${replaced.pid}`));
    const event = await until(async () => (await place.json('nerves', 'tail', 'body.organ.*')).events?.[0]);
    expect(event).toMatchObject({
      schema: 'body.organ.restarted/1',
      source: 'body',
      payload: { organ: 'nerves' },
    });
  });

  test('asks for a restart once its config changes, and does none under a broken one, which shows as a crash loop', async () => {
    const place = await mesh();
    const append = (text) =>
      place.write('../home/config.toml', `${place.read('../home/config.toml')}${text}\n`);
    append('# Rules need no restart.\n[immune.rules.mine]\nmatch = ["halt"]');
    expect([place.started.was_running, (await place.cli('runs')).stderr]).toEqual([false, '']);
    append('[muscle]\ntimeout_secs = 5');
    const stale = 'config.toml has changed; run autonomic restart';
    for (const command of ['status', 'start', 'doctor'])
      expect(await place.cli(command)).toMatchObject({
        code: 0,
        stdout: expect.stringContaining(stale),
        stderr: '',
      });
    expect((await place.cli('runs')).stderr).toBe(`warning: ${stale}\n`);
    expect(place.read('../home/run/mesh.json')).not.toContain('timeout_secs');

    const before = pidsOf(place.started);
    const partial = await place.json('restart', 'spine');
    const one = pidsOf(partial);
    expect(ORGAN_NAMES.filter((name) => one[name] !== before[name])).toEqual(['spine']);
    const whole = await place.json('restart');
    expect(ORGAN_NAMES.filter((name) => pidsOf(whole)[name] === one[name])).toEqual([]);
    expectWhole(place, whole);
    expect([partial.stale_config, whole.stale_config]).toEqual([true, false]);
    expect(await place.json('restart', 'spin')).toMatchObject({
      code: 2,
      error: { hint: 'Did you mean "spine"?' },
    });

    place.write('../home/config.toml', '[body]\nstart_timeout = 1');
    for (const words of [['restart'], ['restart', 'spine']])
      expect(await place.json(...words)).toMatchObject({ code: 2, error: { code: 'invalid_config' } });
    const after = await place.json('status');
    expect([after.state, pidsOf(after), after.stale_config]).toEqual(['healthy', pidsOf(whole), true]);

    await kill(pidsOf(whole).spine);
    await until(() => readMeshRecord(place.home).organs.spine.state === 'crash_loop');
    expect((await place.cli('status')).stdout).toMatch(
      /spine +crash loop.*Last error of spine:.*start_timeout/s,
    );
    expect(await checkups(place)).toMatchObject({ config: 'failed', mesh: 'failed' });
    expect([(await place.json('stop')).code, place.processes()]).toEqual([0, []]);
  });

  test('in the foreground is body itself, keeps it through a restart, and stops on Ctrl-C', async () => {
    const place = meshProject();
    const { child, seen, done } = place.start(['start', '--foreground', '--json']);
    await until(() => seen.stdout.endsWith('\n'));
    expectWhole(place, JSON.parse(seen.stdout));
    const restarted = await place.json('restart');
    expect(restarted.organs).toMatchObject(
      ORGAN_NAMES.map((_, at) => (at ? { restarts: 1 } : { pid: child.pid })),
    );
    child.kill('SIGINT');
    expect(await done).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/spine .* Ready.*body .* Stopped/s),
    });
    expect(place.processes()).toEqual([]);
  });
});

describe('without body', () => {
  test('the organs work on, and start and stop each clear them away', async () => {
    const place = await mesh();
    await kill(pidsOf(place.started).body);
    const status = await place.json('status');
    expect([status.state, statesOf(status)]).toEqual([
      'unsupervised',
      { ...all('healthy'), body: 'stopped' },
    ]);
    expect((await place.json('immune', 'check', 'ls')).verdict).toBe('allow');
    const again = await place.json('start');
    expectWhole(place, again);

    // This leaves nats-server in a group with no leader.
    await kill(pidsOf(again).body, pidsOf(again).nerves, pidsOf(again).immune);
    expect(await checkups(place)).toMatchObject({ config: 'ok', mesh: 'warning', sandbox: 'ok' });
    expect([(await place.json('stop')).code, place.processes()]).toEqual([0, []]);
  });

  test('a frozen one hangs neither status nor stop', async () => {
    const place = await mesh();
    process.kill(pidsOf(place.started).body, 'SIGSTOP');
    expect(statesOf(await place.json('status'))).toEqual({ ...all('healthy'), body: 'unresponsive' });
    expect([(await place.json('stop')).code, place.processes()]).toEqual([0, []]);
  });

  test('one that hangs for good is replaced by start', async () => {
    const hang = "process.on('SIGUSR2', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0))";
    const place = await mesh({}, { env: preloading('body', hang) });
    process.kill(pidsOf(place.started).body, 'SIGUSR2');
    expectWhole(place, await place.json('start'));
  });
});

describe('the record', () => {
  const recordOf = (id) => ({
    body: id,
    stop_ms: 1,
    organs: { spine: { process: id, state: 'healthy', restarts: 0 } },
  });

  function emptyHome() {
    const place = project();
    mkdirSync(join(place.home, 'run'), { recursive: true });
    return { ...place, file: join(place.home, 'run/mesh.json') };
  }

  test('a pid or a group that is now another program is never signalled', async () => {
    const place = emptyHome();
    const other = spawn('sh', ['-c', 'sleep 60 & echo $!; read line'], { detached: true, cwd: place.cwd });
    onTestFinished(() => void process.kill(-other.pid, 'SIGKILL'));
    const member = Number((await once(other.stdout, 'data'))[0]);
    const id = identify(other.pid);
    writeMeshRecord(place.home, recordOf({ ...id, born: `${id.born}0` }));
    expect(statesOf(await place.json('status'))).toEqual(all('stopped'));
    await place.json('stop');
    expect([identify(other.pid), existsSync(place.file)]).toEqual([id, false]);

    await kill(other.pid);
    writeMeshRecord(place.home, recordOf(id));
    await place.json('stop');
    expect([identify(member)?.pid, existsSync(place.file)]).toEqual([member, false]);
  });

  test('a write that fails leaves the last good one, and a newer one is refused unchanged', async () => {
    const { home, file, json } = emptyHome();
    writeMeshRecord(home, recordOf({ space: 'far', pid: 7, born: '' }));
    symlinkSync('/dev/full', `${file}.new`);
    expect(() => writeMeshRecord(home, recordOf(identify(process.pid)))).toThrow('ENOSPC');
    expect(readMeshRecord(home).body.pid).toBe(7);

    writeFileSync(file, '{"version":2}');
    expect([(await json('stop')).error.code, readFileSync(file, 'utf8')]).toEqual([
      'newer_format',
      '{"version":2}',
    ]);
  });
});

describe('a start that fails names the cause and leaves nothing', () => {
  async function refusal(options, launch = {}) {
    const place = meshProject({}, options);
    const { code, stdout } = await place.start(['start', '--json'], launch).done;
    expect([code > 0, place.processes(), readMeshRecord(place.home)]).toEqual([true, [], undefined]);
    return JSON.parse(stdout).error;
  }

  test.each([
    ['[http]\nport', '[http] port'],
    ['[nerves]\nnats_port', 'nats_port'],
  ])('a port in use: %j', async (key, named) => {
    const port = await takenPort();
    expect(await refusal({ config: `${key} = ${port}` })).toEqual({
      code: 'port_in_use',
      message: expect.stringContaining(String(port)),
      hint: expect.stringContaining(named),
    });
  });

  test('no nats-server, which doctor only warns of', async () => {
    const place = meshProject({}, { env: { PATH: '/usr/bin:/bin' } });
    const hiding = ['--dev-bind', '/', '/', '--tmpfs', '/usr/sbin', process.execPath, CLI];
    const { code, stderr } = await place.launch('bwrap', [...hiding, 'start']).done;
    expect([code, stderr, place.processes()]).toEqual([
      1,
      expect.stringMatching(/nats-server.*\nInstall/),
      [],
    ]);
    const { checks } = JSON.parse((await place.launch('bwrap', [...hiding, 'doctor', '--json']).done).stdout);
    expect(checks).toContainEqual(expect.objectContaining({ name: 'nats-server', status: 'warning' }));
  });

  test('doctor also warns of a nats-server that cannot be executed, and of a home too long', async () => {
    const bin = project({ 'nats-server': '' }).cwd;
    const env = { PATH: `${bin}:${process.env.PATH}`, AUTONOMIC_HOME: join(bin, 'x'.repeat(100)) };
    expect(await checkups(project({}, { env }))).toMatchObject({ 'nats-server': 'warning', mesh: 'warning' });
  });

  // Only root can give a folder away.
  test.runIf(process.geteuid() === 0)("another user's home, which serve refuses too", async () => {
    const place = meshProject();
    chownSync(place.home, 12_345, 12_345);
    for (const line of ['start', 'start --foreground', 'restart', 'serve', 'immune serve']) {
      const { error } = await place.json(...line.split(' '));
      expect(error).toMatchObject({ code: 'forbidden', hint: expect.stringContaining('12345') });
    }
    expect(readdirSync(place.home)).toEqual(['config.toml']);
  });

  test('a home too long for a socket', async () => {
    const env = { AUTONOMIC_HOME: join(project().base, 'é'.repeat(50)) };
    expect(await refusal({}, { env })).toMatchObject({ code: 'path_too_long' });
    expect(existsSync(env.AUTONOMIC_HOME)).toBe(false);
  });

  test('a broken config', async () => {
    expect((await refusal({ config: '[body]\nstart_timeout_secs = "soon"' })).message).toMatch(
      /config.toml:2.*start_timeout_secs/,
    );
  });

  test('an organ that is not ready in time', async () => {
    const env = preloading('nerves', 'await new Promise((go) => setTimeout(go, 60_000))');
    expect(await refusal({ config: '[body]\nstart_timeout_secs = 1', env })).toMatchObject({
      code: 'timeout',
      message: 'nerves could not start: Not ready within 1s',
    });
  });

  test('an organ that dies as it loads, whose last words hold a secret', async () => {
    const config = '[mouth]\nslack_token = "env:TOKEN"';
    const env = {
      TOKEN: 'very-secret',
      ...preloading('spine', 'console.error(process.env.TOKEN); process.exit(7)'),
    };
    expect((await refusal({ config, env })).message).toBe(
      'spine could not start: Exited with code 7: [secret TOKEN]',
    );
  });

  test('Ctrl-C', async () => {
    const env = preloading('spine', 'await new Promise((go) => setTimeout(go, 60_000))');
    const place = meshProject({}, { env });
    const { child, done } = place.start(['start']);
    await until(place.natsPid);
    child.kill('SIGINT');
    expect([(await done).code, place.processes()]).toEqual([130, []]);
  });
});
