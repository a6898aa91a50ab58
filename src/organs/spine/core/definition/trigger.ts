import { eventName } from '../../../../protocol/events.ts';
import { isObject, type Json } from '../../../../protocol/json.ts';
import { check, type Fault } from '../../../../protocol/validation.ts';
import { type InputDeclaration, type Trigger, trigger } from '../../../../protocol/workflow.ts';
import { checkInputNames } from './inputs.ts';

const GOES_WITH = [
  ['match', 'event'],
  ['timezone', 'schedule'],
] as const;

/** Shows the right form to one who wrote `on:` as other tools have it. */
export function withTriggerForm(fault: Fault, on: Json | undefined): Fault {
  const [section, key] = fault.path;
  if (section !== 'on' || fault.hint) return fault;
  if (key === 'schedule' && isObject(on)) {
    const [first] = [on.schedule].flat();
    const cron = isObject(first) && typeof first.cron === 'string' ? first.cron : '0 3 * * *';
    return { ...fault, hint: `Write on: { schedule: ${JSON.stringify(cron.slice(0, 200))} }` };
  }
  if (key !== undefined && key in trigger.shape) return fault;
  const event = check(eventName, [on].flat()[0]).value ?? 'incoming.pr';
  return { ...fault, hint: `Write on: { event: ${event} } or on: { schedule: "0 3 * * *" }` };
}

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
