import { setTimeout as pause } from 'node:timers/promises';
import type { Output } from '../protocol/catalog.ts';
import { AutonomicError } from '../protocol/errors.ts';
import { DAY_MS, type Pruning } from '../protocol/upkeep.ts';
import type { Database } from './database.ts';
import type { Host } from './host.ts';
import { get, run, type Script, type Sql } from './sql/script.ts';
import { onSqlite } from './sql/sqlite.ts';

// What the organs share when they prune.

/** A batch holds the store for about this long, and then leaves it to others for as long. */
const BATCH_MS = 25;

export function retentionOf(host: Host, { max_age_days }: Partial<Pruning>): Output<'heart.gc'>['retention'] {
  const { runs_days = null, payloads_days = null, charges_days } = host.latestConfig().heart.retention;
  return { runs_days: max_age_days ?? runs_days, payloads_days, charges_days };
}

/** What is older than this has been kept for so many days. Nothing is as old as for ever. */
export function cutoff({ clock }: Host, days: number | null): number {
  return days === null ? Number.MIN_SAFE_INTEGER : Math.round(clock.now() - days * DAY_MS);
}

/** An event, like a message, is kept for the shorter of the two retentions. */
export function eventCutoff(host: Host, request: Partial<Pruning>): number {
  const { runs_days, payloads_days } = retentionOf(host, request);
  return Math.max(cutoff(host, runs_days), cutoff(host, payloads_days));
}

export interface Manner {
  dryRun: boolean;
  signal?: AbortSignal;
}

/** Takes `step` until it gives false. Each step is all or nothing, and what it deletes leaves the files. */
export async function scriptInBatches(
  sql: Sql,
  { dryRun, signal }: Manner,
  step: () => Script<boolean>,
): Promise<void> {
  let isUnderWay = false;
  function* batch(): Script<boolean> {
    // A step keeps its place and its tally outside the database, where no rollback reaches.
    if (isUnderWay)
      throw new AutonomicError('unavailable', 'The database was away, and the rest is left to prune');
    isUnderWay = true;
    const until = performance.now() + BATCH_MS;
    while (yield* step()) if (performance.now() > until) return true;
    return false;
  }
  for (let hasMore = true; hasMore; isUnderWay = false) {
    signal?.throwIfAborted();
    hasMore = (await sql[dryRun ? 'read' : 'write'](batch)) && (await pause(BATCH_MS, true));
  }
  if (!dryRun) await sql.purge();
}

/** The same for a step that works on its SQLite database itself. */
export function inBatches(db: Database, manner: Manner, step: () => boolean): Promise<void> {
  // biome-ignore lint/correctness/useYield: it has no statement for anyone else to run
  return scriptInBatches(onSqlite(db), manner, function* () {
    return step();
  });
}

/**
 * Empties the old rows of a table of `events`, up to the number `last`. Their ids stay for good, since the bus or
 * a sender may repeat an event at any time.
 */
export async function emptyEvents(
  sql: Sql,
  { before, last }: { before: number; last: number },
  manner: Manner,
): Promise<{ what: string; count: number; bytes: number }> {
  const oldest = `SELECT n, stored_at, octet_length(body) AS bytes FROM events INDEXED BY events_by_age
               WHERE (stored_at, n) > (?, ?) AND stored_at <= ? AND stored_at IS NOT NULL AND n <= ?
               ORDER BY stored_at, n LIMIT 1`;
  const tally = { what: 'events', count: 0, bytes: 0 };
  let event = { n: 0, stored_at: Number.MIN_SAFE_INTEGER, bytes: 0 };
  await scriptInBatches(sql, manner, function* () {
    const next = yield* get<typeof event>(oldest, event.stored_at, event.n, before, last);
    if (!next) return false;
    event = next;
    tally.count++;
    tally.bytes += event.bytes;
    if (!manner.dryRun) yield* run("UPDATE events SET body = '', stored_at = NULL WHERE n = ?", event.n);
    return true;
  });
  return tally;
}
