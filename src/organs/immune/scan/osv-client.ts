import * as z from 'zod';
import { type Clock, either, sleep } from '../../../platform/clock.ts';
import { errorCode } from '../../../platform/files.ts';
import type { Host } from '../../../platform/host.ts';
import { AutonomicError, messageOf } from '../../../protocol/errors.ts';
import { parseJson } from '../../../protocol/json.ts';
import type { Release } from '../../../protocol/scan.ts';
import { type Advisory, advisory } from '../core/scan/advisory.ts';

const BATCH_SIZE = 1000;
const MAX_PAGES = 100;
const TIMEOUT_MS = 30_000;
const RETRY_PAUSES_MS = [200, 800];
const LONGEST_PAUSE_MS = 10_000;

const page = z.object({
  vulns: z.array(z.object({ id: z.string(), modified: z.string().optional() })).nullish(),
  next_page_token: z.string().nullish(),
});

/** All that a query tells of a record. */
export type Hit = { release: Release; id: string; modified?: string };

/** OSV's HTTP API. An error names the host alone, since the rest of a mirror's URL may hold a token. */
export class OsvClient {
  readonly #url: URL;
  readonly #clock: Clock;
  readonly #signal: AbortSignal | undefined;

  constructor(setting: string, { clock, secrets }: Host, signal?: AbortSignal) {
    const url = secrets.reveal(setting);
    if (!URL.canParse(url) || !/^https?:\/\/[^/@]+(\/|$)/i.test(url))
      throw new AutonomicError('invalid_config', 'osv_url must be an HTTP URL with no user or password');
    this.#url = new URL(url);
    this.#clock = clock;
    this.#signal = signal;
  }

  /** Yields hits as they come, so that those before a failure still count. */
  async *query(releases: readonly Release[]): AsyncIterable<Hit> {
    const queue = releases.map((release) => ({ release, tokens: [] as string[] }));
    while (queue.length > 0) {
      const batch = queue.splice(0, BATCH_SIZE);
      const queries = batch.map(({ release: { ecosystem, name, version }, tokens }) => ({
        package: { ecosystem, name },
        version,
        page_token: tokens.at(-1),
      }));
      const reply = z.object({ results: z.array(page).length(batch.length) });
      const { results } = await this.#request('querybatch', reply, JSON.stringify({ queries }));
      for (const [index, { release, tokens }] of batch.entries()) {
        const { vulns, next_page_token: token } = results[index] ?? {};
        for (const hit of vulns ?? []) yield { release, ...hit };
        if (!token) continue;
        if (tokens.includes(token) || tokens.length >= MAX_PAGES)
          throw this.#failure(`gave pages without end for ${release.name}`);
        queue.push({ release, tokens: [...tokens, token] });
      }
    }
  }

  record(id: string): Promise<Advisory> {
    return this.#request(`vulns/${encodeURIComponent(id)}`, advisory);
  }

  #failure(what: string): Error {
    return new Error(`OSV at ${this.#url.host} ${what}`);
  }

  async #request<Schema extends z.ZodType>(
    path: string,
    schema: Schema,
    body?: string,
  ): Promise<z.output<Schema>> {
    for (const pauseMs of [...RETRY_PAUSES_MS, undefined]) {
      const { text, fault = '', retryAfterMs = Number.POSITIVE_INFINITY } = await this.#attempt(path, body);
      if (text !== undefined) {
        const { data } = schema.safeParse(parseJson(text));
        if (data) return data;
        break;
      }
      if (pauseMs === undefined || retryAfterMs > LONGEST_PAUSE_MS) throw this.#failure(fault);
      await sleep(this.#clock, Math.max(pauseMs, retryAfterMs));
    }
    throw this.#failure(`gave a malformed reply to /v1/${path}`);
  }

  /** A fault without `retryAfterMs` is not worth another try. */
  async #attempt(
    path: string,
    body?: string,
  ): Promise<{ text?: string; fault?: string; retryAfterMs?: number }> {
    const url = new URL(this.#url);
    url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/${path}`;
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    try {
      const response = await fetch(url, {
        signal: either(this.#signal, timeout),
        ...(body && { method: 'POST', headers: { 'content-type': 'application/json' }, body }),
      });
      const [{ ok, status, headers }, text] = [response, await response.text()];
      if (ok) return { text };
      const isPassing = status === 429 || status >= 500;
      return {
        fault: `answered ${status} to /v1/${path}`,
        retryAfterMs: isPassing ? Number(headers.get('retry-after')) * 1000 || 0 : undefined,
      };
    } catch (error) {
      this.#signal?.throwIfAborted();
      if (timeout.aborted) return { fault: `did not answer within ${TIMEOUT_MS / 1000} s` };
      const cause = (error as Error).cause ?? error;
      return { fault: `could not be reached (${errorCode(cause) ?? messageOf(cause)})`, retryAfterMs: 0 };
    }
  }
}
