import { open } from 'node:fs/promises';
import { AutonomicError, failureOf, messageOf } from '../../../protocol/errors.ts';

/** Puts the renames in a folder on the disk. */
export async function flushFolder(folder: string): Promise<void> {
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}

/** A fault of the disk in our words. `outcome` says how things stand after it. */
export function explainFault(error: unknown, task: string, outcome: string): unknown {
  if (failureOf(error).code === 'disk_full')
    return new AutonomicError('disk_full', `Cannot ${task}: the disk is full`, {
      hint: `${outcome} Free some space, or use another disk.`,
    });
  if (error instanceof AutonomicError) return error;
  return new AutonomicError('storage', `Cannot ${task}: ${messageOf(error)}`, { hint: outcome });
}
