import { once, setMaxListeners } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { homedir } from 'node:os';
import { getRequestListener } from '@hono/node-server';
import { type Handler, Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { within } from '../../platform/clock.ts';
import { errorCode } from '../../platform/files.ts';
import { homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { operator } from '../../platform/operator.ts';
import type { Call, OrganName } from '../../protocol/catalog.ts';
import { AutonomicError, errorDocument, messageOf } from '../../protocol/errors.ts';
import { WEBHOOK_SERVICES } from '../../protocol/mouth.ts';
import { isWithin } from '../../protocol/paths.ts';
import type { Resident } from '../../wiring/hosting.ts';
import type { mcpEndpoint } from '../mcp/http.ts';
import type { Offer } from '../mcp/toolbox.ts';
import { api, refuseUnrouted } from './api.ts';
import { opsCenter, sessionsOf } from './console.ts';
import { bearerOnly, type Env, ownSiteOnly, urlHost } from './guards.ts';
import { answerHealth } from './health.ts';
import { answerMetrics } from './prometheus.ts';
import { CHAT_PATH, CHAT_PATHS, chatRoutes, MCP_PATH, routesOf } from './routes.ts';
import { loadToken } from './token.ts';
import { webhook } from './webhooks.ts';

/** These bound the sending of a request. The call that it makes may take as long as it needs. */
const SLOW_CLIENTS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 2000 };
const UNREAD_ANSWER_MS = 60_000;
const LAST_ANSWERS_MS = 2000;

const STATUSES: Record<string, ContentfulStatusCode> = {
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  not_waiting: 409,
  still_running: 409,
  too_large: 413,
  unsupported_media_type: 415,
  invalid_config: 500,
  outcome_unknown: 502,
  undeliverable: 502,
  closed: 503,
  host_away: 503,
  unavailable: 503,
  interrupted: 503,
  timeout: 504,
};

export interface HttpOptions {
  /** Offers only this organ's operations, by default on its `[<organ>.server] port`. */
  organ?: OrganName;
  port?: number;
  /** Offers only /mcp, with these tools. */
  mcpOnly?: Offer;
}

export interface HttpServer {
  url: string;
  /** `AUTONOMIC_TOKEN`, or the path of a file. */
  tokenSource: string;
  /** Where the relative paths of a request start. */
  cwd: string;
  /** Takes no more requests, and resolves once the calls under way are answered. So stop the resident meanwhile. */
  close(): Promise<void>;
}

/** Commands may change this folder, so it is the process's own only where someone will have meant that. */
function workFolder({ home, mode }: Host): string {
  const here = process.cwd();
  const isMeant = mode === 'serve' && !isWithin(homedir(), here) && !isWithin(here, home);
  return isMeant ? here : homeFolder(home, 'work');
}

/** The SDK is loaded for the first client, so that a server without one stays small. */
function lazyMcp(service: Parameters<typeof mcpEndpoint>[0]): Handler<Env> {
  let endpoint: Promise<ReturnType<typeof mcpEndpoint>> | undefined;
  return async (c) => {
    endpoint ??= import('../mcp/http.ts').then((mcp) => mcp.mcpEndpoint(service));
    return (await endpoint)(c);
  };
}

async function listen(server: Server, address: string, port: number, portSetting: string): Promise<string> {
  try {
    await once(server.listen(port, address), 'listening');
  } catch (error) {
    const isTaken = errorCode(error) === 'EADDRINUSE';
    throw new AutonomicError(
      isTaken ? 'port_in_use' : 'cannot_listen',
      isTaken
        ? `Port ${port} on ${address} is in use`
        : `Cannot listen on port ${port} of ${address}: ${messageOf(error)}`,
      {
        hint: `Change ${portSetting}${isTaken ? '' : ' or [http] host'} in config.toml. Port 0 picks a free one.`,
      },
    );
  }
  const bound = server.address() as AddressInfo;
  return `http://${urlHost(bound.address)}:${bound.port}`;
}

/** Offers the operations over HTTP, as `[http]` in the config says. */
export async function listenHttp(
  resident: Resident,
  { organ, port, mcpOnly }: HttpOptions = {},
): Promise<HttpServer> {
  const { host } = resident;
  const config = host.config();
  const token = loadToken(host, 'operator');
  const agentToken = organ ? undefined : loadToken(host, 'agent');
  const cwd = workFolder(host);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);

  const calls = new Set<Promise<unknown>>();
  const call: Call = (...request) => {
    closing.signal.throwIfAborted();
    const result = resident.call(...request).finally(() => calls.delete(result));
    calls.add(result);
    return result;
  };

  const app = new Hono<Env>();
  app.use(async (c, next) => {
    c.header('Cache-Control', 'no-store');
    c.header('X-Content-Type-Options', 'nosniff');
    await next();
    c.env.outgoing.setTimeout(UNREAD_ANSWER_MS);
  });
  // They are signed, so they may come by any name that a tunnel or a proxy has.
  if (!mcpOnly && (!organ || organ === 'mouth'))
    for (const service of WEBHOOK_SERVICES) app.post(`/webhooks/${service}`, webhook(service, call));
  app.use(ownSiteOnly(config.http.host, config.http.allowed_hosts));
  app.get('/health', answerHealth(resident));
  if (agentToken) {
    const start = host.mode === 'serve' ? process.cwd() : undefined;
    app.all(
      MCP_PATH,
      bearerOnly(agentToken, token),
      lazyMcp({ home: host.home, offer: mcpOnly ?? 'organs', call, start }),
    );
  }
  const isWhole = !organ && !mcpOnly;
  const caller = { ...operator('http'), cwd };
  if (isWhole) app.route('/', opsCenter(token, host.clock));
  if (isWhole)
    app.get('/metrics', bearerOnly(loadToken(host, 'metrics'), token), answerMetrics(call, caller));
  // Routes that do without the operator's token go above this line.
  if (!mcpOnly) {
    const [routes, operators] = [routesOf(organ), [token, sessionsOf(token, host.clock)]];
    const forChats =
      chatRoutes(routes).length > 0 ? bearerOnly(loadToken(host, 'chat'), ...operators) : undefined;
    const forOperator = bearerOnly(...operators);
    app.use((c, next) => ((CHAT_PATHS.includes(c.req.path) && forChats) || forOperator)(c, next));
    app.route('/', api(routes, call, caller, closing.signal));
  }
  app.notFound((c) => refuseUnrouted(app, c));
  app.onError((error, c) => {
    if (!(error instanceof AutonomicError) && !c.env.outgoing.destroyed)
      host.warn(`${c.req.method} ${c.req.path}: ${error.stack}`);
    const document = host.secrets.redact(errorDocument(error));
    const { code } = document.error;
    // Clients of the original /chat read `detail`.
    const detail = c.req.path === CHAT_PATH ? document.error.message : undefined;
    return c.json({ ...document, detail }, STATUSES[code] ?? (code.startsWith('invalid_') ? 400 : 500));
  });

  // The model gateway shares this process, and needs the real Request and Response.
  const server = createServer(SLOW_CLIENTS, getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  server.on('request', (_, answer) =>
    answer.once('close', () => closing.signal.aborted && server.closeIdleConnections()),
  );
  // In a mesh, the API is body's.
  const owner = host.mode === 'mesh' && config.body.server?.port !== undefined ? 'body' : organ;
  const organPort = owner && config[owner].server?.port;
  const portKey = owner ? `[${owner}.server] port` : '[http] port';
  const portSetting = host.mode === 'serve' ? `the port with --port, or ${portKey}` : portKey;
  return {
    url: await listen(server, config.http.host, port ?? organPort ?? config.http.port, portSetting),
    tokenSource: (mcpOnly && agentToken?.source) || token.source,
    cwd,
    async close() {
      closing.abort(new AutonomicError('closed', 'The server is stopping'));
      const closed = new Promise((resolve) => server.close(resolve));
      await Promise.allSettled(calls);
      await within(host.clock, LAST_ANSWERS_MS, closed);
      server.closeAllConnections();
    },
  };
}
