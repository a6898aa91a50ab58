import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import type { Config } from '../../platform/config-schema.ts';
import { inherit } from '../../protocol/environment.ts';
import { unlistedLoopback } from '../../protocol/hosts.ts';
import { isWithin } from '../../protocol/paths.ts';
import { bubblewrapArguments, PROXY_PORT } from './core/bubblewrap.ts';
import { privateCaches, proxied } from './core/environment.ts';
import type { Limits } from './core/job.ts';
import { accessAt, type Layout, planLayout } from './core/layout.ts';
import { TEMPORARY_FOLDERS } from './core/places.ts';
import { diagnose } from './core/refusals.ts';
import { realPath } from './real-paths.ts';
import { type Sandbox, unavailable } from './sandbox.ts';
import { SettingsWatch } from './settings-watch.ts';
import { surveyHost, surveyMounts } from './survey.ts';

const INSTALL = 'Install bubblewrap 0.8 or later: sudo apt-get install bubblewrap';
const GO_WITHOUT = 'To run commands unconfined, set default_sandbox = "none" under [muscle] in config.toml.';
const ALLOW_NAMESPACES =
  'bubblewrap must be allowed to create user namespaces. On Ubuntu 24.04 and later, give it an AppArmor ' +
  'profile (see docs/sandbox.md), or run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0. ' +
  'In Docker, use --security-opt with seccomp=unconfined, apparmor=unconfined and systempaths=unconfined.';

function remedy(complaint: string): string {
  if (process.env.AUTONOMIC_SANDBOX) return 'This is already inside a sandbox, and sandboxes do not nest.';
  if (/unknown option/i.test(complaint)) return INSTALL;
  if (/setsid/.test(complaint)) return 'Install setsid: sudo apt-get install util-linux';
  if (/Can't (find source|create|mkdir)/.test(complaint))
    return 'That path may have just been removed. Try again.';
  return ALLOW_NAMESPACES;
}

/** `npm run` puts folders of the project on PATH, where an earlier command may have left a bwrap of its own. */
function findBubblewrap(searchPath: string[], layout: Layout): string {
  const isTrusted = (path: string): boolean =>
    accessAt(layout, dirname(path)) !== 'writable' && !path.includes('/node_modules/');
  const candidates = searchPath.filter(isAbsolute).filter((folder) => existsSync(`${folder}/bwrap`));
  const found = candidates.map((folder) => `${realPath(folder)}/bwrap`).find(isTrusted);
  if (found) return found;
  throw unavailable('The seccomp sandbox needs bubblewrap, and there is no bwrap on PATH', INSTALL);
}

/** The configured limits, or our own where those are lower, since a limit cannot be raised. */
function limitsOf({ muscle }: Config): Limits {
  const ours = readFileSync('/proc/self/limits', 'utf8');
  const hard = (name: string): number =>
    Number(new RegExp(`^Max ${name} +\\w+ +(\\d+)`, 'm').exec(ours)?.[1] ?? Infinity);
  return {
    memoryBytes: Math.min(muscle.memory_mb * 2 ** 20, hard('data size')),
    tasks: Math.min(muscle.max_processes, hard('processes')),
  };
}

/** Nobody replaces these. Where they have no birth time, every file made in them would make them look new. */
const PERMANENT = ['/', '/run', ...TEMPORARY_FOLDERS];

/** A mount holds on to a file, not to its name. A file put in its place may get the same inode, but is younger. */
function identityOf(path: string): string {
  if (PERMANENT.includes(path)) return path;
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${stats?.dev} ${stats?.ino} ${stats?.birthtimeMs || stats?.ctimeMs}`;
}

/** Namespaces from bubblewrap, with the syscall filter that immune makes for the job. */
export const seccomp: Sandbox = async (job, host, context) => {
  const { platform, arch, env, execPath } = process;
  if (platform !== 'linux' || (arch !== 'x64' && arch !== 'arm64')) {
    throw unavailable(
      `The seccomp sandbox needs macOS, or Linux on x86-64 or arm64, not ${platform} on ${arch}`,
      GO_WITHOUT,
    );
  }
  const { command, cwd, network } = job;
  const profile = await host.call('immune.profile', { command, cwd, env: job.env, network }, context);
  const proxy = Array.isArray(network)
    ? new (await import('../../platform/host-proxy.ts')).HostProxy(network)
    : undefined;
  const survey = { ...surveyHost(job, host), ...surveyMounts(job) };
  const layout = planLayout(survey);
  const limits = limitsOf(host.config());
  const searchPath = (env.PATH ?? '').split(':');
  const wrapper = [
    findBubblewrap(searchPath, layout),
    ...bubblewrapArguments({ layout, network, limits, node: execPath }),
  ];
  const user = realPath(homedir()) ?? homedir();
  const canWrite = (place: string): boolean =>
    /private|writable/.test(layout.get(realPath(join(user, place)) ?? '') ?? '');
  const watch = new SettingsWatch(survey.guarded, layout, host.warn);
  return {
    launch: {
      wrapper,
      attachment: Buffer.from(profile.filter, 'base64'),
      env: {
        ...inherit(env),
        // Version managers such as fnm reach their tools through links in /run, which is hidden.
        PATH: searchPath.map((folder) => (isWithin(folder, '/run') && realPath(folder)) || folder).join(':'),
        TMPDIR: '/tmp',
        ...privateCaches('/var/tmp', network !== false, canWrite),
        ...(Array.isArray(network) && proxied(PROXY_PORT, unlistedLoopback(network))),
        ...job.env,
        AUTONOMIC_SANDBOX: 'seccomp',
      },
      // The kernel caps memory only for each process, and holds everyone but root to the number of them.
      limits: { ...limits, tasks: process.getuid?.() === 0 ? limits.tasks : Infinity },
      sealed: true,
      messages: proxy !== undefined,
      fingerprint: proxy
        ? undefined
        : [...wrapper, profile.filter, ...[...layout.keys()].map(identityOf)].join('\0'),
    },
    remedy,
    serve: (listener) => proxy?.serve(listener),
    afterwards() {
      proxy?.close();
      watch.undoChanges();
    },
    refusals: (evidence) => [
      ...(proxy?.refusals() ?? []),
      ...watch.refusals,
      ...diagnose(evidence, { job, layout, user, rulings: profile.rulings }),
    ],
  };
};
