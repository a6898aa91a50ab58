// Measures durable workflows beside LangGraph JS, DBOS and Temporal. The method is in docs/benchmarks.md.
// Usage: npm run bench [-- CHART.svg]. The tables go to stdout and progress to stderr.

import { execFile } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { needTemporal, startTemporal } from './mesh/temporal.mjs';
import { hardware, here, installPeers, scratchFolder } from './support.mjs';
import { chart } from './workflows/chart.mjs';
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

needTemporal();
installPeers('peers');

const scratch = scratchFolder();
const postgres = await startPostgres(join(scratch, 'postgres'));
process.prependListener('exit', postgres.stop);

/** @type {() => string} */
const folder = () => mkdtempSync(join(scratch, 'store-'));
/** @type {(name: string, script: string, store?: string) => Subject} */
const subject = (name, script, store = folder()) => ({ name, script, store, samples: [] });

const ours = subject('Autonomic', 'workflows/autonomic.mjs');
const onPostgres = subject('Autonomic on PostgreSQL', ours.script);
writeFileSync(join(onPostgres.store, 'config.toml'), `[database]\nurl = "${postgres.create('autonomic')}"\n`);
const langGraph = subject('LangGraph JS', 'peers/langgraph.mjs');
const dbos = subject('DBOS', 'peers/dbos.mjs', postgres.create('dbos'));
const subjects = [ours, onPostgres, langGraph, dbos];

// Not counted: each engine makes its tables, and its code reaches the page cache.
for (const each of subjects) await sample(each, 'fresh');

/** @type {number[]} */
const floorsMs = [];
for (let round = 0; round < ROUNDS; round++) {
  console.error(`Round ${round + 1} of ${ROUNDS}`);
  const first = round % subjects.length;
  const order = [...subjects.slice(first), ...subjects.slice(0, first)];
  for (const shape of /** @type {const} */ (['fresh', 'crowd', 'sequence', 'warmCrowd']))
    for (const each of order) each.samples.push(await sample(each, shape));
  ours.samples.push(await sample(ours, 'long'));
  floorsMs.push(appendAndFsyncMs(join(scratch, 'floor')));
}

// Its server works on after a sample, and would slow the others'. So it comes last, and for fewer rounds.
console.error('Temporal');
const server = await startTemporal(folder());
const temporal = subject('Temporal', 'peers/temporal/sample.mjs', server.address);
await sample(temporal, 'fresh');
for (let round = 0; round < 3; round++)
  for (const shape of /** @type {const} */ (['fresh', 'sequence', 'crowd']))
    temporal.samples.push(await sample(temporal, shape));
server.stop();

console.log(`${hardware}, PostgreSQL ${postgres.version}, Temporal ${server.version}\n`);
console.log(report({ ours, onPostgres, dbos, peers: [langGraph, dbos, temporal], floorsMs }));
if (process.argv[2]) writeFileSync(process.argv[2], chart([...subjects, temporal]));
