import { emptyEvents, type Manner, scriptInBatches } from '../../../../platform/pruning.ts';
import { all, get, type Parameter, run, type Script, type Sql } from '../../../../platform/sql/script.ts';
import { parseJson, valueAt } from '../../../../protocol/json.ts';
import { remnantOf } from '../../core/record/remnants.ts';
import { hashOf } from '../chain.ts';
import type { PruneOrder, Swept } from '../journal.ts';
import { LET_GO, type Use, usersOf } from './erasures.ts';

const NEXT_ROOT = `SELECT n, id, ended_at FROM runs
                   WHERE parent IS NULL AND (erased_at IS NULL) = ? AND (ended_at, n) > (?, ?) AND ended_at <= ?
                   ORDER BY ended_at, n LIMIT 1`;
const TREE = `SELECT n, ended_at, (SELECT rowid FROM entries WHERE run = n ORDER BY seq DESC LIMIT 1) AS last
              FROM runs WHERE id = ?1 OR (id > ?1 || '.' AND id < ?1 || '/')`;
/** A definition stays for as long as its run. A scan's result holds only what is public. */
const ERASABLE = "run = ? AND remnant IS NULL AND field NOT IN ('bundle', 'result')";
const BORROWERS = `SELECT id, body FROM runs JOIN entries ON run = n AND seq = 1 WHERE n IN (
                     SELECT run FROM entries INDEXED BY forks WHERE seq = 1 AND instr(body, '"fork":')
                     UNION SELECT n FROM runs WHERE parent IS NULL AND (erased_at IS NULL) = TRUE AND ended_at IS NULL
                   )`;

type Root = { n: number; id: string; ended_at: number };
/** `isWhole`: its payloads have not been erased. */
type Span = { isWhole: boolean; from?: number; before: number };

export async function borrowedWorkspaces(sql: Sql): Promise<{ run: string; workspace: string }[]> {
  return (await sql.glance(() => all<{ id: string; body: string }>(BORROWERS))).map(({ id, body }) => ({
    run: id,
    workspace: String(valueAt(parseJson(body), ['fact', 'workspace'])),
  }));
}

/** One pass over the journal. A dry run takes the same steps, and only skips the writes. */
export class Sweep {
  readonly #sql: Sql;
  readonly #order: PruneOrder;
  readonly #manner: Manner;
  /** In a dry run, how many uses of each payload would be left by now. */
  readonly #usesLeft = new Map<string, number>();
  readonly #runs = { what: 'runs', count: 0, bytes: 0 };
  readonly #payloads = { what: 'payloads', count: 0, bytes: 0 };
  readonly #roots = new Set<string>();
  #spared = 0;

  constructor(sql: Sql, order: PruneOrder, manner: Manner) {
    this.#sql = sql;
    this.#order = order;
    this.#manner = manner;
  }

  async run(): Promise<Swept> {
    const { runsBefore, payloadsBefore, taken } = this.#order;
    for (const isWhole of [false, true])
      await this.#eachTree({ isWhole, before: runsBefore }, (root, tree) => this.#remove(root, tree));
    await this.#eachTree({ isWhole: true, from: runsBefore, before: payloadsBefore }, (root, tree) =>
      this.#erase(root, tree),
    );
    const before = Math.max(runsBefore, payloadsBefore);
    const events = await emptyEvents(this.#sql, { before, last: taken.event }, this.#manner);
    return { removed: [this.#runs, this.#payloads, events], roots: this.#roots, spared: this.#spared };
  }

  /** Hands over each tree of runs whose root ended in that span, unless any of it is still needed. */
  #eachTree(
    { isWhole, from = Number.MIN_SAFE_INTEGER, before }: Span,
    act: (root: Root, tree: number[]) => Script<void>,
  ): Promise<void> {
    const { taken } = this.#order;
    const spare = (): void => void this.#spared++;
    let place = { ended_at: from, n: Number.MAX_SAFE_INTEGER };
    return scriptInBatches(this.#sql, this.#manner, function* () {
      const root = yield* get<Root>(NEXT_ROOT, Number(isWhole), place.ended_at, place.n, before);
      if (!root) return false;
      place = root;
      const tree = yield* all<{ n: number; ended_at: number | null; last: number }>(TREE, root.id);
      const isNeeded =
        tree.some(({ ended_at, last }) => ended_at === null || last > taken.entry) ||
        // A firing learns from its run which triggers led to it.
        (yield* get('SELECT 1 FROM firings WHERE instr(event, ?)', `"trace":${JSON.stringify(root.id)}`));
      if (isNeeded) spare();
      else
        yield* act(
          root,
          tree.map(({ n }) => n),
        );
      return true;
    });
  }

