import type { Fault } from '../../../../protocol/validation.ts';
import type { InputDeclaration, Trigger } from '../../../../protocol/workflow.ts';
import { checkInputNames } from './inputs.ts';

const GOES_WITH = [
  ['match', 'event'],
  ['timezone', 'schedule'],
] as const;

/** The faults of `on:`, but for those in the text of its condition and its schedule. */
export function checkTrigger(on: Trigger, inputs: Record<string, InputDeclaration>): Fault[] {
  const faults: Fault[] = checkInputNames(inputs, []).map(({ path }) => ({
    path: ['inputs', ...path],
    message: 'is required, but a trigger gives no inputs',
    hint: 'Give it a default, or read the value from `event`.',
  }));
  if ((on.event === undefined) === (on.schedule === undefined))
    faults.push({ path: ['on'], message: 'needs exactly one of event: and schedule:' });
  for (const [key, owner] of GOES_WITH)
    if (on[key] !== undefined && on[owner] === undefined)
      faults.push({ path: ['on', key], message: `goes with ${owner}:` });
  return faults;
}
