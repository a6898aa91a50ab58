import type { Caps, Limits, Period, RunBudget, Spender } from '../../../protocol/budgets.ts';
import { UNITS, type Unit } from '../../../protocol/units.ts';
import { accountOf, type Owner, ownersOf, renewalOf, SPANS } from './accounts.ts';
import { toNanos } from './money.ts';

/** What `[heart]` in config.toml says of budgets. */
export interface BudgetSettings extends Caps {
  workflows: Record<string, Caps>;
  agents: Record<string, Caps>;
  token_budget: { enabled?: boolean; ceiling?: number };
}

/** One limit, in one unit, as it stands at one moment. */
export interface Cap {
  owner: Owner;
  period: Period;
  unit: Unit;
  /** In the ledger's whole numbers. */
  limit: number;
  /** A cap on one call has none. */
  account?: string;
  renewsAt?: number;
  /** Where to change it. A run's is changed by a command instead. */
  setting?: string;
}

const PER_UNIT: Record<Unit, number> = { usd: toNanos(1), tokens: 1, minutes: 60_000 };

export function inUnit(amount: number, unit: Unit): number {
  return amount / PER_UNIT[unit];
}

function whole(amount: number, unit: Unit): number {
  return Math.round(amount * PER_UNIT[unit]);
}

function written(settings: BudgetSettings, { kind, name }: Owner): Caps {
  if (name === undefined) return settings;
  const byName = kind === 'agent' ? settings.agents : settings.workflows;
  return (Object.hasOwn(byName, name) && byName[name]) || {};
}

function tableOf({ kind, name }: Owner): string {
  if (name === undefined) return '[heart]';
  return `[heart.${kind}s.${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}]`;
}

function listCaps(owner: Owner, caps: Caps, place: string, nowMs: number): Cap[] {
  const listed: Cap[] = [];
  for (const period of ['call', ...SPANS] as const) {
    for (const unit of UNITS) {
      const limit = caps[`${period}_${unit}`];
      if (limit === undefined) continue;
      const over = period !== 'call' && {
        account: accountOf(owner, period, nowMs),
        renewsAt: renewalOf(period, nowMs),
      };
      listed.push({
        owner,
        period,
        unit,
        limit: whole(limit, unit),
        ...over,
        setting: `${period}_${unit} ${place}`,
      });
    }
  }
  return listed;
}

/** The owner's caps in config.toml, but for those on runs. */
export function standingCaps(settings: BudgetSettings, owner: Owner, nowMs: number): Cap[] {
  return listCaps(owner, written(settings, owner), `under ${tableOf(owner)} in config.toml`, nowMs);
}

/** A raise stands above all. Otherwise the strictest holds, and config.toml speaks of outermost runs only. */
export function runLimits(
  settings: BudgetSettings,
  spender: Spender,
  run: RunBudget,
  raised: Limits,
): Limits {
  const isOutermost = (spender.runs?.[0] ?? run).id === run.id;
  const standing = isOutermost ? ownersOf(spender).map((owner) => written(settings, owner)) : [];
  const limits: Limits = {};
  for (const unit of UNITS) {
    const stated = [run.limits?.[unit], ...standing.map((caps) => caps[`run_${unit}`])];
    const limit = raised[unit] ?? Math.min(...stated.map((each) => each ?? Infinity));
    if (limit < Infinity) limits[unit] = limit;
  }
  return limits;
}

/** Every cap on a spender's next call. `runs` have their `runLimits`, of which the spine keeps the minutes. */
export function capsOn(
  spender: Spender,
  runs: readonly RunBudget[],
  settings: BudgetSettings,
  nowMs: number,
): Cap[] {
  const { enabled = true, ceiling } = settings.token_budget;
  const caps = [
    ...ownersOf(spender).flatMap((owner) => standingCaps(settings, owner, nowMs)),
    ...listCaps({ kind: 'agent', name: spender.agent }, spender.caps ?? {}, "in the program's budget", nowMs),
  ];
  if (enabled && ceiling !== undefined) {
    const setting = 'ceiling under [heart.token_budget] in config.toml';
    caps.push({ owner: { kind: 'all' }, period: 'call', unit: 'tokens', limit: ceiling, setting });
  }
  for (const { id, limits } of runs) {
    const owner = { kind: 'run', name: id } as const;
    for (const unit of ['usd', 'tokens'] as const) {
      const limit = limits?.[unit];
      if (limit !== undefined)
        caps.push({
          owner,
          period: 'run',
          unit,
          limit: whole(limit, unit),
          account: accountOf(owner, 'total', nowMs),
        });
    }
  }
  return caps;
}
