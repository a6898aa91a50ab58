import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { noteOwnServer, readOwnServer } from '../../platform/bus/address.ts';
import { findNatsServer } from '../../platform/bus/program.ts';
import { sleep } from '../../platform/clock.ts';
import { expandTilde, homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { isAlive } from '../../platform/mesh-record.ts';
import { identify } from '../../platform/processes.ts';
import { AutonomicError, invariant, messageOf } from '../../protocol/errors.ts';

const ANY_PORT = -1;
const INSTALL =
  'Install it (apt-get install nats-server, or brew install nats-server), or use: autonomic serve';

/** Two servers on one store would ruin it. */
export async function endLeftover({ home, clock }: Host): Promise<void> {
  const leftover = readOwnServer(home)?.process;
  if (isAlive(leftover)) process.kill(leftover.pid, 'SIGKILL');
  while (isAlive(leftover)) await sleep(clock, 10);
  noteOwnServer(home, undefined);
}

function argumentsFor(host: Host): string[] {
  const { nats_port, nats_http_port, nats } = host.config().nerves;
  const store = homeFolder(resolve(host.home, expandTilde(nats.store_dir ?? 'data/nerves')));
  const config = join(homeFolder(host.home, 'run'), 'nats.conf');
  // Left to itself, the server refuses a stream whose bound is more than the disk has free.
  writeFileSync(config, 'authorization { token: $BUS_TOKEN }\njetstream { max_file_store: 1024TB }\n');
  const monitoring = nats_http_port ? ['--http_port', `${nats_http_port}`] : [];
  const address = ['--addr', '127.0.0.1', '--port', `${nats_port || ANY_PORT}`];
  return ['--config', config, '--store_dir', store, ...address, ...monitoring];
}

function explain(complaint: string): AutonomicError {
  const port = /:(\d+): bind: address already in use/.exec(complaint)?.[1];
  return port
    ? new AutonomicError('port_in_use', `nats-server cannot listen on port ${port}, which is in use`, {
        hint: 'Change or remove nats_port or nats_http_port under [nerves] in config.toml.',
      })
    : new AutonomicError('unavailable', `nats-server ended: ${complaint}`);
}

/** Starts the mesh's own nats-server. Gives a function that stops it. `fail` is told if it ends by itself. */
export async function launchServer(host: Host, fail: (cause: unknown) => void): Promise<() => Promise<void>> {
  const program = findNatsServer();
  if (!program) {
    throw new AutonomicError('unavailable', 'The mesh needs nats-server, which is not installed', {
      hint: INSTALL,
    });
  }
  const token = `t${randomBytes(32).toString('hex')}`;
  host.secrets.hide(token, 'bus token');
  // The token goes by the environment, which unlike the arguments other users cannot read.
  const server = spawn(program, argumentsFor(host), {
    // The server reads the variable as a piece of its configuration.
    env: { BUS_TOKEN: `"${token}"` },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let complaint: string | undefined;
  const ended = once(server, 'close').then(([code, signal]) =>
    explain(complaint ?? signal ?? `exit code ${code}`),
  );
  const url = await new Promise<string>((ready, refused) => {
    let address = '';
    createInterface({ input: server.stderr }).on('line', (line) => {
      const [, level, text = line] = /\[(INF|WRN|ERR|FTL)\] (.*)/.exec(line) ?? [];
      address = /^Listening for client connections on (\S+)/.exec(text)?.[1] ?? address;
      if (text === 'Server is ready') ready(address);
      if (level === 'FTL' || !level) complaint ??= text;
      else if (level !== 'INF') host.warn(`nats-server: ${text}`);
    });
    ended.then(refused, (error) =>
      refused(
        new AutonomicError('unavailable', `Cannot run ${program}: ${messageOf(error)}`, { hint: INSTALL }),
      ),
    );
  });
  const id = identify(server.pid ?? 0);
  invariant(id, 'the server that said it is ready is alive');
  noteOwnServer(host.home, { url, token, process: id });

  let isWanted = true;
  void ended.then((cause) => isWanted && fail(cause));
  return async () => {
    isWanted = false;
    server.kill('SIGTERM');
    await ended;
    noteOwnServer(host.home, undefined);
  };
}
