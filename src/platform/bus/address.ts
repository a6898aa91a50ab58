import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ConnectionOptions } from '@nats-io/transport-node';
import { AutonomicError } from '../../protocol/errors.ts';
import { homeFolder } from '../home.ts';
import type { Host } from '../host.ts';
import type { ProcessId } from '../processes.ts';
import { readRecord, writeRecord } from '../run-records.ts';

/** What nerves notes in run/bus.json about the server that it started. It is good only while that one lives. */
type OwnServer = { url: string; token: string; process: ProcessId };

function fileOf(home: string): string {
  return join(homeFolder(home, 'run'), 'bus.json');
}

export function readOwnServer(home: string): OwnServer | undefined {
  return readRecord(fileOf(home));
}

export function noteOwnServer(home: string, server: OwnServer | undefined): void {
  if (server) writeRecord(fileOf(home), server);
  else rmSync(fileOf(home), { force: true });
}

/** The URL of the server to join, unless nerves is to start its own. */
export function joinedUrl(host: Host): URL | undefined {
  const { url, embedded } = host.config().nerves.nats;
  if (url === undefined || embedded) return undefined;
  const parsed = URL.parse(host.secrets.reveal(url));
  if (parsed?.protocol === 'nats:' || parsed?.protocol === 'tls:') return parsed;
  throw new AutonomicError('invalid_config', 'nerves.nats.url must start with nats:// or tls://');
}

/** Asked anew for each connection, since a relaunched server has another port and token. */
export function busAddress(host: Host): ConnectionOptions {
  // This comes first, so that a mesh stays within reach while config.toml is being edited.
  const server = readOwnServer(host.home);
  if (server) return { servers: server.url, token: server.token };
  const url = joinedUrl(host);
  if (!url) throw new AutonomicError('unavailable', 'Nerves has not started the bus');
  const [user, pass] = [decodeURIComponent(url.username), decodeURIComponent(url.password)];
  host.secrets.hide(pass || user, 'nerves.nats.url');
  return {
    servers: url.host,
    ...(url.protocol === 'tls:' && { tls: {} }),
    ...(pass ? { user, pass } : user && { token: user }),
  };
}
