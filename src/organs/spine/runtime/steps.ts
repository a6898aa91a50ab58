import { resolve } from 'node:path';
import type { Config } from '../../../platform/config-schema.ts';
import { expandTilde } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { isOnHold, ON_HOLD, relocated } from '../../../platform/restoration.ts';
import { BreakerOpen } from '../../../protocol/breakers.ts';
import { OverBudget } from '../../../protocol/budgets.ts';
import { type OperationName, operations } from '../../../protocol/catalog.ts';
import { AutonomicError, EXIT, exitCodeOf, type Failure, failureOf } from '../../../protocol/errors.ts';
import { type Json, type JsonObject, mapValues, toJson } from '../../../protocol/json.ts';
import { ModelUnavailable } from '../../../protocol/models.ts';
import { commandFailure } from '../../../protocol/muscle.ts';
import type { CallContext } from '../../../protocol/operation.ts';
import { formatDuration } from '../../../protocol/units.ts';
import { upstreamToolOf } from '../../../protocol/upstream.ts';
import { LIMITS } from '../../../protocol/workflow.ts';
import { modelRequest } from '../core/engine/conversation.ts';
import {
  type Action,
  type Fact,
  HANDED_OVER,
  type Outcome,
  type Shell,
  type Variables,
} from '../core/engine/entries.ts';
import { payersOf } from '../core/engine/payers.ts';
import type { OpenStep, RunState } from '../core/engine/state.ts';
import { timeoutOf } from '../core/engine/tasks.ts';
import { asText } from '../core/templates.ts';
import type { Halt } from './halt.ts';
import { performRequest } from './http.ts';
import { asProfileAllows, behindBreaker, breakerOf, keepTime, mayBeTimed } from './oversight.ts';
import { hostOf, type Site } from './placement.ts';
import { recallFor } from './recall.ts';
import { callerOf } from './starts.ts';
import { traceStep } from './tracing.ts';

const DEFAULT_TIMEOUT_MS: Partial<Record<Action['kind'], number>> = { http: 60_000, model: 600_000 };
const LONGEST_RECALL_MS = 30_000;

const UPSTREAM_TOOL_TOKENS = 4000;

/** The step did not start, for want of something that another process may have. It waits instead of failing. */
const BLOCKING = new Set(['missing_secret', 'missing_function', 'closed', 'postponed']);

/** How often a run asks after a message that is queued. */
const POSTPONED_MS = 15_000;

/** A run asks after a host that is away less and less often. */
const [SOONEST_MS, LATEST_MS] = [5000, 600_000];

/** A process that stays has the environment that it was started with, whatever is exported since. */
const SECRET_HINTS: Partial<Record<Host['mode'], string>> = {
  serve: 'Set it, restart `autonomic serve` so that it has it too, and `resume` the run',
  mesh: 'Set it, run `autonomic restart` (if the mesh is in the foreground, start it anew), and `resume` the run',
};

type ActionOf<Kind extends Action['kind']> = Extract<Action, { kind: Kind }>;

interface Job {
  host: Host;
  run: RunState;
  site: Site;
  step: OpenStep;
  halt: Halt;
  /** Starts the step's timeout. */
  onStart(): void;
  limitMs: number | undefined;
  /** The configuration as the step began, if a budget may end it. */
  config: Config | undefined;
}

function reveal({ host }: Job, { values, secrets }: Variables): Record<string, string> {
  return { ...values, ...mapValues(secrets, (value) => host.secrets.revealWithin(value)) };
}

function contextOf({ host, run, site, step: { task, action }, halt }: Job): CallContext {
  const caller = callerOf(run.start, run.workflow.name);
  // For the shell a model picks only the command, and the file the rest. For any other tool it picks everything.
  const kind = task.input.kind === 'prompt' && action.kind === 'call' ? 'agent' : caller.kind;
  return {
    signal: halt.signal,
    host: hostOf(run.start),
    caller: { ...caller, kind, cwd: relocated(host, caller.cwd), approved: task.approved, fence: site.fence },
  };
}

/** Where a command of the run starts, and the folder that it may change. */
export function foldersOf(
  run: RunState,
  { cwd = '.', workspace = '.' }: Shell,
): { cwd: string; workspace: string } {
  const root = resolve(run.start.workspace, expandTilde(workspace));
  return { cwd: resolve(root, cwd), workspace: root };
}

async function runCommand(job: Job, action: ActionOf<'run'>): Promise<Outcome> {
  const { command, env, readable, sandbox, network } = action;
  const { cwd, workspace } = foldersOf(job.run, action);
  const input = {
    command,
    env: reveal(job, env),
    cwd: relocated(job.host, cwd),
    workspace: relocated(job.host, workspace),
    readable,
    sandbox,
    network,
  };
  await job.site.prepare();
  const result = await job.host.call(
    'muscle.exec',
    { ...input, timeout_ms: timeoutOf(job.step.task) },
    contextOf(job),
  );
  return { output: result as Json, error: commandFailure(result), final: result.findings && true };
}

