import { count } from '../../../protocol/count.ts';
import type { Comparison, Shot } from '../../../protocol/eyes.ts';
import { enclosing, inQuotes, type Size } from '../../../protocol/pages.ts';
import { changesBetween, touches } from './changes.ts';
import type { Snapshot } from './elements.ts';
import type { Region } from './regions.ts';

export type Findings = Omit<Comparison, 'name' | 'before' | 'after'>;
type Side = Size & Partial<Snapshot>;

const [SUMMARY_LINES, MOST_CHANGES, ELEMENTS_IN_REGION] = [8, 100, 3];

const [SUMMARY_ERRORS, ERROR_LENGTH] = [3, 160];

export const sizeOf = ({ width, height }: Size): string => `${width}x${height}`;

export const NO_BASELINE: Findings = {
  changed: true,
  summary: 'There is no baseline yet',
  changed_pixels: 0,
  changed_percent: 0,
  regions: [],
  changes: [],
  new_errors: [],
};

/** In a form that stays the same from one copy of an app to the next: an address has no server and no query. */
export function errorsOf({
  console_errors,
  failed_requests,
}: Pick<Shot, 'console_errors' | 'failed_requests'>): string[] {
  const errors = [...console_errors, ...failed_requests.map(({ url, reason }) => `${url} failed: ${reason}`)];
  return errors.map((error) =>
    error.replace(/\n.*/s, '').replace(/\b(?:http|ws)s?:\/\/[^/\s]+([^?\s]*)\S*/g, '$1'),
  );
}

/** A request's id, a timestamp or a bundle's hash does not make an old error a new one. A status does. */
const withoutIds = (error: string): string =>
  error.replace(/\b[\da-f-]{8,}\b/gi, (word) => (/\d/.test(word) ? '' : word));

/** Elements are told of only if both screenshots have them. */
export function findingsOf(before: Side, after: Side, regions: readonly Region[]): Findings {
  const picture = enclosing(before, after);
  const changes =
    before.elements && after.elements
      ? changesBetween(before.elements, after.elements, regions, picture)
      : [];
  const pixels = regions.reduce((sum, region) => sum + region.pixels, 0);
  const lines =
    changes.length > 0
      ? changes.map(({ element, what }) => `${element} ${what}`)
      : regions.map(
          (region) =>
            `${count(region.pixels, 'pixel')} changed in ${sizeOf(region)} at ${region.x},${region.y}`,
        );
  const known = before.errors?.map(withoutIds);
  const new_errors = [
    ...new Set(known && after.errors?.filter((error) => !known.includes(withoutIds(error)))),
  ];
  const summary = [
    ...new_errors.slice(0, SUMMARY_ERRORS).map((error) => `New error: ${inQuotes(error, ERROR_LENGTH)}`),
    ...lines.slice(0, SUMMARY_LINES),
    lines.length > SUMMARY_LINES && `and ${lines.length - SUMMARY_LINES} more`,
    sizeOf(before) !== sizeOf(after) && `The size changed from ${sizeOf(before)} to ${sizeOf(after)}`,
  ];
  return {
    changed: lines.length + new_errors.length > 0,
    summary: summary.filter(Boolean).join('\n') || 'Nothing changed',
    changed_pixels: pixels,
    changed_percent: Number(((100 * pixels) / (picture.width * picture.height)).toPrecision(3)),
    regions: regions.map((region) => ({
      ...region,
      elements: changes
        .filter((change) => touches(change, region))
        .slice(0, ELEMENTS_IN_REGION)
        .map(({ element }) => element),
    })),
    changes: changes.slice(0, MOST_CHANGES).map(({ boxes: [box], ...change }) => ({ ...change, box })),
    new_errors,
  };
}
