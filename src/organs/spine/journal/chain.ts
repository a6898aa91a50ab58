import { hash as digest } from 'node:crypto';
import { canonical, type Json, type JsonObject } from '../../../protocol/json.ts';
import type { Bundle } from '../core/definition/types.ts';
import type { Entry } from '../core/engine/entries.ts';
import type { Payload, StoredEntry } from './journal.ts';

// Each entry's hash covers the entry and the hash before it. A large field of a fact or decision is
// stored apart, and the entry holds its hash under `refs`, so the chain verifies with or without it.
// So is each fact that a prompt recalled, however small, as `context.0`, `context.1` and so on.

const LARGE_BYTES = 2048;

export function isContext(field: string): boolean {
  return field.startsWith('context.');
}

type Part = JsonObject & { refs?: Record<string, string> };

/** An entry as it is stored, its large fields taken out. */
export type Packed = Omit<Entry, 'fact' | 'decisions'> & { fact: Part; decisions: Part[] };

export function hashOf(value: unknown, previous = ''): string {
  return digest('sha256', previous + canonical(value));
}

type Hashed = Omit<Payload, 'field'>;

const bundlePayloads = new WeakMap<Bundle, Hashed>();

/** The hash is of the text, not of the canonical form: values that differ in the order of their keys must not share it. */
function payloadOf(text: string): Hashed {
  return { hash: hashOf(text), text };
}

function payloadIfLarge(value: unknown): Hashed | undefined {
  const text = JSON.stringify(value) ?? '';
  return text.length < LARGE_BYTES ? undefined : payloadOf(text);
}

/** A bundle is stored apart whatever its size, since every run of a workflow has the same one. */
export function payloadOfBundle(bundle: Bundle): Hashed {
  const payload = bundlePayloads.get(bundle) ?? payloadOf(JSON.stringify(bundle));
  bundlePayloads.set(bundle, payload);
  return payload;
}

function pack(part: object, payloads: Payload[]): Part {
  const packed: Part = {};
  function setApart(field: string, { hash, text }: Hashed): void {
    payloads.push({ field, hash, text });
    packed.refs ??= {};
    packed.refs[field] = hash;
  }
  for (const [field, value] of Object.entries(part)) {
    if (field === 'context') {
      packed.context = [];
      for (const [index, fact] of value.entries())
        setApart(`context.${index}`, payloadOf(JSON.stringify(fact)));
      continue;
    }
    const payload = field === 'bundle' ? payloadOfBundle(value) : payloadIfLarge(value);
    if (payload) setApart(field, payload);
    else packed[field] = value;
  }
  return packed;
}

/** Links an entry to the chain, and adds its large fields to `payloads`. */
export function seal(entry: Entry, previous: string, payloads: Payload[]): StoredEntry {
  if (entry.fact.type !== 'run.started' && !('context' in entry.fact)) {
    const body = JSON.stringify(entry);
    if (body.length < LARGE_BYTES) return { seq: entry.seq, body, hash: hashOf(entry, previous) };
  }
  const packed = {
    ...entry,
    fact: pack(entry.fact, payloads),
    decisions: entry.decisions.map((decision) => pack(decision, payloads)),
  };
  return { seq: entry.seq, body: JSON.stringify(packed), hash: hashOf(packed, previous) };
}

export function refsOf({ fact, decisions }: Packed): [field: string, hash: string][] {
  return [fact, ...decisions].flatMap(({ refs }) => Object.entries(refs ?? {}));
}

export function unpack(entry: Packed, payload: (hash: string, field: string) => Json): Entry {
  const fill = ({ refs, ...part }: Part): JsonObject => {
    const context: Json[] = [];
    for (const [field, hash] of Object.entries(refs ?? {})) {
      if (isContext(field)) context[Number(field.split('.')[1])] = payload(hash, field);
      else part[field] = payload(hash, field);
    }
    return context.length > 0 ? { ...part, context } : part;
  };
  return { ...entry, fact: fill(entry.fact), decisions: entry.decisions.map(fill) } as Entry;
}
