// Times a sandboxed command beside bare bubblewrap, and `muscle exec` as a whole process beside srt.
// Usage: node bench/sandbox.mjs, after npm run build. srt needs socat and ripgrep.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { open } from 'autonomic';
import { hardware, here, median, timeMs } from './support.mjs';

/** @typedef {Record<string, () => number | Promise<number>>} Subjects Each takes one sample, in ms. */

const ROUNDS = 15;
const BATCH = 50;

const scratch = mkdtempSync(join(tmpdir(), 'autonomic-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
const [cwd, otherCwd, home] = [join(scratch, 'project'), join(scratch, 'other'), join(scratch, 'home')];
for (const folder of [cwd, otherCwd]) execFileSync('git', ['init', '--quiet', folder]);
mkdirSync(home);
const settings = join(scratch, 'srt.json');
const network = { allowedDomains: [], deniedDomains: [] };
writeFileSync(
  settings,
  JSON.stringify({ network, filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] } }),
);

// Nothing else is inherited: NODE_EXTRA_CA_CERTS would slow every start of Node.
const env = { PATH: process.env.PATH, HOME: process.env.HOME, AUTONOMIC_HOME: home };
const BARE = [
  '--ro-bind',
  '/',
  '/',
  '--dev',
  '/dev',
  '--proc',
  '/proc',
  '--bind',
  cwd,
  cwd,
  '--unshare-all',
  '--die-with-parent',
];

/** @returns {Promise<void>} */
async function bareBatch() {
  for (let done = 0; done < BATCH; done++) {
    const [code] = await once(spawn('bwrap', [...BARE, 'true'], { env }), 'close');
    if (code !== 0) throw new Error(`bwrap exited with code ${code}`);
  }
}

/**
 * Opening and closing count too, so whatever is built ahead of time is paid for within the batch.
 * @param {string[]} folders Used in turn.
 * @returns {Promise<void>}
 */
async function ourBatch(folders) {
  const app = await open({ home });
  for (let done = 0; done < BATCH; done++) {
    const result = await app.call('muscle.exec', { command: 'true', cwd: folders[done % folders.length] });
    if (result.exit_code !== 0 || result.sandbox !== 'seccomp') throw new Error(JSON.stringify(result));
  }
  await app.close();
}

/** @type {(batch: () => Promise<void>) => () => Promise<number>} */
const perCommand = (batch) => async () => (await timeMs(batch)) / BATCH;

// Given a socket for its input, the bash that srt starts would read ~/.bashrc, and look slow for it.
/** @type {(...args: string[]) => () => Promise<number>} */
const node =
  (...args) =>
  () =>
    timeMs(() => execFileSync(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] }));

/**
 * Prints a table, and whether the second subject is within `target` times the first.
 * The subjects take turns, so that a busy spell of the machine slows them alike.
 * @param {string} title
 * @param {number} target
 * @param {Subjects} subjects
 * @returns {Promise<void>}
 */
async function compare(title, target, subjects) {
  const rows = Object.entries(subjects).map(([name, sample]) => ({
    name,
    sample,
    times: /** @type {number[]} */ ([]),
  }));
  for (const { sample } of rows) await sample();
  for (let round = 0; round < ROUNDS; round++) for (const row of rows) row.times.push(await row.sample());

  const [peerMs = Number.NaN, ourMs = Number.NaN] = rows.map(({ times }) => median(times));
  console.log(`\n| ${title}, median of ${ROUNDS} | ms | Least–most | Ratio |\n| --- | --- | --- | --- |`);
  for (const { name, times } of rows) {
    const range = `${Math.min(...times).toFixed(1)}–${Math.max(...times).toFixed(1)}`;
    console.log(
      `| ${name} | ${median(times).toFixed(1)} | ${range} | ${(median(times) / peerMs).toFixed(2)} |`,
    );
  }
  console.log(
    `\nThe target of at most ${target} is ${ourMs / peerMs <= target ? 'met' : 'missed'} by: ${rows[1]?.name}.`,
  );
}

const bubblewrap = execFileSync('bwrap', ['--version'], { encoding: 'utf8' }).trim();
console.log(`${hardware}, ${bubblewrap}`);

await compare(`A command among ${BATCH} in a row`, 1.5, {
  'Bare bubblewrap': perCommand(bareBatch),
  'Autonomic, in one workspace': perCommand(() => ourBatch([cwd])),
  'Autonomic, in two by turns, so nothing is built ahead': perCommand(() => ourBatch([cwd, otherCwd])),
});
await compare('A whole process', 0.5, {
  '`srt true`': node(here('../node_modules/.bin/srt'), '--settings', settings, 'true'),
  '`autonomic muscle exec true`': node(here('../dist/autonomic.cjs'), 'muscle', 'exec', 'true'),
  '`node -e 0`': node('-e', '0'),
});
