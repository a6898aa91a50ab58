import assert from 'node:assert/strict';
import { compact } from '../../../src/organs/brain/core/compaction.ts';
import { summaryOf } from '../../../src/organs/brain/core/files/outline.ts';
import { JsonSettings } from '../../../src/organs/brain/core/install/json-settings.ts';
import { TomlSettings } from '../../../src/organs/brain/core/install/toml-settings.ts';
import { readLines } from '../../../src/organs/brain/core/memory/lines.ts';
import { checkEntries, contentsOf } from '../../../src/organs/brain/core/packages/contents.ts';
import { rootsOf } from '../../../src/organs/brain/core/packages/manifest.ts';
import { nameOf, remoteOf } from '../../../src/organs/brain/core/packages/source.ts';
import { entriesIn } from '../../../src/organs/brain/core/routing/entries.ts';
import { matchesGlobs } from '../../../src/organs/brain/core/routing/globs.ts';
import { periodsIn } from '../../../src/organs/brain/core/search/dates.ts';
import { mentionsIn } from '../../../src/organs/brain/core/search/entities.ts';
import { passagesOf } from '../../../src/organs/brain/core/search/passages.ts';
import { termsOf } from '../../../src/organs/brain/core/search/terms.ts';
import { contentOf } from '../../../src/organs/brain/core/upstream/content.ts';
import { canonical } from '../../../src/protocol/json.ts';

const RULES =
  '# Rules\n\n## Git ##\nNever do these:\n- **Push** to main.\n1. Rebase\n\n<!-- note -->\n```sh\nls\n```\n';

function editorSettings(open, ...seeds) {
  const [path, entry] = [['servers', 'fuzzed'], { command: 'a', args: ['b'] }];
  return {
    seeds,
    read(text) {
      const settings = open(text);
      settings.set(path, entry);
      assert.equal(canonical(open(settings.text).get(path)), canonical(entry), 'What was set is there');
      settings.remove(path);
      assert(settings.text === text, 'To remove it gives back the same bytes');
    },
  };
}

const entry = (path, kind, text = '') => ({ path, kind, bytes: text.length, content: Buffer.from(text) });

export const BRAIN = {
  'skill file': {
    seeds: [
      '---\nname: deploy # short\ndescription: "Use when: it ships"\nwhen_to_use: >\n  On Fridays\n---\nSteps.\n',
      "---\ndescription: 'It''s for tests'\ndisable-model-invocation: no\n...\n",
    ],
    read: (text) => entriesIn({ path: 'a/SKILL.md', kind: 'skill' }, text),
  },
  'rule file': {
    seeds: [
      RULES,
      `---\nglobs: ["*.{ts,tsx}", src/**] # c\npaths:\n  - a\nalwaysApply: false\n---\n${RULES}`,
    ],
    read(text) {
      const entries = entriesIn({ path: 'AGENTS.md', kind: 'rule', isAlwaysOn: true }, text);
      assert(
        typeof entries === 'string' || entries.every((rule) => rule.text.length < 1000),
        'Rules are short',
      );
    },
  },
  glob: {
    seeds: ['src/**/*.{ts,tsx}', '{a,{b,c}}/?*.md'],
    read(text) {
      // Longer ones are refused when their file is read.
      const glob = text.slice(0, 4000);
      assert(glob.startsWith('!') || !matchesGlobs([glob, `!${glob}`], 'src/a/b.ts'));
    },
  },
  "an editor's JSON": editorSettings(
    (text) => new JsonSettings('mcp.json', text, {}),
    '{\n  // mine\n  "servers": {\n    "a": { "args": [1, "}"] }, /* b */\n  },\n  "c": null\n}\n',
    '{"servers":{},"theme":"dark"}',
  ),
  "an editor's TOML": editorSettings(
    (text) => new TomlSettings('config.toml', text),
    'model = "a" # mine\nnote = """\n[b]\n"""\n\n[servers."c.d"]\nargs = [\n  \'e\',\n]\nenv = { F = 1 }\n',
  ),
  'facts to import': {
    seeds: [
      '{"v":1,"id":7,"text":"We use pnpm","confidence":"0.5","ttl":60,"scope":"Global","at":"2026-03-01"}',
      '{"text":"a"}\r\n\n{"text":"b","topic":null}',
    ],
    read: (text) => assert(readLines(text, 'facts.jsonl').every((line) => line.text.trim())),
  },
  'package source': {
    seeds: [
      'owner/repo',
      'git@example.com:a/b.git',
      'git+https://me:p%40w@example.com:8443/a/b.git/',
      'ssh://me@example.com/a',
    ],
    read(text) {
      const { url } = remoteOf(text);
      assert(!url.startsWith('-') && !URL.parse(url)?.password, 'It is no option, and holds no password');
      nameOf(url);
    },
  },
  'package manifest': {
    seeds: ['roots:\n  - skills\n  - "./skills/a.md"\nname: &n x\nother: *n\n'],
    read(text) {
      const roots = rootsOf(
        contentsOf([entry('agent-brain.yaml', 'file', text), entry('skills/a.md', 'file')]),
      );
      assert(roots.every((root) => /^(\.|skills|skills\/a\.md|agent-brain\.yaml)$/.test(root)));
    },
  },
  'package paths and links': {
    seeds: ['skills/a.md\nskills/b>a.md\nc>skills/../skills\nd/e>../c/b'],
    read(text) {
      const entries = text.split('\n').map((line) => line.split('>'));
      const loaded = entries.map(([path, target]) => entry(path, target ? 'link' : 'file', target));
      checkEntries(loaded);
      for (const [path, target] of contentsOf(loaded).links)
        assert(
          target.split('/').filter((step) => step === '..').length < path.split('/').length,
          'No link leads out',
        );
    },
  },
  'text to search': {
    seeds: ['On 3rd of March 2026, Ana fixed readFile in src/app.ts (#412).\n\n2 weeks ago 東京で café'],
    read(text) {
      assert(termsOf(text).every(Boolean));
      mentionsIn(text);
      assert(
        periodsIn(text, 1.8e12).every(({ from, until }) => from < until),
        'A period has a length',
      );
      const kept = passagesOf(text).map(({ start, end }) => text.slice(start, end));
      assert(kept.join('').replace(/\s/g, '') === text.replace(/\s/g, ''), 'Passages lose nothing');
    },
  },
  'file to outline': {
    seeds: [RULES, '{"a":[1],"b":{"c":2}}', 'export function a(b) {\n  class C {}\n}\nd:\n  e: 1\n[f]\n'],
    read(text) {
      for (const path of ['a.md', 'a.json', 'a.ts', 'a.toml'])
        summaryOf({ path, total_lines: 1, file_bytes: 1 }, text.split('\n'), { offset: 0, max_tokens: 300 });
    },
  },
  "an upstream tool's result": {
    seeds: [
      JSON.stringify({
        items: [1, 2, 3].map((id) => ({ id, title: 'a b. '.repeat(30), n: 2 ** 60 })),
        next: '[1]',
      }),
    ],
    read(text) {
      const { tokens } = compact(contentOf({ content: [{ type: 'text', text }] }, 'omitted'), 150);
      assert(tokens <= 150, 'It fits its budget');
    },
  },
};
