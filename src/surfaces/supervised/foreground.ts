import { watch } from 'node:fs';
import { checkOwner, homeFolder } from '../../platform/home.ts';
import { readLogs } from '../../platform/log.ts';
import { operator } from '../../platform/operator.ts';
import { ORGAN_NAMES } from '../../protocol/catalog.ts';
import { AutonomicError, failureOf } from '../../protocol/errors.ts';
import type { Format } from '../cli/invocation.ts';
import { presentLogs, presentStatus } from '../cli/present-body.ts';
import { OrganProcess } from './organ-process.ts';

/** `start --foreground`: this process becomes body, and shows every organ's log on stderr. It ends by exiting. */
export async function runForeground(
  givenHome: string | undefined,
  format: Format,
  report: (error: unknown) => number,
): Promise<never> {
  const body = new OrganProcess('body', { home: givenHome, isForeground: true });
  const { home, secrets } = body.resident.host;
  checkOwner(home);
  process.chdir(homeFolder(home, 'run'));

  let { cursor } = readLogs(home, ORGAN_NAMES, { limit: 0 });
  function echo(): void {
    const page = readLogs(home, ORGAN_NAMES, { after: cursor, limit: 0 });
    cursor = page.cursor;
    if (page.lines.length > 0) process.stderr.write(`${presentLogs(page.lines)}\n`);
  }
  watch(homeFolder(home, 'logs'), echo);
  process.on('exit', echo);

  async function showStatus(): Promise<void> {
    const status = await body.resident.call('body.status', {}, { caller: operator('cli') });
    process.stdout.write(
      `${format === 'text' ? presentStatus(status) : JSON.stringify({ ...status, was_running: false })}\n`,
    );
  }
  await body.run(showStatus, (cause) => {
    const { code, message, hint } = secrets.redact(failureOf(cause));
    echo();
    process.exit(report(new AutonomicError(code, message, { hint })));
  });
  return new Promise(() => {});
}
