import { readFile } from 'node:fs/promises';
import { Hono } from 'hono';
import type { Clock } from '../../platform/clock.ts';
import { packageFile } from '../../platform/files.ts';
import { newId } from '../../platform/ids.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { bearerOnly, type Env } from './guards.ts';
import type { Token } from './token.ts';

// The Ops Center's files, which hold no data, and its sign-in. The token itself never reaches a URL or a browser's
// storage: it buys a ticket that works once, and the page trades that for a session.

export const CONSOLE_PATH = '/ui/';
export const TICKET_PATH = '/ui/ticket';

const [TICKET_MS, SESSION_MS] = [5 * 60_000, 12 * 3_600_000];

const FILES = {
  '': 'text/html',
  'main.js': 'text/javascript',
  'main.css': 'text/css',
  'icon.svg': 'image/svg+xml',
};

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/** A session is signed by the token, so it outlasts a restart, and ends when the token is replaced. */
export function sessionsOf(token: Token, clock: Clock): Pick<Token, 'whereabouts' | 'matches'> {
  return {
    whereabouts: token.whereabouts,
    matches(offered) {
      const [, until = '', signature = ''] = /^session\.(\d{1,15})\.(\w+)$/.exec(offered) ?? [];
      return Number(until) > clock.now() && token.hasSigned(until, signature);
    },
  };
}

export function opsCenter(token: Token, clock: Clock): Hono<Env> {
  const app = new Hono<Env>();
  /** With when each expires. */
  const tickets = new Map<string, number>();

  app.get('/ui', (c) => c.redirect('ui/'));
  for (const [name, type] of Object.entries(FILES)) {
    app.get(CONSOLE_PATH + name, async (c) =>
      c.body(await readFile(packageFile('dist', 'web', name || 'index.html'), 'utf8'), 200, {
        'Content-Type': `${type}; charset=utf-8`,
        'Content-Security-Policy': POLICY,
        'Referrer-Policy': 'same-origin',
      }),
    );
  }

  app.post(TICKET_PATH, bearerOnly(token), (c) => {
    for (const [old, until] of tickets) if (until < clock.now()) tickets.delete(old);
    const ticket = newId() + newId() + newId();
    tickets.set(ticket, clock.now() + TICKET_MS);
    return c.json({ ticket });
  });

  app.post('/ui/session', (c) => {
    const ticket = c.req.header('authorization')?.replace(/^Bearer /, '') ?? '';
    const isGood = (tickets.get(ticket) ?? 0) > clock.now();
    tickets.delete(ticket);
    if (!isGood)
      throw new AutonomicError('unauthorized', 'This link has been used, or is over five minutes old', {
        hint: 'Get a new one: autonomic ui',
      });
    const until = `${clock.now() + SESSION_MS}`;
    return c.json({ session: `session.${until}.${token.sign(until)}` });
  });
  return app;
}
