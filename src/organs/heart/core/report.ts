import type { Spend, UsageReport } from '../../../protocol/heart.ts';
import type { Unit } from '../../../protocol/units.ts';
import { DAY_MS } from '../../../protocol/upkeep.ts';
import type { Owner, Span } from './accounts.ts';
import type { Standing } from './afford.ts';
import { inUnit } from './caps.ts';
import { toUsd } from './money.ts';

export const BURN_DAYS = 30;

export const GROUPINGS = ['day', 'workflow', 'agent', 'model'] as const;
export type Grouping = (typeof GROUPINGS)[number];

const FIGURES = ['calls', 'input_tokens', 'output_tokens', 'nanos', 'ms', 'unpriced', 'lost'] as const;

/** The charges of one day, workflow, agent or model. `since` is the time of the first. */
export type Sum = { name: string | null; since: number } & Record<(typeof FIGURES)[number], number>;
export type Sums = Record<Grouping, Sum[]>;

export type Balance = { agent: string; mode: string; usd: number; burn_usd: number; burningSince?: number };

function total(sums: readonly Sum[]): Sum {
  const figures = FIGURES.map((figure) => [figure, sums.reduce((sum, each) => sum + each[figure], 0)]);
  return { name: null, since: Math.min(...sums.map(({ since }) => since)), ...Object.fromEntries(figures) };
}

function spendOf({ nanos, ms, name, since, ...counts }: Sum): Spend {
  return { usd: toUsd(nanos), ...counts, minutes: inUnit(ms, 'minutes') };
}

/** Days before the first call would only thin the rate, and less than one day would inflate it. */
function perDay(amount: number, sinceMs: number, nowMs: number): number {
  return amount / Math.max(1, (nowMs - sinceMs) / DAY_MS);
}

function burnOf(recent: Sums, { kind, name }: Owner, unit: Unit, nowMs: number): number {
  const sum = total(
    kind === 'workflow' || kind === 'agent' ? recent[kind].filter((each) => each.name === name) : recent.day,
  );
  const amount = { usd: sum.nanos, tokens: sum.input_tokens + sum.output_tokens, minutes: sum.ms }[unit];
  return perDay(inUnit(amount, unit), sum.since, nowMs);
}

function daysLeft(left: number, burn: number): number | null {
  if (left <= 0) return 0;
  return burn > 0 ? Math.floor((left / burn) * 10) / 10 : null;
}

export function usageReport(facts: {
  now: number;
  since: number;
  shown: Sums;
  /** Of the last `BURN_DAYS`. */
  recent: Sums;
  standings: readonly Standing[];
  balances: readonly Balance[];
}): UsageReport {
  const { now, since, shown, recent, standings, balances } = facts;
  const rows = (sums: readonly Sum[]): UsageReport['by_day'] =>
    sums.flatMap((sum) => (sum.name === null ? [] : [{ name: sum.name, ...spendOf(sum) }]));
  const dearestFirst = (sums: readonly Sum[]): UsageReport['by_day'] =>
    rows(sums).sort((a, b) => b.usd - a.usd);
  const budgets = standings.map(({ owner, period, unit, limit, spent, held, renewsAt }) => {
    const left = inUnit(Math.max(0, limit - spent - held), unit);
    return {
      scope: owner.kind as 'all' | 'workflow' | 'agent',
      name: owner.name,
      period: period as Span,
      unit,
      limit: inUnit(limit, unit),
      spent: inUnit(spent, unit),
      held: inUnit(held, unit),
      left,
      days_left: daysLeft(left, burnOf(recent, owner, unit, now)),
      renews_at: renewsAt === undefined ? undefined : new Date(renewsAt).toISOString(),
    };
  });
  const overall = budgets.flatMap(({ scope, days_left }) =>
    scope === 'all' && days_left !== null ? [days_left] : [],
  );
  return {
    since: new Date(since).toISOString(),
    total: spendOf(total(shown.day)),
    burn_usd_per_day: Number(burnOf(recent, { kind: 'all' }, 'usd', now).toFixed(9)),
    days_left: overall.length > 0 ? Math.min(...overall) : null,
    by_day: rows(shown.day),
    by_workflow: dearestFirst(shown.workflow),
    by_agent: dearestFirst(shown.agent),
    by_model: dearestFirst(shown.model),
    budgets,
    balances: balances.map(({ agent, mode, usd, burn_usd, burningSince = now }) => {
      // An agent that reports its spending as events has none in the ledger.
      const days = Math.max(1, (now - burningSince) / DAY_MS);
      const burn = Math.max(burn_usd / days, burnOf(recent, { kind: 'agent', name: agent }, 'usd', now));
      return { agent, mode, usd, days_left: daysLeft(usd, burn) };
    }),
  };
}
