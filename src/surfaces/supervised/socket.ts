import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { SocketReply } from '../../platform/supervision.ts';

/** Answers HTTP on a private Unix socket for as long as this process lives. A route is like `GET /health`. */
export async function listenOnSocket(
  file: string,
  reply: (route: string) => Promise<SocketReply>,
): Promise<void> {
  const server = createServer({ keepAliveTimeout: 0 }, async ({ method, url }, response) => {
    const answer = await reply(`${method} ${url}`);
    const status = !answer.error ? 200 : answer.error.code === 'not_found' ? 404 : 503;
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ ok: !answer.error, ...answer }));
  });
  rmSync(file, { force: true });
  await once(server.listen(file), 'listening');
  chmodSync(file, 0o600);
  process.prependListener('exit', () => rmSync(file, { force: true }));
}
