// What auditing adds to the latency of POST /chat: node bench/healing/latency.mjs [MODEL_MS], after npm run build.
// The model is a stand-in that answers after a fixed time, so the figures show Autonomic's own share.

import { appendFileSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { freshPlace, Mesh, serve } from '../mesh/driver.mjs';
import { freePort, hardware, rounded, scratchFolder, table, timeMs } from '../support.mjs';

const MODEL_MS = Number(process.argv[2] ?? 300);
const [ROUNDS, CHATS, GAP_MS] = [5, 80, 100];
const scratch = scratchFolder();

const port = await freePort();
const VERDICT = JSON.stringify({
  rule_1: { reason: 'It is polite.', verdict: 'pass' },
  unsupported_claims: [],
});
createServer(async (request, response) => {
  const { response_format } = /** @type {{response_format?: object}} */ (await json(request));
  await pause(MODEL_MS);
  const message = { role: 'assistant', content: response_format ? VERDICT : 'We are open from 9 to 6.' };
  response.end(
    JSON.stringify({
      choices: [{ index: 0, message, finish_reason: 'stop' }],
      usage: { prompt_tokens: 100, completion_tokens: 20 },
    }),
  );
})
  .listen(port, '127.0.0.1')
  .unref();
const MODEL = `[models.default]\nprovider = "openai-compatible"\nbase_url = "http://127.0.0.1:${port}/v1"\nmodel = "m"\nusd_per_million_input = 0\nusd_per_million_output = 0\n`;

/** @type {Record<string, () => Promise<import('../mesh/driver.mjs').Served>>} */
const WIRINGS = {
  async serve() {
    const place = freshPlace(scratch);
    appendFileSync(join(place.home, 'config.toml'), MODEL);
    return serve(place);
  },
  async mesh() {
    const mesh = new Mesh(scratch);
    appendFileSync(join(mesh.home, 'config.toml'), MODEL);
    mesh.start();
    return mesh;
  },
};

const ARMS = { unaudited: 0, audited: 1 };
const rows = [];
for (const [wiring, start] of Object.entries(WIRINGS)) {
  const { url, home, stop } = await start();
  const headers = {
    authorization: `Bearer ${readFileSync(join(home, 'run', 'token'), 'utf8')}`,
    'content-type': 'application/json',
  };
  /** @type {(path: string, input: object) => Promise<any>} */
  const post = async (path, input) => {
    const answer = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(input) });
    if (!answer.ok) throw new Error(await answer.text());
    return answer.json();
  };
  const auditor_rules = [
    'The agent is polite.',
    { check: 'response.contains("9 to 6")', reason: 'It gives the hours.' },
  ];
  for (const [agent_id, audit_sample] of Object.entries(ARMS))
    await post('/v1/healing/add', {
      file: {
        agent_id,
        immutable: { knowledge: 'Open from 9 to 6.' },
        auditor_rules,
        healing: { audit_sample },
      },
    });

  /** @type {Record<string, number[]>} */
  const times = { unaudited: [], audited: [] };
  // The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const agent_id of Object.keys(ARMS)) {
      const chats = Array.from({ length: CHATS }, async (_, n) => {
        await pause(n * GAP_MS);
        return timeMs(() =>
          post('/chat', { agent_id, chat_id: `${round} ${n % 20}`, user_message: 'When are you open?' }),
        );
      });
      const taken = await Promise.all(chats);
      if (round > 0) times[agent_id]?.push(...taken);
      await post('/v1/healing/drain', {});
    }
  }
  const { audited, pass_rate } = (await post('/v1/healing/stats', { agent_id: 'audited' })).total;
  if (audited !== (ROUNDS + 1) * CHATS || pass_rate !== 1) throw new Error(`${audited} turns were audited`);
  await stop();

  /** @type {(share: number) => (values: number[]) => number} */
  const quantile = (share) => (values) =>
    values.toSorted((a, b) => a - b)[Math.floor(share * values.length)] ?? 0;
  const measures = {
    median: quantile(0.5),
    mean: (/** @type {number[]} */ values) => values.reduce((a, b) => a + b) / values.length,
    p95: quantile(0.95),
    p99: quantile(0.99),
  };
  for (const [name, measure] of Object.entries(measures)) {
    const [without = 0, withAudit = 0] = Object.values(times).map(measure);
    rows.push([
      `${wiring}, ${name}`,
      rounded(without),
      rounded(withAudit),
      `${(100 * (withAudit / without - 1)).toFixed(1)}%`,
    ]);
  }
}
console.log(
  `${hardware}. The model takes ${MODEL_MS} ms.\n\n${table(['ms', 'No audit', 'Every turn audited', 'Added'], rows)}`,
);
