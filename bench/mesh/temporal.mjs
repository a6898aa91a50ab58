// A throwaway Temporal server on a free loopback port, with its state in a file.

import { spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, installPeers } from '../support.mjs';

const START_MS = 60_000;

/** As it comes, the server reads its task queue 20 times a second, so that an activity takes 100 ms. */
const TUNING = ['history.transferProcessorMaxPollRPS=10000', 'system.enableActivityEagerExecution=true'];

/**
 * Installs Temporal's SDK, or exits if its command line is missing.
 * @returns {void}
 */
export function needTemporal() {
  if (spawnSync('temporal', ['--version']).status !== 0) {
    console.error(`This needs Temporal's command line, and there is no "temporal" on PATH.
Get it from https://temporal.io/cli, or from conda-forge:
  micromamba create -y -p ~/temporal -c conda-forge temporalio-cli && export PATH="$PATH:$HOME/temporal/bin"`);
    process.exit(2);
  }
  installPeers('peers/temporal');
}

/**
 * @param {string} folder
 * @returns {Promise<{ address: string, version: string, stop(): void }>}
 */
export async function startTemporal(folder) {
  // No TEMPORAL_ variable and no profile of the user's may lead it to another server.
  const env = { PATH: process.env.PATH, HOME: folder };
  /** @type {(...words: string[]) => import('node:child_process').SpawnSyncReturns<string>} */
  const temporal = (...words) => spawnSync('temporal', words, { env, encoding: 'utf8' });

  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const server = spawn(
    'temporal',
    [
      ...['server', 'start-dev', '--headless', '--ip=127.0.0.1', `--port=${port}`, '--log-level=never'],
      `--db-filename=${join(folder, 'temporal.db')}`,
      '--sqlite-pragma=journal_mode=WAL',
      '--sqlite-pragma=synchronous=FULL',
      ...TUNING.map((setting) => `--dynamic-config-value=${setting}`),
    ],
    { env, stdio: ['ignore', 'ignore', 'inherit'] },
  );
  const stop = () => void server.kill('SIGKILL');
  process.prependListener('exit', stop);

  const deadlineMs = performance.now() + START_MS;
  for (;;) {
    const { status, stderr } = temporal(
      'operator',
      'namespace',
      'describe',
      '-n=default',
      `--address=${address}`,
    );
    if (status === 0) break;
    if (server.exitCode !== null || performance.now() > deadlineMs)
      throw new Error(`Temporal did not start: ${stderr}`);
    await sleep(200);
  }
  return { address, version: /Server ([\d.]+)/.exec(temporal('--version').stdout)?.[1] ?? '', stop };
}
