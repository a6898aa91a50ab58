import { join } from 'node:path';
import { Database } from '../../../platform/database.ts';
import type { Manner } from '../../../platform/pruning.ts';
import { ORGANS } from '../../../protocol/catalog.ts';
import { failureOf } from '../../../protocol/errors.ts';
import { type Envelope, nameOf } from '../../../protocol/events.ts';
import { type Erasure, type RunStatus, rootOf } from '../../../protocol/runs.ts';
import type {
  Commit,
  Due,
  Feed,
  Journal,
  Letter,
  Origin,
  Owner,
  PruneOrder,
  RunRow,
  StoredEntry,
  StoredRun,
  Swept,
} from './journal.ts';
import { MIGRATIONS } from './migrations.ts';
import { Reserve } from './reserve.ts';
import { SqliteFeed } from './sqlite-feed.ts';
import { SqliteTriggers } from './sqlite-triggers.ts';

const LEASED_RUN = 'runs WHERE id = ? AND fence = ? AND owner IS NOT NULL';
const APPEND = `INSERT INTO entries SELECT n, ?, ?, ? FROM ${LEASED_RUN}`;
/**
 * SQLite leaves stale copies of rows behind when it moves them between pages, but never moves what overflows a
 * page. So a recalled fact is pushed there with spaces, and deleting it overwrites its only copy.
 */
const KEEP_PAYLOAD = `INSERT OR IGNORE INTO payloads VALUES (?1, iif(EXISTS (
                        SELECT 1 FROM runs JOIN uses ON run = n WHERE id = ?3 AND uses.hash = ?1 AND field GLOB 'context.*'
                      ), format('%4096s', '') || ?2, ?2))`;
const IS_HEARD = `SELECT 1 FROM listeners WHERE event > 'spine.' AND event < 'spine/'
                  UNION ALL SELECT 1 FROM triggers WHERE event > 'spine.' AND event < 'spine/' LIMIT 1`;
const AGENDA = `SELECT 'run' AS kind, id, wake_at AS at, n FROM runs WHERE wake_at <= ?
                UNION ALL SELECT DISTINCT 'run', run, 0, 0 FROM inbox
                UNION ALL SELECT 'firing', run, 1, n FROM firings
                UNION ALL SELECT 'schedule', file, next_at, 0 FROM triggers WHERE next_at <= ?
                ORDER BY at, n`;
const REMNANTS = `SELECT field || ' ' || uses.hash AS place, remnant,
                    coalesce((SELECT erased_at FROM runs WHERE id = ?2), remnant ->> 'forgotten_at') AS at
                  FROM runs JOIN uses ON run = n WHERE id = ?1 AND remnant IS NOT NULL`;
const BORROWERS = `SELECT id AS run, body ->> '$.fact.workspace' AS workspace FROM runs JOIN entries ON run = n AND seq = 1
                   WHERE json_valid(body) AND n IN (
                     SELECT run FROM entries INDEXED BY forks WHERE seq = 1 AND instr(body, '"fork":')
                     UNION SELECT n FROM runs WHERE parent IS NULL AND (erased_at IS NULL) = 1 AND ended_at IS NULL
                   )`;

interface Columns {
  n: number;
  id: string;
  name: string;
  parent: string | null;
  concurrency_key: string | null;
  status: RunStatus;
  started_at: number;
  ended_at: number | null;
  length: number;
  hash: string;
  fence: number;
  owner: string | null;
  lease_until: number;
  wake_at: number | null;
  chain: string | null;
}

function toRow(columns: Columns): RunRow {
  const { id, name, parent, status, started_at, ended_at, length, hash, fence, owner, lease_until } = columns;
  const lease = owner === null ? undefined : { owner: JSON.parse(owner) as Owner, until: lease_until };
  return {
    id,
    name,
    parent: parent ?? undefined,
    concurrencyKey: columns.concurrency_key ?? undefined,
    status,
    startedAt: started_at,
    endedAt: ended_at ?? undefined,
    tip: { length, hash },
    fence,
    lease,
    wakeAt: columns.wake_at ?? undefined,
    chain: columns.chain === null ? undefined : JSON.parse(columns.chain),
  };
}

