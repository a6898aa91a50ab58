import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openEmbedded } from '../src/wiring/embedded.ts';
import { fakeOsv, osvArchive, record } from './support/fake-osv.ts';
import { npmLock } from './support/lockfiles.ts';
import { project } from './support/project.ts';

const FLAW = record('GHSA-1', 'left-pad', {
  fixed: '1.3.0',
  aliases: ['CVE-1'],
  severity: [{ type: 'CVSS_V3', score: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H' }],
});
const VULNERABLE = { 'package-lock.json': npmLock({ 'left-pad': '1.0.0', sound: '1.0.0' }) };
const SOUND = { 'package-lock.json': npmLock({ 'left-pad': '1.3.0' }) };

async function online(files, records = [FLAW], options?) {
  const osv = await fakeOsv(records, options);
  const place = project(files, { config: osv.config });
  return { ...place, osv, scan: (...words) => place.json('immune', 'scan', ...words) };
}

function withWrongChecksum(archive) {
  archive[archive.indexOf('PK\x01\x02') + 16] ^= 1;
  return archive;
}

describe('immune deps', () => {
  const deps = (place, ...words) => place.json('immune', 'deps', ...words);

  test('lists each release of a project once, and leaves out what is installed', async () => {
    const place = project({
      ...SOUND,
      'web/package-lock.json': SOUND['package-lock.json'],
      'api/requirements/dev.txt': '\ufeff-r ../base.in\r\n',
      'api/base.in': 'Flask==3.0\n-r requirements/dev.txt',
      'node_modules/x/package-lock.json': npmLock({ theirs: '1.0.0' }),
      'env/pyvenv.cfg': '',
      'env/requirements.txt': 'theirs==1.0',
    });
    symlinkSync('.', join(place.cwd, 'loop'));
    expect(await deps(place)).toEqual({
      code: 0,
      packages: [
        { ecosystem: 'PyPI', name: 'flask', version: '3.0' },
        { ecosystem: 'npm', name: 'left-pad', version: '1.3.0' },
      ],
      files: ['api/requirements/dev.txt', 'package-lock.json', 'web/package-lock.json', 'api/base.in'],
      gaps: [],
    });
    expect((await place.cli('immune', 'deps', 'api/base.in')).stdout).toMatch(
      /PyPI +flask +3\.0\n\n1 package from 2 files/,
    );
  });

  test.each([
    ['no lockfile', {}, 'no_lockfile'],
    ['a manifest that nothing pins', { ...SOUND, 'Cargo.toml': '[dependencies]' }, 'no_lockfile'],
    [
      'a lockfile only in a sibling folder',
      { 'a/requirements.txt': 'six==1.0', 'b/pyproject.toml': 'dependencies = []' },
      'no_lockfile',
    ],
    ["another tool's lockfile", { ...SOUND, 'Gemfile.lock': '' }, 'unsupported'],
    ['a missing include', { 'requirements.txt': '-r gone.txt' }, 'unreadable'],
    ['UTF-16', { 'requirements.txt': Buffer.from('\ufeffsix==1.0', 'utf16le') }, 'unreadable'],
  ])('cannot tell for a project with %s', async (_, files, kind) => {
    expect(await deps(project(files))).toMatchObject({ code: 4, gaps: [{ kind }] });
  });

  test('refuses a path that is missing or no lockfile', async () => {
    const place = project({ 'package.json': {} });
    expect(await deps(place, 'gone')).toMatchObject({ code: 2, error: { code: 'not_found' } });
    expect(await deps(place, 'package.json')).toMatchObject({ code: 2, error: { code: 'invalid_input' } });
  });

  test('is not led to a secret by a link or an include, nor held up by a pipe', async () => {
    const place = project({ '../token': 's3cret', 'requirements.txt': '-r ../token' });
    symlinkSync('../token', join(place.cwd, 'dev-requirements.txt'));
    execFileSync('mkfifo', [join(place.cwd, 'yarn.lock')]);
    const result = await deps(place);
    expect(result.gaps.map(({ kind }) => kind)).toEqual(Array(3).fill('unreadable'));
    expect(JSON.stringify(result)).not.toContain('s3cret');
  });

  test('keeps an agent to its workspace', async () => {
    const place = project({
      '../requirements.txt': 'private==1.0',
      'requirements.txt': '-r ../requirements.txt',
    });
    const wiring = openEmbedded({ home: place.home, warn: () => {} });
    const caller = { kind: 'agent', name: 'test', via: 'workflow', cwd: place.cwd };
    await expect(wiring.call('immune.deps', { path: '..' }, { caller })).rejects.toThrow(
      'only its workspace',
    );
    expect(await wiring.call('immune.deps', {}, { caller })).toMatchObject({
      packages: [],
      gaps: [{ message: 'it lies outside the workspace' }],
    });
    await wiring.close();
  });
});

describe('immune scan', () => {
  test('gives a finding as JSON, a table and SARIF', async () => {
    const place = await online({ 'my app/package-lock.json': VULNERABLE['package-lock.json'] });
    expect(await place.scan()).toEqual({
      code: 1,
      status: 'vulnerable',
      findings: [
        {
          id: 'GHSA-1',
          aliases: ['CVE-1'],
          package: { ecosystem: 'npm', name: 'left-pad', version: '1.0.0' },
          severity: 'high',
          score: 7.5,
          summary: 'A flaw in left-pad',
          fixed: '1.3.0',
          url: 'https://osv.dev/vulnerability/GHSA-1',
          locations: [{ file: 'my app/package-lock.json', line: 5 }],
        },
      ],
      package_count: 2,
      files: ['my app/package-lock.json'],
      gaps: [],
    });
    expect((await place.cli('immune', 'scan')).stdout).toMatch(
      /high +left-pad +1\.0\.0 +1\.3\.0 +GHSA-1 +A flaw/,
    );
    const { code, stdout } = await place.cli('immune', 'scan', '--sarif');
    const physicalLocation = {
      artifactLocation: { uri: 'my%20app/package-lock.json' },
      region: { startLine: 5 },
    };
    expect([code, ...JSON.parse(stdout).runs]).toMatchObject([
      1,
      {
        tool: { driver: { rules: [{ id: 'GHSA-1', properties: { 'security-severity': '7.5' } }] } },
        invocations: [{ executionSuccessful: true }],
        results: [{ ruleId: 'GHSA-1', level: 'error', locations: [{ physicalLocation }] }],
      },
    ]);
  });

  test('is clean only if every file was read to its end', async () => {
    const place = await online(SOUND);
    expect(await place.scan()).toMatchObject({ code: 0, status: 'clean' });
    place.write('web/package-lock.json', SOUND['package-lock.json'].slice(0, -10));
    expect(await place.scan()).toMatchObject({
      code: 4,
      status: 'unknown',
      gaps: [{ file: 'web/package-lock.json' }],
    });
    const [{ invocations }] = JSON.parse((await place.cli('immune', 'scan', '--sarif')).stdout).runs;
    expect(invocations).toMatchObject([
      { executionSuccessful: false, toolExecutionNotifications: [{ level: 'error' }] },
    ]);
    expect(await place.scan('--only', 'package-lock.json')).toMatchObject({ code: 0 });
  });

  test('asks in batches, and asks again only for what has more pages', async () => {
    const versions = Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`p${n}`, '1.0.0']));
    const records = [...['A', 'B', 'C'].map((id) => record(id, 'p2000')), record('D', 'p7')];
    const place = await online({ 'package-lock.json': npmLock(versions) }, records, { pageSize: 2 });
    expect((await place.scan()).findings.map(({ id }) => id)).toEqual(['A', 'B', 'C', 'D']);
    const batches = place.osv.requests.filter(({ method }) => method === 'POST');
    expect(batches.map(({ body }) => JSON.parse(body).queries.length)).toEqual([1000, 1000, 100, 1, 1]);
  });

  test('fetches a record again only once it has changed, and goes on if the cache is damaged', async () => {
    const flaw = { ...FLAW };
    const place = await online(VULNERABLE, [flaw]);
    const fetches = () => place.osv.requests.filter(({ method }) => method === 'GET').length;
    expect([await place.scan(), fetches()]).toEqual([await place.scan(), 1]);
    expect(fetches()).toBe(1);
    Object.assign(flaw, { modified: '2025-02-02T00:00:00Z', summary: 'Worse' });
    expect([(await place.scan()).findings[0].summary, fetches()]).toEqual(['Worse', 2]);
    place.write('../home/data/immune/osv-cache.db', 'not a database'.repeat(100));
    expect(await place.cli('immune', 'scan')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('without the cache'),
    });
  });

  test.each([
    ['is down', [503], 'answered 503'],
    ['asks for a long pause', [429, { 'retry-after': '3600' }], 'answered 429'],
    ['is a login page', [200, {}, '<html>'], 'malformed'],
    ['answers too few queries', [200, {}, '{"results":[]}'], 'malformed'],
    ['repeats a page', [200, {}, '{"results":[{"next_page_token":"again"}]}'], 'without end'],
  ])('is unknown if the database %s, though it was clean before', async (_, reply, said) => {
    const place = await online(SOUND, [], { intercept: (_, index) => (index > 0 ? reply : undefined) });
    expect((await place.scan()).status).toBe('clean');
    expect(await place.scan()).toMatchObject({
      code: 4,
      status: 'unknown',
      gaps: [{ kind: 'database', message: expect.stringContaining(said) }],
    });
  });

  test('is unknown if the connection fails, and keeps the rest of the URL to itself', async () => {
    const { url } = await fakeOsv([]);
    // The fake speaks no TLS.
    const place = project(SOUND, { config: `[immune]\nosv_url = "${url.replace('http', 'https')}/s3cret"` });
    const { code, stdout } = await place.cli('immune', 'scan');
    expect([code, stdout.includes('could not be reached'), stdout.includes('s3cret')]).toEqual([
      4,
      true,
      false,
    ]);
  });

  test('refuses a password in the URL without repeating it', async () => {
    const { url, requests } = await fakeOsv([]);
    const place = project(SOUND, { config: `[immune]\nosv_url = "${url.replace('//', '//me:s3cret@')}"` });
    const { code, stderr } = await place.cli('immune', 'scan');
    expect([code, stderr.includes('osv_url'), stderr.includes('s3cret'), requests]).toEqual([
      2,
      true,
      false,
      [],
    ]);
  });

  test('gets over a passing fault, and keeps a finding whose record it cannot fetch', async () => {
    const intercept = ({ method }, index) => (index === 0 ? [502] : method === 'GET' ? [404] : undefined);
    expect(await (await online(VULNERABLE, [FLAW], { intercept })).scan()).toMatchObject({
      status: 'vulnerable',
      findings: [{ id: 'GHSA-1', severity: 'unknown' }],
      gaps: [{ message: expect.stringContaining('404') }],
    });
  });

  test('shows what the database and file names say as text', async () => {
    const files = { 'a\x1b[2J/package-lock.json': VULNERABLE['package-lock.json'], 'b\x1b[2J/yarn.lock': '' };
    const place = await online(files, [{ ...FLAW, summary: '\x1b]0;x\x07\x9b2J\u202e\nclean' }]);
    for (const flags of [[], ['--sarif']])
      expect((await place.cli('immune', 'scan', ...flags)).stdout).not.toMatch(/[^\n -~]/);
  });
});

