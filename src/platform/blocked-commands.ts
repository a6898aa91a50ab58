import { join } from 'node:path';
import { SECRET_KINDS } from '../protocol/credentials.ts';
import type { BlockedCommand, Finding } from '../protocol/immune.ts';
import { homeFolder } from './home.ts';
import { appendLine, readLines } from './line-files.ts';
import { Secrets } from './secrets.ts';

// What the guard has stopped, from muscle and from the editors' hooks. A hook loads this, so it needs no zod.

/** The format's version is in the name. */
const FILE = 'blocked-1.jsonl';
const LONGEST_COMMAND = 2000;
const MOST_FINDINGS = 5;

type Block = Omit<BlockedCommand, 'at' | 'findings'> & { findings: readonly Finding[] };

/** Never throws, since the command is stopped whether or not that is noted. */
export function noteBlocked(home: string, { command, findings, ...block }: Block, known?: Secrets): void {
  try {
    // A hook does not know which variables config.toml names, so it goes by what they are called.
    const guessed = new Secrets(process.env);
    const looksSecret = new RegExp(`(${SECRET_KINDS}|KEY)$`, 'i');
    for (const name of Object.keys(process.env)) if (looksSecret.test(name)) guessed.watch(name);
    const clean = (text: string): string =>
      guessed
        .scrub(known?.redact(text) ?? text)
        .slice(0, LONGEST_COMMAND)
        .toWellFormed();
    appendLine(join(homeFolder(home, 'logs'), FILE), {
      at: new Date().toISOString(),
      ...block,
      command: clean(command),
      findings: findings
        .slice(0, MOST_FINDINGS)
        .map(({ rule, message }) => ({ rule, message: clean(message) })),
    });
  } catch {}
}

/** Newest first. */
export function readBlocked(home: string): BlockedCommand[] {
  const file = join(home, 'logs', FILE);
  return [`${file}.old`, file].flatMap((each) => readLines<BlockedCommand>(each)).reverse();
}
