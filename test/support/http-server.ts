import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** An answer in JSON. */
export const json = (status, body, headers = {}) => [
  status,
  { 'content-type': 'application/json', ...headers },
  JSON.stringify(body),
];

/** A server on loopback for the length of a test. `answer` gives `[status, headers, body]`, or nothing to hang. */
export async function httpServer(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: await text(request).catch(() => '') };
    const reply = await answer(seen, requests.push(seen) - 1);
    if (reply) response.writeHead(reply[0], reply[1]).end(reply[2]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
