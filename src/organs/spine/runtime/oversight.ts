import type { Host } from '../../../platform/host.ts';
import type { BreakerName, Verdict } from '../../../protocol/breakers.ts';
import { OverBudget } from '../../../protocol/budgets.ts';
import { operations } from '../../../protocol/catalog.ts';
import { count } from '../../../protocol/count.ts';
import { type Failure, failureOf } from '../../../protocol/errors.ts';
import { refuseIfHibernating } from '../../../protocol/governor.ts';
import type { Profile } from '../../../protocol/homeostasis.ts';
import { isObject } from '../../../protocol/json.ts';
import { formatAmount } from '../../../protocol/units.ts';
import { upstreamToolOf } from '../../../protocol/upstream.ts';
import { callsAnswered } from '../core/engine/conversation.ts';
import type { Action, Outcome, Payers } from '../core/engine/entries.ts';
import type { OpenStep, RunState } from '../core/engine/state.ts';
import type { Halt } from './halt.ts';
import { isHere } from './placement.ts';

// What heart has to say about a step, apart from a model call, which the gateway sees to.

type Allowance = { ms: number; usedUp: OverBudget };

/** Whether config.toml timed any run when a runner took up this one. */
const timedByConfig = new WeakMap<RunState, boolean>();

/** Most runs have no budget on time, and their steps are spared the look at the file and the ledger. */
export function mayBeTimed(host: Host, run: RunState): boolean {
  if (!timedByConfig.has(run)) {
    const { heart } = host.latestConfig();
    const tables = [heart, ...Object.values(heart.workflows), ...Object.values(heart.agents)];
    timedByConfig.set(
      run,
      tables.some(({ run_minutes }) => run_minutes !== undefined),
    );
  }
  return (
    timedByConfig.get(run) ||
    (run.raised?.minutes ?? run.workflow.budget?.minutes) !== undefined ||
    (run.start.outer?.runs.some(({ limits }) => limits?.minutes !== undefined) ?? false)
  );
}

/** The least time that any of the runs has left. */
async function allowanceOf(host: Host, payers: Payers): Promise<Allowance | undefined> {
  const { budgets } = await host.governor();
  let least: Allowance | undefined;
  for (const run of payers.runs) {
    const { minutes } = await budgets.limitsOf(run, payers);
    if (minutes === undefined || run.worked_ms === undefined) continue;
    const ms = Math.round(minutes * 60_000) - run.worked_ms;
    if (least && least.ms <= ms) continue;
    const message = `Run ${run.id} has used up its budget of ${formatAmount(minutes, 'minutes')}`;
    const hint = `Give it more: autonomic resume ${run.id} --budget minutes=${Math.ceil(2 * minutes) || 1}`;
    least = { ms, usedUp: new OverBudget('over_budget', message, { hint }) };
  }
  return least;
}

/** Refuses a step that has no time, or stops it when its time is up. Gives the function that ends the watch. */
export async function keepTime(host: Host, payers: Payers, step: OpenStep, halt: Halt): Promise<() => void> {
  let [disarm, isOver]: [(() => void)?, boolean?] = [];
  // It looks again when the time is up, since the budget may have been raised.
  const look = async (): Promise<void> => {
    const left = await allowanceOf(host, payers);
    if (!left || isOver) return;
    const end = step.startedAt + left.ms;
    if (end <= host.clock.now()) throw left.usedUp;
    disarm = host.clock.at(end, () => look().catch((error) => halt.abort(error)));
  };
  await look();
  return () => {
    isOver = true;
    disarm?.();
  };
}

function objection({ operational }: Profile, { task, action }: OpenStep): string | undefined {
  const most = operational.max_tool_calls_per_tick;
  if (callsAnswered(task) >= most) return `only ${count(most, 'tool call')} may be made for each reply`;
  const onlyReads = action.kind === 'call' && operations.get(action.name)?.effect === 'read';
  return operational.allow_side_effects || onlyReads
    ? undefined
    : 'no tool with side effects may be used for now';
}

/**
 * Uses a prompt's tool if the agent's profile allows it, and tells the controller how that went. A workflow that
 * names no agent has not asked for that: it tells nothing, and gives way only to a rule that is on.
 */
