import type { Unit } from '../../../protocol/budgets.ts';

/** In the ledger's whole numbers: billionths of a dollar, tokens and milliseconds. */
export type Amounts = Record<Unit, number>;
export const NOTHING: Amounts = { usd: 0, tokens: 0, minutes: 0 };

/** What one call took. */
export interface Charge {
  id: string;
  at: number;
  agent: string;
  workflow: string | null;
  model: string;
  input_tokens: number;
  output_tokens: number;
  /** `null` if the model has no known price. */
  nanos: number | null;
  ms: number;
  /** Its outcome is not known, so this is its worst case. */
  lost: boolean;
  accounts: string[];
}
