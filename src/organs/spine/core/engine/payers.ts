import type { Payers } from './entries.ts';
import type { OpenStep, OpenWait, RunState } from './state.ts';

/** Who pays for a step or a child run. No budget on time binds under `finally`, so that a run can always clean up. */
export function payersOf(
  { start, workflow, raised }: RunState,
  { task, workedBefore }: OpenStep | OpenWait,
): Payers {
  const { name, agent = name, budget } = workflow;
  const outer = start.outer ?? { agent, workflow: name, runs: [] };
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
