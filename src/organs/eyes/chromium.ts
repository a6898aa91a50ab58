import { existsSync } from 'node:fs';
import type { Browser, BrowserContext, BrowserContextOptions } from 'playwright-core';
import { unlessAborted, within } from '../../platform/clock.ts';
import { findProgram } from '../../platform/files.ts';
import { expandTilde } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { type Detour, HostProxy } from '../../platform/host-proxy.ts';
import { inherit } from '../../protocol/environment.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import { OnDemand, type Program } from './on-demand.ts';

const [IDLE_MS, LAUNCH_MS, CLOSE_MS] = [60_000, 30_000, 10_000];
const PAGES_AT_ONCE = 4;

/** The first has no windows to build, and so takes half the time. */
const NAMES = [
  'chromium-headless-shell',
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
  'chrome',
];
const INSTALL =
  'Install it (sudo apt-get install chromium), or give its path as chromium under [eyes] in config.toml.';

const FLAGS = [
  // Nothing gets out but through a page's proxy: not the browser's own requests, a look-up or UDP.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--disable-quic',
  '--allow-insecure-localhost',
  // The same page gives the same pixels. The last keeps a GIF at its first frame.
  '--disable-gpu',
  '--disable-lcd-text',
  '--disable-partial-raster',
  '--disable-smooth-scrolling',
  '--font-render-hinting=none',
  '--blink-settings=imageAnimationPolicy=2',
];

function findChromium(configured: string | undefined): string {
  const candidates = configured ? [expandTilde(configured)] : NAMES;
  const found = candidates
    .map((name) => (name.includes('/') ? name : findProgram(name)))
    .find((path) => path && existsSync(path));
  if (found) return found;
  const message = configured
    ? `eyes.chromium is ${configured}, and there is no such program`
    : 'There is no Chromium on the PATH';
  throw new AutonomicError('browser_unavailable', message, { hint: INSTALL });
}

/** It is driven over a pipe, and leaves when that closes, however we end. */
async function launch(host: Host): Promise<Program & { browser: Browser }> {
  const { chromium: configured, chromium_sandbox: isSandboxed = process.getuid?.() !== 0 } =
    host.config().eyes;
  const executablePath = findChromium(configured);
  const { chromium } = await import('playwright-core');
  const browser = await chromium
    .launch({
      executablePath,
      args: FLAGS,
      env: inherit(process.env),
      chromiumSandbox: isSandboxed,
      timeout: LAUNCH_MS,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    })
    .catch((error) => {
      const said = messageOf(error);
      const hint = /sandboxing failed|usable sandbox/i.test(said)
        ? 'Its sandbox needs user namespaces. To go without, set chromium_sandbox = false under [eyes].'
        : INSTALL;
      const cause = said.split('\n')[0]?.replace('browserType.launch: ', '');
      throw new AutonomicError(
        'browser_unavailable',
        `${executablePath} did not start as a Chromium: ${cause}`,
        { hint },
      );
    });
  return { browser, isAlive: () => browser.isConnected(), close: () => browser.close() };
}

export interface Visit {
  options: BrowserContextOptions;
  detour?: Detour;
  signal?: AbortSignal;
}

/** One browser. Each visit has its own cookies and storage, and its own proxy. */
export class Chromium {
  readonly #host: Host;
  readonly #program: OnDemand<Program & { browser: Browser }>;
  readonly #visits = new Set<Promise<unknown>>();

  constructor(host: Host) {
    this.#host = host;
    this.#program = new OnDemand(host.clock, IDLE_MS, () => launch(host));
  }

  async visit<Result>(
    visit: Visit,
    work: (context: BrowserContext, proxy: HostProxy) => Promise<Result>,
  ): Promise<Result> {
    while (this.#visits.size >= PAGES_AT_ONCE) await unlessAborted(Promise.race(this.#visits), visit.signal);
    const result = this.#program.use(async ({ browser }) => {
      const proxy = new HostProxy(this.#host.latestConfig().eyes.allowed_hosts, visit.detour);
      let context: BrowserContext | undefined;
      try {
        const server = `http://127.0.0.1:${await proxy.listen()}`;
        context = await browser.newContext({
          ...visit.options,
          proxy: { server, bypass: '<-loopback>' },
          acceptDownloads: false,
          serviceWorkers: 'block',
        });
        return await work(context, proxy);
      } finally {
        proxy.close();
        if (context) await within(this.#host.clock, CLOSE_MS, context.close()).catch(() => {});
      }
    });
    const ended: Promise<unknown> = result.catch(() => {}).then(() => this.#visits.delete(ended));
    this.#visits.add(ended);
    return result;
  }

  close(): Promise<void> {
    return this.#program.close();
  }
}
