import * as z from 'zod';
import { AutonomicError } from './errors.ts';
import { formatAmount, UNITS, type Unit } from './units.ts';

/** Money is counted in whole billionths of a dollar, which are exact up to nine times this. */
export const MOST_USD = 1_000_000;

export const usd = z.number().min(0).max(MOST_USD);
const amounts = {
  usd: usd.optional(),
  tokens: z.int().min(0).optional(),
  minutes: z.number().min(0).optional(),
};

/** A unit that is left out has no limit. */
export const limits = z.strictObject(amounts);
export type Limits = z.output<typeof limits>;

export const PERIODS = ['call', 'run', 'daily', 'monthly', 'total'] as const;
export type Period = (typeof PERIODS)[number];

/** The keys that set budgets in config.toml, such as `daily_usd`. */
export const capKeys = Object.fromEntries(
  PERIODS.flatMap((period) => UNITS.map((unit) => [`${period}_${unit}`, amounts[unit]])),
) as Record<`${Period}_${Unit}`, z.ZodOptional<z.ZodNumber>>;
export type Caps = { [Key in keyof typeof capKeys]?: number };

// The store ends a text at a NUL, which would make two agents one.
export const agentName = z
  .string()
  .min(1)
  .max(200)
  .refine((name) => !name.includes('\0'), 'must not hold a NUL character');

/** The event that says that config.toml was saved, so that a budget may be another now. */
export const BUDGETS_CHANGED = 'heart.budgets.changed';

/** A run, and the `budget:` of its workflow. */
export type RunBudget = { id: string; limits?: Limits };

/** On whose account a model is called. */
export interface Spender {
  agent: string;
  workflow?: string;
  /** The run and those that it is a child of, outermost first. Each pays. */
  runs?: readonly RunBudget[];
  /** Budgets of the agent's, beside those in config.toml. */
  caps?: Caps;
}

/** The call was not made, or was cut short. It can be made once there is more to spend. */
export class OverBudget extends AutonomicError {
  /** When the budget begins anew, if it does. */
  readonly renewsAt: number | undefined;

  constructor(
    code: 'over_budget' | 'hibernating',
    message: string,
    more: { hint: string; renewsAt?: number },
  ) {
    super(code, message, more);
    this.renewsAt = more.renewsAt;
  }
}

export function formatLimits(given: Limits): string {
  return UNITS.flatMap((unit) => (given[unit] === undefined ? [] : formatAmount(given[unit], unit))).join(
    ', ',
  );
}
