// What a mesh costs once its work is done.

import { setTimeout as sleep } from 'node:timers/promises';
import { median, rounded, summary, table, timeMs } from '../support.mjs';
import { Mesh } from './driver.mjs';
import { cpuMs, pssMb, sum } from './processes.mjs';
import { exercise } from './work.mjs';

/** @typedef {Map<string, number>} Readings By the name of the process. */
/** @typedef {{ afterWorkMb: Readings, idleMb: Readings, idlePercent: Readings }} Sample */

const ROUNDS = 3;
const SETTLE_MS = 30_000;
const WINDOW_MS = 60_000;
const TOTAL = 'In all';

/**
 * @param {Mesh} mesh
 * @param {(pid: number) => number} meter
 * @returns {Readings}
 */
function read(mesh, meter) {
  const readings = new Map([...mesh.processes()].map(([name, pids]) => [name, sum(pids.map(meter))]));
  return readings.set(TOTAL, sum([...readings.values()]));
}

/**
 * @param {Mesh} mesh
 * @returns {Promise<Sample>}
 */
async function sample(mesh) {
  await exercise(mesh);
  const afterWorkMb = read(mesh, pssMb);
  await sleep(SETTLE_MS);
  const idleMb = read(mesh, pssMb);
  const before = read(mesh, cpuMs);
  const windowMs = await timeMs(() => sleep(WINDOW_MS));
  const idlePercent = read(mesh, cpuMs);
  for (const [name, ms] of idlePercent)
    idlePercent.set(name, (100 * (ms - (before.get(name) ?? 0))) / windowMs);

  const { organs } = await mesh.call('body.status', {});
  if (organs.some(({ state, restarts }) => state !== 'healthy' || restarts > 0))
    throw new Error(`The mesh did not stay healthy: ${JSON.stringify(organs)}`);
  return { afterWorkMb, idleMb, idlePercent };
}

/**
 * @param {string} scratch
 * @returns {Promise<import('../mesh.mjs').Findings>}
 */
export async function measureIdle(scratch) {
  /** @type {Sample[]} */
  const samples = [];
  for (let round = 1; round <= ROUNDS; round++) {
    console.error(`Idle: round ${round} of ${ROUNDS}, for ${(SETTLE_MS + WINDOW_MS) / 1000} s`);
    const mesh = new Mesh(scratch);
    mesh.start();
    samples.push(await sample(mesh));
    mesh.stop();
  }

  /** @type {(figure: keyof Sample, name: string) => number[]} */
  const valuesOf = (figure, name) => samples.map((each) => each[figure].get(name) ?? Number.NaN);
  const rows = [...(samples[0]?.idleMb.keys() ?? [])].map((name) => [
    name,
    summary(valuesOf('afterWorkMb', name)),
    summary(valuesOf('idleMb', name)),
    summary(valuesOf('idlePercent', name)),
  ]);
  const [memory, processor] = [median(valuesOf('idleMb', TOTAL)), median(valuesOf('idlePercent', TOTAL))];
  return {
    figures: table(
      ['Median (least–most)', 'PSS as work ends, MB', 'PSS idle, MB', 'Idle, % of a core'],
      rows,
    ),
    verdicts: [
      ['Idle: under 300 MB', `${rounded(memory)} MB`, memory < 300],
      ['Idle: under 1% of a core', `${rounded(processor)}%`, processor < 1],
    ],
  };
}
