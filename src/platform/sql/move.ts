import { existsSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Moved } from '../../protocol/cluster.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { Database } from '../database.ts';
import { homeFolder } from '../home.ts';
import type { Host } from '../host.ts';
import { all, forRows, get, type Parameter, type Script, type Sql } from './script.ts';
import { fileOf, inPostgres, MOVED, type SharedStore } from './shared-store.ts';
import { perform } from './sqlite.ts';

// Copies a shared store between SQLite and PostgreSQL, row for row. Numbers stay as they are, and so do cursors.

type Table = { name: string; columns: string[]; key: string[] };
type Row = Record<string, Parameter>;

/** A row of these may take megabytes. */
const LARGE_ROWS = /^(payloads|events|inbox|firings)$/;

/** `uses` comes before `entries`, whose trigger would otherwise fill it without what was erased. */
function tablesOf(db: Database): Table[] {
  const sql =
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name DESC";
  return db.all<{ name: string }>(sql).map(({ name }) => {
    const found = db.all<{ name: string; pk: number }>(
      'SELECT name, pk FROM pragma_table_info(?) ORDER BY pk',
      name,
    );
    const columns = found.map((column) => column.name);
    const key = found.filter(({ pk }) => pk > 0).map((column) => column.name);
    // The feed goes by the number that SQLite gives each entry.
    return name === 'entries'
      ? { name, columns: [...columns, 'rowid'], key: ['rowid'] }
      : { name, columns, key };
  });
}

function* pageAfter({ name, columns, key }: Table, last: Row | undefined): Script<Row[]> {
  const after = last ? `WHERE (${key}) > (${key.map(() => '?')})` : '';
  const sql = `SELECT ${columns} FROM ${name} ${after} ORDER BY ${key} LIMIT ${LARGE_ROWS.test(name) ? 16 : 1024}`;
  return yield* all<Row>(sql, ...(last ? key.map((column) => last[column] ?? null) : []));
}

/** Each side runs a script where its rows are. The one that yields is PostgreSQL, in its transaction. */
type Side = <Result>(script: Script<Result>) => Script<Result>;
const postgresSide: Side = (script) => script;
const sqliteSide = (db: Database): Side =>
  // biome-ignore lint/correctness/useYield: SQLite needs nobody to run its statements
  function* (script) {
    return perform(db, script);
  };

function valuesOf({ columns }: Table, rows: readonly Row[]): Parameter[][] {
  return rows.map((row) => columns.map((column) => row[column] ?? null));
}

function* copy(table: Table, from: Side, to: Side): Script<void> {
  const insert = forRows(
    `INSERT INTO ${table.name} (${table.columns}) VALUES {(${table.columns.map(() => '?')})}`,
  );
  let rows = yield* from(pageAfter(table, undefined));
  for (; rows.length > 0; rows = yield* from(pageAfter(table, rows.at(-1))))
    yield* to(insert(valuesOf(table, rows)));
}

/** Gives how many rows both have, or nothing if they differ in any. */
function* compare(tables: readonly Table[], db: Database): Script<number | undefined> {
  let count = 0;
  for (const table of tables) {
    let last: Row | undefined;
    do {
      const [ours, theirs] = [perform(db, pageAfter(table, last)), yield* pageAfter(table, last)];
      if (!isDeepStrictEqual(valuesOf(table, ours), valuesOf(table, theirs))) return undefined;
      count += ours.length;
      last = ours.at(-1);
    } while (last);
  }
  return count;
}

/** New rows are numbered on from where SQLite had got to. */
function* continueNumbers(db: Database): Script<void> {
  const counted = db.get("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'") !== undefined;
  const sql = `SELECT table_name AS name, column_name AS number FROM information_schema.columns
               WHERE table_schema = current_schema() AND is_identity = 'YES'`;
  for (const { name, number } of yield* all<{ name: string; number: string }>(sql)) {
    const given = counted
      ? db.get<{ seq: number }>('SELECT seq FROM sqlite_sequence WHERE name = ?', name)?.seq
      : 0;
    const next = `greatest(max(${number}), ?) + 1`;
    yield* get(
      `SELECT setval(pg_get_serial_sequence(?, ?), ${next}, false) FROM ${name}`,
      name,
      number,
      given ?? 0,
    );
  }
}

function* fill(db: Database, { name }: SharedStore, file: string): Script<number> {
  const tables = tablesOf(db);
  let isEmpty = true;
  for (const table of tables) isEmpty &&= (yield* get(`SELECT 1 FROM ${table.name} LIMIT 1`)) === undefined;
  if (isEmpty) for (const table of tables) yield* copy(table, sqliteSide(db), postgresSide);
  // A move that was cut short after its commit finds its own rows.
  const rows = yield* compare(tables, db);
  if (rows === undefined) {
    const cause = isEmpty
      ? `The copy of the ${name} differs from it`
      : `PostgreSQL holds another ${name} already`;
    throw new AutonomicError('conflict', `${cause}, so nothing was moved`, {
      hint: isEmpty
        ? undefined
        : `Give [database] url an empty database. Or, to go on with what this one has, delete ${file}.`,
    });
  }
  yield* continueNumbers(db);
  return rows;
}

async function moveIn(postgres: Sql, store: SharedStore, file: string, check: Check): Promise<Moved[]> {
  if (!existsSync(file)) return [];
  const db = new Database(file, store.sqlite);
  try {
    db.holdAlone();
    const rows = await postgres.write(() => fill(db, store, file));
    const found = await check(postgres);
    renameSync(file, file + MOVED);
    return [{ store: store.name, rows, ...found, kept: file + MOVED }];
  } finally {
    db.close();
  }
}

async function copyOut(postgres: Sql, store: SharedStore, file: string): Promise<void> {
  homeFolder(dirname(file));
  const db = new Database(file, store.sqlite);
  try {
    db.holdAlone();
    const tables = tablesOf(db);
    db.run('BEGIN');
    const rows = await postgres.read(function* () {
      // After a broken connection, it starts afresh.
      for (const { name } of tables) db.run(`DELETE FROM ${name}`);
      for (const table of tables) yield* copy(table, postgresSide, sqliteSide(db));
      return yield* compare(tables, db);
    });
    if (rows === undefined)
      throw new AutonomicError('conflict', `The copy of the ${store.name} differs from it`);
    db.run('COMMIT');
  } finally {
    db.close();
  }
}

/** Looks at the store in PostgreSQL, before the file is given up. */
type Check = (sql: Sql) => Promise<Partial<Moved>>;

/** See `moveOperation`. */
export async function move(
  host: Host,
  store: SharedStore,
  folder: string | undefined,
  check: Check = async () => ({}),
): Promise<{ moved: Moved[] }> {
  const file = fileOf(host.home, store);
  const postgres = inPostgres(host, store, existsSync(file));
  if (!postgres) {
    throw new AutonomicError('invalid_config', 'config.toml names no PostgreSQL database to move to', {
      hint: 'Under [database], set url = "env:DATABASE_URL".',
    });
  }
  try {
    // Even with nothing to move, the database must answer.
    await postgres.glance(() => get('SELECT 1'));
    if (folder === undefined) return { moved: await moveIn(postgres, store, file, check) };
    await copyOut(postgres, store, fileOf(folder, store));
    return { moved: [] };
  } finally {
    await postgres.close();
  }
}
