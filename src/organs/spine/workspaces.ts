import { chmod, lstat, readdir, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Host } from '../../platform/host.ts';
import type { Manner } from '../../platform/pruning.ts';
import { relocated } from '../../platform/restoration.ts';
import { messageOf } from '../../protocol/errors.ts';
import { rootOf } from '../../protocol/runs.ts';
import type { Pruned } from '../../protocol/upkeep.ts';
import type { RunState } from './core/engine/state.ts';
import type { Journal } from './journal/journal.ts';

/** A command can empty its workspace, but not remove it. A parent may have a use for a folder that nothing cleared. */
export async function removeIfCleared(host: Host, { start, workflow }: RunState): Promise<void> {
  if (start.trigger || workflow.nodes.some(({ final }) => final))
    await rmdir(relocated(host, start.workspace)).catch(() => {});
}

/** The bytes of the files there. No link is followed. Tools leave folders that their owner may not change. */
async function survey(path: string, unlock: boolean): Promise<number> {
  const found = await lstat(path);
  if (!found.isDirectory()) return found.isFile() ? found.size : 0;
  if (unlock) await chmod(path, 0o700);
  let bytes = 0;
  for (const name of await readdir(path)) bytes += await survey(join(path, name), unlock);
  return bytes;
}

/** Removes the folders that were made for runs that are pruned: those of `roots`, and any left from before. */
export async function pruneWorkspaces(
  home: string,
  journal: Journal,
  roots: ReadonlySet<string>,
  { dryRun, signal }: Manner,
): Promise<Pruned> {
  const tally = { what: 'workspaces', count: 0, bytes: 0 };
  const notes: string[] = [];
  const parent = join(home, 'data', 'spine', 'workspaces');
  const isThere = await lstat(parent).then(
    (found) => found.isDirectory(),
    () => false,
  );
  // By name, since a home may have moved, or be reached through a link.
  const borrowed = new Set(
    (await journal.borrowedWorkspaces())
      .filter(({ run }) => !roots.has(run))
      .map(({ workspace }) => /\/data\/spine\/workspaces\/([^/]+)/.exec(workspace)?.[1]),
  );
  for (const folder of isThere ? await readdir(parent, { withFileTypes: true }) : []) {
    signal?.throwIfAborted();
    const root = rootOf(folder.name);
    if (!folder.isDirectory() || !/^[^.]+(\.\d+)*$/.test(folder.name) || borrowed.has(folder.name)) continue;
    if (!roots.has(root) && (await journal.prunedAt(root)) === undefined) continue;
    const path = join(parent, folder.name);
    try {
      const bytes = await survey(path, !dryRun);
      if (!dryRun) await rm(path, { recursive: true });
      tally.count++;
      tally.bytes += bytes;
    } catch (error) {
      notes.push(`Cannot ${dryRun ? 'measure' : 'remove'} ${path}: ${messageOf(error)}`);
    }
  }
  return { removed: [tally], notes };
}
