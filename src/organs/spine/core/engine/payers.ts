import type { Workflow } from '../definition/types.ts';
import type { Payers, RunStarted } from './entries.ts';
import type { OpenStep, OpenWait, RunState } from './state.ts';

/** Whose budgets the runs of agents spend. By their own names, they could pick the most generous. */
const AGENTS_PAYER = 'mcp';

/** Also for a child from before version 4, which has only its id to say whose it is. */
function outermost({ id, parent, bundle, ceiling }: RunStarted, own: Workflow): Payers {
  if (ceiling) return { agent: AGENTS_PAYER, workflow: AGENTS_PAYER, runs: [] };
  const { name, agent = name } = (parent && bundle.at(-1)) || own;
  if (!parent) return { agent, workflow: name, runs: [] };
  const path = id.split('.');
  const runs = path.slice(1).map((_, depth) => ({ id: path.slice(0, depth + 1).join('.'), worked_ms: 0 }));
  return { agent, workflow: name, runs };
}

/** Who pays for a step or a child run. No budget on time binds under `finally`, so that a run can always clean up. */
export function payersOf(
  { start, workflow, raised }: RunState,
  { task, workedBefore }: OpenStep | OpenWait,
): Payers {
  const { budget } = workflow;
  const outer = start.outer ?? outermost(start, workflow);
  const isFree = task?.node.definition.final || outer.runs.some(({ worked_ms }) => worked_ms === undefined);
  const runs = [
    ...outer.runs,
    { id: start.id, limits: raised ? { ...budget, ...raised } : budget, worked_ms: 0 },
  ];
  return {
    ...outer,
    runs: runs.map(({ worked_ms = 0, ...run }) =>
      isFree ? run : { ...run, worked_ms: worked_ms + workedBefore },
    ),
  };
}
