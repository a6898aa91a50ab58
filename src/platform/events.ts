import { AutonomicError } from '../protocol/errors.ts';
import { type Envelope, schemaOf } from '../protocol/events.ts';
import { type JsonObject, toJson } from '../protocol/json.ts';
import type { CallContext } from '../protocol/operation.ts';
import { LIMITS } from '../protocol/workflow.ts';
import type { Host } from './host.ts';
import { newId } from './ids.ts';
import type { Secrets } from './secrets.ts';

/** What a caller hands in, made fit to store. */
export function admitData<Value>(what: string, value: Value, secrets: Secrets): Value {
  if (JSON.stringify(value).length > LIMITS.payloadBytes) {
    throw new AutonomicError('invalid_input', `${what} may take up to ${LIMITS.payloadBytes} bytes`);
  }
  return secrets.redact(toJson(value)) as Value;
}

/** The event that a call to `organ` asks for. */
export function newEvent(
  { clock, secrets }: Host,
  organ: string,
  request: { event: string; payload: JsonObject; id?: string },
  { caller, id: call }: CallContext,
): Envelope {
  const id = request.id ?? call ?? newId();
  return {
    id,
    schema: schemaOf(request.event),
    source: caller.organ ?? organ,
    at: new Date(clock.now()).toISOString(),
    // A child run's id is its parent's with a number added.
    trace: caller.run?.replace(/\..*/, '') ?? id,
    cause: null,
    payload: admitData('The payload', request.payload, secrets),
  };
}
