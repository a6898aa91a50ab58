// Prints how often a route puts the right skill first or among five, beside keywords alone, and how long it takes.
// Usage: node bench/routing.mjs FOLDER [MODEL], where FOLDER holds tools.jsonl of {"name", "description"} and
// queries.jsonl of {"query", "tool"}. MODEL is a value for embedding_model.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { open } from 'autonomic';
import { hardware, median, parseLines, rounded, scratchFolder, table, timeMs } from './support.mjs';

const [folder = '', model = 'local'] = process.argv.slice(2);
if (!folder) {
  console.error('Usage: node bench/routing.mjs FOLDER [MODEL]');
  process.exit(2);
}

/** @type {(name: string) => Record<'name' | 'description' | 'query' | 'tool', string>[]} */
const read = (name) => parseLines(readFileSync(join(folder, name), 'utf8'));
const [tools, queries] = [read('tools.jsonl'), read('queries.jsonl')];

// The skills of whoever runs this stay out of it, but a model that they have fetched is used.
process.env.XDG_CACHE_HOME ||= join(homedir(), '.cache');
const scratch = scratchFolder();
Object.assign(process.env, { HOME: scratch, CLAUDE_CONFIG_DIR: '', CODEX_HOME: '' });

/**
 * @param {string} embeddingModel
 * @returns {Promise<string[]>}
 */
async function measure(embeddingModel) {
  const home = join(scratch, embeddingModel === 'none' ? 'keywords' : 'model');
  for (const [index, { name, description }] of tools.entries()) {
    const skill = join(home, 'skills', `skill-${index}`);
    mkdirSync(skill, { recursive: true });
    const fields = `name: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}`;
    writeFileSync(join(skill, 'SKILL.md'), `---\n${fields}\n---\n`);
  }
  writeFileSync(join(home, 'config.toml'), `[brain]\nembedding_model = ${JSON.stringify(embeddingModel)}\n`);
  const app = await open({ home });

  /** @type {number[]} */
  const places = [];
  const times = [];
  for (const { query, tool } of queries) {
    const request = { user_message: query, current_working_directory: scratch, limits: { skills: 5 } };
    const ms = await timeMs(async () => {
      const { recommended_skills, degraded } = await app.call('brain.route', request);
      if (degraded && embeddingModel !== 'none') throw new Error(degraded);
      places.push(recommended_skills.findIndex(({ name }) => name === tool));
    });
    times.push(ms);
  }
  await app.close();

  /** @type {(some: number[]) => string} */
  const accuracy = (some) =>
    [1, 5]
      .map((top) => (some.filter((at) => at >= 0 && at < top).length / some.length).toFixed(3))
      .join(', ');
  const halves = [0, 1].map((half) => places.filter((_, index) => index % 2 === half));
  const [first = 0, ...rest] = times;
  const slow = rest.toSorted((a, b) => a - b)[Math.floor(rest.length * 0.95)] ?? 0;
  return [embeddingModel, ...[places, ...halves].map(accuracy), ...[median(rest), slow, first].map(rounded)];
}

const rows = [];
for (const each of new Set(['none', model])) rows.push(await measure(each));
console.log(`${tools.length} skills, ${queries.length} queries. ${hardware}\n`);
console.log(
  table(['Model', 'At 1, at 5', 'Tuning half', 'Other half', 'Median ms', 'p95 ms', 'First ms'], rows),
);
