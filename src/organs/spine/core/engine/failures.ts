import type { Failure } from '../../../../protocol/errors.ts';
import type { Outcome } from './entries.ts';
import type { Task } from './state.ts';
import type { Turn } from './turn.ts';

/** A person said no, or did not say yes in time. No retry, `allow_failure` or `join` gets around that. */
export function isRefusal({ code }: Failure): boolean {
  return code === 'rejected' || code === 'expired';
}

function isOutage({ code }: Failure): boolean {
  return code === 'model_unavailable' || code === 'timeout' || code === 'breaker_open';
}

/** Retries the task's step, lets the failure pass as an output, or fails the task: whichever its node asks for. */
export function handleFailure(turn: Turn, task: Task, outcome: Outcome & { error: Failure }): void {
  const { error, output, final, retry_after_ms = 0 } = outcome;
  const node = task.node.definition;
  if (node.kind === 'gate' || node.kind === 'approval' || isRefusal(error)) {
    turn.fail(task, error, output);
  } else if (node.retry && !final && (task.failures < node.retry.max || error.code === 'breaker_open')) {
    const { backoff, max_backoff } = node.retry;
    const backoffMs = Math.min(backoff * 2 ** task.failures, Math.max(backoff, max_backoff));
    turn.wait(task, { kind: 'retry', after: error }, Math.max(backoffMs, retry_after_ms));
  } else if (node.allow_failure && (output !== undefined || node.kind !== 'run')) {
    // A command with no result never ran, perhaps for want of a sandbox. That is not an exit code to allow.
    turn.succeed(task, output ?? { error });
  } else if (isOutage(error) && task.conversation.some(({ role }) => role === 'tool')) {
    // A failed prompt can only start afresh, and would then use its tools a second time.
    turn.wait(task, { kind: 'blocked', reason: error });
  } else {
    turn.fail(task, error, output);
  }
}
