import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Pings } from '../src/organs/heart/upkeep/pings.ts';
import { writeMeshRecord } from '../src/platform/mesh-record.ts';
import { operator } from '../src/platform/operator.ts';
import { readPulse } from '../src/platform/pulse.ts';
import { ORGAN_NAMES } from '../src/protocol/catalog.ts';
import { openServed } from '../src/wiring/embedded.ts';
import { openMember } from '../src/wiring/mesh/member.ts';
import { meshProject } from './support/mesh.ts';
import { project, until } from './support/project.ts';
import { SERVED } from './support/served.ts';

const caller = operator('library');

describe('a round of pings', () => {
  /** A heart on real stores, whose pings go as `world` says. */
  async function setUp() {
    const { home, write } = project({}, { config: '[heart.breakers]\nfailures = 2' });
    const wiring = openServed({ home, warn: vi.fn() }, []);
    onTestFinished(() => wiring.close());
    const world = { silent: [], draining: [], aheadMs: 0, freezeMs: 0 };
    const clock = { ...wiring.host.clock, now: () => Date.now() + world.aheadMs };
    async function ping(organ) {
      world.aheadMs += world.freezeMs;
      if (world.silent.includes(organ)) throw new Error('no responders');
      return world.draining.includes(organ) ? 'draining' : 'serving';
    }
    write('../home/run/.keep', '');
    const launch = (pid, state = 'healthy') =>
      writeMeshRecord(home, {
        organs: Object.fromEntries(ORGAN_NAMES.map((name) => [name, { process: { pid }, state }])),
      });
    launch(1);
    const { breakers } = await wiring.host.governor();
    const pings = new Pings({ ...wiring.host, mode: 'mesh', clock, ping }, breakers);
    return {
      breakers,
      launch,
      misses: (organ, pid = 1) => readPulse(home, organ, pid)?.misses,
      states: async () =>
        (await wiring.call('heart.breakers', {}, { caller })).breakers.map(
          ({ name, state }) => `${name} ${state}`,
        ),
      async rounds(count, changes = {}, everyMs = 10_000) {
        Object.assign(world, changes);
        for (let n = 0; n < count; n++) await pings.round(everyMs);
      },
    };
  }

  test('counts the misses of one process, and opens and closes its breaker', async () => {
    const { rounds, misses, states, launch } = await setUp();
    await rounds(3, { silent: ['muscle'] });
    expect([misses('muscle'), misses('spine'), misses('muscle', 2)]).toEqual([3, 0, undefined]);
    expect(await states()).toEqual(['organ:muscle open']);
    launch(2);
    await rounds(1);
    expect(misses('muscle', 2)).toBe(1);
    await rounds(1, { silent: [] });
    expect([misses('muscle', 2), await states()]).toEqual([0, []]);
  });

  test.each([
    ['the bus is down', { silent: ORGAN_NAMES }],
    ['heart hears only itself', { silent: ORGAN_NAMES.filter((name) => name !== 'heart') }],
    ['the organ drains', { draining: ['muscle'] }],
    ['heart was frozen meanwhile', { silent: ['muscle'], freezeMs: 5000 }],
  ])('blames nobody if %s', async (_, changes) => {
    const { rounds, misses, states } = await setUp();
    await rounds(1);
    await rounds(4, changes);
    expect([misses('muscle'), await states()]).toEqual([0, []]);
  });

  test('has no say once heart has fallen silent', async () => {
    const { rounds, misses } = await setUp();
    await rounds(3, { silent: ['muscle'], aheadMs: -60_000 });
    expect(misses('muscle')).toBeUndefined();
  });

  test('does not close a breaker that real calls opened', async () => {
    const { rounds, states, breakers } = await setUp();
    for (const _ of [1, 2]) await breakers.report('organ:muscle', { outcome: 'failure', cause: 'broken' });
    await rounds(1, { silent: ['muscle'] });
    await rounds(1, { silent: [] });
    expect(await states()).toEqual(['organ:muscle open']);
  });
});

