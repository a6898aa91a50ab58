import { eventCutoff, inBatches } from '../../platform/pruning.ts';
import type { Pruned, Pruning } from '../../protocol/upkeep.ts';
import type { Clinic } from './clinic.ts';

const NEXT = 'SELECT agent, chat FROM turns WHERE (agent, chat) > (?, ?) ORDER BY agent, chat LIMIT 1';
const STATE = `SELECT max(at) AS last_at, max(audit IN ('fail', 'due')) AS is_needed, sum(octet_length(body)) AS bytes
               FROM turns WHERE agent = ? AND chat = ?`;

/** A conversation goes whole. One with a failure stays, as part of its agent's regression set. */
export async function prune(
  { host, db, turns }: Clinic,
  request: Pruning,
  signal?: AbortSignal,
): Promise<Pruned> {
  const [before, dryRun] = [eventCutoff(host, request), request.dry_run];
  const tally = { what: 'conversations', count: 0, bytes: 0 };
  let place = { agent: '', chat: '' };
  await inBatches(db, { dryRun, signal }, () => {
    const next = db.get<typeof place>(NEXT, place.agent, place.chat);
    const state =
      next && db.get<{ last_at: number; is_needed: number; bytes: number }>(STATE, next.agent, next.chat);
    if (!next || !state) return false;
    place = next;
    if (state.is_needed || state.last_at > before) return true;
    tally.count++;
    tally.bytes += state.bytes;
    if (!dryRun) turns.remove(next.agent, next.chat);
    return true;
  });
  return { removed: [tally], notes: [] };
}