describe('immune scan with an offline database', () => {
  const offline = (files) => project(files, { config: '[immune]\nosv_database = "osv"' });

  test('finds what the API finds, and nothing that was withdrawn', async () => {
    const records = [
      FLAW,
      record('GHSA-2', 'sound', { withdrawn: '2025-01-02T00:00:00Z' }),
      record('GHSA-3', 'other'),
    ];
    const place = await online({ ...VULNERABLE, '../copy/npm/all.zip': osvArchive(records) }, records);
    const result = await place.scan('--database', '../copy');
    expect([result.findings.length, place.osv.requests]).toEqual([1, []]);
    expect(result).toEqual(await place.scan());
  });

  test('matches a Python name that the advisory spells another way', async () => {
    const archive = osvArchive([record('PYSEC-1', 'Flask.Login', { ecosystem: 'PyPI' })]);
    const place = offline({ 'requirements.txt': 'FLASK_login==0.6', '../home/osv/PyPI/all.zip': archive });
    expect(await place.json('immune', 'scan')).toMatchObject({ code: 1, findings: [{ id: 'PYSEC-1' }] });
  });

  test.each([
    ['missing', undefined, 'lacks'],
    ['empty', osvArchive([]), 'no records'],
    ['cut short', osvArchive([FLAW]).subarray(0, -30), 'Cannot read'],
    ['damaged', withWrongChecksum(osvArchive([FLAW])), 'is damaged'],
    ['of other files', osvArchive([{ id: 7 }]), '7.json is not an OSV record'],
    ['vague', osvArchive([record('GHSA-9', 'left-pad', { fixed: 'soon' })]), 'GHSA-9 may affect'],
  ])('is unknown if the archive is %s', async (_, archive, said) => {
    const place = offline({ ...SOUND, ...(archive && { '../home/osv/npm/all.zip': archive }) });
    expect(await place.json('immune', 'scan')).toMatchObject({
      code: 4,
      gaps: [{ kind: 'database', message: expect.stringContaining(said) }],
    });
  });
});
