import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { ORGAN_NAMES } from '../protocol/catalog.ts';
import { AutonomicError, type Failure } from '../protocol/errors.ts';

// How body and the process of an organ talk. While it starts, over Node's IPC channel: it is sent any message as
// its go, and sends a `Report`. From then on, over HTTP on its Unix socket, which needs no parent.

export type Report = { ready: true } | { error: Failure };

export interface SocketReply {
  error?: Failure;
  /** Body's health gives the address of the HTTP API, and says whether a terminal or systemd owns its process. */
  url?: string;
  foreground?: boolean;
}

const LONGEST_SOCKET_BYTES = process.platform === 'linux' ? 107 : 103;

/** To connect anew for each health check would be most of what an idle mesh does. */
const agent = new Agent({ keepAlive: true });

export const socketFile = (home: string, organ: string): string => join(home, 'run', `${organ}.sock`);

/** Node would cut a longer path short without a word. */
export function checkSocketPaths(home: string): void {
  const excess =
    Math.max(...ORGAN_NAMES.map((organ) => Buffer.byteLength(socketFile(home, organ)))) -
    LONGEST_SOCKET_BYTES;
  if (excess <= 0) return;
  const bytes = Buffer.byteLength(home);
  throw new AutonomicError(
    'path_too_long',
    `The path of the home folder is too long for a Unix socket in it: ${home} has ${bytes} bytes, and the limit is ${bytes - excess}`,
    { hint: 'Set AUTONOMIC_HOME to a shorter path. A symbolic link to this folder will do.' },
  );
}

/** `undefined` if no answer comes. */
export function ask(
  home: string,
  organ: string,
  route: 'GET /health' | `POST /restart/${string}`,
  signal: AbortSignal,
): Promise<SocketReply | undefined> {
  const [method, path] = route.split(' ');
  return new Promise((resolve) => {
    const silence = (): void => resolve(undefined);
    request({ socketPath: socketFile(home, organ), method, path, signal, agent })
      .on('response', (response) => json(response).then((answer) => resolve(answer as SocketReply), silence))
      .on('error', silence)
      .end();
  });
}
