// How often a local vision model is right about a page: node bench/eyes-ask.mjs MODEL.gguf. See docs/benchmarks.md.

import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { open } from 'autonomic';
import { hardware, rounded, scratchFolder, table, timeMs } from './support.mjs';

const [model] = process.argv.slice(2);
if (!model) throw new Error('Give the path of a GGUF file');

const html = `<body style="font: 18px sans-serif"><h1>Settings</h1><p role="status" style="background: #dcfce7">Your changes were saved.</p>
  <p><label>Name <input value="Ada"></label> <label>Phone <input></label>
  <p><label><input type="checkbox"> Dark mode</label> <label><input type="checkbox" checked> Weekly report</label>
  <p>Storage used: 12 GB<p><button disabled>Save</button> <button style="background: #c00; color: #fff">Delete</button>`;
const QUESTIONS = {
  'Is the save button enabled?': 'no',
  'Is the delete button enabled?': 'yes',
  'Is weekly report checked?': 'yes',
  'Is dark mode checked?': 'no',
  'Does the page say that the changes were saved?': 'yes',
  'Is the phone field empty?': 'yes',
  'Is the storage used 50 GB?': 'no',
  'Is there a photo on the page?': 'no',
  'Is the delete button red?': 'yes',
  'Is the heading "Checkout"?': 'no',
};

const home = scratchFolder();
writeFileSync(join(home, 'config.toml'), `[eyes]\nllava_model = ${JSON.stringify(resolve(model))}\n`);
const app = await open({ home });
const { image } = await app.call('eyes.capture', { html, viewport: '800x400' });
const rows = [];
for (const [question, truth] of Object.entries(QUESTIONS)) {
  const row = [question, truth];
  const ms = await timeMs(async () => {
    const { answer, verdict, evidence } = await app.call('eyes.ask', { question, image });
    row.push(
      verdict,
      evidence.elements.map(({ name, text }) => name || text).join(', '),
      answer.slice(0, 60),
    );
  });
  rows.push([...row, rounded(ms / 1000)]);
}
await app.close();
console.log(`${hardware}\n${table(['Question', 'Truth', 'Verdict', 'Evidence', 'Answer', 'Seconds'], rows)}`);
console.log(`${rows.filter(([, truth, verdict]) => truth === verdict).length} of ${rows.length} are right`);
