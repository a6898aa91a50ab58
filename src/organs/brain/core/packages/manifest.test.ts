import { expect, test } from 'vitest';
import { contentsOf } from './contents.ts';
import { rootsOf } from './manifest.ts';

const entry = (path, text = '', kind = 'file') => ({ path, kind, bytes: 0, content: Buffer.from(text) });

const roots = (manifest, name = 'agent-brain.yaml') =>
  rootsOf(
    contentsOf([
      entry('docs/rules/a.md'),
      entry('skills/b/SKILL.md'),
      entry('out', '../..', 'link'),
      entry(name, manifest),
    ]),
  );

test.each([
  'roots: [docs/rules, skills]',
  '\ufeff# Ours\r\nname: x\r\n\r\nroots:\r\n  - ./docs/rules/\r\n  - skills\r\n',
  'roots: [docs\\rules, skills, skills/b, docs/../skills]',
  'Roots: [docs/rules, skills]',
])('%j names two roots', (manifest) => {
  expect(roots(manifest)).toEqual(['docs/rules', 'skills']);
  expect(roots(manifest, '.agent-brain.yml')).toEqual(['docs/rules', 'skills']);
});

test.each(['', 'name: x', 'roots:', 'roots: []', 'roots: [skills, .]'])(
  '%j means the whole package',
  (manifest) => {
    expect(roots(manifest)).toEqual(['.']);
  },
);

test.each([
  ['roots:\n  - skills\n  - ../other', 'agent-brain.yaml:3: roots.1: "../other" leads out of the package'],
  ['roots: [/etc]', 'leads out'],
  ['roots: [skills/../../x]', 'leads out'],
  ['roots: [out]', 'is not in the package'],
  ['roots: [skils]', '"skils" is not in the package'],
  ['name: x\nroots: skills', 'agent-brain.yaml:2: roots: must be a list'],
  ['roots: [a', 'agent-brain.yaml:1:'],
  ['roots: *nothing', 'agent-brain.yaml:1:'],
  ['['.repeat(15_000), 'agent-brain.yaml'],
  ['#'.repeat(20_000), 'more than 16000 bytes'],
])('a faulty manifest is refused with its cause (%#)', (manifest, message) => {
  expect(() => roots(manifest)).toThrow(message);
});

test('a source with no Markdown is no package', () => {
  expect(() => rootsOf(contentsOf([entry('main.c')]))).toThrow('no skills, rules or agents');
});

test('a link is judged by every step of its way, and rewritten to go straight', () => {
  const { links } = contentsOf([
    entry('a/b/c.md'),
    entry('deep', 'a/b', 'link'),
    entry('a/near.md', '../deep/../b/c.md', 'link'),
    entry('a/top', '..', 'link'),
    entry('past-top', 'a/top/..', 'link'),
    entry('out-and-in', '../files/a', 'link'),
    entry('self', 'self', 'link'),
    entry('empty', '', 'link'),
  ]);
  expect(Object.fromEntries(links)).toEqual({ deep: 'a/b', 'a/near.md': 'b/c.md' });
});

test('a manifest that nests too deep is refused, and a link that is too long is left out', () => {
  expect(() => roots('['.repeat(15_000))).toThrow('nested more than 64 levels deep');
  expect(contentsOf([entry('a.md'), entry('b', 'c/'.repeat(200_000), 'link')]).links.size).toBe(0);
});
