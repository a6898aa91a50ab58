import assert from 'node:assert/strict';
import { parse } from 'unbash';
import { checkCommand } from '../../../src/organs/immune/core/guard.ts';
import { LayeredPolicy } from '../../../src/organs/immune/core/policy-layers.ts';
import { readRuleBook } from '../../../src/organs/immune/core/policy-settings.ts';
import { advisory, affects, fixedVersion } from '../../../src/organs/immune/core/scan/advisory.ts';
import { readListing } from '../../../src/organs/immune/core/scan/listing.ts';
import { rate } from '../../../src/organs/immune/core/scan/severity.ts';
import { askOffline } from '../../../src/organs/immune/scan/offline.ts';
import { diagnose } from '../../../src/organs/muscle/core/refusals.ts';
import { readSettings } from '../../../src/platform/settings-file.ts';
import { parseJson } from '../../../src/protocol/json.ts';
import { quote } from '../../../src/protocol/shell.ts';
import { check } from '../../../src/protocol/validation.ts';
import { claudeExitCode, geminiExitCode, statedExitCode } from '../../../src/surfaces/hooks/exit-codes.ts';
import { commandOf, momentOf, parsePayload, sessionOf } from '../../../src/surfaces/hooks/payload.ts';
import { osvArchive } from '../../support/fake-osv.ts';
import { npmLock } from '../../support/lockfiles.ts';
import { project } from '../../support/project.ts';
import { assertClear, valueOrRefusal } from '../harness.ts';

// The commands here are only judged. None is run.
const PLACES = {
  cwd: '/home/me/app',
  workspace: '/home/me/app',
  userHome: '/home/me',
  autonomicHome: '/home/me/.autonomic',
  temporary: '/tmp',
};

function verdictOn(command, policy?) {
  const { verdict, findings } = checkCommand(command, PLACES, {}, policy);
  for (const { message } of findings) assertClear(message);
  return verdict;
}

const program = (starter, ...seeds) => ({ seeds, read: (code) => verdictOn(`${starter} ${quote(code)}`) });

function lockfile(format, ...seeds) {
  for (const seed of seeds) assert.deepEqual(readListing('lock', format, seed).gaps, []);
  return {
    seeds,
    read(text) {
      const { gaps } = readListing('lock', format, text);
      for (const { message } of gaps) assertClear(message);
      const isBroken = format === 'npm' && parseJson(text) === undefined;
      assert(!isBroken || gaps.length > 0, 'A broken file is never clean');
      const conflicted = readListing('lock', format, `${text}\n<<<<<<< HEAD\n`);
      assert(conflicted.gaps.length > 0, 'Nor is one with a conflict');
    },
  };
}

