import { describe, expect, test } from 'vitest';
import { advisory, affects } from './advisory.ts';
import { keyOf } from './ecosystems.ts';
import { conclude } from './findings.ts';

const RELEASE = { ecosystem: 'npm', name: 'a', version: '1.5.0' };
const NETWORK_TAKEOVER = 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H';

/** Events are written `introduced=1.0.0 fixed=2.0.0`. */
function record(events = 'introduced=0', { about = RELEASE, versions = [], ...fields } = {}) {
  const ranges = [
    { type: 'GIT', events: [{ introduced: '0' }, { fixed: 'abcdef' }] },
    { type: 'ECOSYSTEM', events: events.split(' ').map((event) => Object.fromEntries([event.split('=')])) },
  ];
  return advisory.parse({ id: 'X-1', affected: [{ package: about, versions, ranges }], ...fields });
}

function scan(records, gaps = []) {
  const packages = new Map([[keyOf(RELEASE), { release: RELEASE, locations: [] }]]);
  return conclude(
    { files: [], packages, gaps },
    { matches: records.map((each) => ({ release: RELEASE, record: each })), gaps: [] },
  );
}

describe('a range', () => {
  test.each([
    ['introduced=0', true],
    ['introduced=1.5.0', true],
    ['introduced=1.10.0', false],
    ['introduced=0 fixed=1.5.0', false],
    ['introduced=0 fixed=1.5.1-rc.1', true],
    ['introduced=0 last_affected=1.5.0', true],
    ['introduced=0 last_affected=1.4.9', false],
    ['last_affected=1.0.0 introduced=1.0.0', false],
    ['introduced=1.2.0 fixed=1.2.0 introduced=0', true],
    ['fixed=3.0.0 introduced=2.0.0 fixed=1.1.0 introduced=1.0.0', false],
    ['introduced=0 limit=1.5.0', false],
    ['introduced=0 limit=1.0.0 limit=2.0.0', true],
    ['introduced=0 limit=*', true],
    ['introduced=0 fixed=soon', undefined],
  ])('%s holds 1.5.0: %s', (events, expected) => {
    expect(affects(record(events), RELEASE)).toBe(expected);
  });

  test('is about one package of one ecosystem', () => {
    const others = [
      { ecosystem: 'PyPI', name: 'a' },
      { ecosystem: 'npm', name: 'b' },
    ];
    expect(others.map((about) => affects(record('introduced=0', { about }), RELEASE))).toEqual([
      false,
      false,
    ]);
  });

  test('in Python goes by the normal name and by PEP 440', () => {
    const about = { ecosystem: 'PyPI', name: 'Zope.Interface' };
    const flaw = record('introduced=2.0 fixed=2.1', { about, versions: ['1.0'] });
    const versions = ['1.0.0', '1.0+cpu', '2.1rc1', '2.0.dev1', '2.1.post1'];
    expect(versions.map((version) => affects(flaw, { ...about, name: 'zope-interface', version }))).toEqual([
      true,
      true,
      true,
      false,
      false,
    ]);
  });
});

describe('findings', () => {
  test('merge aliases in both directions and through others, but not upstream records', () => {
    const { findings } = scan([
      record(undefined, { id: 'PYSEC-1', aliases: ['CVE-1'] }),
      record(undefined, { id: 'GO-1' }),
      record(undefined, { id: 'GHSA-1', aliases: ['CVE-1', 'GO-1'] }),
      record(undefined, { id: 'OTHER-1', upstream: ['CVE-1'], related: ['GO-1'] }),
      record(undefined, { id: 'GONE-1', withdrawn: '2025-01-01T00:00:00Z' }),
    ]);
    expect(findings.map(({ id, aliases }) => [id, ...aliases])).toEqual([
      ['GHSA-1', 'CVE-1', 'GO-1', 'PYSEC-1'],
      ['OTHER-1'],
    ]);
  });

  test.each([
    [['introduced=0 fixed=1.0.1 introduced=1.4.0 fixed=1.6.0 introduced=2.0.0 fixed=2.1.0'], '1.6.0'],
    [['introduced=0 fixed=1.6.0', 'introduced=0 fixed=1.10.0'], '1.10.0'],
    [['introduced=0', 'introduced=0 fixed=1.6.0'], '1.6.0'],
    [['introduced=0 last_affected=1.9.0'], null],
  ])('of %j are fixed in %s', (ranges, fixed) => {
    expect(scan(ranges.map((events) => record(events))).findings).toMatchObject([{ fixed }]);
  });

  test.each([
    [{ severity: [{ score: `${NETWORK_TAKEOVER}/E:U` }] }, 'critical', 9.8],
    [
      { severity: [{ score: 'CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N/E:U' }] },
      'high',
      8.7,
    ],
    [{ severity: [{ score: '__proto__' }, { score: NETWORK_TAKEOVER }] }, 'critical', 9.8],
    [{ severity: [{ score: 'AV:N/AC:L/Au:N/C:N/I:N/A:P' }] }, 'medium', 5],
    [
      { severity: [{ score: 'CVSS:3.1/AV:N' }], database_specific: { severity: 'MODERATE' } },
      'medium',
      undefined,
    ],
    [{ id: 'MAL-2025-1' }, 'critical', undefined],
    [{ severity: null, database_specific: { severity: 3 } }, 'unknown', undefined],
  ])('with %j are %s', (fields, severity, score) => {
    const [finding] = scan([record(undefined, fields)]).findings;
    expect([finding.severity, finding.score]).toEqual([severity, score]);
  });

  test('come gravest first, and stand beside a gap, which otherwise makes the scan unknown', () => {
    const gaps = [{ kind: 'unreadable', message: 'cut' }];
    const { status, findings } = scan(
      [record(), record(undefined, { id: 'Z-1', severity: [{ score: NETWORK_TAKEOVER }] })],
      gaps,
    );
    expect([status, ...findings.map(({ id }) => id)]).toEqual(['vulnerable', 'Z-1', 'X-1']);
    expect([scan([], gaps).status, scan([]).status]).toEqual(['unknown', 'clean']);
  });
});
