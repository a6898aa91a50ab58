import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { KEYWORDS_ONLY } from './support/memory.ts';
import { meshProject } from './support/mesh.ts';
import { call, sh } from './support/nodes.ts';
import { client, storedToken } from './support/served.ts';

// Real processes are killed and frozen while 200 workflows run. CHAOS_SEED gives the faults another order.

const SEED = Number(process.env.CHAOS_SEED ?? 1);
const RUNS = 200;
const TARGETS = [
  'spine',
  'muscle',
  'immune',
  'heart',
  'brain',
  'mouth',
  'eyes',
  'healing',
  'nerves',
  'nats',
  'body',
];
const EFFECTS = ['first', 'second', 'third'];

/** Longer than any request waits, and shorter than body takes to step in. */
const BRIEF_MS = 8000;

const FAULTS = [
  ...TARGETS.map((target) => ({ kind: 'kill', targets: [target] })),
  // Body takes half a minute to replace a frozen organ, so several are frozen at once.
  { kind: 'freeze', targets: ['muscle', 'nats'] },
  { kind: 'hang', targets: ['spine', 'immune', 'nerves'] },
  { kind: 'freeze briefly', targets: ['spine', 'heart', 'brain', 'mouth', 'healing', 'body'] },
  { kind: 'freeze briefly', targets: ['muscle', 'nats'] },
];

/** A stopped process wakes for its SIGTERM. One that hangs does not, and so needs the SIGKILL. */
const HANG = "process.on('SIGUSR2', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));";
const SIGNALS = { kill: 'SIGKILL', hang: 'SIGUSR2', freeze: 'SIGSTOP', 'freeze briefly': 'SIGSTOP' };

function workflow(ledger, key, more) {
  // No step is idempotent, and each stays long enough after its effect for a fault to find it there.
  const effect = (name, needs) =>
    sh(`echo "$KEY ${name}" >> "$LEDGER"; sleep 0.1`, { env: { KEY: key, LEDGER: ledger }, needs });
  const nodes = {
    first: effect('first', []),
    check: call('immune.check', { with: { command: 'ls' }, needs: ['first'] }),
    note: call('brain.store', { with: { fact: key, scope: 'global' }, needs: ['first'], idempotent: true }),
    second: effect('second', ['check', 'note']),
    third: effect('third', ['second']),
  };
  return { ...more, nodes, outputs: { key } };
}

const eventually = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 100 });

