import { renameSync, writeFileSync } from 'node:fs';
import { AutonomicError, messageOf } from '../protocol/errors.ts';
import { isObject, type JsonObject, parseJson } from '../protocol/json.ts';
import { readText } from './files.ts';
import { newerFormat } from './storage-errors.ts';

// A JSON object of our own in a file, with the `version` of its format.

const MAX_BYTES = 64 << 20;

export function damaged(file: string, cause: string, hint: string): AutonomicError {
  return new AutonomicError('damaged_data', `Cannot read ${file}: ${cause}`, { hint });
}

/** `remedy` says what to do about a file that is damaged. */
export function readStored(file: string, version: number, remedy: string): JsonObject {
  const written = parseJson(readText(file, MAX_BYTES));
  if (!isObject(written)) throw damaged(file, 'it is not JSON', remedy);
  if (Number(written.version) > version) throw newerFormat(file, written.version, version);
  return written;
}

/** Writers must take turns. A write that fails leaves the last good record. */
export function writeStored(
  file: string,
  version: number,
  content: object,
  { flush } = { flush: true },
): void {
  try {
    writeFileSync(`${file}.new`, JSON.stringify({ ...content, version }), { mode: 0o600, flush });
    renameSync(`${file}.new`, file);
  } catch (error) {
    throw new AutonomicError('storage', `Cannot write ${file}: ${messageOf(error)}`, {
      hint: 'Check the space, quota and permissions there.',
    });
  }
}
