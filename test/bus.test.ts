import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { jetstream } from '@nats-io/jetstream';
import { connect, nanos } from '@nats-io/transport-node';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findNatsServer } from '../src/platform/bus/program.ts';
import { operator } from '../src/platform/operator.ts';
import { AutonomicError } from '../src/protocol/errors.ts';
import { consume } from '../src/wiring/mesh/consumer.ts';
import { members } from './support/members.ts';
import { envelope, natsClient, ownServer } from './support/nats.ts';
import { project, until } from './support/project.ts';

const tailed = async (nerves, event) =>
  (await nerves.call('nerves.tail', { event, limit: 1000 })).events.map(({ id }) => id);

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());

const COUNTER = { name: 'counter', on: { event: 'tick' }, nodes: { a: { type: 'gate', if: 'true' } } };
const runCount = async (spine) => (await spine.call('spine.runs')).runs.length;

describe('the server that nerves starts', () => {
  test('listens on loopback, needs its token, and stores under data/nerves', async () => {
    const { home, up } = members();
    await up('nerves');
    const { url, token, process: server } = ownServer(home);
    expect(url).toMatch(/^127\.0\.0\.1:/);
    await expect(connect({ servers: url })).rejects.toThrow(/authorization/i);
    await expect(connect({ servers: url, token: 'guess' })).rejects.toThrow(/authorization/i);
    expect(statSync(join(home, 'run/bus.json')).mode & 0o777).toBe(0o600);
    expect(readFileSync(`/proc/${server.pid}/cmdline`, 'utf8')).not.toContain(token);
    expect(filesUnder(join(home, 'data/nerves')).join()).toContain('AUTONOMIC_EVENTS');
  });

  test('names a port that is in use', async () => {
    const taken = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void taken.close());
    await once(taken, 'listening');
    const { port } = taken.address();
    await expect(members(`[nerves]\nnats_port = ${port}`).up('nerves')).rejects.toMatchObject({
      code: 'port_in_use',
      message: expect.stringContaining(`${port}`),
    });
  });

  test('answers any NATS client, and keeps no call on the disk', async () => {
    const { home, up } = members();
    await Promise.all([up('nerves'), up('immune')]);
    const { nats } = await natsClient(home);
    const ask = async (body) => (await nats.request('autonomic.call.immune.check', body)).json();
    expect(await ask('{"command": "echo passing-through"}')).toMatchObject({ verdict: 'allow' });
    expect((await ask('{"comand": "ls"}')).error.code).toBe('invalid_input');
    expect((await ask('not json')).error.code).toBe('invalid_input');
    for (const file of filesUnder(home))
      expect(readFileSync(file, 'latin1')).not.toContain('passing-through');
  });

  test('sends a heartbeat for each organ, which only its name finds', async () => {
    const { up } = members();
    const nerves = await up('nerves');
    await up('immune');
    await until(async () => (await tailed(nerves, 'organ.heartbeat')).length > 0);
    const { events } = await nerves.call('nerves.tail', { event: 'organ.heartbeat' });
    expect(events.map(({ payload }) => payload.organ)).toContain('immune');
    expect(await tailed(nerves, '>')).toEqual([]);
  });

  test('leaves the events of an organ whose database is away to another host, and offers it no more', async () => {
    const { home, up } = members();
    const nerves = await up('nerves');
    const { nats } = await natsClient(home);
    const publish = (id) =>
      jetstream(nats).publish('autonomic.event.hello', JSON.stringify(envelope('hello', id)));
    const ids = (take) => new Set(take.mock.calls.map(([{ id }]) => id));
    const [away, other] = [vi.fn().mockRejectedValue(new AutonomicError('unavailable', 'Away')), vi.fn()];
    const consuming = consume(nerves.host, nats, 'heart', away, new AbortController().signal);
    await publish('one');
    await until(() => away.mock.calls.length > 0);
    await publish('two');
    void consume(nerves.host, nats, 'heart', other, new AbortController().signal);
    await until(() => ids(other).size === 2);
    expect(ids(away)).toEqual(new Set(['one']));
    // It ends when the database is back, to be begun anew.
    away.mockResolvedValue(undefined);
    await consuming;
  });

  test('drops the oldest events of a full stream, and an organ that missed them says so', async () => {
    const { home, up } = members('[nerves]\nmax_stream_mb = 64');
    const nerves = await up('nerves');
    const { nats, manager } = await natsClient(home);
    const take = vi.fn().mockResolvedValue(undefined);
    const send = (id, text) =>
      jetstream(nats).publish('autonomic.event.filler', JSON.stringify(envelope('filler', id, { text })));
    const away = new AbortController();
    const consuming = consume(nerves.host, nats, 'heart', take, away.signal);
    await send('first', '');
    await until(() => take.mock.calls.length === 1);
    away.abort();
    await consuming;

    for (let sent = 0; sent < 80; sent++) await send(`${sent}`, 'x'.repeat(1_000_000));
    const { state } = await manager.streams.info('AUTONOMIC_EVENTS');
    expect(state).toMatchObject({ last_seq: 81, first_seq: expect.toSatisfy((first) => first > 10) });
    expect(state.bytes).toBeLessThanOrEqual(64 << 20);
    void consume(nerves.host, nats, 'heart', take, new AbortController().signal);
    await until(() => take.mock.calls.length > state.messages);
    expect(nerves.warn.mock.calls).toEqual([[expect.stringContaining('dropped messages before heart')]]);
  });
});

