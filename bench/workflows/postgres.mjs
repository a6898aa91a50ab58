// A throwaway PostgreSQL cluster with default settings, for benchmarks and tests.

import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../support.mjs';

const DEBIAN_VERSIONS = '/usr/lib/postgresql';

/** PostgreSQL refuses to run as root, so root runs it under another number. */
const AS_A_USER = ['unshare', '--map-user=1000', '--map-group=1000'];

/**
 * The folder of the server's programs.
 * @returns {string}
 */
function findPostgres() {
  const configured = spawnSync('pg_config', ['--bindir'], { encoding: 'utf8' }).stdout?.trim();
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  const packaged = versions
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN_VERSIONS, version, 'bin'));
  const found = [configured, ...packaged].find((folder) => folder && existsSync(join(folder, 'initdb')));
  if (!found)
    throw new Error('No PostgreSQL server is installed. On Debian: sudo apt-get install postgresql');
  return found;
}

/**
 * @typedef {object} Server
 * @property {(database?: string) => string} url
 * @property {string} version
 * @property {(database: string) => string} create Makes a database, and gives its URL.
 * @property {() => void} start
 * @property {() => void} stop As a power cut would, but for what the kernel has yet to write.
 */

/**
 * @param {string} folder Made here.
 * @param {{ address?: string, within?: string[] }} [place] `within` are the words that enter a network namespace.
 * @returns {Promise<Server>}
 */
export async function startPostgres(folder, { address = '127.0.0.1', within = [] } = {}) {
  const programs = findPostgres();
  const prefix = [...within, ...(process.getuid?.() === 0 || within.length > 0 ? AS_A_USER : [])];
  /** @type {(name: string, ...words: string[]) => string} */
  const run = (name, ...words) => {
    const [program = '', ...rest] = [...prefix, join(programs, name), ...words];
    return execFileSync(program, rest, { cwd: folder, encoding: 'utf8', stdio: 'pipe' });
  };

  // Other users can reach the port too. MD5, since SCRAM would add milliseconds to each of DBOS's connections.
  const [password, port] = [randomUUID(), await freePort()];
  mkdirSync(folder, { mode: 0o700 });
  writeFileSync(join(folder, 'password'), password);
  run(
    'initdb',
    '--pgdata=data',
    '--username=owner',
    '--auth=md5',
    '--pwfile=password',
    '--encoding=UTF8',
    '--no-sync',
  );
  appendFileSync(join(folder, 'data/pg_hba.conf'), 'host all all samenet md5\n');
  const settings = `-p ${port} -c listen_addresses=${address} -c unix_socket_directories=''`;

  /** @type {Server} */
  const server = {
    url: (database = 'postgres') => `postgresql://owner:${password}@${address}:${port}/${database}`,
    version: /\d+\.\d+/.exec(run('postgres', '--version'))?.[0] ?? '',
    create(database) {
      run('psql', server.url(), '--command', `CREATE DATABASE ${database}`);
      return server.url(database);
    },
    start: () => void run('pg_ctl', 'start', '--pgdata=data', '--log=log', '--wait', '-o', settings),
    stop: () => void run('pg_ctl', 'stop', '--pgdata=data', '--mode=immediate', '--wait'),
  };
  server.start();
  return server;
}
