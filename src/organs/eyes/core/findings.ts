import { count } from '../../../protocol/count.ts';
import type { Comparison } from '../../../protocol/eyes.ts';
import type { Size } from '../../../protocol/pages.ts';
import { changesBetween, touches } from './changes.ts';
import type { Element } from './elements.ts';
import type { Region } from './regions.ts';

export type Findings = Omit<Comparison, 'name' | 'before' | 'after'>;
type Side = Size & { elements?: readonly Element[] };

const [SUMMARY_LINES, MOST_CHANGES, ELEMENTS_IN_REGION] = [8, 100, 3];

export const sizeOf = ({ width, height }: Size): string => `${width}x${height}`;

export const NO_BASELINE: Findings = {
  changed: true,
  summary: 'There is no baseline yet',
  changed_pixels: 0,
  changed_percent: 0,
  regions: [],
  changes: [],
};

/** Elements are told of only if both screenshots have them. */
export function findingsOf(before: Side, after: Side, regions: readonly Region[]): Findings {
  const picture = {
    width: Math.max(before.width, after.width),
    height: Math.max(before.height, after.height),
  };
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
  const summary = [
    ...lines.slice(0, SUMMARY_LINES),
    lines.length > SUMMARY_LINES && `and ${lines.length - SUMMARY_LINES} more`,
    sizeOf(before) !== sizeOf(after) && `The size changed from ${sizeOf(before)} to ${sizeOf(after)}`,
  ];
  return {
    changed: lines.length > 0,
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
    changes: changes
      .slice(0, MOST_CHANGES)
      .map(({ boxes: [box], element, selector, what }) => ({ element, selector, what, box })),
  };
}
