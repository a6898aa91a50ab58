import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startPostgres } from '../../bench/workflows/postgres.mjs';
import { systemClock } from '../../src/platform/clock.ts';
import { Postgres } from '../../src/platform/sql/postgres.ts';
import { onSqlite } from '../../src/platform/sql/sqlite.ts';
import { Store } from '../../src/platform/store.ts';
import { project } from './project.ts';

/** The config of a home whose environment has DATABASE_URL. */
export const ON_POSTGRES = '[database]\nurl = "env:DATABASE_URL"\n';

/** A real server for the tests of one file. */
export function usePostgres() {
  let [server, folder, made] = [undefined, '', 0];
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'autonomic-test-'));
    server = await startPostgres(join(folder, 'postgres'));
  });
  afterAll(() => {
    server?.stop();
    rmSync(folder, { recursive: true });
  });
  return {
    /** The URL of a new, empty one. */
    database: () => server.create(`test${++made}`),
    stop: () => server.stop(),
    start: () => server.start(),
  };
}

export async function query(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

export function connect(url, { name, postgres }) {
  const sql = new Postgres(
    { clock: systemClock, warn() {} },
    { url: new URL(url), name: `autonomic_${name}`, migrations: postgres },
  );
  onTestFinished(() => sql.close());
  return sql;
}

/** For a contract suite. Each makes a store, and gives a function that opens one more connection to it. */
export function databases(postgres, store) {
  return Object.entries({
    SQLite() {
      const { home } = project();
      return () => onSqlite(new Store(home, store.path, store.sqlite));
    },
    PostgreSQL() {
      const url = postgres.database();
      return () => connect(url, store);
    },
  });
}
