// A throwaway mesh, driven as its users drive one: by the built command and the HTTP API.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { here } from '../support.mjs';
import { withDescendants } from './processes.mjs';

/** @typedef {import('autonomic').Output<'body.status'>} Status */
/** @typedef {{ home: string, cwd: string }} Place */
/** @typedef {{ url: string, home: string, stop(): unknown }} Served */

const CALL_TIMEOUT_MS = 60_000;
const CONFIG = `[http]
port = 0

[nerves]
nats_port = 0

[immune]
osv_scan_enabled = false
`;

/**
 * A home that has only its configuration, and beside it an empty folder for commands to run in.
 * @param {string} scratch
 * @returns {Place}
 */
export function freshPlace(scratch) {
  const folder = mkdtempSync(join(scratch, 'place-'));
  const [home, cwd] = [join(folder, 'home'), join(folder, 'project')];
  for (const made of [home, cwd]) mkdirSync(made, { mode: 0o700 });
  writeFileSync(join(home, 'config.toml'), CONFIG);
  return { home, cwd };
}

/**
 * Runs Node with these words, until it prints `{ url }`.
 * @type {(words: string[], place: Place) => Promise<Served & { pid: number }>}
 */
export async function nodeServer(words, { home, cwd }) {
  const child = spawn(process.execPath, words, {
    cwd,
    env: { PATH: process.env.PATH, AUTONOMIC_HOME: home },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const end = () => child.kill();
  process.on('exit', end);
  child.on('exit', () => process.off('exit', end));
  const { url } = JSON.parse(String(await once(child.stdout, 'data')));
  return { url, home, pid: child.pid ?? 0, stop: () => child.kill() && once(child, 'exit') };
}

/** The one process that a mesh is compared with. @type {(place: Place) => ReturnType<typeof nodeServer>} */
export const serve = (place) => nodeServer([here('../dist/autonomic.cjs'), 'serve', '--json'], place);

/**
 * @template {import('autonomic').OperationName} Name
 * @param {{ url: string, home: string }} server
 * @param {Name} name
 * @param {import('autonomic').Input<Name>} input
 * @returns {Promise<import('autonomic').Output<Name>>}
 */
export async function callApi({ url, home }, name, input) {
  const token = readFileSync(join(home, 'run', 'token'), 'utf8').trim();
  const response = await fetch(new URL(`/v1/${name.replace('.', '/')}`, url), {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify(input),
    signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${name} gave ${response.status}: ${text}`);
  return JSON.parse(text);
}

export class Mesh {
  url = '';
  /** @type {Status['organs']} */
  #organs = [];

  /**
   * @param {string} scratch
   * @param {Place} [place]
   */
  constructor(scratch, { home, cwd } = freshPlace(scratch)) {
    this.home = home;
    this.cwd = cwd;
  }

  /** @returns {void} */
  start() {
    process.prependListener('exit', this.stop);
    const status = this.#command('start');
    if (status.state !== 'healthy') throw new Error(`The mesh is not ready: ${JSON.stringify(status)}`);
    this.url = status.url ?? '';
    this.#organs = status.organs;
  }

  /** @type {() => void} */
  stop = () => {
    process.off('exit', this.stop);
    this.#command('stop');
  };

  /**
   * The pids of each organ that `start` launched, and of nats-server: the process itself, and then its descendants.
   * @returns {Map<string, number[]>}
   */
  processes() {
    const leaders = new Map(this.#organs.map(({ name, pid }) => [pid, name]));
    /** @type {Map<string, number[]>} */
    const groups = new Map();
    /** @type {Map<number, string>} */
    const owners = new Map();
    for (const { pid, parent, program } of withDescendants([...leaders.keys()])) {
      const owner = program === 'nats-server' ? program : (leaders.get(pid) ?? owners.get(parent) ?? program);
      owners.set(pid, owner);
      groups.set(owner, [...(groups.get(owner) ?? []), pid]);
    }
    return groups;
  }

  /**
   * @param {string} name An organ, or nats-server.
   * @returns {number}
   */
  pidOf(name) {
    const pid = this.processes().get(name)?.[0];
    if (!pid) throw new Error(`The mesh has no process for ${name}`);
    return pid;
  }

  /**
   * @template {import('autonomic').OperationName} Name
   * @param {Name} name
   * @param {import('autonomic').Input<Name>} input
   * @returns {Promise<import('autonomic').Output<Name>>}
   */
  call(name, input) {
    return callApi(this, name, input);
  }

  /**
   * @param {'start' | 'stop'} verb
   * @returns {Status}
   */
  #command(verb) {
    // Nothing else is inherited: NODE_EXTRA_CA_CERTS would slow every start of Node.
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, AUTONOMIC_HOME: this.home };
    const words = [here('../dist/autonomic.cjs'), verb, '--json'];
    return JSON.parse(execFileSync(process.execPath, words, { cwd: this.cwd, env, encoding: 'utf8' }));
  }
}
