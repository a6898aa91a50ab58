import { setTimeout as pause } from 'node:timers/promises';
import type { Locator, Page } from 'playwright-core';
import type { Secrets } from '../../platform/secrets.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Framing, Step } from '../../protocol/eyes.ts';
import { HOLD_STILL, LOAD_ALL, SEED_RANDOM } from './page-scripts.ts';
import type { Traffic } from './traffic.ts';

/** A held clock moves only by these ticks, between answers, so a page is seen at the same moment of its own each time. */
const TICKS_MS = [50, 450, 1000];
const [WAITING_TICK_MS, REAL_TICK_MS, POLL_MS] = [250, 100, 20];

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

  async #settle(): Promise<void> {
    this.doing = 'waiting for it to settle';
    for (const ms of TICKS_MS) {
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

  async take(
    { click, hover, type, select, press, wait_for, text = '', secret }: Step,
    secrets: Secrets,
  ): Promise<void> {
    const selector = click ?? hover ?? type ?? select ?? wait_for;
    const target = selector === undefined ? undefined : await this.find(selector);
    this.doing = `acting on ${selector ?? press}, which may be disabled or covered${select ? ', or lack that option' : ''}`;
    if (click) await target?.click();
    if (hover) await target?.hover();
    if (type) await target?.fill(secret ? secrets.reveal(`env:${secret}`) : text);
    if (select) await target?.selectOption(text);
    if (press) await this.#page.keyboard.press(press);
    await this.#settle();
  }
}
