import * as z from 'zod';
import type { SdkModel } from '../../platform/models/sdk.ts';
import { agentName, capKeys, type Period, usd } from '../../protocol/budgets.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Unit } from '../../protocol/units.ts';
import { check, describeFaults } from '../../protocol/validation.ts';

interface Price {
  usd_per_million_input: number;
  usd_per_million_output: number;
  usd_per_million_cache_read?: number;
  usd_per_million_cache_write?: number;
}

export interface GovernOptions {
  /** Whose budgets, balance and gates these are. */
  agent: string;
  /** Limits on this agent, beside those in config.toml. Days and months are UTC. */
  budget?: { [Key in `${Exclude<Period, 'run'>}_${Unit}`]?: number };
  /** Default: `AUTONOMIC_HOME`, or else `~/.autonomic`. */
  home?: string;
  /** By model id. They come before config.toml and the price table. */
  prices?: Record<string, Price>;
  /** Cheaper models, for when the controller prefers their tier. */
  tiers?: { standard?: SdkModel; budget?: SdkModel };
  /** Takes over while a model's breaker is open. */
  fallback?: SdkModel;
  /** The only tools that the agent keeps while it may have no side effects. */
  readOnlyTools?: readonly string[];
  /** Tools that the agent loses while it must save. */
  expensiveTools?: readonly string[];
  /** Of the wrapped model, in tokens. With it, the controller learns how full the context is. */
  contextWindow?: number;
  /** A server to ask in place of the home's own controller. The token may be `env:NAME`. */
  controller?: { url: string; token?: string };
}

const model = z.custom<SdkModel>(
  (value) => (value as Partial<SdkModel> | null)?.specificationVersion === 'v3',
  "must be a model of AI SDK 6, such as openai('gpt-5-mini')",
);

const price = z.strictObject({
  usd_per_million_input: usd,
  usd_per_million_output: usd,
  usd_per_million_cache_read: usd.optional(),
  usd_per_million_cache_write: usd.optional(),
});

const schema = z.strictObject({
  agent: agentName,
  budget: z.strictObject(capKeys).omit({ run_usd: true, run_tokens: true, run_minutes: true }).optional(),
  home: z.string().min(1).optional(),
  prices: z.record(z.string(), price).optional(),
  tiers: z.strictObject({ standard: model.optional(), budget: model.optional() }).optional(),
  fallback: model.optional(),
  readOnlyTools: z.array(z.string()).optional(),
  expensiveTools: z.array(z.string()).optional(),
  contextWindow: z.int().positive().optional(),
  controller: z
    .strictObject({
      url: z
        .url({ protocol: /^https?$/, error: 'must start with http:// or https://' })
        .regex(/^[^@?#]*$/, 'must have no password, query or fragment'),
      token: z.string().min(1).optional(),
    })
    .optional(),
});

export function checkOptions(options: GovernOptions): GovernOptions {
  const { value, faults } = check(schema, options, ['options']);
  if (faults) throw new AutonomicError('invalid_input', describeFaults(faults));
  return value;
}
