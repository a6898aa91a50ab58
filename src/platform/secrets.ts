import { SECRET_REFERENCE } from '../protocol/credentials.ts';
import { AutonomicError } from '../protocol/errors.ts';
import type { Json } from '../protocol/json.ts';
import { withoutSecretShapes } from './secret-shapes.ts';

/** Shorter values occur in ordinary text, and blanking them would garble it. */
const SHORTEST_SECRET = 6;

/** The name in `env:NAME`. */
export function secretName(text: string): string | undefined {
  return /^env:([A-Za-z_]\w*)$/.exec(text)?.[1];
}

/** The environments of other processes that this one works for. A name may have another value in each. */
const clients: NodeJS.ProcessEnv[] = [];

export function guardSecretsOf(environment: NodeJS.ProcessEnv): void {
  clients.push(environment);
}

/** Reads secrets from the environment, and takes every one it knows of out of what is about to be written. */
export class Secrets {
  readonly #env: NodeJS.ProcessEnv;
  readonly #names = new Map<string, string>();
  readonly #watched = new Set<string>();
  #pattern: RegExp | undefined;
  #clientsSeen = 0;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  /** From now on, redacts the value of this variable. Returns that value, if it is set. */
  watch(name: string): string | undefined {
    this.#watched.add(name);
    const value = this.#env[name] || undefined;
    for (const environment of [this.#env, ...clients]) this.hide(environment[name] ?? '', name);
    return value;
  }

  watched(): string[] {
    return [...this.#watched];
  }

  hide(value: string, name: string): void {
    const core = value.trim();
    if (core.length < SHORTEST_SECRET || this.#names.has(core)) return;
    // A secret that passes through JSON or a URL is still the secret.
    for (const form of [core, JSON.stringify(core).slice(1, -1), encodeURIComponent(core)])
      this.#names.set(form, name);
    const longestFirst = [...this.#names.keys()].sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(longestFirst.map((form) => form.replace(/[^\w]/g, '\\$&')).join('|'), 'g');
  }

  /** The value that `env:NAME` stands for. Any other text stands for itself. */
  reveal(text: string): string {
    const name = secretName(text);
    const value = name === undefined ? text : this.watch(name);
    if (value !== undefined) return value;
    throw new AutonomicError('missing_secret', `The environment variable ${name} is not set`, {
      hint: `Set it first: export ${name}=...`,
    });
  }

  /** As `reveal`, and also for `Bearer env:NAME`. */
  revealWithin(text: string): string {
    return text.replace(SECRET_REFERENCE, (_, scheme = '', name) => scheme + this.reveal(name));
  }

  /** As `redact`, and also takes out what only looks like a secret. It is for text that is kept for good. */
  scrub(text: string): string {
    return withoutSecretShapes(this.redact(text));
  }

  redact<Value>(value: Value): Value {
    if (this.#clientsSeen < clients.length) for (const name of this.#watched) this.watch(name);
    this.#clientsSeen = clients.length;
    const pattern = this.#pattern;
    if (!pattern) return value;
    const blank = (text: string): string =>
      text.replace(pattern, (found) => `[secret ${this.#names.get(found)}]`);
    const visit = (part: Json): Json => {
      if (typeof part === 'string') return blank(part);
      if (typeof part !== 'object' || part === null) return part;
      if (Array.isArray(part)) return part.map(visit);
      return Object.fromEntries(Object.entries(part).map(([key, field]) => [blank(key), visit(field)]));
    };
    return visit(value as Json) as Value;
  }
}
