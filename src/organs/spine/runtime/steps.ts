import type { Host } from '../../../platform/host.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import { formatDuration } from '../../../protocol/units.ts';
import type { Action, Fact, Outcome } from '../core/engine/entries.ts';
import { payersOf } from '../core/engine/payers.ts';
import type { OpenStep, RunState } from '../core/engine/state.ts';
import { timeoutOf } from '../core/engine/tasks.ts';
import { callsModels, type Job } from './actions.ts';
import type { Halt } from './halt.ts';
import { outcomeOf, setback, storable } from './outcomes.ts';
import { asProfileAllows, behindBreaker, breakerOf, keepTime, mayBeTimed } from './oversight.ts';
import type { Site } from './placement.ts';
import { traceStep } from './tracing.ts';

const DEFAULT_TIMEOUT_MS: Partial<Record<Action['kind'], number>> = { http: 60_000, model: 600_000 };
const LONGEST_RECALL_MS = 30_000;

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
