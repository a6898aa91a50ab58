import { checkOwner } from '../../platform/home.ts';
import { holdHome } from '../../platform/mesh-lock.ts';
import { isMeshUp, recordServe } from '../../platform/mesh-record.ts';
import { ORGAN_NAMES } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { openServed } from '../../wiring/embedded.ts';
import { openFollowing } from '../../wiring/following.ts';
import type { Resident } from '../../wiring/hosting.ts';
import { MCP_PATH } from '../http/routes.ts';
import { type HttpOptions, type HttpServer, listenHttp } from '../http/server.ts';
import type { Invocation } from './invocation.ts';
import { onFirstSignal } from './signals.ts';
import { inert, paint, table } from './text.ts';

/** Body looks the home over, before any other organ takes up work in it. */
const BODY_FIRST = [...new Set(['body' as const, ...ORGAN_NAMES])];

function presentServer({ url, tokenSource, cwd }: HttpServer, { organ, mcpOnly }: HttpOptions): string {
  const facts = [
    [paint('dim', '  Token'), `in ${inert(tokenSource)}`],
    [paint('dim', '  Folder'), inert(cwd)],
    ...(mcpOnly ? [] : [[paint('dim', '  Routes'), `${url}/openapi.json`]]),
    ...(organ || mcpOnly
      ? []
      : [
          [paint('dim', '  MCP'), `${url}${MCP_PATH}`],
          [paint('dim', '  Console'), 'autonomic ui'],
        ]),
  ];
  if (mcpOnly) return `Serving MCP on ${paint('cyan', url + MCP_PATH)}\n${table(facts)}`;
  return `Serving ${organ ? `${organ} ` : ''}on ${paint('cyan', url)}\n${table(facts)}`;
}

/** It starts no organ, and its calls go where a command's would. So it can stand beside a mesh or a `serve`. */
function openGateway({ standalone, options }: Invocation): Resident {
  const { call, close } = openFollowing(options, standalone);
  return { ...openServed(options, []), call, close, stop: close };
}

/** Serves all organs, one, or only MCP, until a signal comes or an organ fails. */
export async function serve(
  http: HttpOptions,
  invocation: Invocation,
  announce?: (url: string) => Promise<void>,
): Promise<void> {
  const { format, standalone, options } = invocation;
  const resident = http.mcpOnly
    ? openGateway(invocation)
    : openServed(options, http.organ ? [http.organ] : BODY_FIRST);
  const isWhole = !http.organ && !http.mcpOnly;
  const { home } = resident.host;
  checkOwner(home);
  if (!http.mcpOnly && !(http.organ && standalone) && isMeshUp(home)) {
    throw new AutonomicError('already_running', `A mesh is up on ${home}, and serves the HTTP API already`, {
      hint: `End it with: autonomic stop. Or serve ${http.organ ? 'beside it with --standalone' : 'another home with --home'}.`,
    });
  }
  if (isWhole) holdHome(home);

  // The port comes first, so that no run is taken up by a server that cannot stay.
  const server = await listenHttp(resident, http);
  try {
    if (isWhole) recordServe(home, server.url);
    await new Promise((stop, fail) => {
      const { url, tokenSource, cwd } = server;
      const ready =
        format === 'text'
          ? presentServer(server, http)
          : JSON.stringify({ url, token_source: tokenSource, cwd, pid: process.pid });
      const started = resident
        .start(fail)
        .then(() => (announce ? announce(url) : void process.stdout.write(`${ready}\n`)))
        .catch(fail);
      onFirstSignal(() => started.then(stop));
    });
    process.stderr.write('Finishing the work under way. A second signal stops at once.\n');
  } finally {
    await Promise.all([server.close(), resident.stop()]);
  }
}
