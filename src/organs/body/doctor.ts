import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findNatsServer } from '../../platform/bus/program.ts';
import { idleKeys } from '../../platform/config.ts';
import { configFile, homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { isWorker, usesPostgres } from '../../platform/hosts.ts';
import { readInstalls } from '../../platform/installs.ts';
import { checkSocketPaths } from '../../platform/supervision.ts';
import { type Checkup, describeServe, STALE_CONFIG } from '../../protocol/body.ts';
import { AutonomicError, failureOf, messageOf } from '../../protocol/errors.ts';
import { formatUsage } from '../../protocol/models.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { quote } from '../../protocol/shell.ts';
import { faultsOfData } from './data/checks.ts';
import { meshStatus } from './status.ts';
import { exporterTrials } from './telemetry-checks.ts';

type Finding = Omit<Checkup, 'name'>;

const LOW_SPACE_MB = 100;
/** About what it takes to open a store and commit to it. */
const LEAST_ROOM_BYTES = 256 << 10;
const VERSION_TIMEOUT_MS = 5000;
const MODEL_TIMEOUT_MS = 60_000;

const ok = (detail: string): Finding => ({ status: 'ok', detail });
const warning = (detail: string, remedy: string): Finding => ({ status: 'warning', detail, remedy });

/** `remedy` stands in for a failure that brings no hint of its own. What only some commands need is a `warning`. */
async function attempt(
  name: string,
  remedy: string,
  trial: () => Finding | Promise<Finding>,
  ifThrown: Finding['status'] = 'failed',
): Promise<Checkup> {
  try {
    return { name, ...(await trial()) };
  } catch (error) {
    const { message, hint = remedy } = failureOf(error);
    return { name, status: ifThrown, detail: message, remedy: hint };
  }
}

function tryHome(home: string): Finding {
  const trial = join(homeFolder(home, 'run'), `doctor-${process.pid}`);
  try {
    writeFileSync(trial, Buffer.alloc(LEAST_ROOM_BYTES), { flush: true });
  } finally {
    rmSync(trial, { force: true });
  }
  const { bavail, bsize } = statfsSync(home);
  const freeMb = Math.floor((bavail * bsize) / 2 ** 20);
  return freeMb < LOW_SPACE_MB
    ? warning(`${home} has only ${freeMb} MB free`, 'Free some space.')
    : ok(`${home} can be written`);
}

async function tryConfig(host: Host, context: CallContext): Promise<Finding> {
  const idle = idleKeys(host.config());
  (await import('../../platform/upkeep-schedule.ts')).nextUpkeep(host, host.clock.now());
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

async function tryNatsServer(host: Host): Promise<Finding> {
  const { nats } = host.config().nerves;
  if (nats.url !== undefined && !nats.embedded) {
    const joined = await (await import('../../platform/bus/bus.ts')).connectToBus(host, 'doctor');
    await joined.close();
    return ok(`the one at ${joined.getServer()} answers`);
  }
  const program = findNatsServer();
  if (!program) throw new Error('not installed, so the mesh cannot start');
  await promisify(execFile)(program, ['--version'], { timeout: VERSION_TIMEOUT_MS }).catch((error) => {
    throw new Error(`${program} does not run, so the mesh cannot start: ${messageOf(error).trim()}`);
  });
  return ok(`runs from ${program}`);
}

async function tryMesh(home: string): Promise<Finding> {
  const { state, url, organs, stale_config, serve } = await meshStatus(home);
  if (serve) return ok(`not running; ${describeServe(serve)}`);
  if (state === 'stopped') {
    checkSocketPaths(home);
    return ok('not running');
  }
  if (state === 'unsupervised')
    return warning('nothing supervises the organs', 'Replace body with: autonomic start');
  if (state === 'healthy')
    return stale_config ? { status: 'warning', detail: STALE_CONFIG } : ok(`healthy, at ${url}`);
  const sick = organs
    .filter((organ) => organ.state !== 'healthy')
    .map((organ) => `${organ.name}: ${organ.state.replace('_', ' ')}`);
  const remedy = `See the cause with: autonomic status${stale_config ? `\n${STALE_CONFIG}` : ''}`;
  return { status: 'failed', detail: `degraded (${sick.join(', ')})`, remedy };
}

/** An editor runs its commands unguarded if it cannot start the hook, and most say nothing. */
function tryEditors(home: string): Finding {
  const installs = readInstalls(home).installs.filter(({ project = '/' }) => existsSync(project));
  const broken = installs.flatMap(({ editor, project, needs, hooks }) => {
    const gone = [...needs, hooks].find((file) => file !== undefined && !existsSync(file));
    const flags = `--${editor}${project ? ` --project ${quote(project)}` : ''}`;
    if (gone) return [{ cause: `${editor} needs ${gone}, which is gone`, flags }];
    const isUnhooked = hooks !== undefined && !readFileSync(hooks, 'utf8').includes('autonomic.cjs');
    return isUnhooked ? [{ cause: `${hooks} no longer has ${editor}'s hooks`, flags }] : [];
  });
  if (broken.length === 0) {
    const names = [...new Set(installs.map(({ editor }) => editor))].join(', ');
    return ok(names ? `installed in ${names}` : 'none is set up; agent-brain install does that');
  }
  return {
    status: 'failed',
    detail: broken.map(({ cause }) => cause).join('; '),
    remedy: broken.map(({ flags }) => `Run: agent-brain install ${flags}`).join('\n'),
  };
}

async function tryModel(host: Host, model: string): Promise<Finding> {
  const request = {
    model,
    messages: [{ role: 'user' as const, text: 'Say OK.' }],
    maxTokens: 16,
    spender: { agent: 'doctor' },
  };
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

async function tryHeart(host: Host, context: CallContext): Promise<Finding> {
  await host.call('heart.usage', { lookback_days: 1 }, context);
  await host.call('heart.agents', {}, context);
  const { breakers } = await host.call('heart.breakers', {}, context);
  const open = breakers.filter(({ opened_at }) => opened_at).map(({ name }) => name);
  return open.length === 0
    ? ok('its ledger and breakers can be read')
    : warning(`open breakers: ${open.join(', ')}`, 'See: autonomic heart breakers');
}

/** The organs are asked only if all is sound, since even a question may have them write. */
async function tryData(host: Host, context: CallContext): Promise<Checkup[]> {
  const faults = faultsOfData(host.home);
  if (faults.length > 0)
    return faults.map(({ name, message, hint }) => ({
      name,
      status: 'failed',
      detail: message,
      remedy: hint,
    }));
  const remedy = (organ: string): string => `Check the files in ${join(host.home, 'data', organ)}.`;
  const checks: Checkup[] = [
    { name: 'data', ...ok('every page of every store is sound') },
    await attempt(
      'journal',
      'Install the package again, to get the SQLite build for this system.',
      async () => {
        await host.call('spine.runs', { limit: 1 }, context);
        return ok(usesPostgres(host) ? 'PostgreSQL has it' : 'SQLite opens it');
      },
    ),
  ];
  if (isWorker(host)) return checks;
  return [
    ...checks,
    await attempt('heart', remedy('heart'), () => tryHeart(host, context)),
    await attempt('brain', remedy('brain'), async () => {
      await host.call('brain.list', { limit: 1 }, context);
      return ok('its memory can be read');
    }),
  ];
}

async function tryMainOrgans(host: Host, context: CallContext): Promise<Checkup[]> {
  const tryBrowser = async (): Promise<Finding> => {
    await host.call('eyes.capture', { html: 'OK', viewport: '40x20' }, context);
    return ok('a screenshot was taken');
  };
  const browser = await attempt('chromium', 'Install Chromium. Only eyes needs it.', tryBrowser, 'warning');
  const editors = await attempt('editors', 'Run: agent-brain install', () => tryEditors(host.home));
  const mouth = await host.call('mouth.status', {}, context).catch((error) => ({
    checks: [{ name: 'mouth', status: 'failed' as const, detail: messageOf(error) }],
  }));
  return [browser, editors, ...mouth.checks];
}

/** Tries each requirement for real, in this process. One that rests on another that failed is left out. */
export async function examine(host: Host, context: CallContext): Promise<Checkup[]> {
  const file = configFile(host.home);
  const home = await attempt('home', 'Set AUTONOMIC_HOME to a folder that you can write to.', () =>
    tryHome(host.home),
  );
  const config = await attempt('config', 'Correct that file.', () => tryConfig(host, context));
  const mesh = await attempt('mesh', 'See: autonomic status', () => tryMesh(host.home), 'warning');
  const checks: Checkup[] = [{ name: 'node', ...ok(process.version) }, home, mesh, config];
  if (home.status === 'failed' || config.status === 'failed') return checks;

  const data = await tryData(host, context);
  const sandbox = await attempt('sandbox', 'Install bash and bubblewrap.', async () => {
    const result = await tryCommand(host, context, 'true');
    return result.sandbox === 'none'
      ? warning('commands run with no isolation', `Set muscle.default_sandbox = "seccomp" in ${file}.`)
      : ok(`a command ran in ${result.sandbox}`);
  });
  checks.push(...data, sandbox);
  if (sandbox.status !== 'failed') {
    const tryGit = async (): Promise<Finding> =>
      ok((await tryCommand(host, context, 'git --version')).stdout.trim());
    checks.push(await attempt('git', 'Install git. Only review needs it.', tryGit, 'warning'));
  }

  const install = 'Install nats-server, or correct [nerves.nats]. Only autonomic start needs it.';
  checks.push(await attempt('nats-server', install, () => tryNatsServer(host), 'warning'));
  if (!isWorker(host)) checks.push(...(await tryMainOrgans(host, context)));

  for (const [name, trial] of exporterTrials(host))
    checks.push(
      await attempt(
        name,
        `Check [${name}] in ${file}. Work goes on without it.`,
        async () => ok(await trial()),
        'warning',
      ),
    );

  // A call to a model is written to the ledger.
  if (data.some(({ name, status }) => name === 'heart' && status === 'failed')) return checks;
  const models = Object.keys(host.config().models);
  if (models.length === 0) {
    checks.push({
      name: 'models',
      ...warning(
        'none is configured, so prompt nodes cannot run',
        `Add [models.default] to ${file}. docs/models.md has examples.`,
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
