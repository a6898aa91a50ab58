// What Linux knows about processes.

import { readdirSync, readFileSync } from 'node:fs';

/** @typedef {{ pid: number, parent: number, program: string, endedChildrenMs: number }} Process */

const TICK_MS = 10;

/** @type {(values: number[]) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * Nothing once it has ended, even if its parent has not yet collected it.
 * @param {number} pid
 * @returns {Process | undefined}
 */
function inspect(pid) {
  try {
    const [, program = '', rest = ''] =
      /\((.*)\) (.*)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? [];
    const fields = rest.split(' ');
    const endedChildrenMs = sum(fields.slice(13, 15).map(Number)) * TICK_MS;
    return fields[0] === 'Z' ? undefined : { pid, parent: Number(fields[1]), program, endedChildrenMs };
  } catch {
    return undefined;
  }
}

/**
 * Each process comes after its parent.
 * @param {(number | null)[]} roots
 * @returns {Process[]}
 */
export function withDescendants(roots) {
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
  const all = pids.flatMap((pid) => inspect(pid) ?? []);
  const found = new Set(all.filter(({ pid }) => roots.includes(pid)));
  for (const { pid } of found) for (const other of all) if (other.parent === pid) found.add(other);
  return [...found];
}

/** @type {(pid: number) => number} */
export const pssMb = (pid) =>
  (Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1]) * 1024) / 1e6;

/**
 * What it alone holds. Unlike PSS, this does not move as other processes come to share Node's code.
 * @type {(pid: number) => number}
 */
export const ownMb = (pid) =>
  (Number(/^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;

/**
 * The processor time of its threads, which the scheduler counts in nanoseconds, and of its children that have ended.
 * @param {number} pid
 * @returns {number}
 */
export function cpuMs(pid) {
  const threadsNs = readdirSync(`/proc/${pid}/task`).map((thread) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10),
  );
  return sum(threadsNs) / 1e6 + (inspect(pid)?.endedChildrenMs ?? 0);
}
