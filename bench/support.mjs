import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { availableParallelism, constants, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;

/** @type {(path: string) => string} */
export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** @type {(values: number[]) => number} */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** @type {(text: string) => any[]} */
export const parseLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** @type {(value: number) => string} */
export const rounded = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

/** @type {(values: number[]) => string} */
export const summary = (values) =>
  values.length === 0
    ? ''
    : `${rounded(median(values))} (${rounded(Math.min(...values))}–${rounded(Math.max(...values))})`;

/**
 * @param {string[]} head
 * @param {string[][]} rows
 * @returns {string}
 */
export function table(head, rows) {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column]?.length ?? 0)));
  return [head, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

/**
 * @param {() => unknown} work
 * @returns {Promise<number>}
 */
export async function timeMs(work) {
  const startedMs = performance.now();
  await work();
  return performance.now() - startedMs;
}

/** @returns {Promise<number>} */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  await once(server.close(), 'close');
  return port;
}

/**
 * A folder that is removed at exit. From now on a signal is an exit too, so that every such listener runs.
 * @returns {string}
 */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'autonomic-bench-'));
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP']))
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/**
 * @param {string} folder Relative to bench/.
 * @returns {void}
 */
export function installPeers(folder) {
  const cwd = here(folder);
  if (spawnSync('npm', ['ls'], { cwd }).status === 0) return;
  console.error(`Installing the peers in bench/${folder}. One that has to be compiled takes a few minutes.`);
  execFileSync('npm', ['install', '--no-audit', '--no-fund'], { cwd, stdio: ['ignore', 2, 2] });
}

/**
 * Runs the built command in a home, and gives what it printed.
 * @param {string} home
 * @param {string[]} words
 * @param {string} [input]
 * @returns {string}
 */
export function autonomic(home, words, input) {
  return execFileSync(process.execPath, [here('../dist/autonomic.cjs'), ...words], {
    cwd: tmpdir(),
    env: { ...process.env, AUTONOMIC_HOME: home },
    input,
    stdio: ['pipe', 'pipe', 'inherit'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
}