  *#write(text: string, ...values: Parameter[]): Script<void> {
    if (!this.#manner.dryRun) yield* run(text, ...values);
  }

  *#remove(root: Root, tree: readonly number[]): Script<void> {
    const { last } = (yield* get('SELECT max(rowid) AS last FROM entries')) as { last: number };
    for (const n of tree) {
      const sql = 'SELECT sum(octet_length(body)) AS bytes FROM entries WHERE run = ?';
      this.#runs.count++;
      this.#runs.bytes += (yield* get<{ bytes: number | null }>(sql, n))?.bytes ?? 0;
      for (const use of yield* all<Use>(
        'SELECT hash, field FROM uses WHERE run = ? AND remnant IS NULL',
        n,
      )) {
        yield* this.#write(
          'DELETE FROM uses WHERE run = ? AND hash = ? AND field = ?',
          n,
          use.hash,
          use.field,
        );
        yield* this.#release(use.hash);
      }
      yield* this.#write('DELETE FROM uses WHERE run = ?', n);
      yield* this.#write('DELETE FROM entries WHERE run = ?', n);
      yield* this.#write('DELETE FROM runs WHERE n = ?', n);
    }
    // The feed's end must not move back behind its cursors. So a blank holds the last entry's number.
    if (!(yield* get('SELECT 1 FROM entries WHERE rowid = ?', last))) {
      yield* this.#write('DELETE FROM entries WHERE run = 0');
      yield* this.#write("INSERT INTO entries (rowid, run, seq, hash, body) VALUES (?, 0, 0, '', '')", last);
    }
    yield* this.#write('INSERT INTO pruned VALUES (?, ?) ON CONFLICT DO NOTHING', root.id, this.#order.now);
    this.#roots.add(root.id);
  }

  *#erase(root: Root, tree: readonly number[]): Script<void> {
    for (const n of tree) {
      for (const { hash, field } of yield* all<Use>(`SELECT hash, field FROM uses WHERE ${ERASABLE}`, n)) {
        const found = yield* get<{ body: string }>('SELECT body FROM payloads WHERE hash = ?', hash);
        const text = found?.body.trimStart();
        // Damage is for `verify` to report, and must not pass for an erasure.
        if (text === undefined || hashOf(text) !== hash) continue;
        yield* this.#write(LET_GO, JSON.stringify(remnantOf(field, JSON.parse(text))), n, hash, field);
        yield* this.#release(hash);
      }
    }
    yield* this.#write('UPDATE runs SET erased_at = ? WHERE n = ?', this.#order.now, root.n);
  }

  /** One use of a payload has ended. With the last, it goes. */
  *#release(hash: string): Script<void> {
    const left = this.#manner.dryRun
      ? (this.#usesLeft.get(hash) ?? (yield* usersOf(hash, Number.MAX_SAFE_INTEGER))) - 1
      : yield* usersOf(hash, 1);
    if (left > 0) return void this.#usesLeft.set(hash, left);
    const sql = 'SELECT octet_length(body) AS bytes FROM payloads WHERE hash = ?';
    const payload = yield* get<{ bytes: number }>(sql, hash);
    if (!payload) return;
    this.#payloads.count++;
    this.#payloads.bytes += payload.bytes;
    yield* this.#write('DELETE FROM payloads WHERE hash = ?', hash);
  }
}
