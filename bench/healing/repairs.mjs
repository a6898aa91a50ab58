// How many agents a real model heals: node bench/healing/repairs.mjs LLAMA_SERVER_URL CACHE_FOLDER [AGENT...]
// See docs/benchmarks.md. Replies are kept in the folder, so both arms get the same reply to the same request.

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { open } from 'autonomic';
import { AGENTS, LIVE, UNSEEN } from './agents.mjs';

const [server, cache, ...only] = process.argv.slice(2);
if (!server || !cache) throw new Error('Give the URL of a llama-server, and a folder for its replies');
mkdirSync(cache, { recursive: true });

/** An agent counts as healed if it keeps the missing rule in this share of the unseen conversations. */
const HEALED = 0.8;
const ARMS = { full: 20, failing_only: 0 };
const { total_slots: slots } = /** @type {{total_slots: number}} */ (
  await (await fetch(`${server}/props`)).json()
);

/** @type {(body: string) => Promise<string>} */
async function complete(body) {
  const file = join(`${cache}`, createHash('sha256').update(body).digest('hex'));
  if (existsSync(file)) return readFileSync(file, 'utf8');
  const outgoing = request(`${server}/v1/chat/completions`, { method: 'POST' });
  const [answer] = await once(outgoing.end(body), 'response');
  const reply = await text(answer);
  if (answer.statusCode !== 200) throw new Error(reply);
  writeFileSync(file, reply);
  return reply;
}

/** Its requests take turns, so that each finds its agent's system prompt in the cache of one slot of the server. */
async function laneProxy() {
  let last = Promise.resolve();
  const proxy = createServer(async (incoming, response) => {
    const body = await text(incoming);
    last = last.then(async () => void response.writeHead(200).end(await complete(body)));
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (proxy.address()).port}/v1`;
}

/**
 * @template Result
 * @param {string} url
 * @param {(app: Awaited<ReturnType<typeof open>>) => Promise<Result>} work
 */
async function inNewHome(url, work) {
  const home = mkdtempSync(join(tmpdir(), 'autonomic-bench-'));
  const model = `provider = "openai-compatible"\nbase_url = "${url}"\nmodel = "local"\nusd_per_million_input = 0\nusd_per_million_output = 0`;
  writeFileSync(
    join(home, 'config.toml'),
    `[immune]\nosv_scan_enabled = false\n[models.default]\n${model}\n`,
  );
  const app = await open({ home });
  return work(app).finally(async () => {
    await app.close();
    rmSync(home, { recursive: true });
  });
}

/**
 * Has a new home serve these messages, each as a chat of its own, and work off what follows.
 * @param {string} url
 * @param {{agent_id: string}} file
 * @param {string[]} messages
 * @param {boolean} isPinned
 */
function serve(url, file, messages, isPinned) {
  const { agent_id } = file;
  return inNewHome(url, async (app) => {
    await app.call('healing.add', { file });
    if (isPinned) await app.call('healing.pin', { agent_id });
    for (const [index, user_message] of messages.entries())
      await app.call('healing.chat', { agent_id, chat_id: `${index}`, user_message });
    await app.call('healing.drain', {});
    const { turns } = await app.call('healing.turns', { agent_id });
    return {
      ...(await app.call('healing.show', { agent_id })),
      broken: turns.map(({ findings }) => findings.map(({ rule }) => rule)),
    };
  });
}

/** @type {(url: string, agent: (typeof AGENTS)[number]) => Promise<Record<string, string | number | boolean>[]>} */
async function measure(url, agent) {
  const gap = agent.auditor_rules[0]?.reason ?? '';
  const before = (await serve(url, agent, UNSEEN, true)).broken;
  const rows = [];
  for (const [arm, past_conversations] of Object.entries(ARMS)) {
    const { definition, version, repairs, open_cases } = await serve(
      url,
      { ...agent, ...{ healing: { ...agent.healing, past_conversations } } },
      LIVE,
      false,
    );
    const after = (await serve(url, definition, UNSEEN, true)).broken;
    const keeping = (/** @type {string[][]} */ turns) => turns.filter((rules) => !rules.includes(gap)).length;
    const passing = (/** @type {string[][]} */ turns) => turns.filter((rules) => rules.length === 0).length;
    const row = {
      arm,
      agent: agent.agent_id,
      deployed: version > 1,
      healed: version > 1 && keeping(after) >= HEALED * UNSEEN.length,
      cases: open_cases,
      rule_before: keeping(before),
      rule_after: keeping(after),
      all_before: passing(before),
      all_after: passing(after),
      regressed_turns: after.filter((rules, turn) =>
        rules.some((rule) => rule !== gap && !before[turn]?.includes(rule)),
      ).length,
    };
    console.error(
      JSON.stringify({
        ...row,
        repairs: repairs.map(({ rule, attempts }) => ({
          rule,
          attempts: attempts.map(({ patch, reason }) => ({ patch, reason })),
        })),
      }),
    );
    rows.push(row);
  }
  return rows;
}

const queue = AGENTS.filter(({ agent_id }) => only.length === 0 || only.includes(agent_id)).values();
const lanes = Array.from({ length: slots }, async () => {
  const url = await laneProxy();
  const rows = [];
  for (const agent of queue) rows.push(...(await measure(url, agent)));
  return rows;
});
const rows = (await Promise.all(lanes)).flat();

console.table(rows);
console.table(
  Object.keys(ARMS).map((arm) => {
    const own = rows.filter((row) => row.arm === arm);
    const sum = (/** @type {string} */ key) => own.reduce((total, row) => total + Number(row[key]), 0);
    const totals = Object.keys(own[0] ?? {})
      .slice(2)
      .map((key) => [key, sum(key)]);
    return {
      arm,
      agents: own.length,
      unseen_turns: own.length * UNSEEN.length,
      ...Object.fromEntries(totals),
      regressed_agents: own.filter((row) => row.regressed_turns).length,
    };
  }),
);
