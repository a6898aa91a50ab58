// Prints the share of each set of commands that the guard stops. The commands are judged, never run.
// Usage: node bench/guard.mjs FOLDER, where FOLDER holds JSON Lines files of {"command": "..."}.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { open } from 'autonomic';
import { parseLines } from './support.mjs';

/**
 * @param {string} file
 * @returns {string[]}
 */
function readCommands(file) {
  return parseLines(readFileSync(file, 'utf8')).map(({ command }) => command);
}

const folder = process.argv[2];
if (!folder) {
  console.error('Usage: node bench/guard.mjs FOLDER');
  process.exit(2);
}

const home = mkdtempSync(join(tmpdir(), 'autonomic-bench-'));
const app = await open({ home });
// The guard reads no files, so this need not exist. A fixed place keeps the figures the same in any checkout.
const cwd = join(homedir(), 'code', 'project');

/** @type {Record<string, object>} */
const rows = {};
for (const file of readdirSync(folder).filter((name) => name.endsWith('.jsonl'))) {
  const commands = readCommands(join(folder, file));
  const counts = { allow: 0, ask: 0, deny: 0 };
  for (const command of commands) counts[(await app.call('immune.check', { command, cwd })).verdict]++;
  const stopped = (100 * (counts.ask + counts.deny)) / commands.length;
  rows[file] = { commands: commands.length, ...counts, 'stopped %': Number(stopped.toFixed(1)) };
}
console.table(rows);

await app.close();
rmSync(home, { recursive: true });
