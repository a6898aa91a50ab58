import { operations, organOf } from '../protocol/catalog.ts';
import { MAIN, needsMainWorkspace, ON_EVERY_HOST } from '../protocol/cluster.ts';
import { AutonomicError } from '../protocol/errors.ts';
import type { CallContext } from '../protocol/operation.ts';

/** Whether any host can make the call itself. */
export function isEverywhere(name: string): boolean {
  const { local, effect, internal } = operations.get(name) ?? {};
  return (
    ON_EVERY_HOST.includes(organOf(name)) || (local === true && (effect === 'read' || internal === true))
  );
}

/** The host that a call is for, when it is made on `here`. Throws if none can make it. */
export function hostFor(name: string, context: CallContext, here: string): string {
  const { site = here } = context;
  if (isEverywhere(name)) return site;
  if (site === MAIN || !(operations.get(name)?.local || needsMainWorkspace(name))) return MAIN;
  throw new AutonomicError('forbidden', `${name} works only on the main host, and ${site} is a worker`, {
    hint: 'Start it from the main host.',
  });
}
