// Measures durable workflows beside LangGraph JS and DBOS. The method is in docs/benchmarks.md.
// Usage: npm run bench. The tables go to stdout and progress to stderr.

import { execFile } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { hardware, here, installPeers, scratchFolder } from './support.mjs';
import { appendAndFsyncMs } from './workflows/floor.mjs';
import { startPostgres } from './workflows/postgres.mjs';
import { report } from './workflows/report.mjs';

/** @typedef {import('./workflows/report.mjs').Sample} Sample */
/** @typedef {import('./workflows/report.mjs').Results & { script: string, store: string }} Subject */

const ROUNDS = 5;

/**
 * One shape in a process of its own. None inherits the environment: NODE_EXTRA_CA_CERTS or
 * NODE_OPTIONS would slow every start, and a tracing key would send a peer's runs over the network.
 * @param {Subject} subject
 * @param {Sample['shape']} shape
 * @returns {Promise<Sample>}
 */
async function sample({ script, store }, shape) {
  const env = { BENCH_STORE: store };
  const startedMs = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, [here(script), shape], { env });
  const processMs = performance.now() - startedMs;
  return { shape, processMs, ...JSON.parse(stdout.slice(stdout.lastIndexOf('\n'))) };
}

installPeers('peers');

const scratch = scratchFolder();
const postgres = await startPostgres(join(scratch, 'postgres'));
process.prependListener('exit', postgres.stop);

/** @type {() => string} */
const folder = () => mkdtempSync(join(scratch, 'store-'));
/** @type {Subject} */
const ours = { name: 'Autonomic', script: 'workflows/autonomic.mjs', store: folder(), samples: [] };
/** @type {Subject[]} */
const peers = [
  { name: 'LangGraph JS', script: 'peers/langgraph.mjs', store: folder(), samples: [] },
  { name: 'DBOS', script: 'peers/dbos.mjs', store: postgres.create('dbos'), samples: [] },
];
const subjects = [ours, ...peers];

// Not counted: each engine makes its tables, and its code reaches the page cache.
for (const subject of subjects) await sample(subject, 'fresh');

/** @type {number[]} */
const floorsMs = [];
for (let round = 0; round < ROUNDS; round++) {
  console.error(`Round ${round + 1} of ${ROUNDS}`);
  const first = round % subjects.length;
  const order = [...subjects.slice(first), ...subjects.slice(0, first)];
  for (const shape of /** @type {const} */ (['fresh', 'crowd', 'sequence']))
    for (const subject of order) subject.samples.push(await sample(subject, shape));
  ours.samples.push(await sample(ours, 'long'));
  floorsMs.push(appendAndFsyncMs(join(scratch, 'floor')));
}

console.log(`${hardware}, PostgreSQL ${postgres.version}\n`);
console.log(report(ours, peers, floorsMs));
