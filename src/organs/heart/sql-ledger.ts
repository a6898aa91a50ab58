import { all, forRows, get, run, type Script, type Sql } from '../../platform/sql/script.ts';
import type { Limits } from '../../protocol/budgets.ts';
import { DAY_MS } from '../../protocol/upkeep.ts';
import { type Amounts, amountsOf, type Charge, NOTHING } from './core/accounts.ts';
import type { Grouping, Sum } from './core/report.ts';
import type { Booked, Books, Hold, Ledger } from './ledger.ts';

const PRUNED_AT_ONCE = 5000;

const findAccounts = forRows<Amounts & { name: string }>('SELECT * FROM accounts WHERE name IN ({?})');
const addToAccounts = forRows(`INSERT INTO accounts VALUES {(?, ?, ?, ?)} ON CONFLICT (name) DO UPDATE SET
  usd = accounts.usd + excluded.usd, tokens = accounts.tokens + excluded.tokens, minutes = accounts.minutes + excluded.minutes`);

function* booksOf(accounts: readonly string[]): Script<Books> {
  const found = yield* findAccounts(accounts.map((name) => [name]));
  const spent = new Map(found.map(({ name, ...amounts }) => [name, amounts]));
  const holds = yield* all<{ hold: string }>('SELECT hold FROM holds');
  return {
    spent: (account) => spent.get(account) ?? NOTHING,
    holds: holds.map(({ hold }) => JSON.parse(hold)),
  };
}

function* book(charge: Charge): Script<boolean> {
  const { id, at, agent, workflow, model, input_tokens, output_tokens, nanos, ms, lost, accounts } = charge;
  const sql = `INSERT INTO charges (id, at, agent, workflow, model, input_tokens, output_tokens, nanos, ms, lost)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`;
  const row = [id, at, agent, workflow, model, input_tokens, output_tokens, nanos, ms, Number(lost)];
  if ((yield* run(sql, ...row)) === 0) return false;
  const { usd, tokens, minutes } = amountsOf(charge);
  yield* addToAccounts(accounts.map((name) => [name, usd, tokens, minutes]));
  return true;
}

function* raisedFor(id: string): Script<Limits> {
  const row = yield* get<{ limits: string }>('SELECT limits FROM raises WHERE run = ?', id);
  return row ? JSON.parse(row.limits) : {};
}

/** The ledger in SQLite or PostgreSQL. It is opened on first use, so that a fault in that stops only what needs it. */
export class SqlLedger implements Ledger {
  readonly #open: () => Sql;
  #opened: Sql | undefined;

  constructor(open: () => Sql) {
    this.#open = open;
  }

  get #sql(): Sql {
    this.#opened ??= this.#open();
    return this.#opened;
  }

  async reserve<Decision extends { hold?: Hold }>(
    accounts: readonly string[],
    decide: (books: Books) => Decision,
  ): Promise<Decision> {
    return this.#sql.write(function* () {
      const decision = decide(yield* booksOf(accounts));
      const { hold } = decision;
      if (hold) yield* run('INSERT INTO holds VALUES (?, ?)', hold.worst.id, JSON.stringify(hold));
      return decision;
    });
  }

  async settle(id: string, charge: Charge | undefined): Promise<void> {
    await this.#sql.write(function* () {
      if ((yield* run('DELETE FROM holds WHERE id = ?', id)) > 0 && charge) yield* book(charge);
    });
  }

  async record(charge: Charge): Promise<boolean> {
    return this.#sql.write(() => book(charge));
  }

  async books(accounts: readonly string[]): Promise<Books> {
    return this.#sql.read(() => booksOf(accounts));
  }

  async chargesAfter(seq: number, limit: number): Promise<Booked[]> {
    const sql = 'SELECT * FROM charges WHERE seq > ? ORDER BY seq LIMIT ?';
    const rows = await this.#sql.glance(() => all<Booked>(sql, seq, limit));
    return rows.map((row) => ({ ...row, lost: Boolean(row.lost) }));
  }

  async sums(by: Grouping, sinceMs: number): Promise<Sum[]> {
    const sql = `SELECT ${by === 'day' ? `at / ${DAY_MS}` : by} AS name, min(at) AS since, count(*) AS calls,
                   coalesce(sum(nanos), 0) AS nanos, sum(CAST(ms AS FLOAT)) AS ms,
                   sum(CAST(input_tokens AS FLOAT)) AS input_tokens, sum(CAST(output_tokens AS FLOAT)) AS output_tokens,
                   count(*) - count(nanos) AS unpriced, sum(lost) AS lost
                 FROM charges WHERE at >= ? GROUP BY 1 ORDER BY 1 NULLS FIRST`;
    const sums = await this.#sql.glance(() => all<Sum>(sql, sinceMs));
    return by === 'day'
      ? sums.map((sum) => ({ ...sum, name: new Date(sum.since).toISOString().slice(0, 10) }))
      : sums;
  }

  async raised(id: string): Promise<Limits> {
    return this.#sql.glance(() => raisedFor(id));
  }

  async raise(id: string, limits: Limits): Promise<void> {
    await this.#sql.write(function* () {
      const sql = 'INSERT INTO raises VALUES (?, ?) ON CONFLICT (run) DO UPDATE SET limits = excluded.limits';
      yield* run(sql, id, JSON.stringify({ ...(yield* raisedFor(id)), ...limits }));
    });
  }

  async prune(beforeMs: number, dryRun: boolean): Promise<number> {
    const count = 'SELECT count(*) AS n FROM charges WHERE at < ?';
    const due = (await this.#sql.glance(() => get<{ n: number }>(count, beforeMs)))?.n ?? 0;
    const batch = 'DELETE FROM charges WHERE seq IN (SELECT seq FROM charges WHERE at < ? LIMIT ?)';
    for (let left = dryRun ? 0 : due; left > 0; left -= PRUNED_AT_ONCE) {
      await this.#sql.write(() => run(batch, beforeMs, Math.min(left, PRUNED_AT_ONCE)));
      await new Promise(setImmediate);
    }
    return due;
  }

  async close(): Promise<void> {
    await this.#opened?.close();
  }
}
