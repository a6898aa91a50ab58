// How soon the Ops Center shows each page of a home with 10,000 runs: node bench/console.mjs, after npm run build.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'autonomic';
import { chromium } from 'playwright-core';
import { freshPlace } from './mesh/driver.mjs';
import { hardware, here, scratchFolder, summary, table, timeMs } from './support.mjs';

const [RUNS, AT_ONCE, ROUNDS] = [10_000, 200, 5];
const { home, cwd } = freshPlace(scratchFolder());

const DONE = { name: 'build', nodes: { ok: { type: 'gate', if: 'true' } } };
const ASKS = { name: 'deploy', nodes: { sign_off: { type: 'approval', message: 'Ship it?' } } };
const app = await open({ home });
await app.run({ ...DONE, name: 'oldest' }, { cwd });
for (let made = 0; made < RUNS; made += AT_ONCE)
  await Promise.all(Array.from({ length: AT_ONCE }, (_, n) => app.run(n % 10 === 0 ? ASKS : DONE, { cwd })));
await app.close();

const ui = spawn(process.execPath, [here('../dist/autonomic.cjs'), 'ui', '--json', '--home', home], {
  cwd,
  stdio: ['ignore', 'pipe', 'ignore'],
});
process.on('exit', () => ui.kill());
const { url } = JSON.parse(String(await once(ui.stdout, 'data')));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
const page = await browser.newPage();
await page.goto(url);
await page.getByText('Ship it?').first().waitFor();

/** Each with what it must show. */
const PAGES = {
  '/': 'Ship it?',
  '/runs': 'Older →',
  '/runs?status=waiting': 'deploy',
  '/runs?search=oldest': 'oldest',
};
const rows = [];
for (const [path, text] of Object.entries(PAGES)) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    await page.goto('about:blank');
    const load = async () => {
      await page.goto(url.replace(/#.*/, `#${path}`));
      await page.getByText(text).first().waitFor();
    };
    times.push(await timeMs(load));
  }
  rows.push([path, summary(times)]);
}
console.log(`${hardware}\n\n${table(['Page', 'Median (least–most), ms'], rows)}`);
await browser.close();
process.exit();
