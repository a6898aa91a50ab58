import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { errorCode } from './files.ts';

/** Names one process for good. A pid alone does not: the system hands it out again. */
export type ProcessId = {
  /** Pids compare only within one host and pid namespace. */
  space: string;
  pid: number;
  /** The boot and the clock tick at which it started. Empty on a system without /proc. */
  born: string;
};

const hasProc = existsSync('/proc/self/stat');
const space = `${hostname()} ${hasProc ? readlinkSync('/proc/self/ns/pid') : ''}`;
const boot = hasProc ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim() : '';

function statOf(pid: number): { group: number; started?: string } | undefined {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  // The name, in brackets, may hold spaces. After it come the state and, 19 fields on, the start time.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' || fields[0] === 'X'
    ? undefined
    : { group: Number(fields[2]), started: fields[19] };
}

/** `undefined` once the process has ended, even if its parent has not yet collected it. */
export function identify(pid: number): ProcessId | undefined {
  try {
    if (!hasProc) return process.kill(pid, 0) && { space, pid, born: '' };
    const stat = statOf(pid);
    return stat && { space, pid, born: `${boot} ${stat.started}` };
  } catch (error) {
    return errorCode(error) === 'EPERM' ? { space, pid, born: '' } : undefined;
  }
}

/** `elsewhere`: it ran on another host or in another container, so we cannot tell. */
export function fateOf(id: ProcessId): 'alive' | 'dead' | 'elsewhere' {
  if (id.space !== space) return 'elsewhere';
  return identify(id.pid)?.born === id.born ? 'alive' : 'dead';
}

/** The living processes in the group with this leader's number, and the folder of each. None without /proc. */
export function groupMembers(leader: ProcessId): { pid: number; folder: string }[] {
  if (!hasProc || leader.space !== space || !leader.born.startsWith(boot)) return [];
  return readdirSync('/proc')
    .map(Number)
    .filter(Number.isInteger)
    .flatMap((pid) => {
      try {
        return statOf(pid)?.group === leader.pid ? { pid, folder: readlinkSync(`/proc/${pid}/cwd`) } : [];
      } catch {
        // It has just ended, or is another user's.
        return [];
      }
    });
}
