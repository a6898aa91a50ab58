import type * as z from 'zod';
import type { Problem } from './errors.ts';
import { suggest } from './suggest.ts';

export type Path = readonly (string | number)[];

/** A fault in a value, before anyone has looked up which file and line the value came from. */
export interface Fault {
  path: Path;
  message: string;
  hint?: string;
}

export type Checked<Value> = { value: Value; faults?: undefined } | { value?: undefined; faults: Fault[] };

const KINDS: Record<string, string> = {
  array: 'a list',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
  object: 'a map of keys',
  record: 'a map of keys',
  string: 'text',
};

function describe(value: unknown): string {
  if (typeof value === 'number') return String(value);
  if (typeof value !== 'object') return JSON.stringify(value)?.slice(0, 60) ?? typeof value;
  return value === null ? 'nothing' : Array.isArray(value) ? 'a list' : 'a map of keys';
}

/** Words an issue for a person. Only here is the schema at hand, so it also notes the keys it knows. */
function word(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_value') {
    return `must be ${issue.values.join(' or ')}, but is ${describe(issue.input)}`;
  }
  if (issue.code !== 'invalid_type') return undefined;
  return `must be ${KINDS[issue.expected] ?? issue.expected}, but is ${describe(issue.input)}`;
}

function faultsOf(issue: z.core.$ZodIssue, parent: Path): Fault[] {
  const path = [...parent, ...(issue.path as Path)];
  if (issue.code === 'unrecognized_keys') {
    const known = issue.message.split(' ').filter(Boolean);
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: 'unknown key',
      hint: suggest(key, known),
    }));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => faultsOf(inner, path));
  if (issue.code === 'invalid_union' && issue.errors.length > 0) {
    // The writer meant the one form whose outer type fits.
    const fits = (form: z.core.$ZodIssue[]): boolean =>
      !form.some((inner) => inner.code === 'invalid_type' && inner.path.length === 0);
    const meant = issue.errors.find(fits) ?? issue.errors[0] ?? [];
    return meant.flatMap((inner) => faultsOf(inner, path));
  }
  return [{ path, message: issue.message }];
}

/** Checks a value against a schema, and reports every fault in plain words. */
export function check<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  at: Path = [],
): Checked<z.output<Schema>> {
  const result = schema.safeParse(value, { error: word, jitless: true });
  return result.success
    ? { value: result.data }
    : { faults: result.error.issues.flatMap((i) => faultsOf(i, at)) };
}

/** A fault with its place in the file. */
export function problemIn(
  source: { file: string; locate(path: Path): Pick<Problem, 'line' | 'column'> },
  { path, ...fault }: Fault,
): Problem {
  return { file: source.file, ...source.locate(path), path: path.join('.') || undefined, ...fault };
}

export function describeFaults(faults: readonly Fault[]): string {
  return faults
    .map(
      ({ path, message, hint }) =>
        `${path.length ? `${path.join('.')}: ` : ''}${message}${hint ? `. ${hint}` : ''}`,
    )
    .join('\n');
}