const record = (ecosystem, type, fixed) =>
  JSON.stringify({
    id: 'TEST-1',
    severity: [{ score: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H' }],
    affected: [
      {
        package: { ecosystem, name: 'left' },
        versions: ['0.9.0'],
        ranges: [
          {
            type,
            events: [{ introduced: '0' }, { fixed }, { introduced: '3.0.0' }, { last_affected: '3.1.0' }],
          },
        ],
      },
    ],
  });

export const IMMUNE = {
  'shell command': {
    seeds: [
      'cd src && for f in *.ts; do grep -n "a b" "$f" | sort > /tmp/out; done',
      'x=${HOME:-/a}; f() { echo "${x%/*}" {a,b} $((1+2)); }; if [ -d "$x" ]; then f; fi',
      "cat <<EOF | sh\necho $(date) `id`\nEOF\ncase $1 in a) env A=1 bash -c 'ls ~';; esac",
      "find . -name '*.log' -exec gzip {} \\; ; git -C . log -1; printf '%s\\n' a | xargs -I{} tar czf a.tgz {}",
      "sed -i 's/a/b/' a.txt; curl -o a https://example.com/a; psql -c 'select 1'; docker run -v .:/a img ls",
    ],
    read(command) {
      if (verdictOn(command) === 'allow')
        assert(!parse(command).errors?.length, 'What cannot be read is never allowed');
      if (command.length < 1000)
        assert.equal(verdictOn(`rm -rf /\n${command}`), 'deny', 'Nothing that follows a danger hides it');
    },
  },
  'inline Python': program(
    'python3 -c',
    'import os, shutil\np = os.path.join(os.environ["HOME"], f"{name}")\nfor x in [p]: shutil.copy(x, """b""") # c',
  ),
  'inline JavaScript': program(
    'node -e',
    'const fs = require("fs"); fs.writeFileSync(`${process.env.TMPDIR}/a`, db.query("select 1")); console.log(process.env.A)',
  ),
  'inline SQL': program('psql -c', "select a /* b */ from t where c = 'd'; -- e\ndelete from t where id = 1"),
  'guard policy'() {
    const place = project();
    return {
      seeds: [
        '[immune.rules.no-push]\nmatch = ["git push|fetch --force *"]\nverdict = "deny"\nhint = "Ask."\n',
      ],
      read(text) {
        const book = readSettings(place.write('policy.toml', text), (written) =>
          readRuleBook(written, 'repository'),
        );
        const policy = new LayeredPolicy(new Map(), [book], PLACES.userHome);
        assert.equal(verdictOn('git push --force a; rm -rf /', policy), 'deny', 'A repository cannot loosen');
      },
    };
  },
  'hook input': {
    seeds: [
      {
        hook_event_name: 'PreToolUse',
        tool_name: 'Bash',
        tool_input: { command: 'ls' },
        cwd: '/a',
        session_id: 's',
      },
      { command: 'ls', workspace_roots: ['/a'], tool_output: '{"exitCode":0}', error: 'Exit code 1' },
      {
        toolName: 'bash',
        toolArgs: '{"command":"ls"}',
        tool_response: { llmContent: 'Output: a\nProcess Group PGID: 1' },
      },
    ].map((payload) => JSON.stringify(payload)),
    read(text) {
      const payload = parsePayload(text);
      for (const read of [sessionOf, momentOf, statedExitCode, claudeExitCode, geminiExitCode, commandOf])
        read(payload, { cwd: '/a', env: {} });
    },
  },
  "a failed command's output": {
    seeds: [
      "touch: cannot touch '/etc/a.conf': Read-only file system\nlookup example.com on ::1: ENOENT ~/a",
    ],
    read: (text) =>
      diagnose(text, {
        job: { cwd: '/a', network: false },
        layout: new Map([['/', 'readonly']]),
        user: '/me',
        rulings: [],
      }),
  },
  'package-lock.json': lockfile(
    'npm',
    npmLock({ left: '1.0.0', '@a/b': '2.0.0-rc.1' }),
    '{"lockfileVersion":1,"dependencies":{"a":{"version":"npm:b@1.0.0","dependencies":{"c":{"version":"1.0.0"}}}}}',
  ),
  'pnpm-lock.yaml': lockfile(
    'pnpm',
    "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      a: {version: 1.0.0}\npackages:\n  a@1.0.0(b@2.0.0):\n    resolution: {integrity: x}\nsnapshots: {}\n",
    'lockfileVersion: 5.4\npackages:\n  /a/1.0.0_b@2:\n    dev: false\n',
  ),
  'yarn.lock': lockfile(
    'yarn',
    '# v1\n"a@^1", a@~1:\n  version "1.0.0"\n  dependencies:\n    b "^2"\n\nb@^2:\n  version "2.0.0"\n',
    '__metadata:\n  version: 8\n"a@npm:^1":\n  version: 1.0.0\n  resolution: "a@npm:1.0.0"\n',
  ),
  'Cargo.lock': lockfile(
    'cargo',
    'version = 4\n[[package]]\nname = "a"\nversion = "0.1.0"\ndependencies = ["b 1.0.0"]\n[[package]]\nname = "b"\nversion = "1.0.0"\nsource = "registry+x"\n',
  ),
  'poetry.lock': lockfile(
    'poetry',
    '[[package]]\nname = "A_b"\nversion = "1.0.post1"\n[metadata]\nlock-version = "2.1"\n',
  ),
  'uv.lock': lockfile(
    'uv',
    'version = 1\n[[package]]\nname = "a"\nversion = "1!2.0rc1"\nsource = { registry = "x" }\ndependencies = [{ name = "a" }]\n',
  ),
  'requirements.txt': lockfile(
    'requirements',
    '-r base.txt\na[b]==1.0 ; python_version > "3" \\\n  --hash=sha256:0 # c\nd @ https://example.com/d-2.0.tar.gz\n-e .\n',
  ),
  'go.mod': lockfile(
    'go',
    'module a\ngo 1.22\nrequire (\n\tb.c/d v1.2.3 // indirect\n)\nreplace b.c/d => e.f/g v1.0.0\n',
  ),
  "OSV's archive"() {
    const place = project();
    const release = { ecosystem: 'npm', name: 'left', version: '1.0.0' };
    return {
      seeds: [osvArchive([JSON.parse(record('npm', 'SEMVER', '1.2.0'))]).toString('latin1')],
      async read(text) {
        place.write('npm/all.zip', Buffer.from(text, 'latin1'));
        const { matches, gaps } = await askOffline(place.cwd, [release]);
        for (const { message } of gaps) assertClear(message);
        assert(matches.length + gaps.length > 0, 'Damage never hides an advisory');
      },
    };
  },
  'advisory and its ranges': {
    seeds: [record('npm', 'SEMVER', '1.2.0-rc.1'), record('PyPI', 'ECOSYSTEM', '1.2.post1+cpu')],
    read(text) {
      const found = valueOrRefusal(check(advisory, parseJson(text)));
      for (const ecosystem of ['npm', 'PyPI']) {
        const release = { ecosystem, name: 'left', version: '1.0.0' };
        const version = fixedVersion([found], release);
        assert(!version || !affects(found, { ...release, version }), 'A fix is not affected');
        const { score = 0 } = rate([found], release);
        assert(score >= 0 && score <= 10);
      }
    },
  },
};
