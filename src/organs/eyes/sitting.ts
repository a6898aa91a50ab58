import { setTimeout as pause } from 'node:timers/promises';
import type { Locator, Page } from 'playwright-core';
import type { Secrets } from '../../platform/secrets.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Framing, Step } from '../../protocol/framing.ts';
import { HOLD_STILL, LOAD_ALL, SCROLL_THROUGH, SEED_RANDOM } from './page-scripts.ts';
import type { Traffic } from './traffic.ts';

/** A held clock moves only by these ticks, between answers, so a page is seen at the same moment of its own each time. */
const [TICKS_MS, SHORT_TICKS_MS] = [[50, 450, 1000], [50]];
const [WAITING_TICK_MS, REAL_TICK_MS, POLL_MS] = [200, 100, 20];

const ALLOW = 'To allow it, add it to allowed_hosts under [eyes] in config.toml.';

/** A page that moves on to another ends what was running in it. The next round finds the new one. */
function unlessNavigating(error: unknown): void {
  if (!/context was destroyed|detached|navigat/i.test(messageOf(error))) throw error;
}

/** Brings a page into the state in which it is to be seen. */
export class Sitting {
  /** What it is at, for when the time is up. */
  doing = 'opening it';
  readonly #page: Page;
  readonly #traffic: Traffic;
  readonly #clock: Framing['clock'];

  constructor(page: Page, traffic: Traffic, clock: Framing['clock']) {
    this.#page = page;
    this.#traffic = traffic;
    this.#clock = clock;
  }

  async open({ url, html = '' }: { url?: string; html?: string }): Promise<void> {
    const page = this.#page;
    await page.addInitScript(SEED_RANDOM);
    if (this.#clock !== 'real') await page.clock.pauseAt(this.#clock);
    this.doing = 'loading it';
    let asked = url ?? '';
    page.on('request', (request) => {
      if (request.isNavigationRequest() && request.frame() === page.mainFrame()) asked = request.url();
    });
    // Scripts are set up for each new document, and HTML is written into the one that is there.
    const failure = await page
      .goto(url ?? 'about:blank', { waitUntil: 'commit' })
      .then(() => undefined, messageOf);
    if (url === undefined) await page.setContent(html, { waitUntil: 'commit' });
    this.#checkArrival(asked, failure);
    // A page that stops its own loading is complete, but has no `load` event.
    while (!(await page.evaluate('document.readyState === "complete"').catch(unlessNavigating)))
      await pause(POLL_MS);
    await this.#settle();
  }

  /** The proxy's own answer, or the browser's error page, is not the page. */
  #checkArrival(url: string, failure?: string): void {
    const fault = this.#traffic.faultAt(url);
    if (fault?.isRefusal)
      throw new AutonomicError('forbidden', `Cannot open ${url}: ${fault.message}`, { hint: ALLOW });
    if (!fault && !failure) return;
    const cause =
      fault?.message ?? /net::\w+|Download is starting/.exec(failure ?? '')?.[0] ?? failure?.split('\n')[0];
    throw new AutonomicError('page_unreachable', `Cannot open ${url}: ${cause}`, {
      hint: fault && 'Check the address, and that its server is up.',
    });
  }

  async #tick(ms: number): Promise<void> {
    await this.#traffic.quiet();
    if (this.#clock === 'real') await pause(REAL_TICK_MS);
    else await this.#page.clock.runFor(ms).catch((error) => this.#traffic.noteTimerError(error));
  }

  async #inEachFrame(script: string): Promise<void> {
    // A frame that was refused has no address, and would never answer.
    const frames = this.#page.frames().filter((frame) => frame.url() !== '');
    await Promise.all(frames.map((frame) => frame.evaluate(script).catch(unlessNavigating)));
  }

  async #settle(ticks = TICKS_MS): Promise<void> {
    this.doing = 'waiting for it to settle';
    for (const ms of ticks) {
      await this.#tick(ms);
      await this.#inEachFrame(LOAD_ALL);
    }
    await this.#traffic.quiet();
  }

  async holdStill(): Promise<void> {
    const url = this.#page.url();
    const [last] = this.#traffic.troubles().failed_requests.slice(-1);
    if (url.startsWith('chrome-error:'))
      this.#checkArrival(last?.url ?? url, last?.reason ?? 'it did not load');
    if (this.#traffic.faultAt(url)?.isRefusal) this.#checkArrival(url);
    await this.#inEachFrame(HOLD_STILL);
  }

  /** The first visible match, once there is one. */
  async find(selector: string): Promise<Locator> {
    this.doing = `waiting for ${selector} to be visible`;
    const found = this.#page.locator(selector).filter({ visible: true }).first();
    while (!(await found.isVisible().catch(unlessNavigating))) await this.#tick(WAITING_TICK_MS);
    return found;
  }

  /** Has the page draw what it would once a reader got there: to one element, or to its end. */
  async reveal(part: Locator | undefined): Promise<void> {
    this.doing = 'scrolling';
    await (part ? part.scrollIntoViewIfNeeded() : this.#page.evaluate(SCROLL_THROUGH));
    await this.#settle(part ? SHORT_TICKS_MS : TICKS_MS);
  }

  async take(steps: readonly Step[], secrets: Secrets): Promise<void> {
    for (const [
      place,
      { click, hover, type, select, press, wait_for, text = '', secret },
    ] of steps.entries()) {
      const selector = click ?? hover ?? type ?? select ?? wait_for;
      const target = selector === undefined ? undefined : await this.find(selector);
      this.doing = `acting on ${selector ?? press}, which may be disabled or covered${select ? ', or lack that option' : ''}`;
      if (click) await target?.click();
      if (hover) await target?.hover();
      if (type) await target?.fill(secret ? secrets.reveal(`env:${secret}`) : text);
      if (select) await target?.selectOption(text);
      if (press) await this.#page.keyboard.press(press);
      // What is waited for, such as a toast, may be gone by the time that the page has settled.
      await this.#settle(wait_for || steps[place + 1]?.wait_for ? SHORT_TICKS_MS : TICKS_MS);
    }
  }
}
