// What happens inside one sample's process. Every engine goes through this same code.

import { writeSync } from 'node:fs';

/** @typedef {{ runs: number, steps: number }} Work */
/** @typedef {Work & { warmUp: Work[] }} Shape */

/** @typedef {{ workMs: number, peakBytes: number }} Report */

/**
 * Defines a workflow of `steps` durable steps in sequence, each of which hands the last one's result to `addOne`.
 * What it returns runs that workflow from the number `first`, and gives the last result.
 * @typedef {(steps: number) => (first: number) => Promise<unknown>} Define
 */

const [BRIEF, SEQUENCE, CROWD] = [
  { runs: 1, steps: 10 },
  { runs: 1, steps: 200 },
  { runs: 200, steps: 10 },
];

/** @satisfies {Record<string, Shape>} */
export const SHAPES = {
  sequence: { ...SEQUENCE, warmUp: [BRIEF] },
  crowd: { ...CROWD, warmUp: [BRIEF] },
  warmCrowd: { ...CROWD, warmUp: [CROWD, CROWD, CROWD, CROWD] },
  fresh: { runs: 1, steps: 3, warmUp: [] },
  long: { runs: 1, steps: 2000, warmUp: [BRIEF] },
};

/** @typedef {keyof typeof SHAPES} ShapeName */

/** Where the engine keeps its records: a folder, or the URL of a database. */
export const store = process.env.BENCH_STORE ?? '';

let calls = 0;

/**
 * The work of every step.
 * @param {number} count
 * @returns {Promise<number>}
 */
export async function addOne(count) {
  calls++;
  return count + 1;
}

/**
 * Gives the milliseconds from the start of the first run to the result of the last. Throws if the work was not done.
 * @param {Define} define
 * @param {Work} shape
 * @returns {Promise<number>}
 */
async function time(define, { runs, steps }) {
  const run = define(steps);
  calls = 0;
  const startedMs = performance.now();
  const results = await Promise.all(Array.from({ length: runs }, (_, first) => run(first)));
  const elapsedMs = performance.now() - startedMs;

  if (calls !== runs * steps) throw new Error(`${calls} steps ran, not ${runs * steps}`);
  for (const [first, result] of results.entries())
    if (result !== first + steps) throw new Error(`A run gave ${result}, not ${first + steps}`);
  return elapsedMs;
}

/**
 * Runs the shape that the command line names, prints a `Report` and exits, so that no engine pays for shutting down.
 * @param {Define} define
 * @returns {Promise<never>}
 */
export async function measure(define) {
  const shape = SHAPES[/** @type {ShapeName} */ (process.argv[2])];
  for (const work of shape.warmUp) await time(define, work);
  const workMs = await time(define, shape);
  writeSync(1, `\n${JSON.stringify({ workMs, peakBytes: process.resourceUsage().maxRSS * 1024 })}`);
  process.exit(0);
}