describe('a server at a configured URL', () => {
  async function outsideServer(...flags) {
    const { launch, base } = project();
    const words = [
      '-a',
      '127.0.0.1',
      '-p',
      '-1',
      '--user',
      'me',
      '--pass',
      'p@ss/word1',
      '-sd',
      base,
      ...flags,
    ];
    const { seen } = launch(findNatsServer(), words);
    await until(() => seen.stderr.includes('Server is ready'));
    return /connections on (\S+)/.exec(seen.stderr)[1];
  }
  const joining = (address, password = 'p%40ss%2Fword1') =>
    members(`[nerves]\nmax_stream_mb = 64\n[nerves.nats]\nurl = "nats://me:${password}@${address}"`);

  test('is joined, by one mesh only', async () => {
    const address = await outsideServer('-js');
    const nerves = await joining(address).up('nerves');
    await nerves.call('nerves.publish', { event: 'hello', id: 'one' });
    await until(async () => (await tailed(nerves, 'hello')).length === 1);
    await expect(joining(address).up('nerves')).rejects.toThrow('Another mesh is using this NATS account');

    // What the first home left on the bus does not hide the events of the next.
    await nerves.close();
    const next = await joining(address).up('nerves');
    await next.call('nerves.publish', { event: 'hello', id: 'two' });
    await until(async () => (await tailed(next, 'hello')).length === 2);
  });

  test('names a wrong password without showing it, and missing JetStream', async () => {
    const address = await outsideServer();
    const refused = await joining(address, 'not-the-password')
      .up('nerves')
      .catch((error) => error.message);
    expect(refused).toBe(`Cannot reach NATS at ${address}: Authorization Violation`);
    await expect(joining(address).up('nerves')).rejects.toMatchObject({
      hint: expect.stringContaining('JetStream'),
    });
  });
});

