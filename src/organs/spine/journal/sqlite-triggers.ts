import type { Database } from '../../../platform/database.ts';
import { idFrom } from '../../../platform/ids.ts';
import { type Envelope, nameOf } from '../../../protocol/events.ts';
import type { Bundle } from '../core/definition/types.ts';
import { payloadOfBundle } from './chain.ts';
import type { Firing, TriggerStore, WorkflowFile } from './journal.ts';

type Write = <Result>(work: () => Result) => Promise<Result>;

export class SqliteTriggers implements TriggerStore {
  readonly #db: Database;
  readonly #write: Write;

  constructor(db: Database, write: Write) {
    this.#db = db;
    this.#write = write;
  }

  async files(): Promise<WorkflowFile[]> {
    return this.#db
      .all<{ body: string; next_at: number | null }>('SELECT body, next_at FROM triggers ORDER BY file')
      .map(({ body, next_at }) => ({ ...JSON.parse(body), nextAt: next_at ?? undefined }));
  }

  replace(file: string, old: WorkflowFile | undefined, found?: WorkflowFile, bundle?: Bundle): Promise<void> {
    const db = this.#db;
    return this.#write(() => {
      const sql = "DELETE FROM triggers WHERE file = ? AND body -> 'stamps' = ?";
      if (old) db.run(sql, file, JSON.stringify(old.stamps));
      if (!found) return;
      const payload = bundle && payloadOfBundle(bundle);
      if (payload) db.run('INSERT OR IGNORE INTO payloads VALUES (?, ?)', payload.hash, payload.text);
      if (payload && found.live?.on.event)
        db.run('UPDATE firings SET bundle = ? WHERE file = ? AND held', payload.hash, file);
      const { nextAt = null, ...body } = found;
      db.run(
        'INSERT OR IGNORE INTO triggers VALUES (?, ?, ?, ?, ?, ?)',
        ...[file, found.live?.on.event ?? null, found.live?.since ?? null, nextAt],
        ...[payload?.hash ?? null, JSON.stringify(body)],
      );
    });
  }

  strike(
    { file, nextAt: dueAt = 0 }: WorkflowFile,
    nextAt: number | undefined,
    event: Envelope,
  ): Promise<string[]> {
    const sql = 'UPDATE triggers SET next_at = ? WHERE file = ? AND next_at = ?';
    return this.#write(() =>
      this.#db.run(sql, nextAt ?? null, file, dueAt) > 0 ? this.#fire(file, event) : [],
    );
  }

  async hold(run: string): Promise<void> {
    if (!this.#db.get('SELECT 1 FROM firings WHERE run = ? AND held', run))
      await this.#write(() => this.#db.run('UPDATE firings SET held = 1 WHERE run = ?', run));
  }

  async held(): Promise<Map<string, number>> {
    const sql = 'SELECT file, count(*) AS n FROM firings WHERE held GROUP BY file';
    return new Map(this.#db.all<{ file: string; n: number }>(sql).map(({ file, n }) => [file, n]));
  }

  /** Within the transaction that stores the event. A trigger that is younger than `at` is passed over. */
  fireAll(event: Envelope, at = Number.MAX_SAFE_INTEGER): string[] {
    return this.#db
      .all<{ file: string }>('SELECT file FROM triggers WHERE event = ? AND since <= ?', nameOf(event), at)
      .flatMap(({ file }) => this.#fire(file, event));
  }

  #fire(file: string, event: Envelope): string[] {
    const run = idFrom(`${file}/${event.id}`);
    const sql = `INSERT OR IGNORE INTO firings (run, file, bundle, event) SELECT ?1, file, bundle, ? FROM triggers
                 WHERE file = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE id = ?1 UNION ALL SELECT 1 FROM pruned WHERE id = ?1)`;
    return this.#db.run(sql, run, JSON.stringify(event), file) > 0 ? [run] : [];
  }

  async firing(run: string): Promise<Firing | undefined> {
    const sql = 'SELECT file, event, body FROM firings JOIN payloads ON hash = bundle WHERE run = ?';
    const found = this.#db.get<{ file: string; event: string; body: string }>(sql, run);
    return found && { file: found.file, bundle: JSON.parse(found.body), event: JSON.parse(found.event) };
  }

  dismiss(run: string): Promise<void> {
    return this.#write(() => this.remove(run));
  }

  /** Within a transaction. */
  remove(run: string): void {
    this.#db.run('DELETE FROM firings WHERE run = ?', run);
  }
}
