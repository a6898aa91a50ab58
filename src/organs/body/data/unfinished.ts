import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import type { Unfinished } from '../../../protocol/body.ts';
import { JOURNAL, MESSAGES, WORKSPACES } from '../core/home-layout.ts';
import { openCopy, type StoreFile } from './stores.ts';

// What was still to do when a copy was taken. The organs cannot be asked: they would migrate it, or carry it on.

const MOST_LISTED = 100;
const OPEN_RUNS = 'runs WHERE ended_at IS NULL';

function query<Row>(copies: readonly StoreFile[], path: string, sql: string): Row[] {
  const copy = copies.find((store) => store.path === path);
  const db = copy && openCopy(copy);
  try {
    // A store that was being made has no tables yet.
    return db?.prepare('PRAGMA user_version').get().user_version ? (db.prepare(sql).all() as Row[]) : [];
  } finally {
    db?.close();
  }
}

export function unfinishedIn(copies: readonly StoreFile[]): Unfinished {
  const count = (path: string, rows: string): number =>
    query<{ n: number }>(copies, path, `SELECT count(*) AS n FROM ${rows}`)[0]?.n ?? 0;
  const roots = `${OPEN_RUNS} AND parent IS NULL`;
  return {
    runs: query(
      copies,
      JOURNAL,
      `SELECT id, name, status FROM ${roots} ORDER BY status, n LIMIT ${MOST_LISTED}`,
    ),
    run_count: count(JOURNAL, roots),
    triggered: count(JOURNAL, 'firings'),
    messages: count(MESSAGES, "messages WHERE status = 'queued'"),
  };
}

/** Puts on hold the runs that have not ended, and those that a trigger has yet to begin. */
export function holdUnfinished(folder: string): void {
  const db = new DatabaseSync(join(folder, JOURNAL));
  try {
    db.exec(`CREATE TABLE IF NOT EXISTS holds (run TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
             INSERT OR IGNORE INTO holds SELECT id FROM ${OPEN_RUNS} AND parent IS NULL UNION SELECT run FROM firings`);
  } finally {
    db.close();
  }
}

/** The runs that have not ended, and those in whose folder one of them works, as a fork does. */
export function workspaceOwners(copies: readonly StoreFile[]): Set<string> {
  const rows = query<{ id: string; workspace: string }>(
    copies,
    JOURNAL,
    `SELECT id, body ->> '$.fact.workspace' AS workspace FROM entries JOIN ${OPEN_RUNS} AND run = n AND seq = 1`,
  );
  return new Set(
    rows.flatMap(({ id, workspace }) => [id, workspace.split(`/${WORKSPACES}/`)[1]?.split('/')[0] ?? id]),
  );
}
