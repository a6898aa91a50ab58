import cvss from 'ae-cvss-calculator';
import { type Release, type Severity, severity } from '../../../../protocol/scan.ts';
import { type Advisory, namesOf, partsAbout } from './advisory.ts';

/** The lowest CVSS score of each severity. */
export const FLOORS: Partial<Record<Severity, number>> = { critical: 9, high: 7, medium: 4, low: 0 };

/** The calculator throws or prints on what has another shape. */
const VECTOR = /^\(?(CVSS:\d\.\d\/)?([a-z]{1,3}:[a-z]{1,5}\b\/?){1,40}\)?$/i;

function baseScore(text: string): number[] {
  const vector = VECTOR.test(text.trim()) ? cvss.fromVector(text) : undefined;
  if (!vector?.isBaseFullyDefined()) return [];
  const { baseMetricsOnly, base } = vector.calculateScores();
  return [baseMetricsOnly ?? base];
}

/** By the highest CVSS score in the records, or else by their gravest label. Malware is always critical. */
export function rate(records: readonly Advisory[], release: Release): { severity: Severity; score?: number } {
  const parts = records.flatMap((record) => partsAbout(record, release));
  if (records.flatMap(namesOf).some((name) => name.startsWith('MAL-'))) return { severity: 'critical' };
  const [score] = [...records, ...parts]
    .flatMap((holder) => holder.severity.flatMap(({ score: vector }) => baseScore(vector)))
    .sort((a, b) => b - a);
  if (score !== undefined)
    return { severity: severity.options.find((level) => score >= (FLOORS[level] ?? 0)) ?? 'unknown', score };
  const labels = [
    ...[...records, ...parts].map((holder) => holder.database_specific),
    ...parts.map((part) => part.ecosystem_specific),
  ].map((label) => label?.severity?.toLowerCase().replace('moderate', 'medium'));
  return { severity: severity.options.find((level) => labels.includes(level)) ?? 'unknown' };
}
