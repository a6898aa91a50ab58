import type { Manner } from '../../../../platform/pruning.ts';
import { all, forRows, get, type Parameter, run, type Sql } from '../../../../platform/sql/script.ts';
import type { Envelope } from '../../../../protocol/events.ts';
import { type Erasure, type RunStatus, rootOf } from '../../../../protocol/runs.ts';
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
  TriggerStore,
} from '../journal.ts';
import { SqlFeed } from './feed.ts';
import { broadcast, deliver } from './mail.ts';
import type { Reserve } from './reserve.ts';
import { SqlTriggers } from './triggers.ts';
import { Writer } from './writer.ts';

const RUN = 'SELECT * FROM runs WHERE id = ?';
const AGENDA = `SELECT 'run' AS kind, id, wake_at AS at, n FROM runs WHERE wake_at <= ?1
                UNION ALL SELECT DISTINCT 'run', run, 0, 0 FROM inbox
                UNION ALL SELECT 'firing', run, 1, n FROM firings
                UNION ALL SELECT 'schedule', file, next_at, 0 FROM triggers WHERE next_at <= ?1
                ORDER BY at, n`;
const renewLeases = forRows<{
  id: string;
}>(`WITH leases (run, owner, until) AS (VALUES {(?, ?, CAST(? AS BIGINT))})
  UPDATE runs SET lease_until = until FROM leases WHERE runs.id = leases.run AND runs.owner = leases.owner
  RETURNING id`);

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

/** The journal in SQLite or PostgreSQL. */
export class SqlJournal implements Journal {
  readonly feed: Feed;
  readonly triggers: TriggerStore;
  readonly #sql: Sql;
  readonly #reserve: Reserve | undefined;
  readonly #writer: Writer;

  constructor(sql: Sql, reserve?: Reserve) {
    this.#sql = sql;
    this.#reserve = reserve;
    this.#writer = new Writer(sql, reserve);
    this.feed = new SqlFeed(sql);
    this.triggers = new SqlTriggers(sql, (script) => this.#writer.add(script));
  }

  #all<Row>(text: string, ...values: Parameter[]): Promise<Row[]> {
    return this.#sql.glance(() => all<Row>(text, ...values));
  }

