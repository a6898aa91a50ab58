export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `undefined` where the keys lead to nothing. */
export function valueAt(
  value: Json | undefined,
  [key, ...rest]: readonly (string | number)[],
): Json | undefined {
  if (key === undefined) return value;
  const holds = typeof value === 'object' && value !== null && Object.hasOwn(value, key);
  return holds ? valueAt((value as Record<string, Json>)[key], rest) : undefined;
}

/** A private copy of a value, exactly as it would come back from storage. */
export function toJson(value: unknown): Json {
  return JSON.parse(JSON.stringify(value) ?? 'null');
}

export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeper(inner, levels - 1));
}

/** More than the 2 KB that a journal keeps in place can nest, and less than overflows the stack of what walks it. */
const DEEPEST_JSON = 1100;

/** `undefined` for text that is not JSON, or nests too deep to be of use. */
export function parseJson(text: string): Json | undefined {
  try {
    const value = JSON.parse(text);
    return text.length > 2 * DEEPEST_JSON && nestsDeeper(value, DEEPEST_JSON) ? undefined : value;
  } catch {
    return undefined;
  }
}

/** Text that JSON leaves as it is. To test for it is much cheaper than a call of `JSON.stringify`. */
const PLAIN = /^[\w .#/-]*$/;

function quoted(text: string): string {
  return PLAIN.test(text) ? `"${text}"` : JSON.stringify(text);
}

/** The same text for equal values, whatever the order of their keys. Stored hashes depend on it. */
export function canonical(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (Number.isFinite(value)) return `${value}`;
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? 'null';
  let fields = '';
  for (const key of Object.keys(value).sort())
    if (value[key] !== undefined) fields += `${fields && ','}${quoted(key)}:${canonical(value[key])}`;
  return `{${fields}}`;
}

export function mapValues<From, To>(
  record: Readonly<Record<string, From>>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  // A copy has even `__proto__` as a key of its own, which an assignment then leaves as one.
  const changed: Record<string, unknown> = { ...record };
  for (const key of Object.keys(record)) changed[key] = change(record[key] as From, key);
  return changed as Record<string, To>;
}

/** Replaces every string in a value, keys aside. */
export function mapStrings(value: Json, change: (text: string) => Json): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  return isObject(value) ? mapValues(value, (field) => mapStrings(field, change)) : value;
}
