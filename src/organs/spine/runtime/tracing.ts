import type { Host } from '../../../platform/host.ts';
import { spanOfRun } from '../../../platform/telemetry/telemetry.ts';
import type { Fact } from '../core/engine/entries.ts';
import type { OpenStep, RunState } from '../core/engine/state.ts';

export function traceStep(
  { telemetry }: Host,
  { start }: RunState,
  { task, action }: OpenStep,
  work: () => Promise<Fact | undefined>,
): Promise<Fact | undefined> {
  if (!telemetry.isOn) return work();
  const attributes = {
    'autonomic.run.id': start.id,
    'autonomic.task': task.id,
    'autonomic.step.kind': action.kind,
  };
  return telemetry.span(
    { name: `step ${task.node.definition.id}`, service: 'spine', under: spanOfRun(start.id), attributes },
    async (span) => {
      const fact = await work();
      if (fact?.type === 'step.finished') span.error = fact.error?.code;
      return fact;
    },
  );
}

/** For a run that has ended. Its steps were exported as they went. */
export function traceRun(
  { telemetry }: Host,
  { start, workflow: { name }, status = 'failed', error, startedAt, endedAt = startedAt }: RunState,
): void {
  if (!telemetry.isOn) return;
  telemetry.finished({
    ...spanOfRun(start.id),
    parent: start.parent && spanOfRun(start.parent.run).id,
    service: 'spine',
    name: `invoke_workflow ${name}`,
    start: startedAt,
    end: endedAt,
    error: status === 'failed' ? error?.code : undefined,
    attributes: {
      'gen_ai.operation.name': 'invoke_workflow',
      'gen_ai.workflow.name': name,
      'autonomic.run.id': start.id,
      'autonomic.run.status': status,
    },
  });
  telemetry.measure('autonomic.run.duration', (endedAt - startedAt) / 1000, { workflow: name, status });
  telemetry.log(
    'spine',
    status === 'failed' ? 'error' : 'info',
    `Run ${start.id} of ${name}: ${status}${error ? ` (${error.code})` : ''}`,
    { run: start.id },
  );
}
