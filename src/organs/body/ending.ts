import { realpathSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { isAlive, type MeshRecord } from '../../platform/mesh-record.ts';
import { groupMembers, identify, type ProcessId } from '../../platform/processes.ts';
import { ORGANS } from '../../protocol/catalog.ts';
import { isWithin } from '../../protocol/paths.ts';
import { GRACE_MS } from './core/policy.ts';

// Every signal is sent from here, and only to a process that is known to be the one on record.

const POLL_MS = 20;

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended.
  }
}

/** Says whether the condition came to hold in time. */
export async function waitUntil(condition: () => boolean, limitMs: number): Promise<boolean> {
  const deadlineMs = performance.now() + limitMs;
  while (!condition()) {
    if (performance.now() > deadlineMs) return false;
    await delay(POLL_MS);
  }
  return true;
}

/** Only the organ gets SIGTERM, since it may need its children to finish its work. SIGCONT wakes any that is stopped. */
export function terminate(id: ProcessId | undefined): void {
  if (!isAlive(id)) return;
  signal(id.pid, 'SIGTERM');
  signal(id.pid, 'SIGCONT');
  signal(-id.pid, 'SIGCONT');
}

export function kill(id: ProcessId | undefined): void {
  if (isAlive(id)) signal(id.pid, 'SIGKILL');
}

/** Kills what is in a group that the caller knows to be an organ's, and waits for it to go. */
export async function killGroup(leader: ProcessId): Promise<void> {
  signal(-leader.pid, 'SIGKILL');
  await waitUntil(() => !isAlive(leader) && groupMembers(leader).length === 0, GRACE_MS);
}

/** A dead organ's group may since have passed to another program. Ours works in the home, as its leader did. */
function isOurGroup(leader: ProcessId, home: string): boolean {
  if (identify(leader.pid)) return isAlive(leader);
  return groupMembers(leader).some(({ folder }) => isWithin(folder, realpathSync(home)));
}

/** Ends the organs that a dead body left, each after those that need it, and with time to drain. */
export async function endOrphans(home: string, { organs, stop_ms }: MeshRecord): Promise<void> {
  const endings = new Map<string, Promise<void>>();
  async function end(name: string): Promise<void> {
    const dependents = Object.entries(ORGANS).filter(([, { needs }]) => needs.some((need) => need === name));
    await Promise.all(dependents.map(([dependent]) => endOnce(dependent)));
    const id = organs[name]?.process;
    if (!id) return;
    terminate(id);
    await waitUntil(() => !isAlive(id), stop_ms);
    if (isOurGroup(id, home)) await killGroup(id);
  }
  function endOnce(name: string): Promise<void> {
    const ending = endings.get(name) ?? end(name);
    endings.set(name, ending);
    return ending;
  }
  await Promise.all(Object.keys(organs).map(endOnce));
}
