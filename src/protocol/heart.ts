import * as z from 'zod';
import { agentName, usd } from './budgets.ts';
import { operation } from './operation.ts';
import { UNITS } from './units.ts';

const spend = z.lazy(() =>
  z.object({
    usd: z.number(),
    calls: z.int(),
    input_tokens: z.int(),
    output_tokens: z.int(),
    minutes: z.number(),
    unpriced: z.int().describe('Calls with no known price, which `usd` leaves out'),
    lost: z.int().describe('Calls with no known outcome, charged their worst case'),
  }),
);
export type Spend = z.output<typeof spend>;

const usageReport = z.lazy(() => {
  const rows = z.array(spend.unwrap().extend({ name: z.string() }));
  const days_left = z
    .number()
    .nullable()
    .describe('At the rate of the last 30 days. null if nothing is spent');
  return z.object({
    since: z.string(),
    total: spend,
    burn_usd_per_day: z.number(),
    days_left: days_left.describe('Of the budget under [heart] that runs out first. null if none does'),
    by_day: rows,
    by_workflow: rows,
    by_agent: rows,
    by_model: rows,
    budgets: z.array(
      z.object({
        scope: z.enum(['all', 'workflow', 'agent']),
        name: z.string().optional(),
        period: z.enum(['daily', 'monthly', 'total']),
        unit: z.enum(UNITS),
        limit: z.number(),
        spent: z.number(),
        held: z.number().describe('Reserved by calls under way'),
        left: z.number(),
        days_left,
        renews_at: z.string().optional(),
      }),
    ),
    balances: z.array(z.object({ agent: z.string(), mode: z.string(), usd: z.number(), days_left })),
  });
});
export type UsageReport = z.output<typeof usageReport>;

const tokens = z.int().min(0).max(1e10);

export const heartOperations = {
  'heart.usage': operation({
    description: 'Show what was spent, by day, workflow, agent and model, and how long the budgets last',
    effect: 'read',
    tool: 'heart_usage_summary',
    input: () =>
      z.strictObject({
        lookback_days: z.int().min(1).max(3660).default(30).describe('How many days to show, today included'),
      }),
    output: usageReport,
  }),
  'heart.record_usage': operation({
    description: 'Charge the budgets for a model call that was made elsewhere',
    effect: 'write',
    operatorOnly: true,
    repeatable: true,
    input: () =>
      z.strictObject({
        organ: agentName.meta({ description: 'The agent that made the call. Required', flag: 'agent' }),
        provider: agentName.optional().describe('Whose listed price applies, such as openai'),
        model: agentName.describe('The model, or its entry in config.toml. Required'),
        prompt_tokens: tokens,
        completion_tokens: tokens,
        usd: usd.optional().describe('What it cost. Default: by the price of the model'),
        id: agentName.optional().describe('A call with an id that was recorded before is not charged again'),
      }),
    output: () => z.object({ id: z.string(), usd: z.number().nullable(), duplicate: z.boolean() }),
  }),
  'heart.breakers': operation({
    description: 'List the circuit breakers that are open, or have counted a failure',
    effect: 'read',
    input: () => z.strictObject({}),
    output: () =>
      z.object({
        breakers: z.array(
          z.object({
            name: z.string(),
            state: z.enum(['closed', 'open', 'half_open']),
            failures: z.int().describe('In a row'),
            cause: z.string().describe('Of the last failure'),
            opened_at: z.string().optional(),
            probe_at: z.string().optional().describe('From when one call may try'),
          }),
        ),
      }),
  }),
  'heart.reset': operation({
    description: 'Close a circuit breaker',
    effect: 'write',
    operatorOnly: true,
    positional: ['breaker'],
    input: () =>
      z
        .strictObject({
          breaker: z.string().optional().describe('Its name, such as model:default'),
          all: z.boolean().default(false).describe('Close them all'),
        })
        .refine(({ breaker, all }) => all === (breaker === undefined), 'name one breaker, or give --all'),
    output: () => z.object({ reset: z.array(z.string()) }),
  }),
};
