// A throwaway PostgreSQL cluster with default settings, on a free loopback port.

import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../support.mjs';

const DEBIAN_VERSIONS = '/usr/lib/postgresql';

/**
 * The folder of the server's programs, if they are installed.
 * @returns {string | undefined}
 */
export function findPostgres() {
  const configured = spawnSync('pg_config', ['--bindir'], { encoding: 'utf8' }).stdout?.trim();
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  const packaged = versions
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN_VERSIONS, version, 'bin'));
  return [configured, ...packaged].find((folder) => folder && existsSync(join(folder, 'initdb')));
}

/**
 * @param {string} programs What `findPostgres` gave.
 * @param {string} folder Made here. Every user must be able to reach it.
 * @returns {Promise<{ url: string, version: string, stop(): void }>}
 */
export async function startPostgres(programs, folder) {
  // PostgreSQL refuses to run as root.
  const isRoot = process.getuid?.() === 0;

  /** @type {(name: string, ...words: string[]) => string} */
  const run = (name, ...words) => {
    const path = join(programs, name);
    const [program = '', ...rest] = isRoot ? ['runuser', '-u', 'postgres', '--', path] : [path];
    return execFileSync(program, [...rest, ...words], { cwd: folder, encoding: 'utf8', stdio: 'pipe' });
  };

  // Other users can reach the port too. MD5, since SCRAM would add milliseconds to each of DBOS's connections.
  const password = randomUUID();
  mkdirSync(folder, { mode: 0o700 });
  writeFileSync(join(folder, 'password'), password);
  if (isRoot) execFileSync('chown', ['-R', 'postgres', folder]);
  run('initdb', '--pgdata=data', '--username=bench', '--auth=md5', '--pwfile=password');

  const version = /\d+\.\d+/.exec(run('postgres', '--version'))?.[0] ?? '';
  const port = await freePort();
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''`;
  run('pg_ctl', 'start', '--pgdata=data', '--log=log', '--wait', '-o', settings);
  return {
    url: `postgresql://bench:${password}@127.0.0.1:${port}/bench`,
    version,
    stop: () => void run('pg_ctl', 'stop', '--pgdata=data', '--mode=immediate', '--wait'),
  };
}
