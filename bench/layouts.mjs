// What it takes to store the workflow benchmark's entries, in several layouts and with no engine.
// Usage: node bench/layouts.mjs

import { closeSync, fdatasyncSync, mkdtempSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { hardware, scratchFolder, summary, table } from './support.mjs';

/** @typedef {{ key: string, logPages: number, rowsPerCommit(runs: number): number }} Layout */

const ENTRY = 'x'.repeat(430);
const ROUNDS = 9;

/** @type {Layout} */
const SHIPPED = { key: ', PRIMARY KEY (run, seq)', logPages: 128, rowsPerCommit: (runs) => runs };
/** @type {Record<string, Layout>} */
const LAYOUTS = {
  'A row for each entry, indexed by run, as shipped': SHIPPED,
  "The same with SQLite's default log of 1,000 pages": { ...SHIPPED, logPages: 1000 },
  'A row for each entry, with no index': { ...SHIPPED, key: '' },
  'One row for all entries of a commit, with no index': { ...SHIPPED, key: '', rowsPerCommit: () => 1 },
};

const scratch = scratchFolder();

/** @type {(layout: Layout, runs: number, commits: number) => number} */
function storeMs({ key, logPages, rowsPerCommit }, runs, commits) {
  const db = new DatabaseSync(join(mkdtempSync(join(scratch, 'layout-')), 'journal.db'));
  db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = ${logPages};
           CREATE TABLE entries (run INTEGER, seq INTEGER, body TEXT ${key})`);
  const [insert, rows] = [db.prepare('INSERT INTO entries VALUES (?, ?, ?)'), rowsPerCommit(runs)];
  const startedMs = performance.now();
  for (let seq = 0; seq < commits; seq++) {
    db.exec('BEGIN IMMEDIATE');
    for (let run = 0; run < rows; run++) insert.run(run, seq, ENTRY.repeat(runs / rows));
    db.exec('COMMIT');
  }
  const elapsedMs = performance.now() - startedMs;
  db.close();
  return elapsedMs;
}

/** No database, but a file of zeros that is written over. @type {(runs: number, commits: number) => number} */
function logMs(runs, commits) {
  const [file, bytes] = [join(mkdtempSync(join(scratch, 'layout-')), 'log'), Buffer.from(ENTRY.repeat(runs))];
  writeFileSync(file, Buffer.alloc(bytes.length * commits), { flush: true });
  const descriptor = openSync(file, 'r+');
  const startedMs = performance.now();
  for (let seq = 0; seq < commits; seq++) {
    writeSync(descriptor, bytes);
    fdatasyncSync(descriptor);
  }
  const elapsedMs = performance.now() - startedMs;
  closeSync(descriptor);
  return elapsedMs;
}

const trials = [...Object.values(LAYOUTS).map((layout) => storeMs.bind(null, layout)), logMs];
const rounds = Array.from({ length: ROUNDS }, () => trials.map((trial) => [trial(1, 201), trial(200, 11)]));
const rows = [...Object.keys(LAYOUTS), 'A plain file, written over'].map((name, layout) => [
  name,
  ...[0, 1].map((shape) => summary(rounds.map((round) => round[layout]?.[shape] ?? Number.NaN))),
]);
console.log(
  `${hardware}\n\n${table(['Median (least–most), ms', '200 in sequence', '200 runs of 10'], rows)}`,
);
