import { idFrom } from '../../../../platform/ids.ts';
import { all, get, run, type Script, type Sql } from '../../../../platform/sql/script.ts';
import { type Envelope, nameOf } from '../../../../protocol/events.ts';
import type { Bundle } from '../../core/definition/types.ts';
import { payloadOfBundle } from '../chain.ts';
import type { Firing, TriggerStore, WorkflowFile } from '../journal.ts';

type Write = <Result>(script: () => Script<Result>) => Promise<Result>;

function* fire(file: string, event: Envelope): Script<string[]> {
  const id = idFrom(`${file}/${event.id}`);
  if (yield* get('SELECT 1 FROM runs WHERE id = ?1 UNION ALL SELECT 1 FROM pruned WHERE id = ?1', id))
    return [];
  const sql = `INSERT INTO firings (run, file, bundle, event) SELECT ?, file, bundle, ? FROM triggers WHERE file = ?
               ON CONFLICT DO NOTHING`;
  return (yield* run(sql, id, JSON.stringify(event), file)) > 0 ? [id] : [];
}

/** Within the transaction that stores the event. A trigger that is younger than `at` is passed over. */
export function* fireAll(event: Envelope, at = Number.MAX_SAFE_INTEGER): Script<string[]> {
  const sql = 'SELECT file FROM triggers WHERE event = ? AND since <= ? ORDER BY file';
  const runs: string[] = [];
  for (const { file } of yield* all<{ file: string }>(sql, nameOf(event), at))
    runs.push(...(yield* fire(file, event)));
  return runs;
}

function* replace(file: string, old?: WorkflowFile, found?: WorkflowFile, bundle?: Bundle): Script<void> {
  const stored = old && (yield* get<{ body: string }>('SELECT body FROM triggers WHERE file = ?', file));
  if (stored && JSON.stringify(JSON.parse(stored.body).stamps) === JSON.stringify(old.stamps))
    yield* run('DELETE FROM triggers WHERE file = ?', file);
  if (!found) return;
  const payload = bundle && payloadOfBundle(bundle);
  if (payload)
    yield* run('INSERT INTO payloads VALUES (?, ?) ON CONFLICT DO NOTHING', payload.hash, payload.text);
  if (payload && found.live?.on.event)
    yield* run('UPDATE firings SET bundle = ? WHERE file = ? AND held = 1', payload.hash, file);
  const { nextAt = null, ...body } = found;
  yield* run(
    'INSERT INTO triggers VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING',
    ...[file, found.live?.on.event ?? null, found.live?.since ?? null, nextAt],
    ...[payload?.hash ?? null, JSON.stringify(body)],
  );
}

export class SqlTriggers implements TriggerStore {
  readonly #sql: Sql;
  readonly #write: Write;

  constructor(sql: Sql, write: Write) {
    this.#sql = sql;
    this.#write = write;
  }

  async files(): Promise<WorkflowFile[]> {
    const rows = await this.#sql.glance(() =>
      all<{ body: string; next_at: number | null }>('SELECT body, next_at FROM triggers ORDER BY file'),
    );
    return rows.map(({ body, next_at }) => ({ ...JSON.parse(body), nextAt: next_at ?? undefined }));
  }

  replace(file: string, old: WorkflowFile | undefined, found?: WorkflowFile, bundle?: Bundle): Promise<void> {
    return this.#write(() => replace(file, old, found, bundle));
  }

  strike(
    { file, nextAt: dueAt = 0 }: WorkflowFile,
    nextAt: number | undefined,
    event: Envelope,
  ): Promise<string[]> {
    const sql = 'UPDATE triggers SET next_at = ? WHERE file = ? AND next_at = ?';
    return this.#write(function* () {
      return (yield* run(sql, nextAt ?? null, file, dueAt)) > 0 ? yield* fire(file, event) : [];
    });
  }

  async hold(id: string): Promise<void> {
    if (!(await this.#sql.glance(() => get('SELECT 1 FROM firings WHERE run = ? AND held = 1', id))))
      await this.#write(() => run('UPDATE firings SET held = 1 WHERE run = ?', id));
  }

  async held(): Promise<Map<string, number>> {
    const sql = 'SELECT file, count(*) AS n FROM firings WHERE held = 1 GROUP BY file';
    const rows = await this.#sql.glance(() => all<{ file: string; n: number }>(sql));
    return new Map(rows.map(({ file, n }) => [file, n]));
  }

  async firing(id: string): Promise<Firing | undefined> {
    const sql = 'SELECT file, event, body FROM firings JOIN payloads ON hash = bundle WHERE run = ?';
    const found = await this.#sql.glance(() => get<{ file: string; event: string; body: string }>(sql, id));
    return found && { file: found.file, bundle: JSON.parse(found.body), event: JSON.parse(found.event) };
  }

  async dismiss(id: string): Promise<void> {
    await this.#write(() => run('DELETE FROM firings WHERE run = ?', id));
  }
}
