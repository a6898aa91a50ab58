// Prints how much of a question's evidence a recall finds, with the model, with keywords alone, and without each signal.
// Usage: node bench/recall.mjs FOLDER [--ablate] [--homes FOLDER], after npm run build. FOLDER holds pairs of
// NAME.facts.jsonl {"id", "text", "at"} and NAME.questions.jsonl {"query", "evidence": [ID]}.
// --homes keeps the embedded facts for the next run.

import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { autonomic, here, parseLines, scratchFolder, table } from './support.mjs';

/** @typedef {{ results: { id: string }[], degraded?: string }} Answer */
/** @typedef {{ name: string, home: string, questions: { query: string, evidence: string[] }[] }} Conversation */

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { ablate: { type: 'boolean' }, homes: { type: 'string' } },
});
const [folder] = positionals;
if (!folder) {
  console.error('Usage: node bench/recall.mjs FOLDER [--ablate] [--homes FOLDER]');
  process.exit(2);
}
const homes = values.homes ?? scratchFolder();

/** @type {Conversation[]} */
const conversations = readdirSync(folder)
  .flatMap((file) => /^(.*)\.facts\.jsonl$/.exec(file)?.[1] ?? [])
  .map((name) => {
    const home = resolve(homes, name);
    autonomic(home, ['brain', 'import', resolve(folder, `${name}.facts.jsonl`)]);
    return {
      name,
      home,
      questions: parseLines(readFileSync(join(folder, `${name}.questions.jsonl`), 'utf8')),
    };
  });

/** @type {(shares: number[]) => string} */
const mean = (shares) => (shares.reduce((sum, share) => sum + share, 0) / shares.length).toFixed(3);

/**
 * @param {string} label
 * @param {string} model
 * @param {(conversation: Conversation) => Answer[] | Promise<Answer[]>} ask
 * @returns {Promise<string[]>}
 */
async function measure(label, model, ask) {
  const shares = [];
  for (const conversation of conversations) {
    writeFileSync(join(conversation.home, 'config.toml'), `[brain]\nembedding_model = "${model}"\n`);
    const answers = await ask(conversation);
    const { degraded } = answers.find((answer) => answer.degraded) ?? {};
    if (degraded && model !== 'none') throw new Error(degraded);
    /** @type {(top: number) => number[]} */
    const within = (top) =>
      conversation.questions.map(({ evidence }, index) => {
        const ids = answers[index]?.results.slice(0, top).map(({ id }) => id);
        return evidence.filter((id) => ids?.includes(id)).length / evidence.length;
      });
    shares.push({ five: within(5), ten: within(10) });
  }
  const all = [shares.flatMap(({ five }) => five), shares.flatMap(({ ten }) => ten)];
  return [label, ...[...all, ...shares.map(({ ten }) => ten)].map(mean)];
}

/** @type {(conversation: Conversation) => Answer[]} */
function byCommand({ home, questions }) {
  const input = questions.map(({ query }) => JSON.stringify({ query, limit: 10 })).join('\n');
  return parseLines(autonomic(home, ['brain', 'recall', '--jsonl'], input));
}

const rows = [
  await measure('Autonomic', 'local', byCommand),
  await measure('With no model', 'none', byCommand),
];

if (values.ablate) {
  // The weights are no setting, so the library is built from the source with a way to them.
  const outfile = here('../dist/bench-recall.mjs');
  const contents = `export { open } from './index.ts'; export { WEIGHTS } from './organs/brain/core/search/weights.ts';`;
  const stdin = { contents, resolveDir: here('../src') };
  await build({ stdin, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  const { open, WEIGHTS } = await import(outfile).finally(() => rmSync(outfile));

  /** @type {(conversation: Conversation) => Promise<Answer[]>} */
  const byLibrary = async ({ home, questions }) => {
    const app = await open({ home });
    const current_working_directory = tmpdir();
    const asked = questions.map(({ query }) =>
      app.call('brain.recall', { query, current_working_directory }),
    );
    return Promise.all(asked).finally(() => app.close());
  };
  for (const [signal, weight] of Object.entries(WEIGHTS.fact)) {
    WEIGHTS.fact[signal] = 0;
    rows.push(await measure(`Without ${signal}`, 'local', byLibrary));
    WEIGHTS.fact[signal] = weight;
  }
}
console.log(
  table(['Evidence recall', 'at 5', 'at 10', ...conversations.map(({ name }) => `${name} at 10`)], rows),
);