export async function asProfileAllows(
  host: Host,
  agent: string,
  isNamed: boolean,
  step: OpenStep,
  use: () => Promise<Outcome>,
): Promise<Outcome> {
  const { advisor } = await host.governor();
  const profile = await advisor.profile(agent);
  refuseIfHibernating(agent, profile);
  const isAtEase = profile?.economic.economic_mode === 'sovereign' && profile.rationale.length === 1;
  const reason = profile && (isNamed || !isAtEase) && objection(profile, step);
  if (reason) {
    const message = `The call was not made: ${reason}. ${profile.rationale.join(' ')}`;
    return { error: { code: 'regulated', message } };
  }
  const outcome = await use();
  if (!isNamed) return outcome;
  const code = outcome.error?.code;
  // A command that finds a test failing has done its job, and one that a person is asked about has yet to.
  if (code !== 'cancelled' && !(isObject(outcome.output) && outcome.output.verdict === 'ask' && code))
    await advisor.observe(agent, [
      { kind: code === undefined || code === 'exit_code' ? 'succeeded' : 'failed' },
    ]);
  return outcome;
}

/** A step that allows failure asks in order to see it, so no breaker keeps it from a server. */
export function breakerOf(
  host: Host,
  { start }: RunState,
  { action, task }: OpenStep,
): BreakerName | undefined {
  // This host's breakers are about its own organs.
  if (action.kind !== 'http' && !isHere(host, start)) return undefined;
  if (action.kind === 'run') return 'organ:muscle';
  if (action.kind === 'call' && !host.functions.has(action.name)) {
    if (operations.has(action.name)) return `organ:${action.name.split('.')[0]}`;
    // Brain sees to the breaker of the server itself.
    if (upstreamToolOf(action.name)) return 'organ:brain';
  }
  const node = task.node.definition;
  if (action.kind !== 'http' || (node.kind === 'http' && node.allow_failure) || !URL.canParse(action.url))
    return undefined;
  const { hostname, port, protocol } = new URL(action.url);
  return `upstream:${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

function failing({ message }: Failure): Verdict {
  return { outcome: 'failure', cause: message };
}

function verdictOn({ kind }: Action, { output, error }: Outcome): Verdict {
  if (kind !== 'http') {
    if (error?.code === 'internal' || error?.code === 'error') return failing(error);
    return { outcome: !error || output !== undefined ? 'success' : 'neutral' };
  }
  if (!error) return { outcome: 'success' };
  const status = isObject(output) ? Number(output.status) : 0;
  const isOutage =
    status >= 500 || status === 429 || error.code === 'http_failed' || error.code === 'timeout';
  return isOutage ? failing(error) : { outcome: 'neutral' };
}

/** A server's breaker takes a step and its retries as one call, since their pace is the workflow's to set. */
export async function behindBreaker(
  host: Host,
  name: BreakerName,
  { action, task }: OpenStep,
  work: () => Promise<Outcome>,
): Promise<Outcome> {
  const { breakers } = await host.governor();
  const node = task.node.definition;
  const retries = node.kind === 'http' ? (node.retry?.max ?? 0) : undefined;
  if (retries === undefined || task.failures === 0) await breakers.admit(name);
  try {
    const outcome = await work();
    const verdict = verdictOn(action, outcome);
    const isRetried = verdict.outcome === 'failure' && task.failures < (retries ?? 0);
    await breakers.report(name, isRetried ? { outcome: 'neutral' } : verdict);
    return outcome;
  } catch (thrown) {
    const error = failureOf(thrown);
    await breakers.report(name, error.code === 'outcome_unknown' ? failing(error) : { outcome: 'neutral' });
    throw thrown;
  }
}

/** How a run fails through no mistake of its caller's. An exit code is not among them: a red build is a result. */
const FAULTS = new Set([
  'timeout',
  'model_unavailable',
  'http_failed',
  'upstream_failed',
  'breaker_open',
  'loop',
  'max_steps',
  'invalid_reply',
  'reply_cut_off',
  'error',
  'internal',
]);

/** Tells the breaker of a workflow how a run of it ended. */
export async function reportRun(host: Host, { workflow, status, error }: RunState): Promise<void> {
  const isFault = error && FAULTS.has(error.code);
  const verdict: Verdict = isFault
    ? failing(error)
    : { outcome: status === 'succeeded' ? 'success' : 'neutral' };
  await (await host.governor()).breakers.report(`workflow:${workflow.name}`, verdict);
}
