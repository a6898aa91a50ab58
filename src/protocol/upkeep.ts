import * as z from 'zod';
import { EXIT } from './errors.ts';
import { type Operation, operation } from './operation.ts';

export const DAY_MS = 86_400_000;

export const days = z.number().min(0).max(36_500);

/** `heart.gc` hands this on to every organ, and each reads the fields that concern it. */
const pruning = z.strictObject({
  dry_run: z.boolean().default(false).describe('Only say what would be removed'),
  max_age_days: days.optional().describe('Keep runs and events for this long, in place of runs_days'),
});
export type Pruning = z.output<typeof pruning>;

const pruned = z.lazy(() =>
  z.object({
    removed: z.array(z.object({ what: z.string(), count: z.int(), bytes: z.int().optional() })),
    notes: z.array(z.string()).describe('What was left although it is old enough, and why'),
  }),
);
export type Pruned = z.output<typeof pruned>;

/** `heart.gc` calls every operation that is named `ORGAN.prune`. */
export function pruneOperation(what: string): Operation<typeof pruning, typeof pruned> {
  return operation({
    description: `Remove ${what}. heart gc does this for every organ`,
    effect: 'write',
    operatorOnly: true,
    input: pruning,
    output: pruned,
  });
}

const retention = z.lazy(() =>
  z.object({ runs_days: days.nullable(), payloads_days: days.nullable(), charges_days: days }),
);

export const upkeepOperations = {
  'heart.status': operation({
    description: "Show today's spending, the open breakers, the next clean-up and the retention",
    effect: 'read',
    tool: 'heart_status',
    input: () => z.strictObject({}),
    output: () =>
      z.object({
        spent_today_usd: z.number().describe('Since midnight in UTC'),
        open_breakers: z.array(z.string()),
        next_clean_up_at: z
          .string()
          .nullable()
          .describe('null while the schedule is off, or neither serve nor the mesh is up'),
        retention: retention.describe('null is for ever'),
      }),
  }),
  'heart.gc': operation({
    description: 'Have each organ remove what is past its retention',
    effect: 'write',
    operatorOnly: true,
    input: pruning,
    output: () =>
      z.object({
        dry_run: z.boolean(),
        retention: retention.describe('As it was applied. null is for ever'),
        organs: z.array(
          pruned.unwrap().extend({
            organ: z.string(),
            error: z
              .object({ code: z.string(), message: z.string(), hint: z.string().optional() })
              .optional(),
          }),
        ),
      }),
    exitCode: ({ organs }) => (organs.some(({ error }) => error) ? EXIT.failed : EXIT.done),
  }),
  'heart.prune': pruneOperation('old charges and the ids of old observations'),
};
