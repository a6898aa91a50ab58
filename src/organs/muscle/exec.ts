import { noteBlocked } from '../../platform/blocked-commands.ts';
import { noteOutcome } from '../../platform/command-outcomes.ts';
import type { Host } from '../../platform/host.ts';
import { awaitLease } from '../../platform/lease.ts';
import type { Request } from '../../protocol/catalog.ts';
import { inherit } from '../../protocol/environment.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Finding } from '../../protocol/immune.ts';
import { type CommandResult, REFUSED_EXIT_CODE, type SandboxKind } from '../../protocol/muscle.ts';
import type { CallContext, Caller } from '../../protocol/operation.ts';
import { admit } from './admission.ts';
import type { Job } from './core/job.ts';
import { exceeded } from './core/refusals.ts';
import { type Sandbox, unavailable } from './sandbox.ts';
import { seccomp } from './seccomp.ts';
import type { Standby } from './standby.ts';
import { supervise } from './supervisor.ts';

/** What `timeout` and a shell would report. */
const EXIT_CODES = { timed_out: 124, killed: 137, too_many_tasks: 137, out_of_memory: 137 };
const EVIDENCE_LENGTH = 16 << 10;

const unconfined: Sandbox = (job) => {
  if (!Array.isArray(job.network))
    return { launch: { wrapper: [], env: { ...inherit(process.env), ...job.env } } };
  throw unavailable(
    'With sandbox: none, nothing can limit the network to a list of hosts',
    'Use the seccomp sandbox, or set network to true.',
  );
};

const SANDBOXES: Record<SandboxKind, Sandbox> = {
  none: unconfined,
  seccomp: async (...request) =>
    process.platform === 'darwin'
      ? (await import('./seatbelt.ts')).seatbelt(...request)
      : seccomp(...request),
  firecracker: async (...request) => (await import('./firecracker/sandbox.ts')).firecracker(...request),
};

function explain({ verdict, rule, text, message, hint }: Finding): string {
  return `${verdict === 'deny' ? 'Denied' : 'Needs approval'} (${rule}): ${text}\n  ${message}\n  ${hint}\n`;
}

/** For brain's recipes. A command that was given variables cannot be repeated from its text alone. */
function report(host: Host, { command, cwd, env }: Job, caller: Caller, exitCode: number): void {
  if (Object.keys(env).length > 0) return;
  try {
    noteOutcome(host, { command, cwd, exitCode, source: caller.run ? 'workflow' : 'muscle' });
  } catch (error) {
    host.warn(`The command's outcome was not noted for the recipes: ${messageOf(error)}`);
  }
}

export async function exec(
  host: Host,
  standby: Standby,
  request: Request<'muscle.exec'>,
  context: CallContext & { signal: AbortSignal },
  onRecord: () => void,
): Promise<CommandResult> {
  const { caller, signal } = context;
  const job = admit(request, caller, host.config());
  const { command, cwd, workspace, env, sandbox } = job;
  const { verdict, findings } = await host.call(
    'immune.check',
    { command, cwd, workspace, env, sealed: true },
    context,
  );
  signal.throwIfAborted();
  if (verdict === 'deny' || (verdict === 'ask' && !caller.approved)) {
    noteBlocked(
      host.home,
      { command, cwd, verdict, findings, by: caller.name, run: caller.run },
      host.secrets,
    );
    host.telemetry.log(
      'immune',
      'warning',
      `The guard stopped a command: ${findings.map(({ rule }) => rule).join(', ')}`,
      { verdict },
    );
    return host.secrets.redact({
      exit_code: REFUSED_EXIT_CODE,
      stdout: '',
      stderr: findings.map(explain).join(''),
      wall_ms: 0,
      sandbox,
      timed_out: false,
      truncated: false,
      verdict,
      findings,
    });
  }

  if (sandbox === 'none' && request.network === false) {
    host.warn('network: false has no effect, since the command runs with sandbox: none.');
  }
  const startedAtMs = host.clock.now();
  const confinement = await SANDBOXES[sandbox](job, host, context);
  const assignment = { ...confinement, job, run: caller.run, signal, onRecord };
  // Immune may have been long in answering.
  const outcome = await awaitLease(host.clock, context)
    .then(() => supervise(host, standby, assignment))
    .finally(confinement.afterwards);
  const { ending } = outcome;
  const redact = (text: string): string => host.secrets.redact(text);
  const [stdout, stderr] = [outcome.stdout.text(redact), outcome.stderr.text(redact)];
  if (ending.cause === 'never_started') {
    throw unavailable(`The ${sandbox} sandbox did not start: ${stderr.trim()}`, confinement.remedy?.(stderr));
  }

  const exitCode = ending.cause === 'exited' ? ending.exitCode : EXIT_CODES[ending.cause];
  report(host, job, caller, exitCode);
  const evidence =
    exitCode === 0 ? '' : [stdout, stderr].map((text) => text.slice(-EVIDENCE_LENGTH)).join('\n');
  const refusals = [...exceeded(ending.cause), ...(confinement.refusals?.(evidence) ?? [])];
  return {
    exit_code: exitCode,
    stdout,
    stderr,
    wall_ms: host.clock.now() - startedAtMs,
    sandbox,
    timed_out: ending.cause === 'timed_out',
    truncated: outcome.stdout.truncated || outcome.stderr.truncated,
    verdict,
    ...(refusals.length > 0 && { refusals: host.secrets.redact(refusals) }),
  };
}
