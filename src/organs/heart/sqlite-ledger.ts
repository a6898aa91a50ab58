import { Store } from '../../platform/store.ts';
import type { Limits } from '../../protocol/budgets.ts';
import { type Amounts, amountsOf, type Charge, NOTHING } from './core/accounts.ts';
import type { Grouping, Sum } from './core/report.ts';
import type { Booked, Books, Hold, Ledger } from './ledger.ts';

const MIGRATIONS = [
  `CREATE TABLE holds (id TEXT PRIMARY KEY, hold TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE accounts (
     name TEXT PRIMARY KEY, usd REAL NOT NULL, tokens REAL NOT NULL, minutes REAL NOT NULL
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE charges (
     seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL,
     agent TEXT NOT NULL, workflow TEXT, model TEXT NOT NULL, input_tokens INTEGER NOT NULL,
     output_tokens INTEGER NOT NULL, nanos REAL, ms INTEGER NOT NULL, lost INTEGER NOT NULL
   ) STRICT;
   CREATE TABLE raises (run TEXT PRIMARY KEY, limits TEXT NOT NULL) STRICT, WITHOUT ROWID;`,
  'CREATE INDEX charges_by_time ON charges (at);',
];

const GROUPS: Record<Grouping, string> = {
  day: "date(at / 1000, 'unixepoch')",
  workflow: 'workflow',
  agent: 'agent',
  model: 'model',
};

const PRUNED_AT_ONCE = 5000;

export class SqliteLedger implements Ledger {
  readonly #store: Store;
  readonly #books: Books = {
    spent: (account) =>
      this.#store.peek()?.get<Amounts>('SELECT usd, tokens, minutes FROM accounts WHERE name = ?', account) ??
      NOTHING,
    holds: () =>
      (this.#store.peek()?.all<{ hold: string }>('SELECT hold FROM holds') ?? []).map(({ hold }) =>
        JSON.parse(hold),
      ),
  };

  constructor(home: string) {
    this.#store = new Store(home, 'heart/ledger.db', MIGRATIONS);
  }

  async reserve<Decision extends { hold?: Hold }>(decide: (books: Books) => Decision): Promise<Decision> {
    const db = this.#store.open();
    return db.transaction(() => {
      const decision = decide(this.#books);
      const { hold } = decision;
      if (hold) db.run('INSERT INTO holds VALUES (?, ?)', hold.worst.id, JSON.stringify(hold));
      return decision;
    });
  }

  async settle(id: string, charge: Charge | undefined): Promise<void> {
    const db = this.#store.open();
    db.transaction(() => db.run('DELETE FROM holds WHERE id = ?', id) > 0 && charge && this.#book(charge));
  }

  async record(charge: Charge): Promise<boolean> {
    return this.#store.open().transaction(() => this.#book(charge));
  }

  #book(charge: Charge): boolean {
    const db = this.#store.open();
    const { id, at, agent, workflow, model, input_tokens, output_tokens, nanos, ms, lost, accounts } = charge;
    const row = [id, at, agent, workflow, model, input_tokens, output_tokens, nanos, ms, Number(lost)];
    if (
      db.run(
        'INSERT INTO charges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING',
        ...row,
      ) === 0
    )
      return false;
    const { usd, tokens, minutes } = amountsOf(charge);
    db.run(
      `INSERT INTO accounts SELECT value, ?, ?, ? FROM json_each(?) WHERE true ON CONFLICT DO UPDATE
       SET usd = usd + excluded.usd, tokens = tokens + excluded.tokens, minutes = minutes + excluded.minutes`,
      usd,
      tokens,
      minutes,
      JSON.stringify(accounts),
    );
    return true;
  }

  async read<Result>(look: (books: Books) => Result): Promise<Result> {
    const db = this.#store.peek();
    return db ? db.transaction(() => look(this.#books), 'read') : look(this.#books);
  }

  async chargesAfter(seq: number, limit: number): Promise<Booked[]> {
    const rows = this.#store
      .peek()
      ?.all<Booked>('SELECT * FROM charges WHERE seq > ? ORDER BY seq LIMIT ?', seq, limit);
    return (rows ?? []).map((row) => ({ ...row, lost: Boolean(row.lost) }));
  }

  async sums(by: Grouping, sinceMs: number): Promise<Sum[]> {
    const sums = this.#store.peek()?.all<Sum>(
      `SELECT ${GROUPS[by]} AS name, min(at) AS since, count(*) AS calls, total(nanos) AS nanos, total(ms) AS ms,
         total(input_tokens) AS input_tokens, total(output_tokens) AS output_tokens,
         sum(nanos IS NULL) AS unpriced, sum(lost) AS lost
       FROM charges WHERE at >= ? GROUP BY 1 ORDER BY 1`,
      sinceMs,
    );
    return sums ?? [];
  }

  async raised(run: string): Promise<Limits> {
    const row = this.#store.peek()?.get<{ limits: string }>('SELECT limits FROM raises WHERE run = ?', run);
    return row ? JSON.parse(row.limits) : {};
  }

  async raise(run: string, limits: Limits): Promise<void> {
    const sql =
      'INSERT INTO raises VALUES (?, ?) ON CONFLICT DO UPDATE SET limits = json_patch(limits, excluded.limits)';
    this.#store.open().run(sql, run, JSON.stringify(limits));
  }

  async prune(beforeMs: number, dryRun: boolean): Promise<number> {
    const db = this.#store.peek();
    const due = db?.get<{ n: number }>('SELECT count(*) AS n FROM charges WHERE at < ?', beforeMs)?.n ?? 0;
    const batch = 'DELETE FROM charges WHERE seq IN (SELECT seq FROM charges WHERE at < ? LIMIT ?)';
    for (let left = dryRun ? 0 : due; left > 0; left -= PRUNED_AT_ONCE) {
      db?.run(batch, beforeMs, Math.min(left, PRUNED_AT_ONCE));
      await new Promise(setImmediate);
    }
    return due;
  }

  async close(): Promise<void> {
    this.#store.close();
  }
}
