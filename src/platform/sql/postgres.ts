import type { Pool, PoolClient, QueryResult } from 'pg';
import { AutonomicError } from '../../protocol/errors.ts';
import { DAY_MS } from '../../protocol/upkeep.ts';
import { sleep } from '../clock.ts';
import type { Host } from '../host.ts';
import { newId } from '../ids.ts';
import { explain, hasTable, isOutage, openPool, statementFor } from './postgres-driver.ts';
import type { Script, Sql } from './script.ts';

/** How long a server that was there is waited for, such as while it restarts. */
const PATIENCE_MS = 30_000;
const RETRY_MS = 250;

/** A server may be set to acknowledge a commit before its flush. Any other setting stays, as it may ask for more. */
const LOCK = `BEGIN;
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
  LOCK TABLE receipts IN EXCLUSIVE MODE`;

async function perform<Result>(client: PoolClient, script: Script<Result>): Promise<Result> {
  let next = script.next();
  while (!next.done) {
    const { rows, rowCount } = await client.query(statementFor(next.value));
    next = script.next(next.value.gives === 'rows' ? rows : rowCount);
  }
  return next.value;
}

export interface Schema {
  url: URL;
  name: string;
  /** `migrations[n]` takes it from version n to n + 1. One of a later version is refused. */
  migrations: readonly string[];
  /** Is asked first, and throws if this database must not be used. */
  admit?(client: PoolClient): Promise<unknown>;
}

/** One schema of a PostgreSQL database, which processes on several hosts share. */
export class Postgres implements Sql {
  readonly #host: Pick<Host, 'clock' | 'warn'>;
  readonly #schema: Schema;
  readonly #writer = newId();
  #pool: Promise<Pool> | undefined;
  #writes = 0;
  #lastWrite: Promise<unknown> = Promise.resolve();
  #isClosed = false;
  /** All requests share one wait for the server, or each in a queue of writes would have its own. */
  #outage: { since: number; lastFailure: number } | undefined;

  constructor(host: Pick<Host, 'clock' | 'warn'>, schema: Schema) {
    this.#host = host;
    this.#schema = schema;
  }

  async #open(): Promise<Pool> {
    const pool = await openPool(this.#schema.url, this.#schema.name);
    try {
      await this.#borrow(pool, (client) => this.#migrate(client));
      return pool;
    } catch (error) {
      this.#pool = undefined;
      await pool.end();
      throw explain(this.#schema.url, error);
    }
  }

  async #migrate(client: PoolClient): Promise<void> {
    const { name: schema, migrations, admit } = this.#schema;
    const latest = migrations.length;
    await admit?.(client);
    async function version(): Promise<number> {
      if (!(await hasTable(client, schema, 'format'))) return 0;
      const found = (await client.query('SELECT version FROM format')).rows[0].version;
      if (found <= latest) return found;
      const message = `The schema ${schema} has format ${found}, and this version of Autonomic reads up to ${latest}`;
      throw new AutonomicError('newer_format', message, { hint: 'Upgrade Autonomic. Nothing was changed.' });
    }
    if ((await version()) === latest) return;
    await client.query(`BEGIN; SELECT pg_advisory_xact_lock(hashtext('${schema}'))`);
    // Another process may have got there first.
    const found = await version();
    if (found === 0) {
      await client.query(`CREATE SCHEMA IF NOT EXISTS ${schema};
        CREATE TABLE format AS SELECT 0 AS version;
        CREATE TABLE receipts (writer TEXT PRIMARY KEY, n BIGINT NOT NULL, at BIGINT NOT NULL)`);
    }
    for (const migration of migrations.slice(found)) await client.query(migration);
    await client.query(`UPDATE format SET version = ${latest}; COMMIT`);
  }

  /** A connection that met an error is ended, which rolls its transaction back. */
  async #borrow<Result>(pool: Pool, work: (client: PoolClient) => Promise<Result>): Promise<Result> {
    const client = await pool.connect();
    let hasFailed = true;
    try {
      const result = await work(client);
      hasFailed = false;
      return result;
    } finally {
      client.release(hasFailed);
    }
  }

  async #patiently<Result>(work: (client: PoolClient) => Promise<Result>): Promise<Result> {
    const { clock, warn } = this.#host;
    if (this.#isClosed) throw new AutonomicError('closed', 'The database was closed');
    this.#pool ??= this.#open();
    const pool = await this.#pool;
    for (let failures = 0; ; failures++) {
      const askedAt = clock.now();
      try {
        const result = await this.#borrow(pool, work);
        this.#outage = undefined;
        return result;
      } catch (error) {
        const explained = explain(this.#schema.url, error);
        if (!isOutage(error) || this.#isClosed || this.#awayMs(askedAt) > PATIENCE_MS) throw explained;
        if (failures === 4) warn(`${explained.message}. Trying again.`);
        await sleep(clock, RETRY_MS);
      }
    }
  }

  /** Notes a failure. The server may have been back while nobody asked, or while this process was frozen. */
  #awayMs(askedAt: number): number {
    const now = this.#host.clock.now();
    const last = this.#outage;
    const since = last && askedAt - last.lastFailure < PATIENCE_MS / 3 ? last.since : now;
    this.#outage = { since, lastFailure: now };
    return now - since;
  }

  glance<Result>(script: () => Script<Result>): Promise<Result> {
    return this.#patiently((client) => perform(client, script()));
  }

  read<Result>(script: () => Script<Result>): Promise<Result> {
    return this.#patiently(async (client) => {
      await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
      const result = await perform(client, script());
      await client.query('COMMIT');
      return result;
    });
  }

  /** A connection may break before it says whether its commit landed. So each leaves a receipt, for the next to find. */
  write<Result>(script: () => Script<Result>): Promise<Result> {
    const number = ++this.#writes;
    let result: Result;
    const work = async (client: PoolClient): Promise<Result> => {
      const begun = (await client.query(`${LOCK};
        INSERT INTO receipts VALUES ('${this.#writer}', ${number}, ${this.#host.clock.now()}) ON CONFLICT (writer)
        DO UPDATE SET n = excluded.n, at = excluded.at WHERE receipts.n < excluded.n`)) as unknown as QueryResult[];
      if (begun.at(-1)?.rowCount === 1) result = await perform(client, script());
      await client.query('COMMIT');
      return result;
    };
    const written = this.#lastWrite.then(() => this.#patiently(work));
    this.#lastWrite = written.catch(() => {});
    return written;
  }

  /** Deleted rows stay in PostgreSQL's files until it vacuums, and in its log for as long as that is kept. */
  async purge(): Promise<boolean> {
    return true;
  }

  async close(): Promise<void> {
    await this.#lastWrite;
    if (this.#isClosed) return;
    this.#isClosed = true;
    const pool = await this.#pool?.catch(() => undefined);
    const sql = 'DELETE FROM receipts WHERE writer = $1 OR at < $2';
    // One that stays is removed by a later process.
    if (this.#writes > 0)
      await pool?.query(sql, [this.#writer, this.#host.clock.now() - DAY_MS]).catch(() => {});
    await pool?.end();
  }
}
