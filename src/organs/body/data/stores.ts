import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { backup, DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { configFile, expandTilde } from '../../../platform/home.ts';
import { readSettings } from '../../../platform/settings-file.ts';
import { damagedDatabase, explainSqlite, newerFormat } from '../../../platform/storage-errors.ts';
import { failureOf } from '../../../protocol/errors.ts';
import { type Json, valueAt } from '../../../protocol/json.ts';
import { GRAPH, STORES, type StoreSpec } from '../core/home-layout.ts';

// The organs' databases, from outside. They are opened only to read, so none is migrated, mended or changed.

export type StoreFile = StoreSpec & { file: string };

const BUSY_TIMEOUT_MS = 30_000;

/** Only the syntax of config.toml is checked, so a misspelt key elsewhere stops no backup. */
export function configured(home: string, ...key: string[]): Json | undefined {
  return valueAt(
    readSettings(configFile(home), (value) => ({ value })),
    key,
  );
}

export function configuredFolder(home: string, ...key: string[]): string | undefined {
  const folder = configured(home, ...key);
  return typeof folder === 'string' ? resolve(home, expandTilde(folder)) : undefined;
}

export const graphFolder = (home: string): string | undefined =>
  configuredFolder(home, 'brain', 'knowledge_graph_path');

/** Where each store is, or would be. `graph` is the folder of the one that config.toml can move. */
export function storesIn(home: string, graph?: string): StoreFile[] {
  return STORES.map((store) => ({
    ...store,
    file: graph && store.path === GRAPH ? join(graph, 'graph.db') : join(home, store.path),
  }));
}

/** A statement that is not yet collected would keep the file open, and the lock with it. */
export function closeReader(db: DatabaseSyncInstance): void {
  if (db.isTransaction) db.exec('ROLLBACK');
  db.close();
}

function beginReading({ file, format }: StoreFile, location: string | URL): DatabaseSyncInstance {
  let db: DatabaseSyncInstance | undefined;
  try {
    db = new DatabaseSync(location, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
    db.exec('BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1');
    const found = db.prepare('PRAGMA user_version').get().user_version;
    if (found > format) throw newerFormat(file, found, format);
    return db;
  } catch (error) {
    if (db) closeReader(db);
    throw explainSqlite(file, error);
  }
}

/** For a file that nobody writes to. It takes no lock, and makes no file beside it. */
const atRest = (file: string): URL => new URL('?immutable=1', pathToFileURL(file));

/** It sees the store as it is at this moment, until it is closed, and holds up no writer. */
export function openReader(store: StoreFile): DatabaseSyncInstance {
  // SQLite would take it for a new database.
  if (statSync(store.file).size === 0) throw damagedDatabase(store.file, 'it is empty');
  try {
    return beginReading(store, store.file);
  } catch (error) {
    // A full disk has no room for the index of the log. With an empty log, nobody has the store open.
    const hasLog = statSync(`${store.file}-wal`, { throwIfNoEntry: false })?.size;
    if (failureOf(error).code !== 'disk_full' || hasLog) throw error;
    return beginReading(store, atRest(store.file));
  }
}

/** For a copy that only this process knows of. */
export const openCopy = (store: StoreFile, copy = store.file): DatabaseSyncInstance =>
  beginReading(store, atRest(copy));

/** Reads every page, and closes the reader. `file` is the one to blame. */
export function checkPages(db: DatabaseSyncInstance, file: string): void {
  try {
    const verdict: string = db.prepare('PRAGMA integrity_check(1)').get().integrity_check;
    if (verdict !== 'ok') throw damagedDatabase(file, `it is damaged (${verdict.split('\n').at(-1)})`);
  } catch (error) {
    throw explainSqlite(file, error);
  } finally {
    closeReader(db);
  }
}

/** A store as it was at one moment. */
interface Moment {
  writeTo(copy: string): Promise<unknown>;
  release(): void;
}

/** Writes a store that is not in the home to its place in the staging folder, now. False if it is nowhere. */
export type Fetch = (store: StoreFile) => Promise<boolean>;

async function momentOf(store: StoreFile, fetch: Fetch): Promise<Moment | undefined> {
  if (!existsSync(store.file))
    return (await fetch(store)) ? { writeTo: async () => {}, release() {} } : undefined;
  const db = openReader(store);
  // This copies pages. VACUUM INTO may renumber rowids, which the journal's feed counts on.
  return { writeTo: (copy) => backup(db, copy), release: () => closeReader(db) };
}

/**
 * Copies the stores to their usual paths below `staging`, and gives the copies. All moments are fixed, in order,
 * before the first is copied, so they lie milliseconds apart however large the stores are.
 */
export async function copyStores(
  stores: readonly StoreFile[],
  staging: string,
  fetch: Fetch,
  signal: AbortSignal,
): Promise<StoreFile[]> {
  const moments = new Map<StoreFile, Moment>();
  try {
    for (const store of stores) {
      const moment = await momentOf(store, fetch);
      if (moment) moments.set(store, moment);
    }
    for (const [store, moment] of moments) {
      signal.throwIfAborted();
      const copy = join(staging, store.path);
      mkdirSync(dirname(copy), { recursive: true });
      await moment.writeTo(copy).catch((error) => Promise.reject(explainSqlite(copy, error)));
    }
  } finally {
    for (const moment of moments.values()) moment.release();
  }
  return [...moments.keys()].map((store) => {
    const copy = join(staging, store.path);
    checkPages(openCopy(store, copy), store.file);
    return { ...store, file: copy };
  });
}
