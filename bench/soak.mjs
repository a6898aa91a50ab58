// Whether memory stays flat under steady work, in `serve` and in a mesh. The method is in docs/benchmarks.md.
// Usage: node bench/soak.mjs [MINUTES], after npm run build.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { callApi, freshPlace, Mesh, serve } from './mesh/driver.mjs';
import { ownMb, sum } from './mesh/processes.mjs';
import { CHECK, COMMAND } from './mesh/work.mjs';
import { hardware, median, rounded, scratchFolder, table } from './support.mjs';

/** @typedef {{ name: string, url: string, home: string, cwd: string, pids: number[], readingsMb: number[] }} Subject */

const MINUTES = Number(process.argv[2] ?? 20);
const [ROUND_MS, READING_MS, PERIODS] = [400, 5000, 5];

const check = { type: 'tool', ...CHECK };
const TRIGGERED = { on: { event: 'order.placed' }, nodes: { a: check, b: { ...check, needs: 'a' } } };
const APPROVED = {
  name: 'approved',
  nodes: {
    build: { type: 'tool', ...COMMAND },
    ask: { type: 'approval', needs: 'build', timeout: '1h' },
    each: { ...check, needs: 'ask', for_each: [1, 2, 3] },
    tell: { type: 'event', emit: 'order.placed', needs: 'each' },
  },
};

/**
 * A run with a command and an approval, which triggers a second, and a third of a new workflow that is left waiting.
 * @type {(subject: Subject) => Promise<void>}
 */
async function round(subject) {
  const { id } = await callApi(subject, 'spine.run', { workflow: APPROVED, cwd: subject.cwd });
  const { status } = await callApi(subject, 'spine.approve', { run: id, node: 'ask' });
  if (status !== 'succeeded') throw new Error(`Run ${id} is ${status}`);
  const left = { name: 'left', nodes: { [id]: { type: 'approval', timeout: '30d' } } };
  await callApi(subject, 'spine.run', { workflow: left, cwd: subject.cwd });
}

const scratch = scratchFolder();
const [place, mesh] = [freshPlace(scratch), new Mesh(scratch)];
for (const { home } of [place, mesh]) {
  mkdirSync(join(home, 'workflows'));
  writeFileSync(join(home, 'workflows', 'triggered.json'), JSON.stringify(TRIGGERED));
}
const server = await serve(place);
mesh.start();
const { url, home, cwd } = mesh;
const organs = [...mesh.processes().keys()].filter((name) => name !== 'nats-server');
/** @type {Subject[]} */
const subjects = [
  { name: '`serve`', ...place, url: server.url, pids: [server.pid], readingsMb: [] },
  { name: "The mesh's organs", url, home, cwd, pids: organs.map((name) => mesh.pidOf(name)), readingsMb: [] },
];
const parts = ['spine', 'nats-server'].map((name) => ({
  name: `Its ${name}`,
  pids: [mesh.pidOf(name)],
  readingsMb: [],
}));
const meters = [...subjects, ...parts];
const reading = setInterval(() => {
  for (const { pids, readingsMb } of meters) /** @type {number[]} */ (readingsMb).push(sum(pids.map(ownMb)));
}, READING_MS);
const endMs = performance.now() + MINUTES * 60_000;
while (performance.now() < endMs) await Promise.all([...subjects.map(round), sleep(ROUND_MS)]);
clearInterval(reading);

const periods = Array.from({ length: PERIODS }, (_, index) => index);
const rows = meters.map(({ name, readingsMb }) => {
  const size = readingsMb.length / PERIODS;
  return [
    name,
    ...periods.map((index) => rounded(median(readingsMb.slice(index * size, (index + 1) * size)))),
  ];
});
const spans = periods.map((index) => `${(index * MINUTES) / PERIODS}–${((index + 1) * MINUTES) / PERIODS}`);
console.log(`${hardware}\n\n${table(['Median private MB, by minutes', ...spans], rows)}\n`);
for (const subject of subjects)
  console.log(subject.name, JSON.stringify((await callApi(subject, 'spine.overview', { limit: 0 })).counts));
await server.stop();
mesh.stop();
