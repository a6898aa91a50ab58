// Sends 1,000 signed deliveries at 100 a second, times each answer, and counts the runs that they start.
// Usage: node bench/webhooks.mjs [BODY.json], after npm run build. The body is that of a pull_request event.

import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { freshPlace, Mesh, nodeServer, serve } from './mesh/driver.mjs';
import { autonomic, hardware, median, rounded, scratchFolder, table } from './support.mjs';

const [DELIVERIES, GAP_MS, TARGET_MS, SECRET] = [1000, 10, 1000, 'the-bench-secret'];

const repo = { full_name: 'octo/app' };
const branch = { ref: 'main', sha: 'a'.repeat(40), repo };
const pull_request = {
  number: 1,
  html_url: 'https://github.com/octo/app/pull/1',
  head: branch,
  base: branch,
};
/** A real body has about 28 kB, most of which makes no part of the event. */
const body = process.argv[2]
  ? readFileSync(process.argv[2])
  : JSON.stringify({ action: 'opened', pull_request, repository: repo, rest: 'x'.repeat(28_000) });
const signature = `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`;
const scratch = scratchFolder();

/** Each delivery is to start a run. @type {(home: string) => void} */
function prepare(home) {
  appendFileSync(join(home, 'config.toml'), `[mouth]\ngithub_webhook_secret = "${SECRET}"\n`);
  mkdirSync(join(home, 'workflows'));
  const workflow = {
    on: { event: 'incoming.pr' },
    nodes: { seen: { type: 'gate', if: 'event.number > 0' } },
  };
  writeFileSync(join(home, 'workflows', 'count.json'), JSON.stringify(workflow));
}

/** The least that any receiver must do. */
const FLOOR = `const fs = require('fs'), file = fs.openSync('floor.log', 'a');
  const server = require('http').createServer(async (request, answer) => {
    const body = await require('stream/consumers').buffer(request);
    require('crypto').createHmac('sha256', 'key').update(body).digest();
    fs.writeSync(file, body), fs.fsyncSync(file), answer.end();
  }).listen(0, '127.0.0.1', () => console.log(JSON.stringify({ url: 'http://127.0.0.1:' + server.address().port })));`;

/** @type {Record<string, () => Promise<import('./mesh/driver.mjs').Served>>} */
const SUBJECTS = {
  'node:http, with an HMAC and an fsync': () => nodeServer(['-e', FLOOR], { home: '', cwd: scratch }),
  'autonomic serve'() {
    const place = freshPlace(scratch);
    prepare(place.home);
    return serve(place);
  },
  async 'autonomic start'() {
    const mesh = new Mesh(scratch);
    prepare(mesh.home);
    mesh.start();
    return mesh;
  },
};

/** Each is timed from when it was due, so a slow answer delays none of the others. @type {(url: string) => Promise<number[]>} */
function deliver(url) {
  const startMs = performance.now() + 100;
  const all = Array.from({ length: DELIVERIES }, async (_, index) => {
    const dueMs = startMs + index * GAP_MS;
    await pause(dueMs - performance.now());
    const headers = {
      'x-github-event': 'pull_request',
      'x-github-delivery': `${index}`,
      'x-hub-signature-256': signature,
    };
    // GitHub opens a connection for each.
    const sent = request(`${url}/webhooks/github`, { method: 'POST', headers, agent: false }).end(body);
    const [answer] = await once(sent, 'response');
    const said = await text(answer);
    if (answer.statusCode !== 200) throw new Error(`Delivery ${index} got ${answer.statusCode}: ${said}`);
    return performance.now() - dueMs;
  });
  return Promise.all(all);
}

/** @type {(home: string) => Promise<number>} */
async function runsIn(home) {
  const words = ['runs', '--status', 'succeeded', '--limit', `${2 * DELIVERIES}`, '--json'];
  for (let looks = 0; ; looks++) {
    await pause(1000);
    const { length } = JSON.parse(autonomic(home, words)).runs;
    if (length >= DELIVERIES || looks === 60) return length;
  }
}

const rows = [];
let isMet = true;
for (const [name, start] of Object.entries(SUBJECTS)) {
  const subject = await start();
  const times = (await deliver(subject.url)).sort((a, b) => a - b);
  const runs = subject.home ? await runsIn(subject.home) : undefined;
  await subject.stop();
  const figures = [median(times), times[DELIVERIES * 0.99] ?? 0, Math.max(...times)];
  rows.push([name, ...figures.map(rounded), runs?.toLocaleString('en') ?? '']);
  if (subject.home) isMet &&= Math.max(...times) < TARGET_MS && runs === DELIVERIES;
}
console.log(`${hardware}\n\n${table(['Answer, ms', 'Median', '99th percentile', 'Slowest', 'Runs'], rows)}`);
console.log(`\nThe target, each within a second and none lost, is ${isMet ? 'met' : 'MISSED'}.`);