describe('events', () => {
  async function counting() {
    const world = members();
    world.write('../home/workflows/counter.json', COUNTER);
    return { ...world, nerves: await world.up('nerves'), spine: await world.up('spine') };
  }

  test("take effect once, past JetStream's duplicate window", async () => {
    const { home, spine, nerves } = await counting();
    const { nats, manager } = await natsClient(home);
    await manager.streams.update('AUTONOMIC_EVENTS', { duplicate_window: nanos(100) });
    const send = (id) =>
      jetstream(nats).publish('autonomic.event.tick', JSON.stringify(envelope('tick', id)), { msgID: id });
    await send('first');
    await until(async () => !(await send('first')).duplicate);
    await send('second');
    await until(async () => (await manager.consumers.info('AUTONOMIC_EVENTS', 'spine')).num_pending === 0);
    await until(async () => (await runCount(spine)) >= 2);
    await spine.stop();
    expect(await tailed(nerves, 'tick')).toEqual(['first', 'first', 'second']);
    expect(
      (await project().start(['runs', '--json', '--home', home]).done).stdout.match(/counter/g),
    ).toHaveLength(2);
  });

  test.each([
    ['all its data', (store) => rmSync(store, { recursive: true })],
    [
      'the end of its stream',
      (store) => {
        for (const file of filesUnder(store).filter((path) => /EVENTS\/msgs\//.test(path)))
          file.endsWith('.blk') ? truncateSync(file, 0) : rmSync(file);
      },
    ],
  ])('are sent again when the bus loses %s', async (_, damage) => {
    const { home, up, spine, nerves } = await counting();
    await nerves.call('nerves.publish', { event: 'tick', id: 'taken' });
    await until(async () => (await runCount(spine)) === 1);
    await spine.stop();
    await nerves.call('nerves.publish', { event: 'tick', id: 'on its way\n→' });
    await nerves.stop();
    damage(join(home, 'data/nerves/jetstream'));

    const [nervesAgain, spineAgain] = [await up('nerves'), await up('spine')];
    await until(async () => (await runCount(spineAgain)) >= 2);
    expect(await tailed(nervesAgain, 'tick')).toEqual(['taken', 'on its way\n→']);
    expect(await runCount(spineAgain)).toBe(2);
  });

  test('are not sent again after a restart that lost nothing', async () => {
    const { home, up } = members();
    const nerves = await up('nerves');
    await (await natsClient(home)).manager.streams.update('AUTONOMIC_EVENTS', {
      duplicate_window: nanos(100),
    });
    const { cursor } = await nerves.call('nerves.tail');
    await nerves.call('nerves.publish', { event: 'tick', id: 'old' });
    await nerves.call('nerves.tail', { after: cursor, wait_ms: 30_000 });
    await nerves.stop();
    const again = await up('nerves');
    await again.call('nerves.publish', { event: 'tick', id: 'new' });
    await until(async () => (await tailed(again, 'tick')).includes('new'));
    expect(await tailed(again, 'tick')).toEqual(['old', 'new']);
  });

  test('that are invalid become dead letters, and hold up no other', async () => {
    const { home, spine, nerves } = await counting();
    const { nats } = await natsClient(home);
    const bodies = [
      '{broken',
      '{"id": "x"}',
      envelope('other', 'a'),
      Buffer.alloc(1_048_000),
      envelope('tick', 'b'),
    ];
    for (const body of bodies)
      await jetstream(nats).publish('autonomic.event.tick', body.id ? JSON.stringify(body) : body);
    await until(async () => (await runCount(spine)) === 1);
    await until(async () => (await nerves.call('nerves.dead_letters')).total === 4);
    const { letters } = await nerves.call('nerves.dead_letters', { limit: 3 });
    expect(letters).toMatchObject([
      { event: 'tick', consumer: 'spine', reason: 'It is not JSON', message: '{broken' },
      { reason: expect.stringMatching(/no envelope.*schema/s) },
      { reason: expect.stringContaining('other/1') },
    ]);
    expect(await tailed(nerves, 'tick')).toEqual(['b']);
    await nerves.call('nerves.discard', { number: letters[1].number });
    expect((await nerves.call('nerves.discard', { all: true })).discarded).toHaveLength(3);
    expect((await nerves.call('nerves.dead_letters')).total).toBe(0);
  });

  test('that keep failing become dead letters, and can be sent again', async () => {
    const { home, up } = members();
    const nerves = await up('nerves');
    const take = vi.fn().mockRejectedValue(new Error('the disk is on fire'));
    void consume(nerves.host, (await natsClient(home)).nats, 'heart', take, new AbortController().signal);
    const payload = { text: 'é'.repeat(1_500_000) };
    await nerves.call('nerves.publish', { event: 'big', payload });
    await until(async () => (await nerves.call('nerves.dead_letters')).total === 1);
    expect(take).toHaveBeenCalledTimes(5);
    const [letter] = (await nerves.call('nerves.dead_letters')).letters;
    expect(letter).toMatchObject({ event: 'big', consumer: 'heart', reason: 'the disk is on fire' });

    take.mockResolvedValue(undefined);
    await expect(nerves.call('nerves.resend', { number: letter.number + 1 })).rejects.toThrow(
      'no dead letter',
    );
    expect(await nerves.call('nerves.resend', { number: letter.number })).toEqual({
      resent: [letter.number],
    });
    await until(() => take.mock.calls.length === 6);
    expect(take.mock.lastCall[0].payload).toEqual(payload);
    expect(await nerves.call('nerves.dead_letters')).toEqual({ letters: [], total: 0 });
  });
});

describe('a call', () => {
  const HELD = { command: 'echo ran >> log; until [ -e go ]; do sleep 0.02; done; echo done' };

  async function held() {
    const world = members();
    const [nerves, immune, muscle] = await Promise.all(['nerves', 'immune', 'muscle'].map(world.up));
    const halt = new AbortController();
    const result = immune.call('muscle.exec', HELD, { signal: halt.signal }).catch((error) => error);
    await until(() => world.exists('log'));
    return { ...world, nerves, immune, muscle, halt, result };
  }

  test('outlives the server, and its answer waits for the next', async () => {
    const { home, up, nerves, result, write, lines } = await held();
    process.kill(ownServer(home).process.pid, 'SIGKILL');
    await until(() => nerves.fail.mock.calls.length === 1);
    expect(nerves.fail.mock.lastCall[0].message).toBe('nats-server ended: SIGKILL');
    write('go', '');
    await nerves.close();
    await up('nerves');
    expect(await result).toMatchObject({ exit_code: 0, stdout: 'done\n' });
    expect(lines('log')).toEqual(['ran']);
  });

  test('that its organ closes under has an unknown outcome, and is not made again', async () => {
    const { muscle, up, result, lines } = await held();
    await muscle.close();
    await up('muscle');
    expect(await result).toMatchObject({ code: 'outcome_unknown' });
    expect(lines('log')).toEqual(['ran']);
  });

  test('is finished by an organ that drains, and the next waits for its successor', async () => {
    const { muscle, immune, up, result, write, exists } = await held();
    const stopped = muscle.stop();
    const next = immune.call('muscle.exec', { command: 'touch next' });
    write('go', '');
    await stopped;
    expect(await result).toMatchObject({ stdout: 'done\n' });
    expect(exists('next')).toBe(false);
    await up('muscle');
    expect(await next).toMatchObject({ exit_code: 0 });
  });

  test('that is aborted before it reaches its organ says that it never started', async () => {
    const { up } = members();
    const nerves = await up('nerves');
    const result = nerves.call('muscle.exec', { command: 'true' }, { signal: AbortSignal.timeout(200) });
    await expect(result).rejects.toMatchObject({ code: 'never_started' });
  });

  test('is not forgotten, and so not made again, when the clock has jumped', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const { muscle, result, write, lines } = await held();
    // What a process sees when it thaws: one tick of each timer, and a much later time.
    const jump = vi.spyOn(muscle.host.clock, 'now').mockReturnValue(Date.now() + 3_600_000);
    vi.advanceTimersByTime(15_000);
    jump.mockRestore();
    write('go', '');
    expect(await result).toMatchObject({ stdout: 'done\n' });
    expect(lines('log')).toEqual(['ran']);
  });

  test.each([0, 1, 4, 5, 6])('is not made again by a request that arrives %i sweeps late', async (sweeps) => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const { home, up, lines } = members();
    const [, immune] = await Promise.all(['nerves', 'immune', 'muscle'].map(up));

    // As in a partition: its sender gives up on it, and the kernel goes on trying.
    const { nats } = await natsClient(home);
    const connections = Object.getPrototypeOf(nats);
    const { request } = connections;
    const strays = [];
    const holding = vi.spyOn(connections, 'request').mockImplementation(function (subject, ...rest) {
      if (strays.length > 0 || !subject.endsWith('muscle.exec') || !rest[0])
        return request.call(this, subject, ...rest);
      strays.push([subject, ...rest]);
      return Promise.reject(new Error('timeout'));
    });
    onTestFinished(() => holding.mockRestore());
    await immune.call('muscle.exec', { command: 'echo first >> log' });
    await immune.call('muscle.exec', { command: 'echo second >> log' });

    vi.advanceTimersByTime(sweeps * 15_000);
    await nats.request(...strays[0]);
    await immune.call('muscle.exec', { command: 'echo third >> log' });
    expect(lines('log')).toEqual(['first', 'second', 'third']);
  });

  test('is made only once by two processes that go by one name', async () => {
    const { up, lines } = members();
    const [, immune] = await Promise.all(['nerves', 'immune', 'muscle', 'muscle'].map(up));
    const numbers = ['1', '2', '3', '4'];
    for (const number of numbers)
      await immune.call('muscle.exec', { command: `echo ${number} >> log` }).catch(() => {});
    await until(() => numbers.every((number) => lines('log').includes(number)));
    expect(lines('log').sort()).toEqual(numbers);
  });

  test('does not start its command on a lease that ran out while immune was asked', async () => {
    const { up, exists } = members();
    const [, , muscle] = await Promise.all(['nerves', 'immune', 'muscle'].map(up));
    const calls = vi.spyOn(muscle.host, 'call');
    const halt = new AbortController();
    function leaseEnd() {
      const asked = calls.mock.calls.findIndex(([name]) => name === 'immune.profile');
      if (calls.mock.settledResults[asked]?.type !== 'fulfilled') return Date.now() + 30_000;
      halt.abort(new Error('Taken over'));
      return 0;
    }
    await expect(
      muscle.call('muscle.exec', { command: 'touch ran' }, { leaseEnd, signal: halt.signal }),
    ).rejects.toThrow('Taken over');
    expect(exists('ran')).toBe(false);
  });

  test('of a run that is stopped while it waits for the guard never starts', async () => {
    const { up, cwd, exists } = members();
    const [, muscle] = await Promise.all(['nerves', 'muscle'].map(up));
    const caller = { ...operator('library'), cwd, run: 'lost' };
    const result = muscle.call('muscle.exec', { command: 'touch ran' }, { caller }).catch((error) => error);
    await muscle.call('muscle.stop', { run: 'lost' });
    await up('immune');
    expect((await result).message).toContain('stopped before it started');
    expect(exists('ran')).toBe(false);
  });

  test('is aborted across the bus', async () => {
    const { halt, result } = await held();
    halt.abort(new Error('no longer wanted'));
    expect(await result).toMatchObject({ message: 'no longer wanted' });
  });
});
