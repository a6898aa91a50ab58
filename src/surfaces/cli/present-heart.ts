import type { Output } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import type { UsageReport } from '../../protocol/heart.ts';
import { formatAmount, formatDuration, formatUsd } from '../../protocol/units.ts';
import { clip, inert, type Presenters, paint, paragraphs, table, titled } from './text.ts';

const MOST_ROWS = 31;
const STATES = {
  closed: paint('green', 'closed'),
  open: paint('red', 'open'),
  half_open: paint('yellow', 'half open'),
};

function timeUntil(time: string): string {
  return formatDuration(Math.max(1000, Date.parse(time) - Date.now()));
}

/** The four breakdowns as one table, so that their columns line up. */
function breakdowns({ by_day, by_workflow, by_agent, by_model }: UsageReport): string {
  const parts = { DAY: by_day.toReversed(), WORKFLOW: by_workflow, AGENT: by_agent, MODEL: by_model };
  const rows = Object.entries(parts).flatMap(([title, all]) => {
    const shown = all
      .slice(0, MOST_ROWS)
      .map((row) => [
        clip(row.name, 40),
        row.unpriced === row.calls ? 'unknown' : formatUsd(row.usd),
        ...[row.calls, row.input_tokens, row.output_tokens].map((figure) => figure.toLocaleString('en')),
        formatAmount(row.minutes, 'minutes'),
      ]);
    const headings = [title, 'COST', 'CALLS', 'TOKENS IN', 'OUT', 'TIME'].map((heading) =>
      paint('dim', heading),
    );
    const rest = all.length > MOST_ROWS ? [[`${all.length - MOST_ROWS} more in --json`]] : [];
    return all.length === 0 ? [] : [headings, ...shown, ...rest, []];
  });
  return table(rows).trimEnd();
}

/** Nothing for a budget that begins anew before it runs out. */
function daysLeftOf({ days_left, renews_at }: UsageReport['budgets'][number]): number | null {
  return renews_at && Date.now() + (days_left ?? 0) * 86_400_000 > Date.parse(renews_at) ? null : days_left;
}

function summary({ since, total, burn_usd_per_day, budgets }: UsageReport): string {
  const from = `since ${since.slice(0, 10)} (UTC)`;
  if (total.calls === 0) return `No model was called ${from}.`;
  const days = Math.min(
    ...budgets.map((budget) => (budget.scope === 'all' ? (daysLeftOf(budget) ?? Infinity) : Infinity)),
  );
  const lasts =
    days === Infinity ? '' : ` At that rate, what is left of the budget lasts ${count(days, 'day')}.`;
  return [
    `${paint('bold', formatUsd(total.usd))} in ${count(total.calls, 'call')} ${from}.`,
    `Burn: ${formatUsd(burn_usd_per_day)} a day.${lasts}`,
    total.unpriced > 0 && `Left out of the cost, for want of a price: ${count(total.unpriced, 'call')}.`,
    total.lost > 0 && `Charged the worst case, for want of an outcome: ${count(total.lost, 'call')}.`,
  ]
    .filter(Boolean)
    .join('\n');
}

function presentUsage(report: UsageReport): string {
  const budgets = report.budgets.map((budget) => {
    const { scope, name, period, unit, limit, spent, held, left, renews_at } = budget;
    return [
      name === undefined ? period : `${period}, ${scope} ${clip(name, 30)}`,
      ...[limit, spent, held].map((amount) => formatAmount(amount, unit)),
      paint(left > 0 ? 'green' : 'red', formatAmount(left, unit)),
      `${daysLeftOf(budget) ?? '-'}`,
      renews_at ? `in ${timeUntil(renews_at)}` : 'never',
    ];
  });
  const balances = report.balances.map(({ agent, mode, usd, days_left }) => [
    clip(agent, 40),
    formatUsd(usd),
    mode,
    `${days_left ?? '-'}`,
  ]);
  return paragraphs(
    summary(report),
    titled(['BUDGET', 'LIMIT', 'SPENT', 'RESERVED', 'LEFT', 'DAYS LEFT', 'RENEWS'], budgets) ||
      'config.toml sets no daily, monthly or total budget. For one, put daily_usd = 5 under [heart].',
    titled(['AGENT', 'BALANCE', 'MODE', 'DAYS LEFT'], balances),
    breakdowns(report),
  );
}

function presentBreakers({ breakers }: Output<'heart.breakers'>): string {
  const rows = breakers.map(({ name, state, failures, cause, probe_at }) => [
    clip(name, 60),
    STATES[state],
    `${failures}`,
    probe_at === undefined ? '-' : state === 'open' ? `in ${timeUntil(probe_at)}` : 'next call',
    clip(cause, 200),
  ]);
  return (
    titled(['BREAKER', 'STATE', 'FAILURES', 'PROBE', 'LAST FAILURE'], rows) || 'Every breaker is closed.'
  );
}

export const heartPresenters: Presenters = {
  'heart.usage': presentUsage,
  'heart.record_usage': ({ id, usd, duplicate }) => {
    if (duplicate) return `The call ${inert(id)} was recorded before, so it was not charged again.`;
    return usd === null
      ? 'Recorded the tokens. The price is not known: give it with --usd.'
      : `Charged ${formatUsd(usd)}.`;
  },
  'heart.breakers': presentBreakers,
  'heart.reset': ({ reset }) =>
    reset.length === 0 ? 'Every breaker is closed.' : `Closed ${inert(reset.join(', '))}.`,
};
