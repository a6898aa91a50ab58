import { once } from 'node:events';
import { log } from '../../platform/log.ts';
import type { Report } from '../../platform/supervision.ts';
import { ORGAN_NAMES, type OrganName } from '../../protocol/catalog.ts';
import { AutonomicError, EXIT, failureOf } from '../../protocol/errors.ts';
import { OrganProcess } from './organ-process.ts';

/** The hidden command by which `start` launches body, and body each organ. */
export async function runSupervised(name: OrganName): Promise<void> {
  if (!process.send || !ORGAN_NAMES.includes(name))
    throw new AutonomicError('invalid_input', 'This command is for body alone', {
      hint: 'Use: autonomic start',
    });
  const organ = new OrganProcess(name, { isForeground: false });
  const { host } = organ.resident;
  // The parent may be gone by then, and the callback keeps that from being an error.
  const report = (message: Report, then = (): void => {}): void =>
    void process.send?.(message, undefined, {}, then);

  // If the parent dies first, nothing is left to wait for and the process exits.
  await once(process, 'message');
  await organ.run(
    () => report({ ready: true }),
    (cause) => {
      const error = host.secrets.redact(failureOf(cause));
      // Body logs the failures of its organs.
      const isHeard = (name !== 'body' && process.connected) || error.code === 'already_running';
      if (!isHeard) log(host, name, 'error', error.message);
      report({ error }, () => process.exit(EXIT.failed));
    },
  );
}
