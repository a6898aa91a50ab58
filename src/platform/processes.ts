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

export interface Process {
  pid: number;
  parent: number;
  group: number;
  /** The pid of the process that called setsid() for it. */
  leader: number;
  threads: number;
  startedTick: number;
  residentPages: number;
}

/** Empty for a process that has just ended, or is another user's. */
export function readProc(
  pid: number,
  file: string,
  read = (path: string) => readFileSync(path, 'utf8'),
): string {
  try {
    return read(`/proc/${pid}/${file}`);
  } catch (error) {
    if (/^(ENOENT|ESRCH|EPERM|EACCES)$/.test(errorCode(error) ?? '')) return '';
    throw error;
  }
}

function inspect(pid: number): Process | undefined {
  const stat = readProc(pid, 'stat');
  // The name, in brackets, may hold spaces. The state comes after it.
  const [state = '', ...numbers] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const field = (place: number): number => Number(numbers[place - 4]);
  const [parent, group, leader, threads] = [field(4), field(5), field(6), field(20)];
  if (stat === '' || (/[ZX]/.test(state) && threads <= 1)) return undefined;
  return { pid, parent, group, leader, threads, startedTick: field(22), residentPages: field(24) };
}

/** Empty on a system without /proc. */
export function livingProcesses(): Process[] {
  const pids = hasProc ? readdirSync('/proc').map(Number).filter(Number.isInteger) : [];
  return pids.flatMap((pid) => inspect(pid) ?? []);
}

/** `undefined` once the process has ended, even if its parent has not yet collected it. */
export function identify(pid: number): ProcessId | undefined {
  if (hasProc) {
    const found = inspect(pid);
    return found && { space, pid, born: `${boot} ${found.startedTick}` };
  }
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (errorCode(error) !== 'EPERM') return undefined;
  }
  return { space, pid, born: '' };
}

/** `elsewhere`: it ran on another host or in another container, so we cannot tell. */
export function fateOf(id: ProcessId): 'alive' | 'dead' | 'elsewhere' {
  if (id.space !== space) return 'elsewhere';
  return identify(id.pid)?.born === id.born ? 'alive' : 'dead';
}

/** The living processes in the group with this leader's number, and the folder of each. None without /proc. */
export function groupMembers(leader: ProcessId): { pid: number; folder: string }[] {
  if (leader.space !== space || !leader.born.startsWith(boot)) return [];
  return livingProcesses()
    .filter(({ group }) => group === leader.pid)
    .map(({ pid }) => ({ pid, folder: readProc(pid, 'cwd', readlinkSync) }))
    .filter(({ folder }) => folder !== '');
}
