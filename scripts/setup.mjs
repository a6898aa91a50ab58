// Everything that `npm start`, `npm test` and CI need on a new machine. What is in place already is left alone.

import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';

const isRoot = process.getuid?.() === 0;

/** Debian's package for each program that is needed. */
const PROGRAMS = {
  bwrap: 'bubblewrap',
  git: 'git',
  '/usr/sbin/nats-server': 'nats-server',
  prlimit: 'util-linux',
  socat: 'socat',
  ip: 'iproute2',
  '/sbin/mke2fs': 'e2fsprogs',
};

/** What only the tests run. */
const TEST_PROGRAMS = {
  '/usr/bin/python3': 'python3',
  cc: 'build-essential',
  // Root's tests also run it as another user, who cannot reach a rustup in root's home folder.
  [isRoot ? '/usr/bin/cargo' : 'cargo']: 'cargo',
  chromium: 'chromium',
  'chromium-headless-shell': 'chromium-headless-shell',
  curl: 'curl',
  go: 'golang-go',
  openssl: 'openssl',
  pg_ctlcluster: 'postgresql',
  strace: 'strace',
};

/**
 * Output goes to stderr, which leaves stdout to the job that follows.
 * @param {string[]} words
 * @returns {void}
 */
function run([program = '', ...words]) {
  console.error(`$ ${program} ${words.join(' ')}`);
  const { status } = spawnSync(program, words, { stdio: ['inherit', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

/** @type {(program: string) => boolean} */
const isInstalled = (program) => !spawnSync(program, ['--version']).error;

/** @type {(path: string) => number} */
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/**
 * @param {string} question
 * @returns {Promise<boolean>}
 */
async function agrees(question) {
  if (!process.stdin.isTTY) return false;
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  return /^y/i.test(await lines.question(`${question} [y/N] `).finally(() => lines.close()));
}

/** @returns {Promise<void>} */
async function installPrograms() {
  const needed = { ...PROGRAMS, ...(process.env.npm_lifecycle_event === 'test' && TEST_PROGRAMS) };
  const missing = Object.entries(needed).flatMap(([program, name]) => (isInstalled(program) ? [] : [name]));
  if (missing.length === 0) return;
  const sudo = isRoot ? [] : ['sudo'];
  const install = [...sudo, 'apt-get', 'install', '-y', '-qq', '--no-install-recommends', ...missing];
  if (
    isInstalled('apt-get') &&
    (isRoot || (await agrees(`Autonomic needs ${missing.join(', ')}. Run ${install.join(' ')}?`)))
  ) {
    run([...sudo, 'apt-get', 'update', '-qq']);
    run(install);
    return;
  }
  console.error(`Autonomic needs ${missing.join(', ')}. On Debian and Ubuntu: ${install.join(' ')}`);
  process.exit(1);
}

// Inside a sandbox, as when `autonomic review` runs our tests, nothing can be installed, and dist/ is in use.
if (process.env.AUTONOMIC_SANDBOX === undefined) {
  if (process.platform === 'linux') await installPrograms();
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json'))
    run(['npm', 'ci', '--ignore-scripts']);
  await import('./build.mjs');
}