test('no acknowledged run or event is lost, and no effect is repeated', { timeout: 600_000 }, async () => {
  const place = meshProject();
  const shared = join(place.cwd, 'shared');
  const ledger = join(shared, 'ledger');
  mkdirSync(shared);
  place.write(
    '../home/config.toml',
    `${place.read('../home/config.toml')}${KEYWORDS_ONLY}[muscle]\nwritable = ["${shared}"]\n`,
  );
  place.write(
    '../home/workflows/triggered.json',
    workflow(ledger, '${{ event.key }}', { name: 'triggered', on: { event: 'order.placed' } }),
  );

  const env = { NODE_OPTIONS: `--require ${place.write('hang.cjs', HANG)}` };
  async function start() {
    const { stdout } = await place.start(['start', '--json'], { env }).done;
    return client(JSON.parse(stdout).url, storedToken(place));
  }
  let api = await start();
  async function ask(name, input) {
    // A body that thaws closes its idle connections before it reads them, so none is reused.
    const { status, body } = await api.call(name, input, { headers: { connection: 'close' } });
    expect(status, JSON.stringify(body)).toBe(200);
    return body;
  }

  const acknowledged = { runs: [], events: [] };
  async function submit(number) {
    const key = `key-${number}`;
    if (number % 2 === 0) {
      const direct = workflow(ledger, key, { name: 'direct' });
      acknowledged.runs.push((await ask('spine.run', { workflow: direct, detach: true })).id);
    } else
      acknowledged.events.push((await ask('nerves.publish', { event: 'order.placed', payload: { key } })).id);
  }

  const effects = () => place.lines('shared/ledger');
  const pidOf = async (target) => (target === 'nats' ? place.natsPid() : (await place.organ(target)).pid);
  const isRunning = (pid) => place.processes().some((each) => each.pid === pid);
  const [faults] = fc.sample(fc.shuffledSubarray(FAULTS, { minLength: FAULTS.length }), {
    seed: SEED,
    numRuns: 1,
  });

  for (const [round, { kind, targets }] of faults.entries()) {
    const numbers = [...Array(RUNS).keys()].filter((number) => number % faults.length === round);
    const pids = await Promise.all(targets.map(pidOf));
    const before = effects().length;
    await Promise.all(numbers.splice(0, numbers.length / 2).map(submit));
    await eventually(() => effects().length > before + 2);

    // The other half is submitted into the fault, unless that takes the HTTP API with it.
    const takesApi = kind === 'kill' && targets.includes('body');
    const submitting = takesApi ? [] : numbers.splice(0).map(submit);
    for (const pid of pids) process.kill(pid, SIGNALS[kind]);
    if (kind === 'freeze briefly') {
      await pause(BRIEF_MS);
      for (const pid of pids) process.kill(pid, 'SIGCONT');
    } else await eventually(() => !pids.some(isRunning));
    if (takesApi) api = await start();
    await Promise.all([...submitting, ...numbers.map(submit)]);
    await eventually(async () => (await ask('body.status')).state === 'healthy');
  }

  // As an operator would, settle each step that was left in doubt by looking whether its effect is there.
  let doubts = 0;
  const runs = await eventually(async () => {
    const listed = (await ask('spine.runs', { limit: 2 * RUNS })).runs;
    for (const { id } of listed.filter(({ status }) => status === 'waiting')) {
      const { nodes } = await ask('spine.show', { run: id });
      const node = EFFECTS.find((name) => nodes[name].status === 'unknown');
      // It waits for the breaker of an organ that was killed, and goes on by itself.
      if (!node) continue;
      const [key] = /key-\d+/.exec(JSON.stringify(await ask('spine.export', { run: id })));
      const verdict = effects().includes(`${key} ${node}`) ? 'succeeded' : 'retry';
      await ask('spine.resolve', { run: id, node, [verdict]: true });
      doubts++;
    }
    return listed.length >= RUNS && listed.every(({ ended_at }) => ended_at) && listed;
  });

  expect(doubts).toBeGreaterThan(0);
  expect(runs.map(({ status }) => status)).toEqual(Array(RUNS).fill('succeeded'));
  expect(
    runs
      .filter(({ name }) => name === 'direct')
      .map(({ id }) => id)
      .sort(),
  ).toEqual(acknowledged.runs.sort());
  const due = Array.from({ length: RUNS }, (_, number) =>
    EFFECTS.map((name) => `key-${number} ${name}`),
  ).flat();
  expect(effects().sort()).toEqual(due.sort());
  const { facts } = await ask('brain.list', { limit: 2 * RUNS });
  expect(facts.map(({ source }) => source).sort()).toEqual(runs.map(({ id }) => `run:${id}`).sort());
  for (const { id } of runs) expect(await ask('spine.replay', { run: id })).toMatchObject({ ok: true });

  const onBus = async (event, pick) =>
    [...new Set((await ask('nerves.tail', { event, limit: 1000 })).events.map(pick))].sort();
  const completed = () => onBus('spine.run.completed', ({ payload }) => payload.run);
  await eventually(async () => (await completed()).length >= RUNS);
  expect(await completed()).toEqual(runs.map(({ id }) => id).sort());
  expect(await onBus('order.placed', ({ id }) => id)).toEqual(acknowledged.events.sort());
  expect((await ask('nerves.dead_letters')).letters).toEqual([]);

  await place.cli('stop');
  expect(place.processes()).toEqual([]);
  console.log(
    `Seed ${SEED}: ${faults.length} faults, ${RUNS} runs, ${due.length} effects, ${doubts} steps in doubt`,
  );
});
