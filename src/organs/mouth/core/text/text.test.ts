import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { describe, expect, test } from 'vitest';
import { partsFor } from '../letter.ts';
import { HTML, MARKDOWN, SLACK } from './dialects.ts';
import { fit } from './fit.ts';
import { shellIn, silenceMentions } from './hazards.ts';
import { parse } from './parse.ts';
import { everyNode } from './tree.ts';

const as = (dialect, text, limit = Infinity) => fit(dialect, parse(text).nodes, limit);
const whole = (dialect, text) => as(dialect, text).join('');

const REVIEW = `## Review

It is **mostly** *fine*, but see [the docs](https://example.com/a_b) on \`Map<K, V>\` and snake_case.

1. First
2. Second

- [x] Done

> [!NOTE]
> See [this](docs/a.md)

| a | b |
| --- | --- |
| 1 | \`x \\| y\` |

\`\`\`ts
if (a < b && c) run(\`\${d}\`);
\`\`\``;

const PIECES = [
  ...'![x](https://e.example/i.png) <img~src=x> <!channel> <!--~autonomic:a~--> [a](https://e.example) [](javascript:x)'.split(
    ' ',
  ),
  ...'` `` ``` ~~ ~~~ * ** _ ! [ ] ( ) < \\ | # > - 1. 2. &#10; &#96; &lt; www.e.example https://e.example a 😀'.split(
    ' ',
  ),
  ...[' ', '    ', '\n', '\n\n', '\n- ', '\n> ', '\n| - |\n', '\t', '\r'],
];
const hostile = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' })
  .map((all) => all.join(''));
const SEEDED = { seed: 7, numRuns: 3000 };

describe('a message is written for its channel', () => {
  test('GitHub gets an ordinary review as it was', () => {
    expect(whole(MARKDOWN, REVIEW)).toBe(REVIEW);
    expect(whole(MARKDOWN, REVIEW.replaceAll('\n', '\r\n'))).toBe(REVIEW);
  });

  test('Slack gets its own marks', () => {
    const text = whole(SLACK, REVIEW);
    expect(text).toContain(
      '*Review*\n\nIt is *mostly* _fine_, but see <https://example.com/a_b|the docs> on `Map&lt;K, V&gt;`',
    );
    expect(text).toContain('```\nif (a &lt; b &amp;&amp; c)');
  });

  test('an email gets HTML', () => {
    expect(whole(HTML, '# A <b>\n\n[x](https://e.example/?a="b") [y](/relative)')).toBe(
      '<h1>A &lt;b&gt;</h1>\n\n<p><a href="https://e.example/?a=%22b%22">x</a> y</p>',
    );
  });
});

describe('whatever the text, and wherever it is cut', () => {
  const reader = new MarkdownIt({ html: true });
  const limits = fc.constantFrom(150, Infinity);

  test('GitHub finds no image and no HTML in it', () => {
    fc.assert(
      fc.property(hostile, limits, (text, limit) => {
        for (const piece of as(MARKDOWN, text, limit)) {
          const tokens = reader.parse(piece, {}).flatMap((token) => token.children ?? token);
          expect(tokens.filter(({ type }) => /image|html/.test(type))).toEqual([]);
          expect(piece.length).toBeLessThanOrEqual(limit);
        }
      }),
      SEEDED,
    );
  });

  test('Slack finds no mention in it', () => {
    fc.assert(
      fc.property(hostile, limits, (text, limit) => {
        for (const piece of as(SLACK, text, limit)) expect(piece).not.toMatch(/<(?!https:)/);
      }),
      SEEDED,
    );
  });
});

test('a long code block is cut into whole blocks, and no line is lost', () => {
  const lines = Array.from({ length: 3000 }, (_, index) => `line ${index} <&>`);
  const sections = partsFor('slack', parse(`\`\`\`\n${lines.join('\n')}\n\`\`\``).nodes).flatMap(
    ({ blocks }) => blocks,
  );
  const texts = sections.map(({ text }) => text.text);
  expect(texts.every((text) => text.length <= 3000 && /^```\n[\s\S]*\n```$/.test(text))).toBe(true);
  expect(texts.join('\n').match(/line \d+/g)).toEqual(lines.map((line) => line.slice(0, -4)));
});

test('a numbered list that is cut goes on counting', () => {
  expect(as(MARKDOWN, '1. aaaa\n2. bbbb\n3. cccc', 8)).toEqual(['1. aaaa', '2. bbbb', '3. cccc']);
});

test('no fence is longer than GitHub can read', () => {
  const ticks = '`'.repeat(300);
  expect(whole(MARKDOWN, `\` ${ticks} \`\n\n~~~\n${ticks}\n~~~`)).not.toMatch(/`{80}/);
});

test('what nests too deep to be read is shown as it was written', () => {
  const text = `${'> '.repeat(200)}the end`;
  expect(whole(MARKDOWN, text)).toBe(`\`\`\`\n${text}\n\`\`\``);
});

test.each([
  ['Thanks @ada and @bob', []],
  ['Ask @ada or @org/everyone', ['@org/']],
  ['@[](ftp:x)org/everyone', ['@org/']],
  ['@**[](ftp:x)**&#111;rg/everyone', ['@org/']],
  ['@a @b @c @d @e @f', ['@a', '@b', '@c', '@d', '@e', '@f']],
  ['`@types/node`, a@example.com', []],
])('in %j, these mentions are silenced: %j', (text, silenced) => {
  const { nodes } = parse(text);
  expect(silenceMentions([...everyNode(nodes)].filter(({ kind }) => kind === 'text'))).toEqual(silenced);
  for (const name of silenced) expect(fit(MARKDOWN, nodes, Infinity).join()).not.toContain(name);
});

test('finds a command after a great many blank lines', () => {
  const [fence] = parse(`\`\`\`\n${'\n'.repeat(300_000)}#\n  $ ls -l\n\`\`\``).nodes;
  expect(shellIn(fence).trim()).toBe('#\nls -l');
});