  #change(text: string, ...values: Parameter[]): Promise<number> {
    return this.#writer.add(() => run(text, ...values));
  }

  commit(commit: Commit): Promise<string[] | undefined> {
    return this.#writer.add(commit);
  }

  async claim(id: string, fence: number, owner: Owner, until: number): Promise<number | undefined> {
    const sql = `UPDATE runs SET fence = fence + 1, owner = ?, lease_until = ?, status = 'running', wake_at = 0
                 WHERE id = ? AND fence = ? AND ended_at IS NULL`;
    return (await this.#change(sql, JSON.stringify(owner), until, id, fence)) > 0 ? fence + 1 : undefined;
  }

  async renew(runs: readonly string[], owner: Owner, until: number): Promise<string[]> {
    const leases = runs.map((id) => [id, JSON.stringify(owner), until]);
    return (await this.#writer.add(() => renewLeases(leases))).map(({ id }) => id);
  }

  async row(id: string): Promise<RunRow | undefined> {
    return (await this.#all<Columns>(RUN, id)).map(toRow)[0];
  }

  read(id: string): Promise<StoredRun | undefined> {
    return this.#sql.read(function* () {
      const columns = yield* get<Columns>(RUN, id);
      const sql = 'SELECT seq, hash, body FROM entries WHERE run = ? ORDER BY seq';
      return columns && { row: toRow(columns), entries: yield* all<StoredEntry>(sql, columns.n) };
    });
  }

  async payload(hash: string): Promise<string | undefined> {
    const [found] = await this.#all<{ body: string }>('SELECT body FROM payloads WHERE hash = ?', hash);
    return found?.body.trimStart();
  }

  async list({ status, children, search, before, limit }: Parameters<Journal['list']>[0]): Promise<RunRow[]> {
    const filters: [condition: string, ...values: Parameter[]][] = [[children ? 'TRUE' : 'parent IS NULL']];
    if (status) filters.push(['status = ?', status]);
    if (search)
      filters.push([
        '(instr(lower(name), lower(?)) OR substr(id, 1, length(?)) = ?)',
        search,
        search,
        search,
      ]);
    if (before !== undefined) filters.push(['n < (SELECT n FROM runs WHERE id = ?)', before]);
    const sql = `SELECT * FROM runs WHERE ${filters.map(([condition]) => condition).join(' AND ')} ORDER BY n DESC LIMIT ?`;
    return (await this.#all<Columns>(sql, ...filters.flatMap(([, ...values]) => values), limit)).map(toRow);
  }

  async census(): Promise<Partial<Record<RunStatus, number>>> {
    const sql = 'SELECT status, count(*) AS runs FROM runs WHERE parent IS NULL GROUP BY status';
    const rows = await this.#all<{ status: RunStatus; runs: number }>(sql);
    return Object.fromEntries(rows.map(({ status, runs }) => [status, runs]));
  }

  async queue(key: string, limit = Number.MAX_SAFE_INTEGER): Promise<RunRow[]> {
    const sql = 'SELECT * FROM runs WHERE concurrency_key = ? AND ended_at IS NULL ORDER BY n LIMIT ?';
    return (await this.#all<Columns>(sql, key, limit)).map(toRow);
  }

  async post(letters: readonly Letter[]): Promise<void> {
    await this.#writer.add(() => deliver(letters));
  }

  emit(event: Envelope, origin?: Origin): Promise<string[] | undefined> {
    return this.#writer.add(() => broadcast(event, origin));
  }

  async inbox(id: string): Promise<Letter[]> {
    const rows = await this.#all<{ body: string }>('SELECT body FROM inbox WHERE run = ? ORDER BY n', id);
    return rows.map(({ body }) => JSON.parse(body));
  }

  async runsWithMail(): Promise<string[]> {
    return (await this.#all<{ run: string }>('SELECT DISTINCT run FROM inbox')).map((row) => row.run);
  }

  agenda(by: number): Promise<Due[]> {
    return this.#all<Due>(AGENDA, by);
  }

  async shelve(id: string, fence: number): Promise<void> {
    await this.#change('UPDATE runs SET wake_at = NULL WHERE id = ? AND fence = ?', id, fence);
  }

  async keepers(): Promise<Owner[]> {
    return (await this.#all<{ owner: string }>('SELECT owner FROM keepers')).map(({ owner }) =>
      JSON.parse(owner),
    );
  }

  async setKeeper(owner: Owner, keeps: boolean): Promise<void> {
    const sql = keeps
      ? 'INSERT INTO keepers VALUES (?) ON CONFLICT DO NOTHING'
      : 'DELETE FROM keepers WHERE owner = ?';
    await this.#change(sql, JSON.stringify(owner));
  }

  async isOnHold(id: string): Promise<boolean> {
    return (await this.#all('SELECT 1 FROM holds WHERE run = ?', rootOf(id))).length > 0;
  }

  async liftHold(id: string): Promise<boolean> {
    return (
      (await this.isOnHold(id)) && (await this.#change('DELETE FROM holds WHERE run = ?', rootOf(id))) > 0
    );
  }

  async prune(order: PruneOrder, manner: Manner): Promise<Swept> {
    return new (await import('./pruning.ts')).Sweep(this.#sql, order, manner).run();
  }

  async prunedAt(root: string): Promise<number | undefined> {
    return (await this.#all<{ at: number }>('SELECT at FROM pruned WHERE id = ?', root))[0]?.at;
  }

  async eraseContext(runs: readonly string[], ids: readonly string[], now: number): Promise<void> {
    await (await import('./erasures.ts')).eraseContext(this.#sql, runs, new Set(ids), now);
  }

  async erasure(id: string): Promise<Erasure | undefined> {
    return (await import('./erasures.ts')).erasureOf(this.#sql, id);
  }

  async borrowedWorkspaces(): Promise<{ run: string; workspace: string }[]> {
    return (await import('./pruning.ts')).borrowedWorkspaces(this.#sql);
  }

  hasRoom(): boolean {
    return this.#reserve?.hasRoom() ?? true;
  }

  async close(): Promise<void> {
    await this.#writer.finish();
    await this.#sql.close();
  }
}
