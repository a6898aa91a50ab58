import { expect, test } from 'vitest';
import { entriesIn } from './entries.ts';
import { listOf } from './front-matter.ts';
import { matchesGlobs } from './globs.ts';
import { couldBeRecipe } from './recipes.ts';
import { splitRules } from './split-rules.ts';

const readSkill = (text) =>
  entriesIn({ path: '/skills/folder/SKILL.md', kind: 'skill', isAlwaysOn: false }, text);

test.each([
  ['description: Use when: it rains, see #12', 'Use when: it rains, see #12'],
  ['description: >-\n  One\n  two: three\n\nlicense: MIT', 'One two: three'],
  ['description: |\n  One\n  two', 'One two'],
  ['description:\n  One\n  two', 'One two'],
  ['Description : "Say \\"hi\\" \\u00e9" # why', 'Say "hi" é'],
  ["description: 'It's quoted badly'", "It's quoted badly"],
  ['description: "Quoted" and more', '"Quoted" and more'],
  ['description: [WIP] --- soon', '[WIP] --- soon'],
  ['metadata:\n  description: Inner\ntools: [a\n# A note\ndescription: Outer', 'Outer'],
  ['license: MIT', 'The first paragraph.'],
])('reads the description in %j', (fields, text) => {
  const file = `\n---\nname: PDF&URLTool # Old\n${fields}\n--- \n# Title\n\nThe first paragraph.\n\n---\n`;
  for (const lineEnd of ['\n', '\r\n'])
    expect(readSkill(file.replaceAll('\n', lineEnd))).toMatchObject([{ topic: 'PDF&URLTool', text }]);
});

test('a skill with no name takes that of its folder', () => {
  expect(readSkill('Does it.')).toMatchObject([{ topic: 'folder', text: 'Does it.' }]);
});

test.each([
  '*.{ts,js}, docs/**',
  '"*.{ts,js},docs/**"',
  '["*.{ts,js}", \'docs/**\'] # Both',
  '- *.{ts,js}\n  - "docs/**"',
])('reads the globs in %j', (field) => expect(listOf(field)).toEqual(['*.{ts,js}', 'docs/**']));

test.each([
  [['*.ts'], 'src/a.ts', true],
  [['*.ts'], 'src/a.tsx', false],
  [['src/*.ts'], 'src/deep/a.ts', false],
  [['src/*'], 'src/deep/a.ts', false],
  [['./src/**/*.{ts,j?}'], 'src/a.js', true],
  [['src/api/'], 'src/api/v1/a.ts', true],
  [['app/[id]/*'], 'app/[id]/page.tsx', true],
  [['**/*.ts', '!**/*.test.ts'], 'a.test.ts', false],
  [[`${'*a'.repeat(50)}b${'{a,b}'.repeat(50)}`], 'a'.repeat(200), false],
])('%j on %s: %s', (globs, path, matches) => expect(matchesGlobs(globs, path)).toBe(matches));

test('splits rules so that each can be read alone', () => {
  const markdown = `# Guide
@AGENTS.md
<!-- A note
for editors -->
## Tests
Run them:

\`\`\`sh
# Not a heading

- not a bullet
\`\`\`
### Style
Avoid:

- mocks
  - even small ones
* sleeps

1. Build
2. Ship`;
  expect(splitRules(markdown)).toEqual([
    { heading: 'Tests', text: 'Run them:\n```sh\n# Not a heading\n\n- not a bullet\n```' },
    { heading: 'Tests / Style', text: 'Avoid: mocks\n  - even small ones' },
    { heading: 'Tests / Style', text: 'Avoid: sleeps' },
    { heading: 'Tests / Style', text: '1. Build\n2. Ship' },
  ]);
});

test.each(['Keep it short. ', '保持简短', 'word '])(
  'a long run of %j is parted, and nothing is lost',
  (unit) => {
    const pieces = splitRules(unit.repeat(500)).map(({ text }) => text);
    expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThanOrEqual(400);
    expect(pieces.join('').replaceAll(' ', '')).toBe(unit.repeat(500).replaceAll(' ', ''));
  },
);

test('a recipe does real work, and its exit code is its own', () => {
  const recipes = ['npm test', 'cd api && CI=1 make 2>&1', "pytest -k 'a|b'", './test'];
  const others = [
    'ls -la',
    'cd a && /bin/cat b',
    'npm test | tail',
    'make || true',
    'make; ls',
    'make &',
    'go --help',
  ];
  expect([...recipes, ...others].filter(couldBeRecipe)).toEqual(recipes);
});

test('reads a description that is followed by a great many blank lines', () => {
  const [{ text }] = readSkill(`---\ndescription: "Ships"\nx${'\n'.repeat(300_000)}y\n---\n`);
  expect(text).toContain('Ships');
});
