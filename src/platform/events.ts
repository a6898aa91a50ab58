import { AutonomicError } from '../protocol/errors.ts';
import { type Envelope, firstEvent } from '../protocol/events.ts';
import { type JsonObject, toJson } from '../protocol/json.ts';
import type { CallContext } from '../protocol/operation.ts';
import { rootOf } from '../protocol/runs.ts';
import { LIMITS } from '../protocol/workflow.ts';
import type { Host } from './host.ts';
import { newId } from './ids.ts';
import type { Secrets } from './secrets.ts';
import { watchNamedSecrets } from './workflow-files.ts';

/** What a caller hands in, made fit to store. */
export function admitData<Value>(what: string, value: Value, secrets: Secrets): Value {
  if (JSON.stringify(value).length > LIMITS.payloadBytes) {
    throw new AutonomicError('invalid_input', `${what} may take up to ${LIMITS.payloadBytes} bytes`);
  }
  return secrets.redact(toJson(value)) as Value;
}

/** An event may be meant for any workflow of the home, and so hold any of their secrets. */
export function admitPayload<Value>(host: Host, payload: Value): Value {
  watchNamedSecrets(host);
  return admitData('The payload', payload, host.secrets);
}

/** The event that a call to `organ` asks for. */
export function newEvent(
  host: Host,
  organ: string,
  request: { event: string; payload: JsonObject; id?: string },
  { caller, id: call }: CallContext,
): Envelope {
  const id = request.id ?? call ?? newId();
  const payload = admitPayload(host, request.payload);
  const event = firstEvent(request.event, id, caller.organ ?? organ, host.clock.now(), payload);
  return caller.run === undefined ? event : { ...event, trace: rootOf(caller.run) };
}
