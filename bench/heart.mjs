// Times a gating decision beside json-rules-engine, and a reservation beside two durable commits.
// Usage: node bench/heart.mjs
import { build } from 'esbuild';
import {
  hardware,
  here,
  installPeers,
  median,
  rounded,
  scratchFolder,
  summary,
  table,
  timeMs,
} from './support.mjs';

const ROUNDS = 15;
const TARGETS = { decisionMicros: 20, timesTwoCommits: 3 };

installPeers('peers/heart');
// What is timed here is not exported by the package, so it is built from the source.
const outfile = here('../node_modules/.cache/bench-heart.mjs');
await build({
  entryPoints: [here('heart/subjects.ts')],
  outfile,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
/** @type {import('./heart/subjects.ts')} */
const { subjectsIn } = await import(outfile);
const ours = await subjectsIn(scratchFolder());
const peer = await import(here('peers/heart/rules.mjs'));

/** @type {(name: string, work: () => unknown, times: number) => {name: string, micros: number[], measure(): Promise<void>}} */
const row = (name, work, times) => ({
  name,
  micros: [],
  async measure() {
    const ms = await timeMs(async () => {
      for (let done = 0; done < times; done++) await work();
    });
    this.micros.push((1000 * ms) / times);
  },
});

const rows = {
  calm: row('A decision, no gate on', ours.calm, 20_000),
  troubled: row('A decision, in hustle with three gates on', ours.troubled, 20_000),
  peer: row('json-rules-engine, as many thresholds', peer.decide, 2000),
  stored: row('A decision, with reading the state and the ledger', ours.stored, 2000),
  commits: row('Two durable commits', ours.commits, 300),
  reserve: row('Reserve and settle, under five budgets', ours.reserve, 300),
};
// By turns, so that the machine's moods touch all alike. The first round only warms up.
for (let round = 0; round <= ROUNDS; round++) for (const each of Object.values(rows)) await each.measure();
for (const { micros } of Object.values(rows)) micros.shift();

const decision = median(rows.troubled.micros);
const ratio = median(rows.reserve.micros) / median(rows.commits.micros);
/** @type {(isMet: boolean) => string} */
const verdict = (isMet) => (isMet ? 'met' : 'MISSED');
console.log(`${hardware}

${table(
  [`Median of ${ROUNDS} rounds (range)`, 'µs'],
  Object.values(rows).map(({ name, micros }) => [name, summary(micros)]),
)}

A decision under ${TARGETS.decisionMicros} µs: ${rounded(decision)}, ${verdict(decision < TARGETS.decisionMicros)}
Reserve and settle within ${TARGETS.timesTwoCommits} times two commits: ${rounded(ratio)}, ${verdict(ratio <= TARGETS.timesTwoCommits)}`);
