import { appendFileSync, existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { isObject, parseJson } from '../protocol/json.ts';
import { errorCode } from './files.ts';

// JSON Lines that any process adds to, with no lock and no flush.

/** Past this a file is set aside as `.old`, in place of the last one that was. */
const LARGEST_BYTES = 1 << 20;

/** False if another process moved it first. */
export function move(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return false;
    throw error;
  }
}

export function appendLine(file: string, line: object): void {
  appendFileSync(file, `${JSON.stringify(line)}\n`, { mode: 0o600 });
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > LARGEST_BYTES) move(file, `${file}.old`);
}

/** A line that was cut short is left out. */
export function readLines<Line>(file: string): Line[] {
  return existsSync(file)
    ? (readFileSync(file, 'utf8').split('\n').map(parseJson).filter(isObject) as Line[])
    : [];
}
