import { type Context, Hono } from 'hono';
import { newId } from '../../platform/ids.ts';
import type { Call } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Caller, SurfaceContext } from '../../protocol/operation.ts';
import { suggest } from '../../protocol/suggest.ts';
import { check, describeFaults } from '../../protocol/validation.ts';
import { streamEvents } from './events.ts';
import type { Env } from './guards.ts';
import { readInput } from './input.ts';
import { openApiDocument } from './openapi.ts';
import { chatRoutes, EVENTS_PATH, hasEvents, type Route, sessionRoutes } from './routes.ts';

/** The routes that follow from the operations. Streams end at `closing`, and calls go on. */
export function api(routes: readonly Route[], call: Call, caller: Caller, closing: AbortSignal): Hono<Env> {
  const app = new Hono<Env>();

  function contextOf({ req, env: { outgoing } }: Context<Env>, alsoEndsAt?: AbortSignal): SurfaceContext {
    const gone = new AbortController();
    const abort = (): void => gone.abort(new AutonomicError('interrupted', 'The connection has closed'));
    alsoEndsAt?.addEventListener('abort', abort);
    outgoing.once('close', () => {
      alsoEndsAt?.removeEventListener('abort', abort);
      if (!outgoing.writableFinished) abort();
    });
    const via = / session\./.test(req.header('authorization') ?? '') ? 'console' : caller.via;
    return { caller: { ...caller, via }, signal: gone.signal, id: newId() };
  }

  for (const { path, name } of [...routes, ...chatRoutes(routes)]) {
    app.post(path, async (c) => {
      const context = contextOf(c);
      return c.json(await call(name, (await readInput(c.env.incoming)) as never, context));
    });
  }
  for (const { method, path, name, body } of sessionRoutes(routes)) {
    app[method](path.replace('{session}', ':session'), async (c) => {
      const context = contextOf(c);
      const given = body && check(body, await readInput(c.env.incoming));
      if (given?.faults) throw new AutonomicError('invalid_input', describeFaults(given.faults));
      return c.json(await call(name, { ...given?.value, agent: c.req.param('session') } as never, context));
    });
  }
  if (hasEvents(routes)) {
    app.get(EVENTS_PATH, (c) => {
      const context = contextOf(c, closing);
      return streamEvents(c, (input) => call('nerves.tail', input, context), context.signal);
    });
  }
  app.get('/openapi.json', (c) => c.json(openApiDocument(routes)));
  return app;
}

/** Refuses a request that no route of `app` took, and says what would have been taken. */
export function refuseUnrouted(app: Hono<Env>, c: Context<Env>): never {
  const routes = app.routes.filter(({ method }) => method !== 'ALL');
  const asSession = c.req.path.replace(/[^/]+$/, ':session');
  const allowed = routes.find(({ path }) => path === c.req.path || path === asSession)?.method;
  if (allowed) {
    c.header('Allow', allowed === 'GET' ? 'GET, HEAD' : allowed);
    throw new AutonomicError('method_not_allowed', `${c.req.path} takes only ${allowed}`);
  }
  const asked = c.req.path.slice(0, 100);
  const paths = routes.map(({ path }) => path.replace(':session', 'SESSION'));
  throw new AutonomicError('not_found', `There is no route ${asked}`, { hint: suggest(asked, paths) });
}
