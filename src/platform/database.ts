import { existsSync } from 'node:fs';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { AutonomicError } from '../protocol/errors.ts';
import { BUSY, explainSqlite, newerFormat, resultCode } from './storage-errors.ts';

type Parameter = string | number | Uint8Array | null;

const BUSY_TIMEOUT_MS = 30_000;

/** A connection that may write moves a crashed process's log into the file as it closes, even a file that it refused. */
function lookFirst(file: string, known: number): void {
  const reader = new DatabaseSync(file, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    let found = 0;
    // A prepared statement would keep the file open until it is collected.
    reader.function('note', (version: number) => (found = version));
    reader.exec('SELECT 1 FROM sqlite_schema LIMIT 1; SELECT note(user_version) FROM pragma_user_version');
    if (found > known) throw newerFormat(file, found, known);
  } finally {
    reader.close();
  }
}

/** One SQLite file that several processes share. A transaction is on the disk when it returns. */
export class Database {
  readonly #file: string;
  readonly #sqlite: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #isAlone = false;

  /** `migrations[n]` takes the file from version n to n + 1. A file of a later version is refused. */
  constructor(file: string, migrations: readonly string[]) {
    this.#file = file;
    if (existsSync(`${file}-wal`) && existsSync(file))
      this.#explaining(() => lookFirst(file, migrations.length));
    this.#sqlite = this.#explaining(() => new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS }));
    try {
      this.#explaining(() => this.#setUp(migrations));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  #setUp(migrations: readonly string[]): void {
    const version = (): number =>
      this.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
    const found = version();
    if (found > migrations.length) throw newerFormat(this.#file, found, migrations.length);
    this.#useWal();
    this.#sqlite.exec('PRAGMA synchronous = FULL');
    // A short log is soon written over, and a disk flushes that in half the time that it takes for new blocks.
    this.#sqlite.exec('PRAGMA wal_autocheckpoint = 128');
    // What is deleted is overwritten, so that nothing that was pruned lingers in a free page.
    this.#sqlite.exec('PRAGMA secure_delete = ON');
    if (found === migrations.length) return;
    this.transaction(() => {
      // Another process may have got there first.
      for (const migration of migrations.slice(version())) this.#sqlite.exec(migration);
      this.#sqlite.exec(`PRAGMA user_version = ${migrations.length}`);
    });
  }

  /** When two processes create the file at once, SQLite fails this at once instead of waiting its turn. */
  #useWal(): void {
    for (const until = performance.now() + BUSY_TIMEOUT_MS; ; ) {
      try {
        this.#sqlite.exec('PRAGMA journal_mode = WAL');
        return;
      } catch (error) {
        if (resultCode(error) !== BUSY || performance.now() > until) throw error;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      }
    }
  }

  #explaining<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw explainSqlite(this.#file, error);
    }
  }

  #prepared(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#sqlite.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  /** Returns how many rows changed. */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.#explaining(() => Number(this.#prepared(sql).run(...parameters).changes));
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#explaining(() => this.#prepared(sql).all(...parameters) as Row[]);
  }

  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.all<Row>(sql, ...parameters)[0];
  }

  /** All or nothing. A `read` sees one moment, and holds up no writer. */
  transaction<Result>(work: () => Result, mode: 'read' | 'write' = 'write'): Result {
    this.run(mode === 'write' ? 'BEGIN IMMEDIATE' : 'BEGIN');
    try {
      const result = work();
      this.run('COMMIT');
      return result;
    } finally {
      if (this.#sqlite.isTransaction) this.run('ROLLBACK');
    }
  }

  /** Keeps every other process out until it is closed, and leaves all in the one file. Throws if one has it open. */
  holdAlone(): void {
    this.#sqlite.exec('PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE');
    try {
      this.#sqlite.exec('PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE; COMMIT');
      this.#isAlone = true;
    } catch (error) {
      if (resultCode(error) !== BUSY) throw error;
      throw new AutonomicError('busy', `Another process has ${this.#file} open`, {
        hint: 'End what uses this home, such as a run, an MCP server or a program of yours, and try again.',
      });
    }
  }

  close(): void {
    // Its lock would stay for as long as the file is open.
    if (this.#isAlone)
      this.#sqlite.exec(
        `${this.#sqlite.isTransaction ? 'ROLLBACK;' : ''} PRAGMA locking_mode = NORMAL; PRAGMA user_version`,
      );
    // The file stays open for as long as a statement is reachable.
    this.#statements.clear();
    this.#sqlite.close();
  }
}
