// Stands in for llama.cpp's server, as far as eyes uses it: its flags, its key, its health while loading.

import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';

const names = ['model', 'mmproj', 'host', 'port', 'ctx-size', 'temp'];
const { values } = parseArgs({
  options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
});
for (const file of [values.model, values.mmproj]) {
  if (readFileSync(file, 'utf8').startsWith('GGUF')) continue;
  console.error(`failed to load ${file}`);
  process.exit(1);
}
if (values.host !== '127.0.0.1' || !process.env.LLAMA_API_KEY)
  throw new Error('Anyone could use this server');

let looks = 0;
createServer(async (request, response) => {
  const send = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (request.url === '/health') looks++;
  if (looks < 3) return send(503, { error: { code: 503, message: 'Loading model' } });
  if (request.url === '/health') return send(200, { status: 'ok' });
  if (request.headers.authorization !== `Bearer ${process.env.LLAMA_API_KEY}`)
    return send(401, { error: { code: 401, message: 'Invalid API Key' } });
  const [picture] = (await json(request)).messages.at(-1).content;
  const content = picture.image_url.url.startsWith('data:image/png;base64,') ? 'Yes.' : 'No.';
  const choices = [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content } }];
  return send(200, { choices, usage: { prompt_tokens: 900, completion_tokens: 2 } });
}).listen(Number(values.port), values.host);
