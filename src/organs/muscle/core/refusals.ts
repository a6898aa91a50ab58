import { dirname, resolve } from 'node:path/posix';
import type { Refusal } from '../../../protocol/muscle.ts';
import { ancestorsOf } from '../../../protocol/paths.ts';
import type { Ruling } from '../../../protocol/seccomp.ts';
import type { Job } from './job.ts';
import { accessAt, type Layout } from './layout.ts';

// The kernel tells only the program that it was refused. So a refusal is recognised by what the program
// then printed, and reported only if this sandbox does refuse that.

export interface Scene {
  job: Pick<Job, 'cwd' | 'network'>;
  layout: Layout;
  /** The user's home folder. */
  user: string;
  rulings: Ruling[];
  /** How a write to a read-only place fails, if not as on a read-only mount. */
  refusedWrite?: RegExp;
}

const [LONGEST_PATH, MOST_PATHS_IN_A_LINE] = [4096, 50];
const READ_ONLY = /read-only file system|EROFS/i;
const UNREACHABLE = /no such file|ENOENT|permission denied|EACCES|refused|not permitted|EPERM/i;
const PINNED = /resource busy|EBUSY|not permitted|EPERM/i;
const NO_ROUTE =
  /(could not|couldn't|unable to) resolve|name resolution|EAI_AGAIN|ENOTFOUND|network is unreachable|ENETUNREACH|lookup \S+ on|UnknownHost|(couldn't|could not) connect to server|connection refused|ECONNREFUSED/i;
const NO_MEMORY =
  /MemoryError|out of memory|cannot allocate|ENOMEM|bad_alloc|allocation (of \d+ bytes )?failed|no space left/i;
const NO_TASKS =
  /(cannot|can't) (fork|start new thread)|fork: (retry|resource)|pthread_create|spawn \S+ EAGAIN/i;

/** What a program says near "not permitted" when a group is refused. */
const SYSCALL_SIGNS: Partial<Record<Ruling['group'], RegExp>> = {
  sockets: /socket/i,
  unix_sockets: /socket|listen|connect/i,
  ipc: /shmget|semget|msgget|mq_open|memfd/i,
  debugging: /ptrace|process_vm|could not trace/i,
  profiling: /perf_event|performance monitoring/i,
  io_uring: /io_uring/i,
  namespaces: /unshare|namespace|chroot|\bu?mount\b/i,
};
const REFUSED_CALL =
  /not permitted|EPERM|not implemented|ENOSYS|no permission|is limited|does not work under/i;

const raise = (message: string, setting: string): Refusal => ({
  message,
  setting,
  hint: `Raise ${setting} in config.toml.`,
});

const LIMITS: Record<string, Refusal> = {
  out_of_memory: raise('The command ran out of memory, or of room in a private folder', 'muscle.memory_mb'),
  too_many_tasks: raise('The command had too many processes and threads', 'muscle.max_processes'),
  timed_out: {
    message: 'The command ran out of time',
    setting: 'timeout_ms',
    hint: "Raise timeout_ms, a node's timeout, or muscle.timeout_secs in config.toml.",
  },
};

/** The limit for which a command was ended, if that is why. */
export function exceeded(cause: string): Refusal[] {
  return LIMITS[cause] ? [LIMITS[cause]] : [];
}

export function protectedSetting(message: string): Refusal {
  return {
    message,
    setting: 'sandbox',
    hint: 'Such settings run programs outside the sandbox. Change it yourself, or use sandbox: none.',
  };
}

function readOnly(what: string): Refusal {
  return {
    message: `${what} is outside the workspace, and so read-only`,
    setting: 'muscle.writable',
    hint: 'Add its folder to muscle.writable in config.toml, or give a wider workspace.',
  };
}

/** Why the file system refused one path, given the line that complains of it. */
function pathRefusal(path: string, line: string, scene: Scene): Refusal | undefined {
  const { layout, refusedWrite = READ_ONLY } = scene;
  const mount = [path, ...ancestorsOf(path)].find((place) => layout.has(place)) ?? '/';
  const access = layout.get(mount);
  const cannotWrite = READ_ONLY.test(line) || PINNED.test(line);
  if ((access === 'hidden' || access === 'blank') && (cannotWrite || UNREACHABLE.test(line))) {
    return {
      message: `${mount} is hidden, since it holds credentials or leads to the host`,
      setting: 'sandbox',
      hint: 'Give the command the secret that it needs in env, or use sandbox: none.',
    };
  }
  if (access === 'private' && /no such file|ENOENT/i.test(line)) {
    return {
      message: `${mount} starts empty for each command, so it has no ${path}`,
      setting: 'readable',
      hint: "If that is the host's, name its folder in readable. Keep what a later command needs in the workspace.",
    };
  }
  if (access !== 'readonly') return undefined;
  if (mount !== '/' && accessAt(layout, dirname(mount)) === 'writable')
    return cannotWrite ? protectedSetting(`${mount} is protected, and so read-only`) : undefined;
  return refusedWrite.test(line) ? readOnly(path) : undefined;
}

function fileRefusals(evidence: string, scene: Scene): Refusal[] {
  const { job, user } = scene;
  const complaints = evidence
    .split('\n')
    .filter((line) => [READ_ONLY, UNREACHABLE, PINNED].some((sign) => sign.test(line)));
  return complaints.flatMap((line) => {
    // A line tends to begin with the program's path, and to end with the one that was refused.
    const paths = line
      .split(/[\s'"`‘’:,()]/)
      .filter((word) => word.length <= LONGEST_PATH && /[/.]./.test(word))
      .slice(-MOST_PATHS_IN_A_LINE)
      .reverse();
    const refusals = paths.map((path) =>
      pathRefusal(resolve(job.cwd, path.replace(/^~(?=\/)/, user)), line, scene),
    );
    return refusals.find(Boolean) ?? (READ_ONLY.test(line) ? [readOnly('What it wrote to')] : []);
  });
}

function networkRefusals(evidence: string, { job: { network } }: Scene): Refusal[] {
  if (network === true || !NO_ROUTE.test(evidence)) return [];
  return [
    network === false
      ? {
          message: "The command has no network, and its loopback is not the host's",
          setting: 'network',
          hint: 'Set network to a list of the hosts that it needs, or to true.',
        }
      : {
          message: 'Only a program that heeds HTTP_PROXY and HTTPS_PROXY can reach the listed hosts',
          setting: 'network',
          hint: 'Tell the program to use that proxy, or set network to true.',
        },
  ];
}

function syscallRefusals(evidence: string, { rulings }: Scene): Refusal[] {
  if (!REFUSED_CALL.test(evidence)) return [];
  return rulings
    .filter(({ group, allowed }) => !allowed && SYSCALL_SIGNS[group]?.test(evidence))
    .map(({ group, reason }) => ({
      message: `The syscall filter refuses ${group}: ${reason}`,
      setting: 'muscle.allow_syscalls',
      hint: `Add "${group}" to muscle.allow_syscalls in config.toml.`,
    }));
}

/** What the sandbox seems to have refused a command that failed with this output. One for each remedy. */
export function diagnose(evidence: string, scene: Scene): Refusal[] {
  const refusals = [
    ...fileRefusals(evidence, scene),
    ...networkRefusals(evidence, scene),
    ...syscallRefusals(evidence, scene),
    ...(NO_MEMORY.test(evidence) ? exceeded('out_of_memory') : []),
    ...(NO_TASKS.test(evidence) ? exceeded('too_many_tasks') : []),
  ];
  return refusals.filter(({ hint }, index) => refusals.findIndex((other) => other.hint === hint) === index);
}
