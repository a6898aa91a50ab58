import { expect, test } from 'vitest';
import { project } from './support/project.ts';
import { shop } from './support/shop.ts';

/** For each kind: the edit, and the first line of the summary. */
const SEEDS = {
  state: [
    ['class="buy"', 'class="buy" disabled style="margin-left: 12px"'],
    /^button 'Submit' became disabled and moved 12 px right$/,
  ],
  label: [['>Submit<', '>Send<'], /^button 'Submit' changed text from 'Submit' to 'Send'$/],
  digit: [['$4.80', '$4.30'], /^cell '\$4.80' changed text .* to '\$4.30'/],
  'one pixel': [
    'footer { position: relative; top: 1px }',
    /^contentinfo 'Prices include tax.' moved 1 px down$/,
  ],
  tint: [
    'header { background: #14532d; background: #18572f }',
    /^banner .* changed background-color from #14532d to #18572f$/,
  ],
  'text colour': ['footer { color: #666 }', /^contentinfo .* changed color from #555555 to #666666$/],
  'font size': ['#prices h2 { font-size: 24px }', /^heading 'Prices' changed font-size from 20px to 24px/],
  'lost font': ['h1 { font-family: monospace }', /^heading 'Tea shop' changed font-family/],
  weight: ['li:first-child { font-weight: 700 }', /^listitem 'Free shipping' changed font-weight/],
  'removed row': [['<tr><td>Sencha<td>$6.20', ''], /^row with 'Sencha \$6.20' disappeared$/],
  'added banner': [['<main>', '<p role="alert">Closed today</p><main>'], /^alert 'Closed today' appeared$/],
  hidden: ['nav a:last-child { visibility: hidden }', /^link 'About' disappeared$/],
  covered: [
    [
      '</form>',
      '</form><div id="veil" style="position: relative; top: -40px; height: 40px; margin-bottom: -40px; background: #fff"></div>',
    ],
    /^div #veil appeared$/,
  ],
  unchecked: [['"checkbox" checked', '"checkbox"'], /^checkbox 'Gift wrap' became unchecked$/],
  value: [['ada@example.com', ''], /^textbox 'Email' changed value from 'ada@example.com' to nothing$/],
  option: [
    ['<option>Large', '<option selected>Large'],
    /^combobox 'Size' changed value from 'Small' to 'Large'$/,
  ],
  'other image': [['/logo.png', '/new-logo.png'], /^image 'Logo' changed source/],
  size: ['.buy { width: 200px }', /^button 'Submit' became \d+ px wider$/],
  corners: ['#prices { border-radius: 0 }', /^section #prices changed border-radius from 8px to none$/],
  shadow: ['#order { box-shadow: 0 2px 6px #0003 }', /^section #order changed (its )?box-shadow/],
  faded: ['table { opacity: .6 }', /^table .* changed opacity from 1 to 0.6$/],
  canvas: [["fillStyle = 'teal'", "fillStyle = 'navy'"], /^canvas #chart looks different$/],
  order: [
    ['<a href="/">Home</a><a href="/teas">Teas</a>', '<a href="/teas">Teas</a><a href="/">Home</a>'],
    /^link '(Home|Teas)' moved/,
  ],
  'name only': [['alt="Logo"', 'alt="IMG_0042"'], /^image 'Logo' changed name from 'Logo' to 'IMG_0042'$/],
};

test('each seeded regression is found, and its element is named first', async () => {
  const { url } = await shop(Object.values(SEEDS).map(([edit]) => edit));
  const app = await project().open();
  const { image: before } = await app.call('eyes.capture', { url });
  const checks = Object.entries(SEEDS).map(async ([kind, [, expected]], seed) => {
    const { image: after } = await app.call('eyes.capture', { url: `${url}/?seed=${seed}` });
    const { changed, summary, regions, changes } = await app.call('eyes.diff', { before, after });
    expect.soft(changed, kind).toBe(true);
    expect.soft(summary.split('\n')[0], `${kind}:\n${summary}\n`).toMatch(expected);
    if (kind !== 'name only')
      expect
        .soft(
          regions.flatMap(({ elements }) => elements),
          kind,
        )
        .toContain(changes[0]?.element);
  });
  await Promise.all(checks);
});

test('50 captures of a page with animations and a late web font raise no alarm', async () => {
  const { url, requests } = await shop();
  const app = await project().open();
  const shots = await Promise.all(
    Array.from({ length: 51 }, () => app.call('eyes.capture', { url, viewport: '850x650' })),
  );
  expect(requests.filter((request) => request.url === '/shop.ttf')).toHaveLength(51);
  expect(shots[0].elements.map(({ text }) => text)).toContain('12 in stock');
  for (const { image, still } of shots.slice(1)) {
    const { summary } = await app.call('eyes.diff', { before: shots[0].image, after: image });
    expect({ still, summary }).toEqual({ still: true, summary: 'Nothing changed' });
  }
  const take = async () => (await app.call('eyes.capture', { url, clock: 'real' })).image;
  expect(
    (await app.call('eyes.diff', { before: await take(), after: await take() })).changed,
    'left to move',
  ).toBe(true);
}, 300_000);