test('an event stays in the outbox until the spine has taken it, and its id for good', async () => {
  const place = project(
    {
      '../home/workflows/live.json': {
        name: 'live',
        on: { event: 'tick' },
        nodes: { a: { type: 'gate', if: 'true' } },
      },
    },
    { config: SERVED },
  );
  const opened = [];
  onTestFinished(async () => {
    for (const member of opened.reverse()) await member.close();
  });
  async function up(name) {
    const member = openMember(name, { home: place.home, warn: vi.fn() });
    opened.push(member);
    await member.start(vi.fn());
    return member;
  }
  const nerves = await up('nerves');
  const ask = (name, input = {}) => nerves.call(name, input, { caller });
  const due = async () => (await ask('nerves.prune', { max_age_days: 0 })).removed[0].count;
  const ended = async () => (await ask('spine.runs', { status: 'succeeded' })).runs.length;

  const spine = await up('spine');
  await ask('nerves.publish', { event: 'tick', id: 'taken' });
  await until(async () => (await ended()) === 1 && (await due()) === 1);
  await spine.stop();
  await ask('nerves.publish', { event: 'tick', id: 'waiting' });
  await until(async () => (await ask('nerves.tail', { event: 'tick' })).events.length === 2);
  expect(await due()).toBe(0);

  await up('spine');
  await until(async () => (await ended()) === 2 && (await due()) === 1);
  expect(await ask('nerves.publish', { event: 'tick', id: 'taken' })).toMatchObject({ duplicate: true });

  // Muscle, immune, brain and mouth are not up.
  const heart = await up('heart');
  const { organs } = await heart.call('heart.gc', { max_age_days: 0 }, { caller });
  expect(organs.filter(({ error }) => error)).toMatchObject([
    { organ: 'immune', error: { code: 'unavailable' } },
    { organ: 'brain', error: { code: 'unavailable' } },
    { organ: 'mouth', error: { code: 'unavailable' } },
    { organ: 'eyes', error: { code: 'unavailable' } },
    { organ: 'healing', error: { code: 'unavailable' } },
  ]);
  expect(await ended()).toBe(0);
  await ask('nerves.publish', { event: 'tick' });
  await until(async () => (await ask('nerves.tail', { event: 'spine.run.completed' })).events.length === 3);
});

/** On this signal the process stops reading from the bus, and still answers body. */
const DEAFEN = `
  const { Socket } = require('node:net');
  process.on('SIGUSR2', () => {
    const { emit } = Socket.prototype;
    Socket.prototype.emit = function (name, ...rest) {
      return name === 'data' && this.remotePort ? true : emit.call(this, name, ...rest);
    };
  });`;

test('body replaces an organ that is alive but takes no calls, and no other', async () => {
  const place = meshProject(
    { 'deafen.cjs': DEAFEN },
    { config: '[heart]\nping_secs = 1\n[body]\ndrain_timeout_secs = 1' },
  );
  await place.start(['start'], { env: { NODE_OPTIONS: `--require ${join(place.cwd, 'deafen.cjs')}` } }).done;
  const { pid } = await until(async () => {
    const immune = await place.organ('immune');
    return immune.ping?.latency_ms > 0 && immune;
  });
  process.kill(pid, 'SIGUSR2');
  await until(async () =>
    /immune +unresponsive .* silent since \d{4}-/.test((await place.cli('status')).stdout),
  );
  expect((await place.replaced('immune', pid)).last_error.message).toMatch(/^Missed \d+ pings/);
  const { organs } = await place.json('status');
  expect(organs.filter(({ restarts }) => restarts > 0).map(({ name }) => name)).toEqual(['immune']);

  const app = await place.open();
  await expect(app.call('spine.prune', { max_age_days: 0 })).rejects.toMatchObject({ code: 'unavailable' });
});