interface Write {
  work(): unknown;
  precious: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

export class SqliteJournal implements Journal {
  readonly feed: Feed;
  readonly triggers: SqliteTriggers;
  readonly #db: Database;
  readonly #reserve: Reserve;
  #batch: Write[] = [];
  #hasWritten = false;
  /** Whether anyone waits for announcements. It is asked once for all the commits of a transaction. */
  #isHeard: boolean | undefined;

  constructor(folder: string) {
    this.#db = new Database(join(folder, 'journal.db'), MIGRATIONS);
    this.feed = new SqliteFeed(this.#db);
    this.triggers = new SqliteTriggers(this.#db, (work) =>
      this.#write(() => {
        this.#isHeard = undefined;
        return work();
      }),
    );
    this.#reserve = new Reserve(join(folder, 'reserve'));
  }

  /** Writes that arrive in one turn of the event loop share a transaction, and so one flush of the disk. */
  #write<Result>(work: () => Result, precious = false): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#batch.push({ work, precious, resolve, reject }) === 1) setImmediate(() => this.#flush());
    });
  }

  #flush(): void {
    const batch = this.#batch.splice(0);
    if (batch.length === 0) return;
    const store = (): unknown[] =>
      this.#db.transaction(() => {
        this.#isHeard = undefined;
        return batch.map(({ work }) => work());
      });
    try {
      let results: unknown[];
      try {
        results = store();
      } catch (error) {
        if (failureOf(error).code !== 'disk_full' || !batch.some(({ precious }) => precious)) throw error;
        this.#reserve.spend();
        results = store();
      }
      if (!this.#hasWritten) this.#reserve.fill();
      this.#hasWritten = true;
      for (const [index, { resolve }] of batch.entries()) resolve(results[index]);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }

  commit(commit: Commit): Promise<string[] | undefined> {
    return this.#write(() => this.#store(commit), commit.precious);
  }

  #store({
    run,
    fence,
    create,
    entries,
    payloads,
    taken,
    letters,
    listening,
    events,
    announce,
    release,
  }: Commit): string[] | undefined {
    const db = this.#db;
    if (create) {
      const { name, parent = null, concurrencyKey = null, startedAt, lease, chain } = create;
      const made = db.run(
        `INSERT OR IGNORE INTO runs (id, name, parent, concurrency_key, status, started_at, fence, owner, lease_until, chain, wake_at)
         SELECT ?1, ?, ?, ?, 'running', ?, ?, ?, ?, ?, 0 WHERE NOT EXISTS (SELECT 1 FROM pruned WHERE id = ?1)`,
        ...[
          run,
          name,
          parent,
          concurrencyKey,
          startedAt,
          fence,
          JSON.stringify(lease?.owner),
          lease?.until ?? null,
          chain ? JSON.stringify(chain) : null,
        ],
      );
      if (made === 0) return undefined;
      if (chain) this.triggers.remove(run);
    }
    if (!this.#append(run, fence, entries)) return undefined;
    for (const [hash, body] of payloads) db.run(KEEP_PAYLOAD, hash, body, run);
    for (const id of taken) db.run('DELETE FROM inbox WHERE run = ? AND id = ?', run, id);
    if (listening) db.run('DELETE FROM listeners WHERE run = ?', run);
    for (const event of listening ?? []) db.run('INSERT OR IGNORE INTO listeners VALUES (?, ?)', event, run);
    if (listening) this.#isHeard = undefined;
    this.#isHeard ??= db.get(IS_HEARD) !== undefined;
    return [
      ...(release ? this.#release(run, release) : []),
      ...this.#deliver(letters),
      ...events.flatMap((event) => this.#broadcast(event) ?? []),
      ...(this.#isHeard && announce ? announce() : []).flatMap((event) => [
        ...this.#notify(event, run),
        ...this.triggers.fireAll(event),
      ]),
    ];
  }

  #release(run: string, { status, endedAt, tip, wakeAt }: NonNullable<Commit['release']>): string[] {
    const sql = `UPDATE runs SET status = ?, ended_at = ?, length = ?, hash = ?, wake_at = ?, owner = NULL, lease_until = NULL
                 WHERE id = ?`;
    this.#db.run(sql, status, endedAt ?? null, tip.length, tip.hash, wakeAt ?? null, run);
    if (endedAt === undefined) return [];
    this.#db.run('DELETE FROM inbox WHERE run = ?', run);
    const next = this.#db.get<{ id: string }>(
      `SELECT id FROM runs WHERE concurrency_key = (SELECT concurrency_key FROM runs WHERE id = ?) AND ended_at IS NULL
       ORDER BY n LIMIT 1`,
      run,
    );
    return next ? this.#deliver([{ id: `${run}:ended`, to: next.id, at: endedAt }]) : [];
  }

  /** False, with nothing stored, if the lease was lost. The insert checks that itself, which spares each step a query. */
  #append(run: string, fence: number, entries: readonly StoredEntry[]): boolean {
    if (entries.length === 0) return this.#db.get(`SELECT n FROM ${LEASED_RUN}`, run, fence) !== undefined;
    return entries.every(({ seq, hash, body }) => this.#db.run(APPEND, seq, hash, body, run, fence) > 0);
  }

  #deliver(letters: readonly Letter[]): string[] {
    const sql = `INSERT OR IGNORE INTO inbox (run, id, body)
                 SELECT ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = ? AND ended_at IS NOT NULL)`;
    return letters
      .filter((letter) => this.#db.run(sql, letter.to, letter.id, JSON.stringify(letter), letter.to) > 0)
      .map(({ to }) => to);
  }

  #broadcast(event: Envelope, { call, consumed }: Origin = {}): string[] | undefined {
    const sql = `INSERT OR IGNORE INTO events (id, body, after_entry, consumed, call, stored_at)
                 VALUES (?, ?, (SELECT coalesce(max(rowid), 0) FROM entries), ?, ?, round(unixepoch('subsec') * 1000))`;
    if (this.#db.run(sql, event.id, JSON.stringify(event), consumed ? 1 : 0, call ?? null) === 0)
      return this.#db.get('SELECT 1 FROM events WHERE id = ? AND call = ?', event.id, call ?? null)
        ? []
        : undefined;
    // An event may have lain on the bus since before a trigger was added. Only an organ's clock can be trusted on that.
    const at = consumed && Object.hasOwn(ORGANS, event.source) ? Date.parse(event.at) : undefined;
    return [...this.#notify(event), ...this.triggers.fireAll(event, at)];
  }

  #notify(event: Envelope, except = ''): string[] {
    const sql = 'SELECT run FROM listeners WHERE event = ? AND run != ?';
    const listeners = this.#db.all<{ run: string }>(sql, nameOf(event), except);
    const at = Date.parse(event.at);
    return this.#deliver(
      listeners.map(({ run }) => ({ id: event.id, to: run, at, fact: { type: 'event.received', event } })),
    );
  }

  claim(run: string, fence: number, owner: Owner, until: number): Promise<number | undefined> {
    const sql = `UPDATE runs SET fence = fence + 1, owner = ?, lease_until = ?, status = 'running', wake_at = 0
                 WHERE id = ? AND fence = ? AND ended_at IS NULL`;
    return this.#write(() =>
      this.#db.run(sql, JSON.stringify(owner), until, run, fence) > 0 ? fence + 1 : undefined,
    );
  }

  renew(runs: readonly string[], owner: Owner, until: number): Promise<void> {
    const sql = 'UPDATE runs SET lease_until = ? WHERE id IN (SELECT value FROM json_each(?)) AND owner = ?';
    return this.#write(() => void this.#db.run(sql, until, JSON.stringify(runs), JSON.stringify(owner)));
  }

  #columns(run: string): Columns | undefined {
    return this.#db.get<Columns>('SELECT * FROM runs WHERE id = ?', run);
  }

  async row(run: string): Promise<RunRow | undefined> {
    const columns = this.#columns(run);
    return columns && toRow(columns);
  }

  async read(run: string): Promise<StoredRun | undefined> {
    return this.#db.transaction(() => {
      const columns = this.#columns(run);
      const sql = 'SELECT seq, hash, body FROM entries WHERE run = ? ORDER BY seq';
      return columns && { row: toRow(columns), entries: this.#db.all<StoredEntry>(sql, columns.n) };
    }, 'read');
  }

  async payload(hash: string): Promise<string | undefined> {
    return this.#db.get<{ body: string }>('SELECT body FROM payloads WHERE hash = ?', hash)?.body.trimStart();
  }

  async list({
    status,
    children,
    search = '',
    before,
    limit,
  }: Parameters<Journal['list']>[0]): Promise<RunRow[]> {
    const sql = `SELECT * FROM runs WHERE n < iif(?4 IS NULL, ${Number.MAX_SAFE_INTEGER}, (SELECT n FROM runs WHERE id = ?4))
                   AND status = coalesce(?1, status) AND (?2 OR parent IS NULL)
                   AND (?3 = '' OR instr(lower(name), lower(?3)) OR instr(id, ?3) = 1) ORDER BY n DESC LIMIT ?5`;
    return this.#db
      .all<Columns>(sql, status ?? null, children ? 1 : 0, search, before ?? null, limit)
      .map(toRow);
  }

  async census(): Promise<Partial<Record<RunStatus, number>>> {
    const sql = 'SELECT status, count(*) AS runs FROM runs WHERE parent IS NULL GROUP BY status';
    return Object.fromEntries(
      this.#db.all<{ status: RunStatus; runs: number }>(sql).map(({ status, runs }) => [status, runs]),
    );
  }

  async queue(key: string, limit = -1): Promise<RunRow[]> {
    const sql = 'SELECT * FROM runs WHERE concurrency_key = ? AND ended_at IS NULL ORDER BY n LIMIT ?';
    return this.#db.all<Columns>(sql, key, limit).map(toRow);
  }

  post(letters: readonly Letter[]): Promise<void> {
    return this.#write(() => void this.#deliver(letters));
  }

  emit(event: Envelope, origin?: Origin): Promise<string[] | undefined> {
    return this.#write(() => this.#broadcast(event, origin));
  }

  async inbox(run: string): Promise<Letter[]> {
    return this.#db
      .all<{ body: string }>('SELECT body FROM inbox WHERE run = ? ORDER BY n', run)
      .map(({ body }) => JSON.parse(body));
  }

  async runsWithMail(): Promise<string[]> {
    return this.#db.all<{ run: string }>('SELECT DISTINCT run FROM inbox').map(({ run }) => run);
  }

  async agenda(by: number): Promise<Due[]> {
    return this.#db.all<Due>(AGENDA, by, by);
  }

  shelve(run: string, fence: number): Promise<void> {
    return this.#write(
      () => void this.#db.run('UPDATE runs SET wake_at = NULL WHERE id = ? AND fence = ?', run, fence),
    );
  }

  async keepers(): Promise<Owner[]> {
    return this.#db.all<{ owner: string }>('SELECT owner FROM keepers').map(({ owner }) => JSON.parse(owner));
  }

  setKeeper(owner: Owner, keeps: boolean): Promise<void> {
    const sql = keeps ? 'INSERT OR IGNORE INTO keepers VALUES (?)' : 'DELETE FROM keepers WHERE owner = ?';
    return this.#write(() => void this.#db.run(sql, JSON.stringify(owner)));
  }

  async prune(order: PruneOrder, manner: Manner): Promise<Swept> {
    return new (await import('./sqlite-pruning.ts')).Sweep(this.#db, order, manner).run();
  }

  async eraseContext(runs: readonly string[], ids: readonly string[], now: number): Promise<void> {
    (await import('./sqlite-pruning.ts')).eraseContext(this.#db, runs, new Set(ids), now);
  }

  async prunedAt(root: string): Promise<number | undefined> {
    return this.#db.get<{ at: number }>('SELECT at FROM pruned WHERE id = ?', root)?.at;
  }

  async erasure(run: string): Promise<Erasure | undefined> {
    const rows = this.#db.all<{ place: string; remnant: string; at: number }>(REMNANTS, run, rootOf(run));
    const remnants = Object.fromEntries(rows.map(({ place, remnant }) => [place, JSON.parse(remnant)]));
    return rows[0] && { at: new Date(rows[0].at).toISOString(), remnants };
  }

  async borrowedWorkspaces(): Promise<{ run: string; workspace: string }[]> {
    return this.#db.all(BORROWERS);
  }

  hasRoom(): boolean {
    return this.#reserve.hasRoom();
  }

  async close(): Promise<void> {
    this.#flush();
    this.#db.close();
  }
}
