import { mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findNatsServer } from '../../platform/bus/program.ts';
import { idleKeys } from '../../platform/config.ts';
import { configFile, homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import type { Checkup } from '../../protocol/body.ts';
import { AutonomicError, failureOf } from '../../protocol/errors.ts';
import { formatUsage } from '../../protocol/models.ts';
import type { CallContext } from '../../protocol/operation.ts';

type Finding = Omit<Checkup, 'name'>;

const LOW_SPACE_MB = 100;
const MODEL_TIMEOUT_MS = 60_000;

const ok = (detail: string): Finding => ({ status: 'ok', detail });
const warning = (detail: string, remedy: string): Finding => ({ status: 'warning', detail, remedy });

/** `remedy` stands in for a failure that brings no hint of its own. */
async function attempt(
  name: string,
  remedy: string,
  trial: () => Finding | Promise<Finding>,
): Promise<Checkup> {
  try {
    return { name, ...(await trial()) };
  } catch (error) {
    const { message, hint = remedy } = failureOf(error);
    return { name, status: 'failed', detail: message, remedy: hint };
  }
}

function tryHome(home: string): Finding {
  rmSync(mkdtempSync(join(homeFolder(home, 'run'), 'doctor-')), { recursive: true });
  const { bavail, bsize } = statfsSync(home);
  const freeMb = Math.floor((bavail * bsize) / 2 ** 20);
  return freeMb < LOW_SPACE_MB
    ? warning(`${home} has only ${freeMb} MB free`, 'Free some space.')
    : ok(`${home} can be written`);
}

async function tryConfig(host: Host, context: CallContext): Promise<Finding> {
  const idle = idleKeys(host.config());
  // The guard reads its rules itself, and refuses any command while they are faulty.
  await host.call('immune.check', { command: 'true' }, context);
  return idle.length === 0
    ? ok('valid')
    : warning(`valid, but this version does not act on ${idle.join(', ')}`, 'Do not rely on those keys yet.');
}

async function tryCommand(
  host: Host,
  context: CallContext,
  command: string,
): Promise<{ stdout: string; sandbox: string }> {
  const cwd = mkdtempSync(join(tmpdir(), 'autonomic-doctor-'));
  try {
    const result = await host.call('muscle.exec', { command, cwd, timeout_ms: 30_000 }, context);
    if (result.exit_code !== 0)
      throw new Error(`\`${command}\` exited with code ${result.exit_code}: ${result.stderr.trim()}`);
    return result;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

function tryNatsServer(host: Host): Finding {
  const { nats } = host.config().nerves;
  if (nats.url !== undefined && !nats.embedded)
    return ok('not needed, as the mesh joins the server at nerves.nats.url');
  const program = findNatsServer();
  return program
    ? ok(`found at ${program}`)
    : warning(
        'not installed, so the mesh cannot start',
        'Install nats-server. Only autonomic start needs it.',
      );
}

async function tryModel(host: Host, model: string): Promise<Finding> {
  const request = { model, messages: [{ role: 'user' as const, text: 'Say OK.' }], maxTokens: 16 };
  const signal = AbortSignal.timeout(MODEL_TIMEOUT_MS);
  const reply = await (await host.models()).generate(request, signal).catch((error) => {
    throw signal.aborted
      ? new AutonomicError('timeout', `No answer within ${MODEL_TIMEOUT_MS / 1000} s`)
      : error;
  });
  const detail = `${reply.model} answered (${formatUsage(reply.usage)})`;
  return reply.usage.usd === null
    ? warning(detail, 'To record costs, set usd_per_million_input and usd_per_million_output.')
    : ok(detail);
}

/** Tries each requirement for real. One that rests on another that failed is left out. */
export async function examine(host: Host, context: CallContext): Promise<Checkup[]> {
  const file = configFile(host.home);
  const home = await attempt('home', 'Set AUTONOMIC_HOME to a folder that you can write to.', () =>
    tryHome(host.home),
  );
  const config = await attempt('config', 'Correct that file.', () => tryConfig(host, context));
  const checks: Checkup[] = [{ name: 'node', ...ok(process.version) }, home, config];
  if (home.status === 'failed' || config.status === 'failed') return checks;

  const journal = await attempt(
    'journal',
    'Install the package again, to get the SQLite build for this system.',
    async () => {
      await host.call('spine.runs', { limit: 1 }, context);
      return ok('SQLite opens it');
    },
  );
  const sandbox = await attempt('sandbox', 'Install bash and bubblewrap.', async () => {
    const result = await tryCommand(host, context, 'true');
    return result.sandbox === 'none'
      ? warning('commands run with no isolation', `Set muscle.default_sandbox = "seccomp" in ${file}.`)
      : ok(`a command ran in ${result.sandbox}`);
  });
  checks.push(journal, sandbox);
  if (sandbox.status !== 'failed') {
    const git = await attempt('git', 'Install git. Only review needs it.', async () =>
      ok((await tryCommand(host, context, 'git --version')).stdout.trim()),
    );
    checks.push(git.status === 'failed' ? { ...git, status: 'warning' } : git);
  }

  checks.push({ name: 'nats-server', ...tryNatsServer(host) });

  const models = Object.keys(host.config().models);
  if (models.length === 0) {
    checks.push({
      name: 'models',
      ...warning(
        'none is configured, so prompt nodes cannot run',
        `Add [models.default] to ${file}; autonomic init writes examples there.`,
      ),
    });
  }
  const trials = models.map((name) =>
    attempt(`models.${name}`, `Check [models.${name}] in ${file}, and that its server is up.`, () =>
      tryModel(host, name),
    ),
  );
  return [...checks, ...(await Promise.all(trials))];
}
