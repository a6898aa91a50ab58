import type { Host } from '../../platform/host.ts';
import { isWorker } from '../../platform/hosts.ts';
import { isMeshUp } from '../../platform/mesh-record.ts';
import { cutoff, retentionOf } from '../../platform/pruning.ts';
import { count } from '../../protocol/count.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Pruned, Pruning } from '../../protocol/upkeep.ts';
import type { Journal, Position } from './journal/journal.ts';
import { parseCursor } from './outbox.ts';
import { pruneWorkspaces } from './workspaces.ts';

/** How far the feed is no longer needed. With no mesh there is no relay to wait for. */
async function takenSoFar(host: Host, journal: Journal): Promise<Position> {
  if (host.taken) return parseCursor((await host.taken()) ?? '0-0-0', await journal.feed.position(0));
  if (!isMeshUp(host.home)) return journal.feed.position(0);
  throw new AutonomicError('unavailable', 'A mesh is up, and only its spine knows what the bus still needs', {
    hint: 'Prune through it: autonomic heart gc',
  });
}

/** The main host prunes the journal. A worker then removes its folders of the runs that went. */
export async function prune(
  host: Host,
  journal: Journal,
  request: Pruning,
  signal: AbortSignal,
): Promise<Pruned> {
  const { runs_days, payloads_days } = retentionOf(host, request);
  const manner = { dryRun: request.dry_run, signal };
  if (isWorker(host)) return pruneWorkspaces(host.home, journal, new Set(), manner);
  const order = {
    now: host.clock.now(),
    runsBefore: cutoff(host, runs_days),
    payloadsBefore: cutoff(host, payloads_days),
    taken: await takenSoFar(host, journal),
  };
  const { removed, roots, spared } = await journal.prune(order, manner);
  const folders = await pruneWorkspaces(host.home, journal, roots, manner);
  const kept = `Kept ${count(spared, 'run')} that a child run, a trigger or the bus still needs`;
  return {
    removed: [...removed, ...folders.removed],
    notes: [...(spared > 0 ? [kept] : []), ...folders.notes],
  };
}
