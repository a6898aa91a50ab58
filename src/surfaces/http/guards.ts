import type { HttpBindings } from '@hono/node-server';
import type { MiddlewareHandler } from 'hono';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Token } from './token.ts';

export type Env = { Bindings: HttpBindings };

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** An address as a URL spells it. */
export function urlHost(address: string): string {
  const plain = address.replace(/^::ffff:(?=\d+\.)/, '');
  return plain.includes(':') ? `[${plain}]` : plain;
}

/** Keeps out the pages of other sites, also one whose name was made to point at this machine. */
export function ownSiteOnly(listensOn: string, allowedHosts: readonly string[]): MiddlewareHandler<Env> {
  const allowed = allowedHosts.map((name) => name.toLowerCase());
  const own = [...LOOPBACK, listensOn.toLowerCase(), ...allowed];
  const foreign = (header: string, value: string): AutonomicError =>
    new AutonomicError('forbidden', `The ${header} ${JSON.stringify(value.slice(0, 100))} is not allowed`, {
      hint: 'Behind a proxy, list its name in allowed_hosts under [http].',
    });

  return ({ req, env }, next) => {
    const host = req.header('host')?.toLowerCase() ?? '';
    // Any port will do, since a tunnel changes it.
    const name = host.replace(/:\d+$/, '');
    if (!own.includes(name) && name !== urlHost(env.incoming.socket.localAddress ?? listensOn))
      throw foreign('Host', host);

    const origin = req.header('origin');
    if (origin === undefined) return next();
    const page = URL.canParse(origin) ? new URL(origin) : undefined;
    if (page && (page.host === host || allowed.includes(page.hostname))) return next();
    throw foreign('Origin', origin);
  };
}

export function bearerOnly(...tokens: Pick<Token, 'matches' | 'whereabouts'>[]): MiddlewareHandler<Env> {
  return (c, next) => {
    const [, offered] = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '') ?? [];
    if (offered !== undefined && tokens.some((token) => token.matches(offered))) return next();
    c.header('WWW-Authenticate', 'Bearer');
    throw new AutonomicError('unauthorized', `The token is ${offered === undefined ? 'missing' : 'wrong'}`, {
      hint: `Send "Authorization: Bearer TOKEN", with ${tokens[0]?.whereabouts}.`,
    });
  };
}
