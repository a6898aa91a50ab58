import { unlessAborted, within } from '../../platform/clock.ts';
import type { Detour } from '../../platform/host-proxy.ts';
import { scrubberOf } from '../../platform/workflow-files.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Shot } from '../../protocol/eyes.ts';
import { type Framing, type PageRequest, VIEWPORTS } from '../../protocol/framing.ts';
import { type Json, mapStrings } from '../../protocol/json.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { formatDuration } from '../../protocol/units.ts';
import type { Element } from './core/elements.ts';
import { errorsOf } from './core/findings.ts';
import { expose } from './exposure.ts';
import { checkSize } from './pictures.ts';
import { withSnapshot } from './png.ts';
import { Sitting } from './sitting.ts';
import type { Studio } from './studio.ts';
import { Traffic } from './traffic.ts';

export type Capture = Omit<Shot, 'image' | 'file'> & { png: Buffer; elements: Element[] };

/** `localhost:3000` will do. */
function addressOf(given: string): URL {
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

/** For a page that nobody named. The server is no part of it, as its port may differ from one day to the next. */
export function nameFor(url: string, { viewport, selector, full_page, color_scheme }: Framing): string {
  const { pathname, search, hash } = addressOf(url);
  const parts = [
    viewport !== 'desktop' && viewport,
    color_scheme === 'dark' && 'dark',
    selector ?? (full_page && 'full'),
  ];
  return [pathname + search + hash, ...parts].filter(Boolean).join('@').slice(0, 300);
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
        await sitting.take([...steps, ...(wait_for ? [{ wait_for }] : [])], host.secrets);
        return {
          ...(await expose(page, sitting, request, host.warn)),
          http_status: traffic.status,
          ...traffic.troubles(),
        };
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
  return {
    ...scrubbed,
    png: withSnapshot(png, { version: 1, elements: scrubbed.elements, errors: errorsOf(scrubbed) }),
  };
}

/** Puts a capture in the album. */
export function shotOf({ album }: Studio, { png, elements: _, ...seen }: Capture): Shot {
  const image = album.keep(png);
  return { image, file: album.pathOf(image), ...seen };
}
