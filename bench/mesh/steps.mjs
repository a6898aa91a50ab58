// What one more step adds to a run, through the mesh and in Temporal.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from 'autonomic';
import { here, median, rounded, summary, table, timeMs } from '../support.mjs';
import { appendAndFsyncMs } from '../workflows/floor.mjs';
import { freshPlace, Mesh } from './driver.mjs';
import { startTemporal } from './temporal.mjs';
import { CHECK, COMMAND, runChain } from './work.mjs';

/** @typedef {{ run(kind: 'local' | 'normal', steps: number): Promise<unknown>, close(): Promise<void> }} Worker */
/** @typedef {(address: string) => Promise<Worker>} StartWorker */
/** @typedef {{ name: string, run(steps: number): Promise<unknown>, stepsMs: number[], shortsMs: number[] }} Subject */

const ROUNDS = 9;
const WARM_UP_ROUNDS = 3;
const [SHORT, LONG] = [10, 210];
/** For what an engine still does after a run has returned, which would slow the next sample. */
const PAUSE_MS = 200;

/** @type {(name: string, run: Subject['run']) => Subject} */
const subject = (name, run) => ({ name, run, stepsMs: [], shortsMs: [] });

/**
 * Throws if a step can end while immune's process is frozen, since it then never left spine's.
 * @param {Mesh} mesh
 * @returns {Promise<void>}
 */
async function confirmStepsCross(mesh) {
  const pid = mesh.pidOf('immune');
  process.kill(pid, 'SIGSTOP');
  const run = runChain(mesh, CHECK, 1);
  const first = await Promise.race([run, sleep(500, 'waiting')]).finally(() => process.kill(pid, 'SIGCONT'));
  if (first !== 'waiting') throw new Error('A step of immune.check did not cross the bus');
  await run;
}

/**
 * @param {Subject} subject
 * @param {number} steps
 * @returns {Promise<number>}
 */
async function runMs({ run }, steps) {
  await sleep(PAUSE_MS);
  return timeMs(() => run(steps));
}

/**
 * @param {Subject[]} subjects
 * @returns {Promise<void>}
 */
async function takeTurns(subjects) {
  console.error('Step: warming up');
  for (let round = 0; round < WARM_UP_ROUNDS; round++) for (const { run } of subjects) await run(LONG);
  for (let round = 0; round < ROUNDS; round++) {
    console.error(`Step: round ${round + 1} of ${ROUNDS}`);
    const first = round % subjects.length;
    for (const each of [...subjects.slice(first), ...subjects.slice(0, first)]) {
      const [shortMs, longMs] = [await runMs(each, SHORT), await runMs(each, LONG)];
      each.shortsMs.push(shortMs);
      each.stepsMs.push((longMs - shortMs) / (LONG - SHORT));
    }
  }
}

/**
 * @param {string} scratch
 * @returns {Promise<import('../mesh.mjs').Findings>}
 */
export async function measureSteps(scratch) {
  const server = await startTemporal(scratch);
  /** @type {{ startWorker: StartWorker }} */
  const { startWorker } = await import(here('peers/temporal/worker.mjs'));
  const worker = await startWorker(server.address);
  const { home, cwd } = freshPlace(scratch);
  const app = await open({ home });
  const mesh = new Mesh(scratch);
  mesh.start();

  const ours = subject('Autonomic, `immune.check` through the mesh', (steps) => runChain(mesh, CHECK, steps));
  const peer = subject('Temporal, a local activity', (steps) => worker.run('local', steps));
  const subjects = [
    ours,
    peer,
    subject('Temporal, an activity', (steps) => worker.run('normal', steps)),
    subject('Autonomic, `immune.check` embedded', (steps) => runChain({ call: app.call, cwd }, CHECK, steps)),
    subject('Autonomic, sandboxed `true` through the mesh', (steps) => runChain(mesh, COMMAND, steps)),
  ];
  await takeTurns(subjects);
  await confirmStepsCross(mesh);
  mesh.stop();
  await Promise.all([app.close(), worker.close()]);
  server.stop();

  const rows = subjects.map(({ name, stepsMs, shortsMs }) => [name, summary(stepsMs), summary(shortsMs)]);
  const floorMs = appendAndFsyncMs(join(scratch, 'floor'));
  const share = median(ours.stepsMs) / median(peer.stepsMs);
  return {
    figures: [
      table(['Median (least–most), ms', 'A step', `A whole run of ${SHORT}`], rows),
      `Temporal's server is ${server.version}. The disk alone, append and fsync: ${rounded(floorMs)} ms.`,
    ].join('\n\n'),
    verdicts: [['A step is faster than a local activity', `${rounded(share)} of the time`, share < 1]],
  };
}
