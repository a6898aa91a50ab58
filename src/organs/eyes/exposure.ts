import type { CDPSession, Locator, Page } from 'playwright-core';
import type { Shot } from '../../protocol/eyes.ts';
import type { Framing } from '../../protocol/framing.ts';
import type { Box } from '../../protocol/pages.ts';
import { type Element, elementsOf, MASKED, STYLES, TAKEN } from './core/elements.ts';
import { HIDDEN_HEIGHT, TAKEN_BOX } from './page-scripts.ts';
import { checkSize } from './pictures.ts';
import type { Sitting } from './sitting.ts';

const MOST_EXPOSURES = 6;
const TAKE_LESS = 'Take a part of it, by selector or without full_page.';

type Exposure = Pick<Shot, 'width' | 'height' | 'url' | 'title' | 'still'> & {
  png: Buffer;
  elements: Element[];
};

/** Gives how many elements it marked. */
function mark(locator: Locator, attribute: string): Promise<number> {
  return locator.evaluateAll(
    (all, name) => all.map((element) => element.setAttribute(name, '')).length,
    attribute,
  );
}

/** An app that scrolls a pane, and not the page, shows all of that only in a taller window. */
async function makeRoom(page: Page): Promise<void> {
  const [size, hidden] = [page.viewportSize(), await page.evaluate<number>(HIDDEN_HEIGHT)];
  if (!size || hidden === 0) return;
  const taller = { ...size, height: size.height + hidden };
  checkSize(taller, 'The page', TAKE_LESS);
  await page.setViewportSize(taller);
  if ((await page.evaluate<number>(HIDDEN_HEIGHT)) >= hidden) await page.setViewportSize(size);
}

/** What to take. `origin` is how far a page that runs from right to left reaches past the zero of its own boxes. */
async function frame(
  page: Page,
  session: CDPSession,
  framing: Framing,
): Promise<{ clip: Box; origin: number }> {
  const { cssContentSize: whole, cssLayoutViewport: view } = await session.send('Page.getLayoutMetrics');
  const seen = framing.selector
    ? await page.evaluate<Box>(TAKEN_BOX)
    : { x: 0, y: 0, width: view.clientWidth, height: view.clientHeight };
  const box =
    framing.full_page && !framing.selector
      ? whole
      : { ...seen, x: seen.x + view.pageX, y: seen.y + view.pageY };
  const [x, y] = [Math.max(0, Math.floor(box.x)), Math.max(0, Math.floor(box.y))];
  const clip = { x, y, width: Math.ceil(box.x + box.width) - x, height: Math.ceil(box.y + box.height) - y };
  checkSize(clip, 'The page', TAKE_LESS);
  return { clip, origin: Math.round(view.pageX - (await page.evaluate<number>('scrollX'))) };
}

/** Takes screenshots until two in a row are the same, and then reads the elements. */
export async function expose(
  page: Page,
  sitting: Sitting,
  framing: Framing,
  warn: (message: string) => void,
): Promise<Exposure> {
  const part = framing.selector === undefined ? undefined : await sitting.find(framing.selector);
  const goesBeyond = part !== undefined || framing.full_page;
  if (goesBeyond) {
    await makeRoom(page);
    await sitting.reveal(part);
  }
  sitting.doing = 'taking the screenshot';
  const secretFields = framing.steps.flatMap(({ type, secret }) => (secret && type) || []);
  for (const selector of secretFields) await mark(page.locator(selector), MASKED);
  for (const selector of framing.mask)
    if ((await mark(page.locator(selector), MASKED)) === 0) warn(`The mask ${selector} matches nothing`);
  if (part) await mark(part, TAKEN);
  const mask = [...framing.mask, ...secretFields].map((selector) => page.locator(selector));
  const session = await page.context().newCDPSession(page);

  async function shoot(): Promise<{ png: Buffer; picture: Box }> {
    await sitting.holdStill();
    const { clip, origin } = await frame(page, session, framing);
    const png = await page.screenshot({
      mask,
      ...((goesBeyond || origin !== 0) && { fullPage: true, clip }),
    });
    return { png, picture: { ...clip, x: clip.x - origin } };
  }
  let [last, still] = [await shoot(), false];
  for (let taken = 1; taken < MOST_EXPOSURES && !still; taken++) {
    const next = await shoot();
    [last, still] = [next, next.png.equals(last.png)];
  }

  const { png, picture } = last;
  const tree = await session.send('DOMSnapshot.captureSnapshot', { computedStyles: STYLES });
  const { nodes } = await session.send('Accessibility.getFullAXTree');
  const [width, height] = [png.readUInt32BE(16), png.readUInt32BE(20)];
  const title = (await page.title()).slice(0, 300).toWellFormed();
  return { png, width, height, url: page.url(), title, still, elements: elementsOf(tree, nodes, picture) };
}
