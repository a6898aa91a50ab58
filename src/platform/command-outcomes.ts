import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { homeFolder } from './home.ts';
import type { Host } from './host.ts';
import { newId } from './ids.ts';
import { appendLine, move, readLines } from './line-files.ts';
import { scrubberOf } from './workflow-files.ts';

// How commands ended, on the way from muscle to brain's recipes. It is a file, and is not flushed, so that a
// command waits neither for brain nor for the disk.

/** The format's version is in the name, so no version takes away what another wrote. */
const FILE = 'outcomes-1.jsonl';
const LONGEST_COMMAND = 300;

export interface Outcome {
  command: string;
  cwd: string;
  exitCode: number;
  source: string;
  at: number;
}

/** False if the command is a script, or holds a secret. */
export function noteOutcome(host: Host, outcome: Omit<Outcome, 'at'>): boolean {
  const { home, clock } = host;
  const command = outcome.command.trim();
  if (command.length > LONGEST_COMMAND || /\p{Cc}/u.test(command) || scrubberOf(host)(command) !== command)
    return false;
  appendLine(join(homeFolder(home, 'run'), FILE), { ...outcome, command, at: clock.now() });
  return true;
}

/** What was noted since the last call of any process, oldest first. */
export function takeOutcomes(home: string): Outcome[] {
  return [`${FILE}.old`, FILE].flatMap((name) => {
    const file = join(home, 'run', name);
    const mine = `${file}.${newId()}`;
    if (!existsSync(file) || !move(file, mine)) return [];
    const lines = readLines<Outcome>(mine);
    rmSync(mine);
    return lines;
  });
}
