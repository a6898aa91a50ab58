import { groupBy } from '../../../../protocol/group.ts';
import {
  type Gap,
  type Place,
  type Release,
  type ScanResult,
  severity,
  type Vulnerability,
} from '../../../../protocol/scan.ts';
import { type Advisory, fixedVersion, namesOf } from './advisory.ts';
import { keyOf } from './ecosystems.ts';
import { rate } from './severity.ts';

const MAX_SUMMARY = 200;

/** What a project pins. */
export interface Inventory {
  files: string[];
  /** Each release once, by `keyOf`. */
  packages: Map<string, { release: Release; locations: Place[] }>;
  gaps: Gap[];
}

/** What a database knows about those releases. */
export interface Answer {
  matches: { release: Release; record: Advisory }[];
  gaps: Gap[];
}

/** Records that share a name, even through others, tell of one vulnerability. */
function* aliasGroups(records: readonly Advisory[]): Iterable<Advisory[]> {
  const byName = groupBy(records, namesOf);
  for (const first of records) {
    if (!byName.has(first.id)) continue;
    const group = new Set([first]);
    for (const record of group) {
      for (const name of namesOf(record)) {
        for (const other of byName.get(name) ?? []) group.add(other);
        byName.delete(name);
      }
    }
    yield [...group].sort((a, b) => (a.id < b.id ? -1 : 1));
  }
}

function findingOf(records: Advisory[], release: Release, locations: Place[]): Vulnerability {
  const id = records[0]?.id ?? '';
  const summary =
    records.find((each) => each.summary)?.summary ?? records.find((each) => each.details)?.details;
  return {
    id,
    aliases: [...new Set(records.flatMap(namesOf))].filter((name) => name !== id).sort(),
    package: release,
    ...rate(records, release),
    summary: (summary ?? '').replace(/\s+/g, ' ').trim().slice(0, MAX_SUMMARY).toWellFormed(),
    fixed: fixedVersion(records, release),
    url: `https://osv.dev/vulnerability/${encodeURIComponent(id)}`,
    locations,
  };
}

function gravestFirst(a: Vulnerability, b: Vulnerability): number {
  const rank = (finding: Vulnerability): number => severity.options.indexOf(finding.severity);
  const label = (finding: Vulnerability): string => `${keyOf(finding.package)} ${finding.id}`;
  return rank(a) - rank(b) || (label(a) < label(b) ? -1 : 1);
}

/** A finding stands whatever else went unchecked. Without one, any gap makes the result unknown. */
export function conclude({ files, packages, gaps: unread }: Inventory, answer: Answer): ScanResult {
  const current = answer.matches.filter(({ record }) => !record.withdrawn);
  const byRelease = groupBy(current, ({ release }) => [keyOf(release)]);
  const findings = [...packages].flatMap(([key, { release, locations }]) => {
    const records = (byRelease.get(key) ?? []).map(({ record }) => record);
    return [...aliasGroups(records)].map((group) => findingOf(group, release, locations));
  });
  const gaps = [...answer.gaps, ...unread];
  return {
    status: findings.length > 0 ? 'vulnerable' : gaps.length > 0 ? 'unknown' : 'clean',
    findings: findings.sort(gravestFirst),
    package_count: packages.size,
    files,
    gaps,
  };
}
