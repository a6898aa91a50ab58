import { OverBudget } from '../../../protocol/budgets.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import { formatAmount, formatDuration } from '../../../protocol/units.ts';
import { type Amounts, amountsOf, type Charge } from './accounts.ts';
import { type Cap, inUnit } from './caps.ts';

/** A call with less time than this would only be cut off, and charged in full. */
const LEAST_MS = 1000;

/** A cap, what is gone of it, and what calls under way may still take. */
export type Standing = Cap & { spent: number; held: number };

export type Ruling =
  /** `timeCap` is the cap that leaves the call the least time, if any does. */
  | { verdict: 'go'; ms: number; timeCap?: Standing }
  /** It may fit once the calls under way have settled. */
  | { verdict: 'wait' }
  | { verdict: 'refuse'; error: AutonomicError };

export function standingOf(
  cap: Cap,
  spent: (account: string) => Amounts,
  holds: readonly Charge[],
): Standing {
  const { account, unit } = cap;
  if (account === undefined) return { ...cap, spent: 0, held: 0 };
  const held = holds.reduce(
    (sum, hold) => sum + (hold.accounts.includes(account) ? amountsOf(hold)[unit] : 0),
    0,
  );
  return { ...cap, spent: spent(account)[unit], held };
}

function leftOf({ limit, spent }: Standing): number {
  return Math.max(0, limit - spent);
}

function nameOf({ owner: { kind, name }, period }: Cap): string {
  if (period === 'run') return `the budget of run ${name}`;
  const budget = period === 'call' ? 'the budget for one call' : `the ${period} budget`;
  return name === undefined ? budget : `${budget} of ${kind} ${name}`;
}

/** Waiting helps only a call that fits a whole new period. */
function renewalFor(cap: Cap, need: number): number | undefined {
  return need <= cap.limit ? cap.renewsAt : undefined;
}

function overBudget(cap: Standing, need: number, message: string): OverBudget {
  const { unit, owner, setting, spent } = cap;
  const renewsAt = renewalFor(cap, need);
  const enough = Math.ceil(inUnit(spent + need, unit) * 100) / 100;
  const remedies = [
    setting
      ? `Raise ${setting}${unit === 'minutes' ? '' : ` to ${enough} or more`}.`
      : `Raise it to ${enough} ${unit} for this call, and more for any after it: autonomic resume ${owner.name} --budget ${unit}=${enough}`,
    renewsAt && `It begins anew at ${new Date(renewsAt).toISOString().replace(':00.000', '')}.`,
  ];
  return new OverBudget('over_budget', message, { hint: remedies.filter(Boolean).join(' '), renewsAt });
}

function shortfall(cap: Standing, need: number, { model, output_tokens }: Charge): OverBudget {
  const say = (amount: number): string => formatAmount(inUnit(amount, cap.unit), cap.unit);
  const state =
    cap.spent === 0 ? `is ${say(cap.limit)}` : `has ${say(leftOf(cap))} left of ${say(cap.limit)}`;
  const want = cap.unit === 'minutes' ? 'time' : `up to ${say(need)} (with max_tokens at ${output_tokens})`;
  return overBudget(
    cap,
    need,
    `The next call to the model "${model}" needs ${want}, and ${nameOf(cap)} ${state}`,
  );
}

function unpriced({ model }: Charge, cap: Cap): AutonomicError {
  const message = `The model "${model}" has no known price, so ${nameOf(cap)} cannot be kept`;
  return new AutonomicError('unknown_price', message, {
    hint: 'Give it usd_per_million_input and usd_per_million_output. For a model that is free, make both 0.',
  });
}

/** Whether a call fits every cap even if it, and every call under way, takes the most that it can. */
export function rule(worst: Charge, standings: readonly Standing[]): Ruling {
  const onMoney = standings.find(({ unit }) => unit === 'usd');
  if (onMoney && worst.nanos === null) return { verdict: 'refuse', error: unpriced(worst, onMoney) };

  // Time differs from money and tokens: a call can be given less of it than it asks for, and be held to that.
  const [timeCap] = standings.filter(({ unit }) => unit === 'minutes').sort((a, b) => leftOf(a) - leftOf(b));
  const ms = Math.min(worst.ms, timeCap ? leftOf(timeCap) : Infinity);
  const needs = { ...amountsOf(worst), minutes: Math.min(worst.ms, LEAST_MS) };
  const endOf = (cap: Cap): number => renewalFor(cap, needs[cap.unit]) ?? Number.MAX_VALUE;
  const [longest] = standings
    .filter((cap) => needs[cap.unit] > leftOf(cap))
    .sort((a, b) => endOf(b) - endOf(a));
  if (longest) return { verdict: 'refuse', error: shortfall(longest, needs[longest.unit], worst) };

  const takes = { ...needs, minutes: ms };
  const isCrowded = standings.some((cap) => takes[cap.unit] > 0 && takes[cap.unit] + cap.held > leftOf(cap));
  return isCrowded ? { verdict: 'wait' } : { verdict: 'go', ms, timeCap };
}

/** Why a call ends that has used all the time that it was given. */
export function outOfTime(cap: Standing, ms: number): AutonomicError {
  const message = `The call was stopped after ${formatDuration(ms)}`;
  if (ms < leftOf(cap)) return new AutonomicError('timeout', message);
  return overBudget({ ...cap, spent: cap.limit }, LEAST_MS, `${message}, when it had used up ${nameOf(cap)}`);
}
