import { readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type ConnectionOptions, credsAuthenticator } from '@nats-io/transport-node';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import { expandTilde, homeFolder } from '../home.ts';
import type { Host } from '../host.ts';
import { loginOf } from '../login.ts';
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

/** The URLs of the servers to join, unless nerves is to start its own. */
export function joinedUrls(host: Host): [URL, ...URL[]] | undefined {
  const { url, embedded } = host.config().nerves.nats;
  if (url === undefined || embedded) return undefined;
  // A password may hold a comma.
  const urls = host.secrets.reveal(url).split(/\s*,\s*(?=\w+:\/\/)/);
  return urls.map((each) => {
    const parsed = URL.parse(each);
    if (parsed?.protocol === 'nats:' || parsed?.protocol === 'tls:') return parsed;
    throw new AutonomicError(
      'invalid_config',
      'Each server in nerves.nats.url must start with nats:// or tls://',
    );
  }) as [URL, ...URL[]];
}

function fileAt(host: Host, key: `${'ca' | 'cert' | 'key' | 'creds'}_file`): string | undefined {
  const path = host.config().nerves.nats[key];
  try {
    return path && readFileSync(resolve(host.home, expandTilde(path)), 'utf8');
  } catch (error) {
    throw new AutonomicError('invalid_config', `Cannot read nerves.nats.${key}: ${messageOf(error)}`);
  }
}

/** Asked anew for each connection, since a relaunched server has another port and token, and certificates are renewed. */
export function busAddresses(host: Host): ConnectionOptions[] {
  // This comes first, so that a mesh stays within reach while config.toml is being edited.
  const server = readOwnServer(host.home);
  if (server) return [{ servers: server.url, token: server.token }];
  const urls = joinedUrls(host);
  if (!urls)
    throw new AutonomicError('unavailable', 'Nerves has not started the bus', {
      hint: 'It does so in a mesh, after `autonomic start`. See: autonomic status',
    });
  const { user, pass } = loginOf(urls.find(({ username }) => username) ?? urls[0], 'nerves.nats.url');
  host.secrets.hide(pass || user, 'nerves.nats.url');
  const tls = { ca: fileAt(host, 'ca_file'), cert: fileAt(host, 'cert_file'), key: fileAt(host, 'key_file') };
  const creds = fileAt(host, 'creds_file');
  const isSecure = urls.some(({ protocol }) => protocol === 'tls:') || tls.ca || tls.cert;
  return urls.map((url) => ({
    servers: url.host,
    // A server that is cut off says nothing, and there are others to turn to.
    ...(urls.length > 1 && { pingInterval: 2000 }),
    // Without `host`, the client holds the certificate of a bare IP address to the name localhost.
    ...(isSecure && { tls: { ...tls, host: url.hostname.replace(/[[\]]/g, '') } }),
    ...(pass ? { user, pass } : user && { token: user }),
    ...(creds && { authenticator: credsAuthenticator(Buffer.from(creds)) }),
  }));
}
