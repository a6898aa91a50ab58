import { ORGAN_NAMES, type Output } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import { formatUsd } from '../../protocol/units.ts';
import type { Pruned, Pruning } from '../../protocol/upkeep.ts';
import { indent, type Presenters, paint, paragraphs, plain, table, titled } from './text.ts';

type Report = Output<'heart.gc'>;

function size(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

function presentOrgans(organs: Report['organs'], isDry: boolean | undefined): string {
  const rows = organs.flatMap(({ organ, removed }) =>
    removed
      .filter((each) => each.count > 0)
      .map(({ what, count, bytes }) => [organ, what, String(count), bytes === undefined ? '' : size(bytes)]),
  );
  const headings = ['ORGAN', isDry ? 'WOULD REMOVE' : 'REMOVED', 'COUNT', 'SIZE'];
  const remarks = organs.flatMap(({ organ, notes, error }) => [
    ...notes.map((note) => `${paint('yellow', '!')} ${organ}: ${plain(note)}`),
    ...(error ? [`${paint('red', '✗')} ${organ}: ${plain(error.message)}`] : []),
    ...(error?.hint ? [indent(plain(error.hint), '    ')] : []),
  ]);
  return paragraphs(
    titled(headings, rows) || `Nothing ${isDry ? 'would be' : 'was'} removed.`,
    remarks.join('\n'),
  );
}

function presentRetention({ runs_days, payloads_days, charges_days }: Report['retention']): string {
  const span = (days: number | null): string => (days === null ? 'ever' : count(days, 'day'));
  const isShorter = payloads_days !== null && payloads_days < (runs_days ?? Infinity);
  const payloads = isShorter ? `their large payloads for ${span(payloads_days)}, ` : '';
  return paragraphs(
    `Runs are kept for ${span(runs_days)}, ${payloads}and charges for ${span(charges_days)}.`,
    runs_days === null &&
      'To remove old runs, set runs_days under [heart.retention], or give heart gc --max-age-days.',
  );
}

const presentOne =
  (organ: string) =>
  (pruned: Pruned, { dry_run }: Partial<Pruning>): string =>
    presentOrgans([{ organ, ...pruned }], dry_run);

export const upkeepPresenters: Presenters = {
  'heart.status': ({ spent_today_usd, open_breakers, next_clean_up_at, retention }) =>
    paragraphs(
      table([
        ['Spent today', formatUsd(spent_today_usd)],
        ['Open breakers', plain(open_breakers.join(', ')) || 'none'],
        [
          'Next clean-up',
          next_clean_up_at ?? 'none: it needs serve or the mesh, with [heart.schedule] enabled',
        ],
      ]),
      presentRetention(retention),
    ),
  'heart.gc': ({ organs, dry_run, retention }) =>
    paragraphs(presentOrgans(organs, dry_run), presentRetention(retention)),
  ...Object.fromEntries(ORGAN_NAMES.map((organ) => [`${organ}.prune`, presentOne(organ)])),
};
