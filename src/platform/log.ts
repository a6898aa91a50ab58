import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { LogLine } from '../protocol/body.ts';
import { AutonomicError } from '../protocol/errors.ts';
import { isObject, parseJson } from '../protocol/json.ts';
import { errorCode } from './files.ts';
import { homeFolder } from './home.ts';
import type { Host } from './host.ts';

const VERSION = 1;
const FILE_BYTES = 1 << 20;
const LONGEST_MESSAGE = 8000;
/** An organ's files, oldest first. */
const SUFFIXES = ['.3', '.2', '.1', ''];

/** What each configured level leaves out. */
const UNWANTED = new Map<string, LogLine['level'][]>([
  ['warn', ['info']],
  ['warning', ['info']],
  ['error', ['info', 'warning']],
]);

const filesOf = (home: string, organ: string): string[] =>
  SUFFIXES.map((suffix) => join(home, 'logs', `${organ}.log${suffix}`));

function rotate(files: readonly string[]): void {
  files.reduce((older, newer) => {
    if (existsSync(newer)) renameSync(newer, older);
    return newer;
  });
}

/** Adds a line to logs/<organ>.log, where both the organ and body write. */
export function writeLog(
  host: Pick<Host, 'home' | 'clock' | 'secrets'>,
  organ: string,
  level: LogLine['level'],
  text: string,
): void {
  const at = new Date(host.clock.now()).toISOString();
  const message = host.secrets.redact(text).slice(0, LONGEST_MESSAGE);
  try {
    const file = join(homeFolder(host.home, 'logs'), `${organ}.log`);
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) >= FILE_BYTES)
      rotate(filesOf(host.home, organ));
    appendFileSync(file, `${JSON.stringify({ v: VERSION, at, organ, level, message })}\n`, { mode: 0o600 });
  } catch {
    // A full disk costs the line, and not the organ.
  }
}

function isWanted(host: Host, level: LogLine['level']): boolean {
  try {
    const { body, logging } = host.config();
    const least = (body.log_level ?? logging.level ?? 'info').toLowerCase();
    return !UNWANTED.get(least)?.includes(level);
  } catch {
    // The line may be the one that says what is wrong with the config.
    return true;
  }
}

/** The same, and exported too, unless it is below the configured level. */
export function log(host: Host, organ: string, level: LogLine['level'], text: string): void {
  if (!isWanted(host, level)) return;
  writeLog(host, organ, level, text);
  host.telemetry.log(organ, level, text.slice(0, LONGEST_MESSAGE));
}

interface LogFile {
  /** The hash of its first line, which stays the same when the file is renamed. */
  id: string;
  /** Its whole lines. */
  content: Buffer;
}

function readLogFile(file: string): LogFile[] {
  try {
    const bytes = readFileSync(file);
    const content = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    const hash = createHash('sha256').update(content.subarray(0, content.indexOf('\n')));
    return content.length === 0 ? [] : [{ id: hash.digest('hex').slice(0, 12), content }];
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return [];
    throw error;
  }
}

function parseLine(text: string): LogLine[] {
  const parsed = parseJson(text);
  // A write to a full disk may have been cut short.
  if (!isObject(parsed)) return [];
  const { v, ...line } = parsed;
  if (v === VERSION) return [line as LogLine];
  throw new AutonomicError(
    'newer_format',
    `A log has format ${v}, and this version of Autonomic reads ${VERSION}`,
    {
      hint: 'Upgrade Autonomic.',
    },
  );
}

/** One organ's lines past a mark, which is `organ:file:offset`, and the mark after them. */
function readOrgan(home: string, organ: string, mark = ''): { texts: string[]; mark: string } {
  const [, markedId, offset] = mark.split(':');
  // Newest first, so that a rotation meanwhile shows a file twice and hides none.
  const files: LogFile[] = [];
  for (const name of filesOf(home, organ).reverse()) {
    files.push(...readLogFile(name).filter(({ id }) => files.every((seen) => seen.id !== id)));
    if (files.some(({ id }) => id === markedId)) break;
  }
  const [newest] = files;
  return {
    texts: files
      .reverse()
      .flatMap(({ id, content }) =>
        content.toString('utf8', id === markedId ? Number(offset) : 0).split('\n'),
      )
      .filter(Boolean),
    mark: newest ? `${organ}:${newest.id}:${newest.content.length}` : `${organ}::0`,
  };
}

/** The organs' lines in the order of time: all that are past a cursor, or else the last `limit`. */
export function readLogs(
  home: string,
  organs: readonly string[],
  { after, limit }: { after?: string; limit: number },
): { lines: LogLine[]; cursor: string } {
  const marks = after?.split(',') ?? [];
  if (!marks.every((mark) => /^\w+:\w*:\d+$/.test(mark)))
    throw new AutonomicError('invalid_input', 'after: must be a cursor that logs gave');
  const latest = <Item>(items: Item[]): Item[] =>
    after === undefined ? items.slice(Math.max(0, items.length - limit)) : items;

  const markOf = (organ: string): string | undefined => marks.find((mark) => mark.startsWith(`${organ}:`));
  const pages = organs.map((organ) => readOrgan(home, organ, markOf(organ)));
  const lines = pages.flatMap(({ texts }) => latest(texts).flatMap(parseLine));
  return {
    lines: latest(lines.sort((a, b) => Date.parse(a.at) - Date.parse(b.at))),
    cursor: pages.map(({ mark }) => mark).join(','),
  };
}
