import { newId } from '../../platform/ids.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Caller } from '../../protocol/operation.ts';
import type { Clinic } from './clinic.ts';

// An agent's turns are audited in batches, one at a time. A batch has the id of the run that audits it.

const MOST_TURNS = 200;
/** A busy agent's batches are this far apart unless they are full, since each is a run on record. */
const PACE_MS = 10_000;
/** How long turns wait whose judge could not be reached. */
const AGAIN_MS = 60_000;

/** It is open until it has a summary. */
export type Batch = { agent: string; id: string; summary: string | null };

/** Which turns to take: those up to the number `last` that are due `by` this time. */
export type Reach = { last: number; by: number; isPaced?: boolean };

/** Puts an agent's waiting turns into a batch, unless it has an open one. `onOpen` is part of the transaction. */
export function openBatch(
  { db }: Clinic,
  agent: string,
  { last, by, isPaced }: Reach,
  onOpen: (id: string, firstTurn: number) => void,
): void {
  const due =
    "SELECT n FROM turns INDEXED BY turns_due WHERE audit = 'due' AND agent = ?1 AND n <= ?2 AND due_at <= ?3";
  const firstTurn = (): number | undefined =>
    db.get('SELECT 1 FROM batches WHERE agent = ? AND summary IS NULL', agent)
      ? undefined
      : db.get<{ n: number }>(`${due} LIMIT 1`, agent, last, by)?.n;
  if (firstTurn() === undefined) return;
  const isEarly =
    isPaced &&
    db.get('SELECT 1 FROM batches WHERE agent = ? AND at BETWEEN ? AND ?', agent, by - PACE_MS, by);
  if (isEarly && !db.get(`${due} LIMIT 1 OFFSET ${MOST_TURNS - 1}`, agent, last, by)) return;
  db.transaction(() => {
    // Another process may have got there first.
    const [first, id] = [firstTurn(), newId()];
    if (first === undefined) return;
    db.run('INSERT OR REPLACE INTO batches VALUES (?, ?, ?, NULL)', agent, id, by);
    db.run(`UPDATE turns SET batch = ?4 WHERE n IN (${due} LIMIT ${MOST_TURNS})`, agent, last, by, id);
    onOpen(id, first);
  });
}

/** One that was closed and replaced has nothing left to do. */
export function batchOf({ db }: Clinic, id: string, caller: Caller): Batch {
  if (caller.run !== id)
    throw new AutonomicError('forbidden', `Only its own run may work on the audit ${id}`);
  return (
    db.get<Batch>('SELECT * FROM batches WHERE id = ?', id) ?? {
      agent: '',
      id,
      summary: 'This was done before',
    }
  );
}

export function closeBatch({ host, db }: Clinic, id: string, summary: string): void {
  db.run(
    "UPDATE turns SET batch = NULL, due_at = iif(audit = 'due', ?, 0) WHERE batch = ?",
    host.clock.now() + AGAIN_MS,
    id,
  );
  db.run('UPDATE batches SET summary = ? WHERE id = ?', summary, id);
}
