import { spawn } from 'node:child_process';
import { operator } from '../../platform/operator.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import { openServed } from '../../wiring/embedded.ts';
import { CONSOLE_PATH, TICKET_PATH } from '../http/console.ts';
import { loadToken } from '../http/token.ts';
import type { Invocation } from './invocation.ts';
import { serve } from './serve.ts';
import { paint } from './text.ts';

const TIMEOUT_MS = 10_000;

async function signedInLink(url: string, authorization: string): Promise<string> {
  const base = url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, '//127.0.0.1:');
  const refusal = (cause: string, hint: string): AutonomicError =>
    new AutonomicError('unavailable', `Cannot sign in at ${base}: ${cause}`, { hint });
  const answer = await fetch(base + TICKET_PATH, {
    method: 'POST',
    headers: { authorization },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error) => Promise.reject(refusal(messageOf(error.cause ?? error), 'See: autonomic status')));
  if (!answer.ok)
    throw refusal(
      `it answered ${answer.status}`,
      'AUTONOMIC_TOKEN must be as it was for the server. If Autonomic was upgraded, restart the server.',
    );
  return `${base}${CONSOLE_PATH}#ticket=${((await answer.json()) as { ticket: string }).ticket}`;
}

/** The link is printed too, so a machine with no browser needs no message. */
function openInBrowser(link: string): void {
  const program = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  spawn(program, [link], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}

/** Opens the Ops Center of the mesh or of `serve`. With neither up, this process becomes `serve`. */
export async function ui(
  { port, open }: { port?: number; open: boolean },
  invocation: Invocation,
): Promise<void> {
  const { host, call, close } = openServed(invocation.options, []);
  const status = await call('body.status', {}, { caller: operator('cli') }).finally(close);

  async function announce(url: string): Promise<void> {
    const link = await signedInLink(url, loadToken(host, 'operator').asHeader());
    const text = `Ops Center: ${paint('cyan', link)}\nThe link signs one browser in, within five minutes.`;
    process.stdout.write(`${invocation.format === 'text' ? text : JSON.stringify({ url: link })}\n`);
    if (open && invocation.format === 'text') openInBrowser(link);
  }

  const url = status.serve?.url ?? status.url;
  if (url) return announce(url);
  process.stderr.write('Neither serve nor a mesh is up, so this command serves until you press Ctrl-C.\n');
  return serve({ port }, invocation, announce);
}
