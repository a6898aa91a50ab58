import type { Locator, Page } from 'playwright-core';
import { unlessAborted, within } from '../../platform/clock.ts';
import type { Detour } from '../../platform/host-proxy.ts';
import { scrubberOf } from '../../platform/workflow-files.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import { type Framing, type PageRequest, type Shot, VIEWPORTS } from '../../protocol/eyes.ts';
import { type Json, mapStrings } from '../../protocol/json.ts';
import type { CallContext } from '../../protocol/operation.ts';
import type { Box } from '../../protocol/pages.ts';
import { formatDuration } from '../../protocol/units.ts';
import { type Element, elementsOf, MASKED, STYLES, TAKEN } from './core/elements.ts';
import { checkSize } from './pictures.ts';
import { withSnapshot } from './png.ts';
import { Sitting } from './sitting.ts';
import type { Studio } from './studio.ts';
import { Traffic } from './traffic.ts';

const MOST_EXPOSURES = 6;

export type Capture = Omit<Shot, 'image' | 'path'> & { png: Buffer; elements: Element[] };

/** `localhost:3000` will do. */
export function addressOf(given: string): URL {
  const whole = /^([\w.-]+:\d+|localhost)([/?#]|$)|^\[/i.test(given) ? `http://${given}` : given;
  if (/^https?:\/\//i.test(whole) && URL.canParse(whole)) return new URL(whole);
  throw new AutonomicError(
    'invalid_input',
    `url: ${given.slice(0, 200)} is not an http:// or https:// address`,
    {
      hint: 'The browser opens no files. Serve the folder, or give the text of a page as html.',
    },
  );
}

function mark(locator: Locator, attribute: string): Promise<void> {
  return locator.evaluateAll((all, name) => {
    for (const element of all) element.setAttribute(name, '');
  }, attribute);
}

/** Takes screenshots until two in a row are the same, and then reads the elements. */
async function expose(
  page: Page,
  sitting: Sitting,
  framing: Framing,
): Promise<Omit<Capture, 'console_errors' | 'failed_requests'>> {
  const part = framing.selector === undefined ? undefined : await sitting.find(framing.selector);
  sitting.doing = 'taking the screenshot';
  const secretFields = framing.steps.flatMap(({ type, secret }) => (secret && type) || []);
  const mask = [...framing.mask, ...secretFields].map((selector) => page.locator(selector));
  for (const covered of mask) await mark(covered, MASKED);
  if (part) await mark(part, TAKEN);
  const session = await page.context().newCDPSession(page);

  async function frame(): Promise<Box> {
    const { cssContentSize: whole, cssLayoutViewport: view } = await session.send('Page.getLayoutMetrics');
    const seen = { x: 0, y: 0, width: view.clientWidth, height: view.clientHeight };
    const { x, y, width, height } = (await part?.boundingBox()) ?? seen;
    const box = framing.full_page && !part ? whole : { x: x + view.pageX, y: y + view.pageY, width, height };
    const [left, top] = [Math.max(0, Math.floor(box.x)), Math.max(0, Math.floor(box.y))];
    return {
      x: left,
      y: top,
      width: Math.ceil(box.x + box.width) - left,
      height: Math.ceil(box.y + box.height) - top,
    };
  }

  await sitting.holdStill();
  await part?.scrollIntoViewIfNeeded();
  let [png, picture, still]: [Buffer, Box, boolean] = [Buffer.alloc(0), await frame(), false];
  for (let taken = 0; taken < MOST_EXPOSURES && !still; taken++) {
    if (taken > 0) await sitting.holdStill();
    picture = await frame();
    checkSize(picture, 'The page', 'Take a part of it, by selector or without full_page.');
    const next = await page.screenshot({
      mask,
      ...((part || framing.full_page) && { fullPage: true, clip: picture }),
    });
    [png, still] = [next, next.equals(png)];
  }
  const tree = await session.send('DOMSnapshot.captureSnapshot', { computedStyles: STYLES });
  const { nodes } = await session.send('Accessibility.getFullAXTree');
  const [width, height] = [png.readUInt32BE(16), png.readUInt32BE(20)];
  const title = (await page.title()).slice(0, 300).toWellFormed();
  return { png, width, height, url: page.url(), title, still, elements: elementsOf(tree, nodes, picture) };
}

/** Playwright puts the name of its method before an error, and a log after it. */
function explained(error: unknown, what: string, doing: string): unknown {
  if (error instanceof AutonomicError) return error;
  const [said = ''] = messageOf(error)
    .replace(/^\w+\.\w+: (Error: )?/, '')
    .split('\n');
  if (/parsing|not a valid selector|Unknown (key|engine)|Element is not/i.test(said))
    return new AutonomicError('invalid_input', said);
  return new AutonomicError('capture_failed', `${what} failed while ${doing}: ${said}`);
}

export async function capture(
  { host, chromium }: Studio,
  request: PageRequest,
  { caller, signal }: CallContext,
  detour?: Detour,
): Promise<Capture> {
  const { html, steps, wait_for, timeout_ms } = request;
  if ((request.url === undefined) === (html === undefined))
    throw new AutonomicError('invalid_input', 'Give the page as either url or html');
  if (caller.kind === 'agent' && steps.some(({ secret }) => secret))
    throw new AutonomicError('forbidden', 'An agent may not type a secret');
  const url = request.url && addressOf(request.url).href;
  const [width = 0, height = 0] = (VIEWPORTS[request.viewport] ?? request.viewport).split('x').map(Number);
  checkSize({ width, height }, 'The viewport');
  const options = {
    viewport: { width, height },
    colorScheme: request.color_scheme,
    locale: 'en-US',
    timezoneId: 'UTC',
  };

  const { png, ...seen } = await chromium
    .visit({ options, detour, signal }, async (context, proxy) => {
      context.setDefaultTimeout(0);
      const page = await context.newPage();
      const traffic = new Traffic(page, proxy);
      const sitting = new Sitting(page, traffic, request.clock);
      async function sit(): Promise<Capture> {
        await sitting.open({ url, html });
        for (const step of steps) await sitting.take(step, host.secrets);
        if (wait_for) await sitting.take({ wait_for }, host.secrets);
        return { ...(await expose(page, sitting, request)), ...traffic.troubles() };
      }
      const what = url ?? 'The page';
      const result = await within(host.clock, timeout_ms, unlessAborted(sit(), signal)).catch((error) => {
        throw signal?.aborted ? error : explained(error, what, sitting.doing);
      });
      if (result) return result;
      const [due] = traffic.unanswered();
      const message = `${what} timed out after ${formatDuration(timeout_ms)} while ${sitting.doing}`;
      throw new AutonomicError('timeout', due ? `${message}. No answer came from ${due}` : message, {
        hint: 'If it is only slow, raise timeout_ms.',
      });
    })
    .catch((error) => {
      if (error instanceof AutonomicError) error.message = scrubberOf(host)(error.message);
      throw error;
    });
  const scrubbed = mapStrings(seen as unknown as Json, scrubberOf(host)) as unknown as typeof seen;
  return { ...scrubbed, png: withSnapshot(png, { version: 1, elements: scrubbed.elements }) };
}

/** Puts a capture in the album. */
export function shotOf({ album }: Studio, { png, elements: _, ...seen }: Capture): Shot {
  const image = album.keep(png);
  return { image, path: album.pathOf(image), ...seen };
}
