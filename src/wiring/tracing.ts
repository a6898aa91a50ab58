import type { Telemetry } from '../platform/telemetry/telemetry.ts';
import { operations, organOf } from '../protocol/catalog.ts';
import type { Caller } from '../protocol/operation.ts';

/** Makes a span of an operation, in the process that handles it. */
export function traceCall(
  telemetry: Telemetry,
  name: string,
  caller: Caller,
  work: () => Promise<unknown>,
): Promise<unknown> {
  if (!telemetry.isOn) return work();
  const { effect, follows } = operations.get(name) ?? {};
  const under = telemetry.here() ?? caller.span;
  // What organs and open pages ask again and again would bury the rest.
  const isPolling = effect === 'read' && !under && (caller.organ !== undefined || caller.via === 'console');
  if (follows || isPolling) return work();
  const organ = organOf(name);
  const attributes = {
    'autonomic.caller.kind': caller.kind,
    'autonomic.caller.via': caller.via,
    'autonomic.run.id': caller.run,
  };
  return telemetry.span({ name, service: organ, under, attributes }, work, ({ start, end, error = 'ok' }) =>
    telemetry.measure('autonomic.operation.duration', (end - start) / 1000, {
      organ,
      operation: name,
      outcome: error,
    }),
  );
}
