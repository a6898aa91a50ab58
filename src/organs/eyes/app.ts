import { closeSync, constants, fstatSync, lstatSync, openSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join, resolve } from 'node:path';
import { either, within } from '../../platform/clock.ts';
import { configuredSandbox } from '../../platform/config-schema.ts';
import type { Detour } from '../../platform/host-proxy.ts';
import { newId } from '../../platform/ids.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { eyesOperations } from '../../protocol/eyes.ts';
import { isListed, LOOPBACK } from '../../protocol/hosts.ts';
import type { CommandResult } from '../../protocol/muscle.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { quote } from '../../protocol/shell.ts';
import { formatDuration } from '../../protocol/units.ts';
import { capture, nameFor, shotOf } from './capture.ts';
import type { Studio } from './studio.ts';

// An app in the sandbox has a loopback of its own. A relay beside it leads there from a socket in its folder.

const POLL_MS = 50;
const LONGEST_SITTING_MS = 3_600_000;
/** Linux's O_PATH, which Node does not name. */
const PATH_ONLY = 0o10000000;

const DIAL = `const net = require('net');
const dial = () => net.connect({ host: 'localhost', port: process.env.PORT, allowHalfOpen: true });`;

/** Without a sandbox, another server on that port would be taken for the app. */
const CHECK_PORT = `${DIAL}
dial().on('error', () => {}).on('connect', () => { console.error('The port is in use'); process.exit(1); });`;

/** The socket appears once the app listens. */
const RELAY = `${DIAL}
const relay = net.createServer({ allowHalfOpen: true }, (client) => require('stream').pipeline(client, dial(), client, () => {}));
const look = () => dial().on('error', () => setTimeout(look, ${POLL_MS})).on('connect', function () { this.destroy(); relay.listen(process.argv[1]); });
look();`;

function endingOf({ stdout, stderr, refusals = [] }: CommandResult): string {
  const printed = `${stdout}\n${stderr}`.trim().slice(-1500).toWellFormed();
  return [printed && `It printed:\n${printed}`, ...refusals.map(({ message }) => message)]
    .filter(Boolean)
    .join('\n');
}

/** The app could put a link to one of the host's sockets in the relay's place. So the file is held, and not its name. */
function holdSocket(path: string): number {
  const held = openSync(path, PATH_ONLY | constants.O_NOFOLLOW);
  if (fstatSync(held).isSocket()) return held;
  closeSync(held);
  throw new AutonomicError('app_failed', `The app replaced ${path}, by which its pages are reached`);
}

export async function captureApp(
  studio: Studio,
  { command, cwd = '.', readable, network, port, start_timeout_ms, pages }: Request<'eyes.capture_app'>,
  context: CallContext,
): Promise<Output<'eyes.capture_app'>> {
  const { host } = studio;
  if (process.platform !== 'linux' || configuredSandbox(host.config()) === 'firecracker') {
    throw new AutonomicError(
      'sandbox_unavailable',
      "An app's pages can be reached only on Linux, and not in a microVM",
      {
        hint: 'Start the app yourself, and use eyes capture.',
      },
    );
  }
  const socket = `.autonomic-eyes-${newId()}`;
  const path = join(resolve(context.caller.cwd, cwd), socket);
  const node = quote(process.execPath);
  const done = new AbortController();
  const signal = either(context.signal, done.signal);
  const app = host.call(
    'muscle.exec',
    {
      command: `${node} -e ${quote(CHECK_PORT)} || exit\n${node} -e ${quote(RELAY)} ${socket} &\nbash -c "$APP"`,
      env: { APP: command, PORT: `${port}`, CI: 'true', BROWSER: 'none', NO_COLOR: '1' },
      cwd,
      readable,
      network: network.length > 0 && network,
      timeout_ms: start_timeout_ms + LONGEST_SITTING_MS,
    },
    { caller: context.caller, signal },
  );
  const ended = app.then((result): never => {
    const message = result.findings
      ? `The guard refused the app's command. ${result.stderr.trim()}`
      : `The app ended with code ${result.exit_code} before its pages were taken. ${endingOf(result)}`;
    throw new AutonomicError('app_failed', message.trim());
  });

  let held: number | undefined;
  try {
    const deadline = host.clock.now() + start_timeout_ms;
    while (!lstatSync(path, { throwIfNoEntry: false })) {
      await within(host.clock, POLL_MS, ended);
      if (host.clock.now() < deadline) continue;
      throw new AutonomicError(
        'app_failed',
        `Nothing listened on port ${port} within ${formatDuration(start_timeout_ms)}`,
        {
          hint: 'Have the app listen on $PORT, or give its port. If it is only slow, raise start_timeout_ms.',
        },
      );
    }
    held = holdSocket(path);
    const own = LOOPBACK.map((name) => `${name}:${port}`);
    const detour: Detour = (to) =>
      isListed(own, to) ? connect({ path: `/proc/self/fd/${held}`, allowHalfOpen: true }) : undefined;
    const taken = [];
    for (const page of pages) {
      const { path: place, name, ...framing } = typeof page === 'string' ? { path: page } : page;
      const request = eyesOperations['eyes.capture'].input.parse({
        ...framing,
        url: `http://localhost:${port}${place}`,
      });
      const seen = await Promise.race([capture(studio, request, { ...context, signal }, detour), ended]);
      taken.push({ name: name ?? nameFor(`${request.url}`, request), ...shotOf(studio, seen) });
    }
    return { pages: taken };
  } finally {
    done.abort(new AutonomicError('cancelled', 'Its pages have been taken'));
    await ended.catch(() => {});
    if (held !== undefined) closeSync(held);
    if (lstatSync(path, { throwIfNoEntry: false })?.isSocket()) rmSync(path);
  }
}
