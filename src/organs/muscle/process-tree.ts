import { setTimeout as delay } from 'node:timers/promises';
import { livingProcesses, type Process, readProc } from '../../platform/processes.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Limits } from './core/job.ts';

const POLL_MS = 2;
const PATIENCE_MS = 10_000;
const CENSUS_LIFE_MS = 100;
/** The most that a page can hold. */
const PAGE_BYTES = process.arch === 'x64' ? 4 << 10 : 64 << 10;

/** A sandbox's init is in the keeper's group, and the kernel lets it die only after all that it holds. */
function groupsOf(keeper: number): number[] {
  const members = livingProcesses().filter(({ leader }) => leader === keeper);
  return [...new Set(members.map(({ group }) => group))];
}

export function killGroup(group: number): void {
  try {
    process.kill(-group, 'SIGKILL');
  } catch {
    // It is gone already, or it is not ours to kill. The next look tells which.
  }
}

/** Waits for a keeper's tree to be gone, and says whether it went in time. */
export async function awaitTreeEnd(keeper: number, onSurvivor?: (group: number) => void): Promise<boolean> {
  const deadline = performance.now() + PATIENCE_MS;
  for (let groups = groupsOf(keeper); groups.length > 0; groups = groupsOf(keeper)) {
    if (onSurvivor) groups.forEach(onSurvivor);
    if (performance.now() > deadline) return false;
    await delay(POLL_MS);
  }
  return true;
}

/** Kills a keeper's tree, and returns when it is dead. The caller vouches that the pid is still the keeper's. */
export async function endTree(keeper: number): Promise<void> {
  // The watchdog goes last, so that it finishes the job should we die halfway.
  for (const group of groupsOf(keeper)) if (group !== keeper) killGroup(group);
  killGroup(keeper);
  if (await awaitTreeEnd(keeper, killGroup)) return;
  throw new AutonomicError('still_running', 'Some processes of a command could not be killed', {
    hint: `They may be another user's, or stuck in the kernel. See them with: ps -s ${keeper}`,
  });
}

let census = { atMs: -Infinity, children: new Map<number, Process[]>() };

/** In a sandbox orphans are among them, since its init adopts them. Commands that run at once share a census. */
function descendantsOf(keeper: number): Process[] {
  if (performance.now() - census.atMs > CENSUS_LIFE_MS) {
    const children = new Map<number, Process[]>();
    for (const child of livingProcesses()) {
      const siblings = children.get(child.parent) ?? [];
      siblings.push(child);
      children.set(child.parent, siblings);
    }
    census = { atMs: performance.now(), children };
  }
  const tree = new Set(census.children.get(keeper));
  for (const { pid } of tree) for (const child of census.children.get(pid) ?? []) tree.add(child);
  return [...tree];
}

/** Memory that no file backs. Of what a process shares with others, only its share counts. */
function heldBytes({ pid }: Process): number {
  // A process can keep its shares from us, but not its totals.
  const figures = readProc(pid, 'smaps_rollup') || readProc(pid, 'status');
  const kibibytes = [...figures.matchAll(/^(?:Pss_|Rss)(?:Anon|Shmem):\s+(\d+)/gm)];
  return kibibytes.reduce((sum, [, size]) => sum + 1024 * Number(size), 0);
}

/** Which limit a keeper's processes are over when taken together, if any. */
export function exceededLimit(
  keeper: number,
  limits: Limits,
): 'too_many_tasks' | 'out_of_memory' | undefined {
  const tree = descendantsOf(keeper);
  const total = (of: (member: Process) => number): number => tree.reduce((sum, each) => sum + of(each), 0);
  if (total(({ threads }) => threads) > limits.tasks) return 'too_many_tasks';
  // The exact figure makes the kernel walk page tables, so a rough one comes first.
  const mayBeOver = total(({ residentPages }) => residentPages) * PAGE_BYTES > limits.memoryBytes;
  return mayBeOver && total(heldBytes) > limits.memoryBytes ? 'out_of_memory' : undefined;
}
