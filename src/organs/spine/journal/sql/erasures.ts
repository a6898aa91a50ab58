import { all, get, run, type Script, type Sql } from '../../../../platform/sql/script.ts';
import { AutonomicError } from '../../../../protocol/errors.ts';
import { parseJson, valueAt } from '../../../../protocol/json.ts';
import { type Erasure, rootOf } from '../../../../protocol/runs.ts';

// Payloads that runs have let go of, and what is left in their place.

export type Use = { hash: string; field: string };

export const LET_GO = 'UPDATE uses SET remnant = ? WHERE run = ? AND hash = ? AND field = ?';

const USERS = `SELECT (SELECT count(*) FROM (SELECT 1 FROM uses WHERE hash = ?1 AND remnant IS NULL LIMIT ?2) AS held)
               + (SELECT count(*) FROM (
                   SELECT 1 FROM triggers WHERE bundle = ?1 UNION ALL SELECT 1 FROM firings WHERE bundle = ?1 LIMIT 1
                 ) AS awaited) AS users`;
const RECALLED = `SELECT run, uses.hash, field, body FROM runs JOIN uses ON run = n JOIN payloads ON payloads.hash = uses.hash
                  WHERE runs.id = ? AND field LIKE 'context.%'`;
const REMNANTS = `SELECT field, uses.hash, remnant, (SELECT erased_at FROM runs WHERE id = ?2) AS erased_at
                  FROM runs JOIN uses ON run = n WHERE id = ?1 AND remnant IS NOT NULL`;

/** How many hold the payload, counted up to `most`. */
export function* usersOf(hash: string, most: number): Script<number> {
  return (yield* get<{ users: number }>(USERS, hash, most))?.users ?? 0;
}

export async function eraseContext(
  sql: Sql,
  runs: readonly string[],
  ids: ReadonlySet<string>,
  now: number,
): Promise<void> {
  await sql.write(function* () {
    for (const each of runs) {
      for (const use of yield* all<Use & { run: number; body: string }>(RECALLED, each)) {
        const id = valueAt(parseJson(use.body), ['id']) as string;
        if (!ids.has(id)) continue;
        yield* run(LET_GO, JSON.stringify({ id, forgotten_at: now }), use.run, use.hash, use.field);
        if ((yield* usersOf(use.hash, 1)) === 0) yield* run('DELETE FROM payloads WHERE hash = ?', use.hash);
      }
    }
  });
  if (!(await sql.purge()))
    throw new AutonomicError(
      'storage',
      'Another process keeps reading the journal, so its log cannot be emptied',
    );
}

export async function erasureOf(sql: Sql, id: string): Promise<Erasure | undefined> {
  const rows = await sql.glance(() =>
    all<Use & { remnant: string; erased_at: number | null }>(REMNANTS, id, rootOf(id)),
  );
  const [first] = rows;
  if (!first) return undefined;
  return {
    at: new Date(first.erased_at ?? JSON.parse(first.remnant).forgotten_at).toISOString(),
    remnants: Object.fromEntries(
      rows.map(({ field, hash, remnant }) => [`${field} ${hash}`, JSON.parse(remnant)]),
    ),
  };
}
