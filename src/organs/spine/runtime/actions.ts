import { resolve } from 'node:path';
import type { Config } from '../../../platform/config-schema.ts';
import { expandTilde } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { relocated } from '../../../platform/restoration.ts';
import { type OperationName, operations } from '../../../protocol/catalog.ts';
import { AutonomicError, type Failure } from '../../../protocol/errors.ts';
import { type Json, type JsonObject, mapValues, toJson } from '../../../protocol/json.ts';
import { commandFailure } from '../../../protocol/muscle.ts';
import type { CallContext } from '../../../protocol/operation.ts';
import { upstreamToolOf } from '../../../protocol/upstream.ts';
import { modelRequest } from '../core/engine/conversation.ts';
import type { Action, Outcome, Shell, Variables } from '../core/engine/entries.ts';
import { payersOf } from '../core/engine/payers.ts';
import type { OpenStep, RunState } from '../core/engine/state.ts';
import { timeoutOf } from '../core/engine/tasks.ts';
import { asText } from '../core/templates.ts';
import type { Halt } from './halt.ts';
import { performRequest } from './http.ts';
import { hostOf, type Site } from './placement.ts';
import { recallFor } from './recall.ts';
import { callerOf } from './starts.ts';

// The effect of a step, for each kind of action.

const UPSTREAM_TOOL_TOKENS = 4000;

type ActionOf<Kind extends Action['kind']> = Extract<Action, { kind: Kind }>;

export interface Job {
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
    site: hostOf(run.start),
    leaseEnd: site.leaseEnd,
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

export function callsModels(action: Action): boolean {
  return action.kind === 'model' || (action.kind === 'call' && operations.get(action.name)?.metered === true);
}

export function act(job: Job): Promise<Outcome> {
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
