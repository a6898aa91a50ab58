import { resolve } from 'node:path';
import type { Input, Output } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { isObject } from '../../protocol/json.ts';
import type { CommandResult } from '../../protocol/muscle.ts';
import type { PastCommand } from '../../protocol/spine.ts';
import { restore } from './core/engine/apply.ts';
import type { Action, Entry } from './core/engine/entries.ts';
import type { RunState } from './core/engine/state.ts';
import { describeErasure } from './core/record/remnants.ts';
import type { Journal } from './journal/journal.ts';
import { entriesOf, erasedAt, readRecord } from './journal/records.ts';
import { foldersOf } from './runtime/actions.ts';

function commandOf(action: Action, run: RunState): Omit<PastCommand, 'run' | 'node' | 'verdict'> | undefined {
  if (action.kind === 'run') {
    const { command, env } = action;
    return { command, ...foldersOf(run, action), env: { ...env.values, ...env.secrets } };
  }
  if (action.kind !== 'call' || action.name !== 'muscle.exec') return undefined;
  const { command, cwd = '.', workspace = cwd, env = {} } = action.input as Input<'muscle.exec'>;
  const origin = run.start.workspace;
  return { command, cwd: resolve(origin, cwd), workspace: resolve(origin, workspace), env };
}

function commandsIn(entries: Entry[]): PastCommand[] {
  const found: PastCommand[] = [];
  restore(entries, ({ fact }, run) => {
    if (fact.type !== 'step.finished' || !isObject(fact.output)) return;
    const step = run.steps.get(fact.ticket);
    const command = step && commandOf(step.action, run);
    const { verdict } = fact.output as CommandResult;
    if (command) found.push({ run: run.start.id, node: step.task.node.definition.id, ...command, verdict });
  });
  return found;
}

/** A run whose record was altered or erased, or is of a newer version, is named and does not hide the others. */
export async function pastCommands(journal: Journal, limit: number): Promise<Output<'spine.commands'>> {
  const rows = await journal.list({ children: true, limit: limit + 1 });
  const read: PastCommand[][] = [];
  const unread: { run: string; reason: string }[] = [];
  for (const { id } of rows.slice(0, limit)) {
    try {
      const record = await readRecord(journal, id);
      const lostAt = erasedAt(record);
      if (lostAt) unread.push({ run: id, reason: describeErasure(lostAt) });
      else read.push(commandsIn(entriesOf(record)));
    } catch (error) {
      if (!(error instanceof AutonomicError)) throw error;
      unread.push({ run: id, reason: error.message });
    }
  }
  return { commands: read.flat(), runs: read.length, more: rows.length > limit, unread };
}
