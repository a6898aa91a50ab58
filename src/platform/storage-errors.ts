import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { AutonomicError, DISK_FULL_HINT, messageOf } from '../protocol/errors.ts';

// What a person is told when a stored file cannot be used.

/** SQLite's primary result codes. */
export const BUSY = 5;
const [IO_ERROR, CORRUPT, FULL, CANNOT_OPEN, NOT_A_DATABASE] = [10, 11, 13, 14, 26];

/** The driver gives no code when a statement cannot be prepared, only SQLite's words for it. */
const CODE_BY_MESSAGE: Record<string, number> = {
  'database is locked': BUSY,
  'disk I/O error': IO_ERROR,
  'database disk image is malformed': CORRUPT,
  'database or disk is full': FULL,
  'unable to open database file': CANNOT_OPEN,
  'file is not a database': NOT_A_DATABASE,
};

export function resultCode(error: unknown): number {
  return ((error as { errcode?: number }).errcode ?? CODE_BY_MESSAGE[messageOf(error)] ?? 0) & 0xff;
}

function diskFull(file: string): AutonomicError {
  return new AutonomicError('disk_full', `The disk is full, so nothing more can be written to ${file}`, {
    hint: DISK_FULL_HINT,
  });
}

export function damagedDatabase(file: string, cause: string): AutonomicError {
  return new AutonomicError('damaged_data', `Cannot read ${file}: ${cause}`, {
    hint: 'Go back to a backup with: autonomic restore FILE --replace\nOr move the file and its -wal away, to start it afresh.',
  });
}

export function newerFormat(file: string, found: unknown, known: number): AutonomicError {
  const message = `${file} has format ${found}, and this version of Autonomic reads up to ${known}`;
  return new AutonomicError('newer_format', message, {
    hint: 'The file was not changed. Upgrade Autonomic, or autonomic restore a backup that this version made.',
  });
}

/** An error of SQLite's in our words. Any other is given back as it is. */
export function explainSqlite(file: string, error: unknown): unknown {
  const code = resultCode(error);
  if (code === 0) return error;
  const mayBeFull = code === IO_ERROR || code === CANNOT_OPEN;
  if (code === FULL || (mayBeFull && statfsSync(dirname(file)).bavail < 64)) return diskFull(file);
  if (code === CORRUPT || code === NOT_A_DATABASE) return damagedDatabase(file, messageOf(error));
  return new AutonomicError('storage', `Cannot use ${file}: ${messageOf(error)}`, {
    hint: 'Check the space, quota and permissions there, and try again.',
  });
}
