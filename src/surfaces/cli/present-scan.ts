import { count } from '../../protocol/count.ts';
import { describeGap, describeScan, type Gap, type ScanResult, type Severity } from '../../protocol/scan.ts';
import { type Colour, clip, indent, type Presenters, paint, paragraphs, table, titled } from './text.ts';

const SEVERITY_COLOURS: Record<Severity, Colour> = {
  critical: 'red',
  high: 'red',
  medium: 'yellow',
  low: 'dim',
  unknown: 'yellow',
};
const STATUS_COLOURS = { clean: 'green', vulnerable: 'red', unknown: 'yellow' } as const;
const GAPS_SHOWN = 20;

/** Every cell comes from a file or the database, so each is held to one inert line. */
function cell(text: string): string {
  return clip(text, 120);
}

function presentGaps(gaps: readonly Gap[]): string {
  const lines = gaps.slice(0, GAPS_SHOWN).map((gap) => clip(describeGap(gap), 500));
  if (gaps.length > GAPS_SHOWN) lines.push(`And ${gaps.length - GAPS_SHOWN} more. --json lists them all.`);
  return lines.length === 0 ? '' : `${paint('yellow', 'Not checked:')}\n${indent(lines.join('\n'))}`;
}

export function presentScan(result: ScanResult): string {
  const hasManyFiles = result.files.length > 1;
  const rows = result.findings.map(
    ({ severity, package: { name, version }, fixed, id, locations, summary }) => [
      paint(SEVERITY_COLOURS[severity], severity),
      ...[name, version, fixed ?? '-', id].map(cell),
      ...(hasManyFiles ? [cell(locations.map(({ file }) => file).join(', '))] : []),
      cell(summary),
    ],
  );
  return paragraphs(
    titled(
      ['SEVERITY', 'PACKAGE', 'VERSION', 'FIXED IN', 'ID', ...(hasManyFiles ? ['FILE'] : []), 'SUMMARY'],
      rows,
    ),
    presentGaps(result.gaps),
    paint(STATUS_COLOURS[result.status], describeScan(result)),
  );
}

/** JSON leaves some characters as they are that a terminal obeys. */
function asciiJson(value: unknown): string {
  const escaped = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, 2).replace(/[^\n -~]/g, escaped);
}

export const scanPresenters: Presenters = {
  'immune.lockfiles': ({ lockfiles }) =>
    table(Object.entries(lockfiles).map(([file, hash]) => [hash || 'unreadable', cell(file)])) ||
    'No lockfiles.',
  'immune.deps': ({ packages, files, gaps }) =>
    paragraphs(
      titled(
        ['ECOSYSTEM', 'PACKAGE', 'VERSION'],
        packages.map(({ ecosystem, name, version }) => [ecosystem, name, version].map(cell)),
      ),
      presentGaps(gaps),
      `${count(packages.length, 'package')} from ${count(files.length, 'file')}`,
    ),
  'immune.scan': (result) => (result.sarif ? asciiJson(result.sarif) : presentScan(result)),
};
