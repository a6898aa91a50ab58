// How soon the mesh serves: after `start`, and after one of its processes is killed.

import { setTimeout as sleep } from 'node:timers/promises';
import { median, rounded, summary, table, timeMs } from '../support.mjs';
import { Mesh } from './driver.mjs';
import { CALLS, exercise } from './work.mjs';

/** @typedef {import('../mesh.mjs').Findings} Findings */

const ROUNDS = 5;
const TARGET_MS = 3000;
const GIVE_UP_MS = 30_000;
/** Time for a call to reach a process, or for the others to see its sockets close. */
const MOMENT_MS = 100;
const VICTIMS = [...Object.keys(CALLS), 'nats-server'];

/**
 * @param {string} target
 * @param {number[][]} timesMs
 * @returns {import('../mesh.mjs').Verdict}
 */
function judge(target, timesMs) {
  const slowestMs = Math.max(...timesMs.map(median));
  return [target, `${rounded(slowestMs / 1000)} s for the slowest`, slowestMs <= TARGET_MS];
}

/**
 * @param {string} scratch
 * @returns {Promise<Findings>}
 */
export async function measureStart(scratch) {
  /** @type {Record<string, number[]>} */
  const timesMs = { 'A fresh home': [], 'A used home': [] };
  for (let round = 1; round <= ROUNDS; round++) {
    console.error(`Start: round ${round} of ${ROUNDS}`);
    const mesh = new Mesh(scratch);
    for (const times of Object.values(timesMs)) {
      times.push(await timeMs(() => mesh.start()));
      await exercise(mesh);
      mesh.stop();
    }
  }
  const rows = Object.entries(timesMs).map(([name, times]) => [name, summary(times)]);
  return {
    figures: table(['Median (least–most), ms', '`autonomic start`'], rows),
    verdicts: [judge('Ready in 3 s', Object.values(timesMs))],
  };
}

/**
 * @param {() => Promise<unknown>} call
 * @returns {Promise<unknown>}
 */
async function untilItSucceeds(call) {
  const deadlineMs = performance.now() + GIVE_UP_MS;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (performance.now() > deadlineMs) throw error;
      await sleep(10);
    }
  }
}

/**
 * The time from the kill to the answer, for a call made after it and for one that was under way.
 * @param {Mesh} mesh
 * @param {string} victim
 * @returns {Promise<{ laterMs: number, caughtMs: number }>}
 */
async function kill(mesh, victim) {
  for (const call of Object.values(CALLS)) await call(mesh);
  const pid = mesh.pidOf(victim);
  // The bus has no operation of its own. It serves again when every organ does.
  const calls = CALLS[victim] ? [CALLS[victim]] : Object.values(CALLS);
  const answered = () => Promise.all(calls.map((call) => untilItSucceeds(() => call(mesh))));

  process.kill(pid, 'SIGSTOP');
  const caught = answered();
  await sleep(MOMENT_MS);
  process.kill(pid, 'SIGKILL');
  const [laterMs, caughtMs] = await Promise.all([
    timeMs(() => sleep(MOMENT_MS).then(answered)),
    timeMs(() => caught),
  ]);
  return { laterMs, caughtMs };
}

/**
 * @param {string} scratch
 * @returns {Promise<Findings>}
 */
export async function measureKills(scratch) {
  const mesh = new Mesh(scratch);
  mesh.start();
  await exercise(mesh);
  mesh.stop();

  /** @type {{ name: string, later: number[], caught: number[] }[]} */
  const victims = VICTIMS.map((name) => ({ name, later: [], caught: [] }));
  for (let round = 1; round <= ROUNDS; round++) {
    console.error(`Kill: round ${round} of ${ROUNDS}`);
    for (const { name, later, caught } of victims) {
      // The backoff doubles with each death, so every kill gets a mesh that has seen none.
      mesh.start();
      const { laterMs, caughtMs } = await kill(mesh, name);
      mesh.stop();
      later.push(laterMs);
      caught.push(caughtMs);
    }
  }
  const rows = victims.map(({ name, later, caught }) => [name, summary(later), summary(caught)]);
  const [later, caught] = [victims.map((each) => each.later), victims.map((each) => each.caught)];
  return {
    figures: table(['From SIGKILL to the answer, ms', 'A new call', 'A call under way'], rows),
    verdicts: [
      judge('After a kill, a new call is answered in 3 s', later),
      judge('So is a call that was under way', caught),
    ],
  };
}
