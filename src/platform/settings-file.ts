import { lstatSync, statSync } from 'node:fs';
import { parse, TomlError } from 'smol-toml';
import { messageOf, refusal } from '../protocol/errors.ts';
import type { JsonObject } from '../protocol/json.ts';
import type { Checked, Path } from '../protocol/validation.ts';
import { errorCode, readText } from './files.ts';

const MAX_BYTES = 1 << 20;
const MAX_PROBLEMS = 20;

/** The parser keeps no positions, so this finds the first line whose table and key come closest to the path. */
function lineOf(text: string, path: Path): number | undefined {
  let table: string[] = [];
  let best: { line?: number; depth: number } = { depth: 0 };
  for (const [index, line] of text.split('\n').entries()) {
    const [, header, key] = /^(?:\[\[?([^\]]+)\]|([^=#]+)=)/.exec(line.trimStart()) ?? [];
    const names = (header ?? key ?? '').split('.').map((name) => name.trim().replace(/["']/g, ''));
    if (header) table = names;
    const here = header ? names : [...table, ...names];
    const differs = here.findIndex((name, depth) => name !== path[depth]);
    const depth = differs < 0 ? here.length : differs;
    if (depth > best.depth) best = { line: index + 1, depth };
  }
  return best.line;
}

/** A file that is there but out of reach is an error. Taking it for absent would drop what it forbids. */
function textOf(file: string): string {
  try {
    if (!lstatSync(file, { throwIfNoEntry: false })) return '';
  } catch (error) {
    if (errorCode(error) === 'ENOTDIR') return '';
    throw refusal('invalid_config', [{ file, message: messageOf(error) }]);
  }
  // Reading a pipe or a device might never end.
  if (statSync(file, { throwIfNoEntry: false })?.isFile()) return readText(file, MAX_BYTES);
  throw refusal('invalid_config', [{ file, message: 'is not a regular file' }]);
}

/** What `read` makes of a TOML file, or an error with the line of each fault. An absent file is an empty one. */
export function readSettings<Value>(file: string, read: (written: JsonObject) => Checked<Value>): Value {
  const text = textOf(file);
  let written: JsonObject;
  try {
    written = parse(text) as JsonObject;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // Past its first line the message quotes the file, which may hold a key.
    const [message = ''] = error.message.split('\n');
    const hint = message.includes('redefine')
      ? 'This heading or key stands further up too; merge the two'
      : undefined;
    throw refusal('invalid_config', [{ file, line: error.line, column: error.column, message, hint }]);
  }
  const { value, faults } = read(written);
  if (!faults) return value;
  const problems = faults.slice(0, MAX_PROBLEMS).map(({ path, ...fault }) => ({
    file,
    line: lineOf(text, path),
    path: path.join('.'),
    ...fault,
  }));
  throw refusal('invalid_config', problems);
}
