import { watch } from 'node:fs';
import { homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { readLogs } from '../../platform/log.ts';
import type { Output, Request } from '../../protocol/catalog.ts';

/** Reads the logs, and if they hold nothing new waits for a line, until `wait_ms` is over or `signal` aborts. */
export async function awaitLogs(
  { home, clock }: Host,
  organs: readonly string[],
  request: Request<'body.logs'>,
  signal: AbortSignal,
): Promise<Output<'body.logs'>> {
  if (request.wait_ms === 0) return readLogs(home, organs, request);
  const deadlineMs = clock.now() + request.wait_ms;
  let wake = (): void => {};
  const rouse = (): void => wake();
  const watcher = watch(homeFolder(home, 'logs'), rouse);
  const callOff = clock.at(deadlineMs, rouse);
  signal.addEventListener('abort', rouse);
  try {
    let page = readLogs(home, organs, request);
    while (page.lines.length === 0 && clock.now() < deadlineMs && !signal.aborted) {
      await new Promise<void>((resolve) => (wake = resolve));
      page = readLogs(home, organs, { ...request, after: page.cursor });
    }
    return page;
  } finally {
    signal.removeEventListener('abort', rouse);
    callOff();
    watcher.close();
  }
}