/** A node gets the whole result. A model gets it as route_to_mcp gives it, with no bytes and within a budget. */
async function callUpstream(
  job: Job,
  target: { server: string; tool: string },
  input: Json,
): Promise<Outcome> {
  const request = { ...target, arguments: (input ?? {}) as JsonObject };
  const failure = (said: string): Failure => ({
    code: 'tool_error',
    message: `${target.tool} failed: ${said}`,
  });
  if (job.step.task.input.kind !== 'prompt') {
    const output = await job.host.call('brain.mcp_call', request, contextOf(job));
    return {
      output,
      error: output.is_error ? failure(output.text.slice(0, 1000).toWellFormed()) : undefined,
    };
  }
  const budgeted = { ...request, max_tokens: UPSTREAM_TOOL_TOKENS };
  const {
    is_error,
    content = '',
    compaction,
  } = await job.host.call('brain.route_to_mcp', budgeted, contextOf(job));
  const output = compaction ? { content, compaction } : content;
  return { output, error: is_error ? failure(asText(output)) : undefined };
}

async function call(job: Job, { name, input }: ActionOf<'call'>): Promise<Outcome> {
  const { host, run, step, halt } = job;
  // A function of the program's keeps its name even if a later version brings an operation that has it too.
  const registered = host.functions.get(name);
  const key = `${run.start.id}/${step.task.id}/${step.task.conversation.length}`;
  if (registered) {
    const working = registered(toJson(input), {
      run: run.start.id,
      node: step.task.node.definition.id,
      key,
      get signal() {
        return halt.signal;
      },
    });
    // A function cannot be killed, so one that ignores its signal is left behind.
    return { output: (await halt.race(working)) as Json };
  }
  const upstream = upstreamToolOf(name);
  if (upstream) return callUpstream(job, upstream, input);
  if (!operations.has(name)) {
    throw new AutonomicError('missing_function', `The function ${name} is not registered in this process`, {
      hint: 'Resume the run from the program that registers it.',
    });
  }
  const context = contextOf(job);
  const { keyed, metered, failure, brief } = operations.get(name) ?? {};
  const caller = {
    ...context.caller,
    ...(keyed && { node: step.task.id }),
    ...(metered && { payers: payersOf(run, step) }),
  };
  const output = (await host.call(name as OperationName, input as never, {
    ...context,
    caller,
    ...(keyed && { id: key }),
  })) as Json;
  return {
    output: brief && step.task.input.kind === 'prompt' ? toJson(brief(output).said) : output,
    error: failure?.(output),
    usage: metered && (output as Outcome).usage,
  };
}

function callsModels(action: Action): boolean {
  return action.kind === 'model' || (action.kind === 'call' && operations.get(action.name)?.metered === true);
}

/** Another host is, or the database that holds the budgets. */
function isAway(code: string, { kind }: Action): boolean {
  return code === 'host_away' || (code === 'unavailable' && kind === 'model');
}

function act(job: Job): Promise<Outcome> {
  const { host, run, step, halt, limitMs, onStart } = job;
  const { action } = step;
  switch (action.kind) {
    case 'run':
      return runCommand(job, action);
    case 'call':
      return call(job, action);
    case 'http':
      return performRequest(action, reveal(job, action.headers), halt.signal);
    case 'recall':
      return recallFor(host, step.task, halt, contextOf(job));
    case 'model': {
      const request = {
        ...modelRequest(step.task, action.answer_now),
        spender: payersOf(run, step),
        timeoutMs: limitMs,
        onStart,
      };
      return host.models().then(async (models) => ({ output: await models.generate(request, halt.signal) }));
    }
  }
}

function failedWith(thrown: unknown, { kind }: Action): Outcome {
  const error = failureOf(thrown, 'error');
  if (thrown instanceof ModelUnavailable || thrown instanceof BreakerOpen)
    return { error, retry_after_ms: thrown.retryAfterMs };
  const hopeless = exitCodeOf(error) === EXIT.invalid || (kind === 'model' && error.code !== 'timeout');
  return { error, final: hopeless || undefined };
}

/** Makes an outcome fit to store: plain JSON, of a bounded size, with no secret in it. */
function storable(outcome: Outcome, { secrets }: Host): Outcome {
  let text: string;
  try {
    text = JSON.stringify(outcome);
  } catch (error) {
    return {
      error: {
        code: 'invalid_output',
        message: `The output is not JSON: ${failureOf(error).message.split('\n')[0]}`,
      },
      final: true,
    };
  }
  if (text.length <= LIMITS.payloadBytes) return secrets.redact(JSON.parse(text));
  return {
    error: { code: 'too_large', message: `The output is larger than ${LIMITS.payloadBytes} bytes` },
    final: true,
  };
}

