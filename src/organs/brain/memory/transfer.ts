import { existsSync, lstatSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { readText } from '../../../platform/files.ts';
import { expandTilde } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { idFrom } from '../../../platform/ids.ts';
import type { Output, Request } from '../../../protocol/catalog.ts';
import { AutonomicError, messageOf, type Problem } from '../../../protocol/errors.ts';
import { canonical } from '../../../protocol/json.ts';
import { refuseLines } from '../../../protocol/json-lines.ts';
import { DEFAULT_CONFIDENCE } from '../../../protocol/memory.ts';
import type { Caller } from '../../../protocol/operation.ts';
import type { Scope } from '../core/items.ts';
import { type Fact, isExpired } from '../core/memory/fact.ts';
import { type Line, readLines, writeLine } from '../core/memory/lines.ts';
import { replaceUserFile } from '../user-files.ts';
import type { Facts } from './facts.ts';
import { EVERYWHERE, nearest, scopesFor, select } from './reach.ts';
import { cleaner } from './store.ts';

const MOST_BYTES = 256 << 20;

type Entry = { line: Line; fact: Fact };

function scopeOf({ scope, scope_key }: Line, here: readonly Scope[]): Scope {
  if (scope_key === undefined || scope === 'global') return nearest(here, scope ?? 'global');
  return { scope: scope ?? 'project', scopeKey: scope_key };
}

function factOf(line: Line, scope: Scope, source: string, now: number): Fact {
  const { id = '', topic = '', text, at, ttl, polarity, apply_when, invalid_at, updated_at } = line;
  const learnedAt = line.learned_at ?? now;
  return {
    kind: 'fact',
    ...scope,
    id,
    topic,
    text,
    source: line.source ?? source,
    confidence: line.confidence ?? DEFAULT_CONFIDENCE,
    trueFrom: at ?? learnedAt,
    trueUntil: null,
    learnedAt,
    expiresAt: line.expires_at ?? (ttl === undefined ? null : learnedAt + ttl),
    details: JSON.parse(JSON.stringify({ polarity, apply_when, invalid_at, updated_at })),
  };
}

/** Whether the line says nothing new of this fact. What it leaves to the moment of the import does not count. */
function agrees({ line, fact }: Entry, known: Fact): boolean {
  const essence = ({ topic, text, confidence, trueFrom, expiresAt, details }: Fact): string =>
    canonical([
      [topic, text, confidence, details.polarity, details.apply_when],
      line.at === undefined || trueFrom,
      line.invalid_at === undefined || details.invalid_at,
      line.expires_at === undefined ? expiresAt === null : expiresAt,
    ]);
  return essence(fact) === essence(known);
}

/** A line with no id gets one from what it says, so that a second import knows it. */
function identify(entries: Entry[], file: string): void {
  const repeats = new Map<string, number>();
  const firsts = new Map<string, Entry>();
  const problems: Problem[] = [];
  for (const entry of entries) {
    const { line, fact } = entry;
    if (line.id === undefined) {
      const said = idFrom(canonical([fact.topic, fact.text, line.at]));
      // A topic may come back to what it was before.
      const times = fact.topic === '' ? 0 : (repeats.get(said + fact.scopeKey) ?? 0);
      repeats.set(said + fact.scopeKey, times + 1);
      fact.id = times === 0 ? said : idFrom(said + times);
    }
    const name = canonical([fact.scope, fact.scopeKey, fact.id]);
    const first = firsts.get(name) ?? entry;
    firsts.set(name, first);
    if (line.id === undefined || first === entry || agrees(entry, first.fact)) continue;
    problems.push({ file, line: line.number, path: 'id', message: `line ${first.line.number} has it too` });
  }
  refuseLines(problems);
}

export function importFacts(
  host: Host,
  facts: Facts,
  request: Request<'brain.import'>,
  caller: Caller,
): Output<'brain.import'> {
  const { file, scope } = request;
  const [here, now, clean] = [scopesFor(caller, request), host.clock.now(), cleaner(host)];
  const entries = readLines(readText(resolve(caller.cwd, expandTilde(file)), MOST_BYTES), file).map(
    (line) => {
      const place = scope ? nearest(here, scope) : scopeOf(line, here);
      return { line, ...clean(factOf(line, place, `import:${basename(file)}`, now)) };
    },
  );
  identify(entries, file);

  const tally = { replaced: 0, unchanged: 0, redacted: entries.filter((each) => each.redacted).length };
  facts.db.transaction(() => {
    for (const entry of entries) {
      const known = facts.named(entry.fact, entry.fact.id);
      const isRenewed = known && isExpired(known, now) && !isExpired(entry.fact, now);
      if (known && !isRenewed && agrees(entry, known)) {
        tally.unchanged++;
        continue;
      }
      if (known) {
        facts.erase(known);
        tally.replaced++;
      }
      facts.add(entry.fact);
    }
  });
  const counts = Object.entries(tally).filter(([, count]) => count > 0);
  return { imported: entries.length - tally.unchanged, ...Object.fromEntries(counts) };
}

/** An earlier export stays whole unless this one is. */
function replaceFile(path: string, text: string): void {
  // The rename would put a file in the place of a link, a pipe or a device.
  if (existsSync(path) && !lstatSync(path).isFile()) {
    throw new AutonomicError('invalid_file', `Cannot write ${path}: it is not a plain file`, {
      hint: 'Leave the file out to have the facts printed.',
    });
  }
  try {
    replaceUserFile(path, text, 0o600);
  } catch (error) {
    throw new AutonomicError('invalid_file', `Cannot write ${path}: ${messageOf(error)}`);
  }
}

export function exportFacts(
  facts: Facts,
  request: Request<'brain.export'>,
  caller: Caller,
): Output<'brain.export'> {
  const isLocal = request.scope !== undefined || request.current_working_directory !== undefined;
  const lines = facts.matching(select(caller, request, isLocal ? undefined : EVERYWHERE)).map(writeLine);
  if (request.file === undefined) return { exported: lines.length, jsonl: lines.join('') };
  replaceFile(resolve(caller.cwd, expandTilde(request.file)), lines.join(''));
  return { exported: lines.length };
}
