// Measures the mesh on real processes, and a step through it beside Temporal. The method is in docs/benchmarks.md.
// Usage: node bench/mesh.mjs [start] [kill] [idle] [step], after npm run build. With no part named, it runs all.
// The tables go to stdout and progress to stderr.

import { measureIdle } from './mesh/idle.mjs';
import { measureKills, measureStart } from './mesh/readiness.mjs';
import { measureSteps } from './mesh/steps.mjs';
import { needTemporal } from './mesh/temporal.mjs';
import { hardware, scratchFolder, table } from './support.mjs';

/** @typedef {[target: string, measured: string, met: boolean]} Verdict */
/** @typedef {{ figures: string, verdicts: Verdict[] }} Findings */

/** @type {Record<string, (scratch: string) => Promise<Findings>>} */
const PARTS = { start: measureStart, kill: measureKills, idle: measureIdle, step: measureSteps };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (!names.every((name) => Object.hasOwn(PARTS, name))) {
  console.error(`Usage: node bench/mesh.mjs [${Object.keys(PARTS).join('] [')}]`);
  process.exit(2);
}
if (names.includes('step')) needTemporal();

const scratch = scratchFolder();
/** @type {string[][]} */
const results = [];
console.log(hardware);
for (const [name, measure] of Object.entries(PARTS)) {
  if (!names.includes(name)) continue;
  const { figures, verdicts } = await measure(scratch);
  console.log(`\n${figures}`);
  results.push(...verdicts.map(([target, measured, met]) => [target, measured, met ? 'met' : 'MISSED']));
}
console.log(`\n${table(['Target', 'Measured', 'Result'], results)}`);
