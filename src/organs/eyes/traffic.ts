import { setTimeout as pause } from 'node:timers/promises';
import type { Page, Request } from 'playwright-core';
import type { HostProxy } from '../../platform/host-proxy.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Shot } from '../../protocol/eyes.ts';

const [MOST_NOTED, LONGEST_NOTE] = [20, 500];
/** A request that takes longer is taken for a long poll, and is waited for no more. */
const PATIENCE_MS = 5000;
const POLL_MS = 15;

const brief = (text: string): string => text.slice(0, LONGEST_NOTE).toWellFormed();

/** What a page has asked for, and what went wrong in it. */
export class Traffic {
  /** That of the page itself. */
  status = 200;
  readonly #proxy: HostProxy;
  readonly #errors = new Set<string>();
  readonly #failed = new Map<string, string>();
  /** With when each began. */
  readonly #open = new Map<Request, number>();

  constructor(page: Page, proxy: HostProxy) {
    this.#proxy = proxy;
    page.on('pageerror', ({ name, message }) => this.#noteError(`Uncaught ${name}: ${message}`));
    page.on('console', (message) => {
      // The browser logs each failed request, which is listed as one.
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        this.#noteError(message.text());
    });
    page.on('request', (request) => {
      if (!/eventsource|media/.test(request.resourceType())) this.#open.set(request, performance.now());
    });
    page.on('response', (response) => {
      if (response.request().isNavigationRequest() && response.frame() === page.mainFrame())
        this.status = response.status();
      if (response.status() >= 400) this.#noteFailure(response.url(), `HTTP ${response.status()}`);
    });
    page.on('requestfinished', (request) => this.#open.delete(request));
    page.on('requestfailed', (request) => {
      this.#open.delete(request);
      const reason = request.failure()?.errorText ?? 'failed';
      if (reason !== 'net::ERR_ABORTED') this.#noteFailure(request.url(), reason);
    });
  }

  /** With the clock held, a page's timers run inside our call, and so what they throw comes to us. */
  noteTimerError(error: unknown): void {
    const [, thrown] = /^clock\.runFor: (\w*Error\b.*)/.exec(messageOf(error)) ?? [];
    if (thrown) this.#noteError(`Uncaught ${thrown}`);
  }

  #noteError(text: string): void {
    if (this.#errors.size < MOST_NOTED) this.#errors.add(brief(text));
  }

  #noteFailure(url: string, reason: string): void {
    if (this.#failed.size < MOST_NOTED) this.#failed.set(brief(url), this.faultAt(url)?.message ?? reason);
  }

  faultAt(url: string): ReturnType<HostProxy['faultAt']> {
    return URL.canParse(url) ? this.#proxy.faultAt(new URL(url)) : undefined;
  }

  unanswered(): string[] {
    return [...this.#open.keys()].map((request) => brief(request.url()));
  }

  /** Until no answer is due, twice running, since one answer often leads to the next request. */
  async quiet(): Promise<void> {
    const until = performance.now() + 2 * PATIENCE_MS;
    for (let calm = 0; calm < 2 && performance.now() < until; ) {
      await pause(POLL_MS);
      calm = [...this.#open.values()].some((began) => performance.now() - began < PATIENCE_MS) ? 0 : calm + 1;
    }
  }

  troubles(): Pick<Shot, 'console_errors' | 'failed_requests'> {
    return {
      console_errors: [...this.#errors],
      failed_requests: [...this.#failed].map(([url, reason]) => ({ url, reason })),
    };
  }
}
