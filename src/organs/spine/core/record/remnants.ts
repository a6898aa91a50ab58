import { AutonomicError } from '../../../../protocol/errors.ts';
import { isObject, type Json, type JsonObject, mapValues } from '../../../../protocol/json.ts';

// What stays of a large field when it is erased: enough for the run to be read, and nothing that a person, a
// command or a model wrote.

export const ERASED = '[erased]';

/** The fields of facts and decisions whose keys are the engine's own. In any other, even the keys are data. */
const SHAPED = new Set('input action wait message error reason why after event trigger fork'.split(' '));

/** Of those keys, the ones that say what kind of thing happened, and what it cost. */
const KEPT = new Set(
  `kind role code name method run ticket key emit wait event of from chain id schema source at trace cause
   model finish usage exit_code wall_ms sandbox timed_out truncated verdict`.split(/\s+/),
);

function isResult(value: JsonObject): boolean {
  const has = (...keys: string[]): boolean => keys.every((key) => key in value);
  return has('exit_code', 'wall_ms', 'sandbox', 'verdict') || has('model', 'finish', 'usage', 'tool_calls');
}

function blank(value: Json): Json {
  if (Array.isArray(value)) return [];
  if (isObject(value)) return { erased: ERASED };
  return typeof value === 'string' ? ERASED : value;
}

function skeleton(value: JsonObject): JsonObject {
  const parts = Object.entries(value).map(([key, part]) => {
    if (key === 'kept' && isObject(part)) return [key, mapValues(part, () => ERASED)];
    if (SHAPED.has(key) && key !== 'input' && isObject(part)) return [key, skeleton(part)];
    return [key, KEPT.has(key) ? part : blank(part)];
  });
  return Object.fromEntries(parts);
}

export function remnantOf(field: string, value: Json): Json {
  if (field === 'items' && Array.isArray(value)) return value.map(() => null);
  if (isObject(value) && (SHAPED.has(field) || (field === 'output' && isResult(value))))
    return skeleton(value);
  return field === 'output' ? ERASED : blank(value);
}

export function describeErasure(at: string): string {
  return `Its large payloads were erased on ${at.slice(0, 10)}, by [heart.retention]`;
}

export function erasedError(run: string, at: string, what: string): AutonomicError {
  return new AutonomicError('erased', `Run ${run} cannot be ${what}. ${describeErasure(at)}`, {
    hint: `The rest of its record is there: autonomic why ${run}`,
  });
}
