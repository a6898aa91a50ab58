import type { RepairView } from './healing-views.ts';

/** A repair's status as the command line and the console say it. */
export function stageOf({ status, attempts }: RepairView): string {
  if (status === 'running' && attempts.at(-1)?.outcome === 'passed') return 'waits for approval';
  return status === 'escalated' ? 'open case' : status;
}
