import * as z from 'zod';
import { usage } from './models.ts';
import { operation } from './operation.ts';

/** Only the run that the audit or the repair belongs to may call these. */
const step = { effect: 'external', keyed: true, repeatable: true, internal: true } as const;
const told = { summary: z.string(), usage: usage.optional() };
const ofAudit = z.strictObject({ audit: z.string() });
const ofRepair = z.strictObject({ repair: z.string() });

/** The nodes of the workflows in workflows/healing. */
export const healingSteps = {
  'healing.audit': operation({
    ...step,
    metered: true,
    description: "Judge a batch of turns by their agent's rules",
    input: ofAudit,
    output: () => z.object(told),
  }),
  'healing.triage': operation({
    ...step,
    description: 'Act on the verdicts of a batch: roll back, promote or repair',
    input: ofAudit,
    output: () => z.object(told),
  }),
  'healing.refine': operation({
    ...step,
    metered: true,
    description: 'Propose a patch to the mutable block',
    input: ofRepair,
    output: () => z.object(told),
  }),
  'healing.evaluate': operation({
    ...step,
    metered: true,
    description: 'Try the patch on the failing conversation and on past ones',
    input: ofRepair,
    output: () =>
      z.object({
        ...told,
        passed: z.boolean(),
        again: z.boolean(),
        needs_approval: z.boolean(),
        proposal: z.string(),
      }),
  }),
  'healing.deploy': operation({
    ...step,
    description: 'Make a patch that has passed a new version',
    input: ofRepair,
    output: () => z.object(told),
  }),
  'healing.conclude': operation({
    ...step,
    description: "End a repair's run: with a version, another go or a case",
    input: () => ofRepair.extend({ cancelled: z.boolean(), refusal: z.string() }),
    output: () => z.object(told),
  }),
};