/** What is thrown from here is no outcome: the step never began, or nobody knows how it ended. */
async function outcomeOf(job: Job): Promise<Outcome> {
  try {
    if (job.halt.reason) throw new AutonomicError('never_started', 'It was stopped before it began');
    return await act(job);
  } catch (thrown) {
    const cause = job.halt.reason ?? thrown;
    const { code } = failureOf(cause);
    const isUnpaid = cause instanceof OverBudget && (job.halt.reason || callsModels(job.step.action));
    const isInterrupted = job.halt.reason && code === 'interrupted';
    if (isInterrupted && failureOf(thrown).code === 'never_started') throw thrown;
    if (
      isInterrupted ||
      isUnpaid ||
      code === 'outcome_unknown' ||
      BLOCKING.has(code) ||
      isAway(code, job.step.action)
    )
      throw cause;
    return failedWith(cause, job.step.action);
  }
}

function overseen(job: Job): Promise<Outcome> {
  const { host, run, step } = job;
  const { action, task } = step;
  const breaker = breakerOf(host, run, step);
  const work = (): Promise<Outcome> =>
    breaker ? behindBreaker(host, breaker, step, () => outcomeOf(job)) : outcomeOf(job);
  const isTool = task.input.kind === 'prompt' && (action.kind === 'run' || action.kind === 'call');
  return isTool
    ? asProfileAllows(
        host,
        payersOf(run, step).agent,
        run.start.bundle.at(-1)?.agent !== undefined,
        step,
        work,
      )
    : work();
}

/** How a step ends that has no outcome. */
function setback(
  { host, halt, config, step: { ticket, action, task } }: Job,
  thrown: unknown,
): Fact | undefined {
  const reason = host.secrets.redact(failureOf(thrown));
  if (reason.code === 'interrupted') return undefined;
  if (reason.code === 'never_started') return { type: 'step.blocked', ticket, reason: HANDED_OVER };
  if (reason.code === 'outcome_unknown' || (thrown === halt.reason && action.kind !== 'model'))
    return { type: 'step.lost', ticket, reason };
  if (reason.code === 'missing_secret') reason.hint = SECRET_HINTS[host.mode] ?? reason.hint;
  if (thrown instanceof OverBudget) {
    // The run was not yet listening when that edit was announced.
    const until = config && config !== host.latestConfig() ? host.clock.now() : thrown.renewsAt;
    return { type: 'step.blocked', ticket, reason, until };
  }
  if (reason.code === 'postponed')
    return { type: 'step.blocked', ticket, reason, until: host.clock.now() + POSTPONED_MS };
  if (isAway(reason.code, action)) {
    const now = host.clock.now();
    const pauseMs = Math.round((now - (task.node.startedAt ?? now)) / 4);
    return {
      type: 'step.blocked',
      ticket,
      reason,
      until: now + Math.min(Math.max(pauseMs, SOONEST_MS), LATEST_MS),
    };
  }
  if (BLOCKING.has(reason.code)) return { type: 'step.blocked', ticket, reason };
  // An organ of ours is started again, so a run waits for it. A server may be gone for good.
  if (thrown instanceof BreakerOpen && action.kind !== 'http')
    return { type: 'step.blocked', ticket, reason, until: host.clock.now() + thrown.retryAfterMs };
  return { type: 'step.finished', ticket, ...storable(failedWith(thrown, action), host) };
}

function limitOf({ action, task }: OpenStep): number | undefined {
  // A command's time is kept by muscle, which can still give what it had printed.
  if (action.kind === 'run') return undefined;
  if (action.kind === 'recall') return Math.min(timeoutOf(task) ?? Infinity, LONGEST_RECALL_MS);
  return timeoutOf(task) ?? DEFAULT_TIMEOUT_MS[action.kind];
}

async function perform(
  host: Host,
  run: RunState,
  site: Site,
  step: OpenStep,
  halt: Halt,
): Promise<Fact | undefined> {
  const { ticket, action } = step;
  // A run that an organ started for itself touches only what was restored with it.
  if (isOnHold(host, run.start.id) && run.start.via !== 'workflow')
    return { type: 'step.blocked', ticket, reason: ON_HOLD };
  const { clock } = host;
  const limitMs = limitOf(step);
  const alarms: (() => void)[] = [];
  const timeOut = (): void =>
    halt.abort(new AutonomicError('timeout', `Timed out after ${formatDuration(limitMs ?? 0)}`));
  const onStart = (): void =>
    void (limitMs !== undefined && alarms.push(clock.at(clock.now() + limitMs, timeOut)));
  const isTimed = mayBeTimed(host, run);
  const config = isTimed || callsModels(action) ? host.latestConfig() : undefined;
  const job = { host, run, site, step, halt, limitMs, onStart, config };
  // A model call may first have to wait its turn at a budget.
  if (action.kind !== 'model') onStart();
  try {
    if (isTimed) alarms.push(await keepTime(host, payersOf(run, step), step, halt));
    return { type: 'step.finished', ticket, ...storable(await overseen(job), host) };
  } catch (thrown) {
    return setback(job, thrown);
  } finally {
    for (const disarm of alarms) disarm();
  }
}

/** Carries out one step, and never rejects. Gives nothing if the step was cut short with its outcome in doubt. */
export function performStep(
  host: Host,
  run: RunState,
  site: Site,
  step: OpenStep,
  halt: Halt,
): Promise<Fact | undefined> {
  return traceStep(host, run, step, () => perform(host, run, site, step, halt));
}
