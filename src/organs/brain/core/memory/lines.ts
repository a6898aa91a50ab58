import * as z from 'zod';
import { duration } from '../../../../protocol/duration.ts';
import { AutonomicError } from '../../../../protocol/errors.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../../../../protocol/json.ts';
import { readJsonLines } from '../../../../protocol/json-lines.ts';
import { factFields } from '../../../../protocol/memory.ts';
import { moment } from '../../../../protocol/time.ts';
import { type Checked, check } from '../../../../protocol/validation.ts';
import type { Fact } from './fact.ts';

// Facts as JSON Lines. Every line of an export names its version, so that any part of the file is a file too.

const VERSION = 1;
const MOST_LINES = 500_000;

const { id, text, topic, scope, scopeKey, confidence, polarity, applyWhen } = factFields;

/** As milliseconds, a smaller number lies before 1974. */
const time = z
  .unknown()
  .refine(
    (at) => typeof at !== 'number' || at > 1.2e11,
    'must be milliseconds since 1970, but looks like seconds',
  )
  .pipe(moment)
  .optional();

const line = z.strictObject({
  v: z.literal(VERSION).optional(),
  id: id.optional(),
  text,
  topic: topic.optional(),
  at: time,
  scope: scope.optional(),
  scope_key: scopeKey.optional(),
  confidence: confidence.optional(),
  ttl: duration.optional(),
  source: topic.optional(),
  polarity: polarity.optional(),
  apply_when: applyWhen.optional(),
  invalid_at: time,
  learned_at: time,
  updated_at: time,
  expires_at: time,
});
export type Line = z.output<typeof line> & { number: number };

const isNumeral = (value: Json): boolean => typeof value !== 'object' && /^\d+(\.\d+)?$/.test(`${value}`);
const lower = (value: Json): Json => (typeof value === 'string' ? value.trim().toLowerCase() : value);

/** Other ways to write a value, as scripts and spreadsheets do. */
const RESPELT = new Map<string, (value: Json) => Json>([
  ['id', (value) => (Number.isSafeInteger(value) ? String(value) : value)],
  ['confidence', (value) => (isNumeral(value) ? Number(value) : value)],
  ['ttl', (value) => (isNumeral(value) ? `${value}s` : value)],
  ['scope', lower],
  ['polarity', lower],
]);

function tidy(written: JsonObject): JsonObject {
  const fields = Object.entries(written).flatMap(([given, value]) => {
    const key = given.trim().toLowerCase();
    const isBlank = value === null || (value === '' && key !== 'text');
    return isBlank ? [] : [[key, RESPELT.get(key)?.(value) ?? value]];
  });
  return Object.fromEntries(fields);
}

function readLine(written: string, file: string): Checked<z.output<typeof line>> {
  // The parser's own message would quote the line, which may hold a secret.
  const json = parseJson(written);
  if (!isObject(json))
    return { faults: [{ path: [], message: 'is not a JSON object', hint: 'Write one fact on each line' }] };
  if (typeof json.v !== 'number' || json.v <= VERSION) return check(line, tidy(json));
  const message = `${file} has format ${json.v}, and this version of Autonomic reads up to ${VERSION}`;
  throw new AutonomicError('newer_format', message, { hint: 'Upgrade Autonomic. Nothing was imported.' });
}

export function readLines(content: string, file: string): Line[] {
  return readJsonLines(content, { file, most: MOST_LINES, items: 'facts' }, (text) => readLine(text, file));
}

export function writeLine(fact: Fact): string {
  const { polarity, apply_when, invalid_at, updated_at } = fact.details;
  const iso = (ms?: number | null): string | undefined =>
    typeof ms === 'number' ? new Date(ms).toISOString() : undefined;
  const written: z.input<typeof line> = {
    v: VERSION,
    id: fact.id,
    text: fact.text,
    topic: fact.topic || undefined,
    at: iso(fact.trueFrom),
    scope: fact.scope,
    scope_key: fact.scopeKey || undefined,
    confidence: fact.confidence,
    source: fact.source,
    polarity,
    apply_when,
    invalid_at: iso(invalid_at),
    learned_at: iso(fact.learnedAt),
    updated_at: iso(updated_at),
    expires_at: iso(fact.expiresAt),
  };
  return `${JSON.stringify(written)}\n`;
}
