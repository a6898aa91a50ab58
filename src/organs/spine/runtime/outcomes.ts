import type { Host } from '../../../platform/host.ts';
import { awaitLease } from '../../../platform/lease.ts';
import { BreakerOpen } from '../../../protocol/breakers.ts';
import { OverBudget } from '../../../protocol/budgets.ts';
import { AutonomicError, EXIT, exitCodeOf, failureOf } from '../../../protocol/errors.ts';
import { ModelUnavailable } from '../../../protocol/models.ts';
import { LIMITS } from '../../../protocol/workflow.ts';
import { type Action, type Fact, HANDED_OVER, type Outcome } from '../core/engine/entries.ts';
import { act, callsModels, type Job } from './actions.ts';

// What the journal is told of a step: its outcome, or why it has none.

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

/** Whether another host is away, or the database that holds the budgets. */
function isAway(code: string, { kind }: Action): boolean {
  return code === 'host_away' || (code === 'unavailable' && kind === 'model');
}

function failedWith(thrown: unknown, { kind }: Action): Outcome {
  const error = failureOf(thrown, 'error');
  if (thrown instanceof ModelUnavailable || thrown instanceof BreakerOpen)
    return { error, retry_after_ms: thrown.retryAfterMs };
  const hopeless = exitCodeOf(error) === EXIT.invalid || (kind === 'model' && error.code !== 'timeout');
  return { error, final: hopeless || undefined };
}

/** Makes an outcome fit to store: plain JSON, of a bounded size, with no secret in it. */
export function storable(outcome: Outcome, { secrets }: Host): Outcome {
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
export async function outcomeOf(job: Job): Promise<Outcome> {
  const [{ clock }, { leaseEnd }] = [job.host, job.site];
  // Most steps are spared the making of a signal.
  if (leaseEnd && leaseEnd() <= clock.now()) await awaitLease(clock, { leaseEnd, signal: job.halt.signal });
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

/** How a step ends that has no outcome. */
export function setback(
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
