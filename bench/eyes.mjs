// Compares two 1920 x 1080 screenshots, from their files, beside pixelmatch with pngjs. See docs/benchmarks.md.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { open } from 'autonomic';
import { hardware, here, installPeers, scratchFolder, summary, table, timeMs } from './support.mjs';

const ROUNDS = 15;

installPeers('peers/eyes');
const peers = createRequire(here('peers/eyes/'));
const [{ default: pixelmatch }, { PNG }] = [peers('pixelmatch'), peers('pngjs')];

const card = (/** @type {unknown} */ _, /** @type {number} */ n) =>
  `<section><div style="height: 90px; background: linear-gradient(${n * 40}deg, hsl(${n * 23} 70% 60%), #234)"></div>
   <h2>Tea number ${n}</h2><p>Picked in spring, rolled by hand and dried over charcoal. Steep it for ${2 + (n % 4)} minutes.</p>
   <button id="buy-${n}">Buy for $${4 + n}.80</button></section>`;
const PAGE = `<body style="margin: 16px; font: 15px sans-serif; display: grid; grid-template-columns: repeat(7, 1fr); gap: 16px">
  ${Array.from({ length: 28 }, card).join('')}`;
const EDITS = {
  Nothing: '',
  'One button': '#buy-9 { margin-left: 12px }',
  'All 8 px lower': 'body { padding-top: 8px }',
  'A faint tint over all': 'html { background: #fff; filter: brightness(.97) }',
};

const folder = scratchFolder();
const app = await open({ home: join(folder, 'home') });
/** @type {(name: string, css: string) => Promise<string>} */
const take = async (name, css) =>
  (
    await app.call('eyes.capture', {
      html: `${PAGE}<style>${css}</style>`,
      viewport: 'wide',
      out: join(folder, `${name}.png`),
    })
  ).file;
const before = await take('before', '');

const rows = [];
for (const [name, css] of Object.entries(EDITS)) {
  const after = await take(name, css);
  const [ours, theirs, found] = [[0], [0], { ours: 0, theirs: 0 }];
  for (let round = 0; round <= ROUNDS; round++) {
    ours[round] = await timeMs(async () => {
      found.ours = (await app.call('eyes.diff', { before, after })).changed_pixels;
    });
    theirs[round] = await timeMs(() => {
      const [old, fresh] = [before, after].map((file) => PNG.sync.read(readFileSync(file)));
      found.theirs = pixelmatch(old.data, fresh.data, null, old.width, old.height);
    });
  }
  // The first round warms both up.
  rows.push([name, summary(ours.slice(1)), summary(theirs.slice(1)), `${found.ours}`, `${found.theirs}`]);
}
await app.close();
console.log(
  `${hardware}\n${table(['Changed', 'eyes diff, ms', 'pixelmatch, ms', 'Pixels by eyes', 'By pixelmatch'], rows)}`,
);
