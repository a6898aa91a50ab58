import { type Failure, failureOf } from '../../../../protocol/errors.ts';
import type { Envelope } from '../../../../protocol/events.ts';
import { isObject } from '../../../../protocol/json.ts';
import type { ModelReply } from '../../../../protocol/models.ts';
import type { CommandResult } from '../../../../protocol/muscle.ts';
import { formatDuration } from '../../../../protocol/units.ts';
import { holds } from '../templates.ts';
import { beginPrompt, converse, onReply, onToolResult, toolInUse } from './conversation.ts';
import type { Action, Fact, Outcome } from './entries.ts';
import { handleFailure } from './failures.ts';
import { isCancelled, type OpenWait, type Task } from './state.ts';
import { scopeOf } from './task-input.ts';
import type { Turn } from './turn.ts';

// The life of one task, from its first attempt to its settling.

type FactOf<Type extends Fact['type']> = Extract<Fact, { type: Type }>;

export function timeoutOf({ node: { definition } }: Task): number | undefined {
  return definition.kind === 'gate' ? undefined : definition.timeout;
}

/** Begins the task's work, or takes up again the step that it is on. */
export function attempt(turn: Turn, task: Task): void {
  const { input, node } = task;
  const { start, lastTicket, childCount } = turn.run;
  if (input.kind === 'prompt' && !task.action) beginPrompt(turn, task);
  else if (input.kind === 'approval')
    turn.wait(task, { kind: 'approval', message: input.message }, timeoutOf(task));
  else if (input.kind === 'workflow')
    turn.wait(task, { kind: 'child', run: `${start.id}.${childCount + 1}` }, timeoutOf(task));
  else if (input.kind === 'gate') {
    try {
      turn.succeed(task, { result: holds(input.if, scopeOf(turn.run, node, task.index)) });
    } catch (error) {
      turn.fail(task, failureOf(error));
    }
  } else if (input.kind === 'event') {
    // The wait comes first, so that not even an instant answer can be missed.
    if (input.wait) turn.wait(task, { kind: 'event', event: input.wait }, timeoutOf(task));
    const id = `${start.id}/${task.id}/${lastTicket}`;
    if (input.emit)
      turn.decide({ type: 'event.emitted', task: task.id, id, event: input.emit, payload: input.payload });
    if (!input.wait) turn.succeed(task, { id });
  } else turn.startStep(task);
}

/** All that the approver is shown, and so all that an approval covers. */
function question(
  action: Extract<Action, { kind: 'run' }>,
  result: CommandResult,
  runWorkspace: string,
): string {
  const { command, env, cwd, workspace = runWorkspace, sandbox = result.sandbox, network } = action;
  const variables = Object.entries({ ...env.values, ...env.secrets });
  return [
    'Run this command?',
    command.trimEnd(),
    '',
    ...variables.map(([name, value]) => `with ${name}=${JSON.stringify(value)}`),
    `in ${workspace}${cwd ? `, folder ${cwd}` : ''}, sandbox ${sandbox}${network ? ', with the network' : ''}`,
    ...(result.findings ?? []).map(({ rule, message }) => `The guard asks (${rule}): ${message}`),
  ].join('\n');
}

export function onOutcome(turn: Turn, task: Task, outcome: Outcome): void {
  const { error, output = null } = outcome;
  const { action } = task;
  if (error && isCancelled(turn.run, task.node)) turn.cancel(task);
  // With its facts or, if memory failed, without.
  else if (action?.kind === 'recall') converse(turn, task);
  else if (
    action?.kind === 'run' &&
    isObject(output) &&
    output.verdict === 'ask' &&
    output.findings &&
    !task.approved
  ) {
    turn.wait(task, {
      kind: 'approval',
      message: question(action, output as CommandResult, turn.run.start.workspace),
    });
  } else if (task.input.kind === 'prompt' && action?.kind !== 'model') onToolResult(turn, task, outcome);
  else if (error) handleFailure(turn, task, { ...outcome, error });
  else if (action?.kind === 'model') onReply(turn, task, output as ModelReply);
  else turn.succeed(task, output);
}

/** The step is to be taken up again, and has used none of its retries. */
export function onBlocked(turn: Turn, task: Task, { reason, until }: FactOf<'step.blocked'>): void {
  const kind = reason.code === 'over_budget' || reason.code === 'hibernating' ? 'budget' : 'blocked';
  // Nobody should have to pay for a run to end, even if it has a prompt under `finally`.
  if (kind === 'budget' && task.node.definition.final && turn.run.cancelled !== undefined)
    turn.fail(task, reason);
  else turn.wait(task, { kind, reason }, until && Math.max(0, until - turn.at));
}

/** The step had begun, and nobody knows how it ended. */
export function onLost(turn: Turn, task: Task, reason?: Failure): void {
  const node = task.node.definition;
  const tool = node.kind === 'prompt' ? toolInUse(task) : undefined;
  const isRepeatable = tool ? tool.idempotent : 'idempotent' in node && node.idempotent;
  if (isRepeatable || task.action?.kind === 'recall') turn.startStep(task);
  else turn.wait(task, { kind: 'unknown', ...(reason && { reason }) });
}

export function onResolved(turn: Turn, task: Task, { as, by, output }: FactOf<'doubt.resolved'>): void {
  if (as === 'retry') turn.startStep(task);
  else if (as === 'failed')
    onOutcome(turn, task, {
      error: { code: 'resolved_failed', message: `${by} resolved it as failed` },
      final: true,
    });
  else if (task.input.kind === 'prompt' && task.action?.kind !== 'model')
    onToolResult(turn, task, { output });
  else
    turn.succeed(
      task,
      output ?? (task.input.kind === 'run' ? { exit_code: 0, stdout: '', stderr: '' } : null),
    );
}

export function onDecided(
  turn: Turn,
  task: Task,
  { approved, by, via, comment }: FactOf<'approval.decided'>,
): void {
  const output = { approved, by, via, at: new Date(turn.at).toISOString(), ...(comment && { comment }) };
  const error: Failure = { code: 'rejected', message: `Rejected by ${by}${comment ? `: ${comment}` : ''}` };
  if (task.input.kind === 'approval') {
    if (approved) turn.succeed(task, output);
    else turn.fail(task, error, output);
  } else if (approved) turn.startStep(task);
  else if (task.input.kind === 'prompt') onToolResult(turn, task, { error });
  else turn.fail(task, error, task.output);
}

export function onDeadline(turn: Turn, task: Task, { wait, ticket }: OpenWait): void {
  const limit = formatDuration(timeoutOf(task) ?? 0);
  if (wait.kind === 'approval') {
    turn.fail(
      task,
      { code: 'expired', message: `Nobody approved it within ${limit}` },
      { approved: false, by: null },
    );
  } else if (wait.kind === 'event') {
    handleFailure(turn, task, {
      error: { code: 'timeout', message: `No matching ${wait.event} came within ${limit}` },
    });
  } else if (wait.kind === 'child') {
    turn.decide({
      type: 'stop.ordered',
      ticket,
      why: { code: 'timeout', message: `Timed out after ${limit}` },
    });
  } else attempt(turn, task);
}

/** Decides nothing if the event is not the one that the task waits for. */
export function onEvent(turn: Turn, task: Task, { payload }: Envelope): void {
  const node = task.node.definition;
  const match = node.kind === 'event' ? node.match : undefined;
  try {
    if (!match || holds(match, { ...scopeOf(turn.run, task.node, task.index), event: payload }))
      turn.succeed(task, payload);
  } catch (error) {
    turn.fail(task, failureOf(error));
  }
}
