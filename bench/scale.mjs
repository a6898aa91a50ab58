// Everyday commands on a home with 110,000 runs, beside one with none. The method is in docs/benchmarks.md.
// Usage: node bench/scale.mjs, after npm run build.

import { open } from 'autonomic';
import { freshPlace, Mesh, serve } from './mesh/driver.mjs';
import { autonomic, hardware, median, rounded, scratchFolder, summary, table, timeMs } from './support.mjs';

/** @typedef {import('./mesh/driver.mjs').Place} Place */

const [FINISHED, WAITING, AT_ONCE, ROUNDS] = [100_000, 10_000, 250, 9];

const work = { type: 'tool', call: 'work' };
const DONE = {
  name: 'done',
  nodes: { one: work, two: { ...work, needs: 'one' }, three: { ...work, needs: 'two' } },
};
const ASKS = { name: 'asks', nodes: { one: work, ask: { type: 'approval', needs: 'one', timeout: '30d' } } };
const LISTENS = { name: 'listens', nodes: { hear: { type: 'event', wait: 'bench.never', timeout: '30d' } } };

/** @type {(place: Place, workflow: object, count: number) => Promise<string[]>} */
async function store({ home, cwd }, workflow, count) {
  const app = await open({ home, functions: { work: () => 'done' } });
  /** @type {string[]} */
  const ids = [];
  while (ids.length < count) {
    const batch = Array.from({ length: Math.min(AT_ONCE, count - ids.length) }, () =>
      app.run(workflow, { cwd }),
    );
    ids.push(...(await Promise.all(batch)).map(({ id }) => id));
  }
  await app.close();
  return ids;
}

const scratch = scratchFolder();
const [empty, full] = [freshPlace(scratch), freshPlace(scratch)];
console.error('Filling a home');
await store(full, LISTENS, WAITING / 2);
// The runs that are approved are among the oldest. Each round takes one.
const asked = new Map([
  [empty, await store(empty, ASKS, ROUNDS)],
  [full, await store(full, ASKS, WAITING / 2 + ROUNDS)],
]);
await store(full, DONE, FINISHED);

/** @type {Record<string, (place: Place) => Promise<number>>} */
const TRIALS = {
  async '`serve`, until it is ready'(place) {
    const startedMs = performance.now();
    const server = await serve(place);
    const readyMs = performance.now() - startedMs;
    await server.stop();
    return readyMs;
  },
  async '`start`, until the mesh is ready'(place) {
    const mesh = new Mesh(scratch, place);
    return timeMs(() => mesh.start()).finally(mesh.stop);
  },
  '`runs`': ({ home }) => timeMs(() => autonomic(home, ['runs'])),
  '`runs --status waiting`': ({ home }) => timeMs(() => autonomic(home, ['runs', '--status', 'waiting'])),
  // It exits 0 only if the run has succeeded.
  '`approve`': (place) =>
    timeMs(() => autonomic(place.home, ['approve', asked.get(place)?.shift() ?? '', 'ask'])),
};

const rows = [];
for (const [name, trial] of Object.entries(TRIALS)) {
  console.error(name);
  /** @type {[number[], number[]]} */
  const [few, many] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    few.push(await trial(empty));
    many.push(await trial(full));
  }
  rows.push([name, summary(few), summary(many), rounded(median(many) / median(few))]);
}
const { counts } = JSON.parse(autonomic(full.home, ['spine', 'overview', '--limit', '0', '--json']));
console.log(
  `${hardware}. The full home ended with ${counts.succeeded} finished and ${counts.waiting} waiting runs.\n`,
);
console.log(table(['Median (least–most), ms', 'Empty', 'Full', 'Ratio'], rows));
