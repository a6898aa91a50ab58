import type { Spender } from '../../../protocol/budgets.ts';
import type { Unit } from '../../../protocol/units.ts';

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

export function amountsOf({ nanos, input_tokens, output_tokens, ms }: Charge): Amounts {
  return { usd: nanos ?? 0, tokens: input_tokens + output_tokens, minutes: ms };
}

/** Whose budget it is. Everyone's has no name. */
export type Owner = { kind: 'all'; name?: undefined } | { kind: 'workflow' | 'agent' | 'run'; name: string };

export const SPANS = ['daily', 'monthly', 'total'] as const;
export type Span = (typeof SPANS)[number];

export function ownersOf({ workflow, agent }: Spender): Owner[] {
  const ofWorkflow = workflow === undefined ? [] : [{ kind: 'workflow', name: workflow } as const];
  return [{ kind: 'all' }, ...ofWorkflow, { kind: 'agent', name: agent }];
}

/** The name under which the ledger sums an owner's spending, such as `2026-03 agent support`. It is stored. */
export function accountOf({ kind, name = '' }: Owner, span: Span, atMs: number): string {
  const period = span === 'total' ? span : new Date(atMs).toISOString().slice(0, span === 'daily' ? 10 : 7);
  return `${period} ${kind} ${name}`;
}

/** Every account is kept, capped or not, so that a budget set at noon counts the morning. */
export function accountsOf(spender: Spender, atMs: number): string[] {
  return [
    ...ownersOf(spender).flatMap((owner) => SPANS.map((span) => accountOf(owner, span, atMs))),
    ...(spender.runs ?? []).map(({ id }) => accountOf({ kind: 'run', name: id }, 'total', atMs)),
  ];
}

export function renewalOf(span: Span, atMs: number): number | undefined {
  const at = new Date(atMs);
  if (span === 'daily') return Date.UTC(at.getUTCFullYear(), at.getUTCMonth(), at.getUTCDate() + 1);
  return span === 'monthly' ? Date.UTC(at.getUTCFullYear(), at.getUTCMonth() + 1) : undefined;
}
