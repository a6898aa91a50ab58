import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import sharp from 'sharp';
import { httpServer } from './http-server.ts';

// A page that moves in every way that we know of, and whose font and stock arrive late.

const FONTS = '/usr/share/fonts';
const fonts = readdirSync(FONTS, { recursive: true }).filter((name) => name.endsWith('.ttf'));
const FONT = readFileSync(join(FONTS, fonts.find((name) => /serif.*bold/i.test(name)) ?? fonts[0]));

const square = (background) =>
  sharp({ create: { width: 48, height: 48, channels: 3, background } })
    .png()
    .toBuffer();
const [TEAL, AMBER] = await Promise.all(['teal', 'orange'].map(square));
const GIF = await sharp([TEAL, AMBER], { join: { animated: true } })
  .gif({ delay: [30, 30] })
  .toBuffer();

const PAGE = `<!doctype html><title>Tea shop</title>
<style>
  @font-face { font-family: Shop; src: url(/shop.ttf); font-display: swap }
  body { margin: 0; font: 16px/1.4 sans-serif; color: #222; background: #fff }
  header { display: flex; gap: 24px; align-items: center; padding: 8px 24px; background: #14532d; color: #fff }
  h1 { margin: 0; font: 28px Shop, monospace }
  nav a { margin-right: 16px; color: #bbf7d0 }
  main { display: grid; grid-template-columns: 380px 380px; gap: 24px; padding: 24px; align-items: start }
  .card { padding: 16px; border: 1px solid #ccc; border-radius: 8px; animation: arrive 2s }
  h2 { margin: 0 0 8px; font: 20px Shop, monospace }
  td, th { padding: 2px 12px 2px 0; text-align: left }
  label { display: block; margin-bottom: 8px }
  .buy { padding: 8px 16px; border: 0; background: #15803d; color: #fff; font: inherit }
  .buy:disabled { background: #9ca3af }
  .spinner { width: 24px; height: 24px; border: 4px solid #ddd; border-top-color: #15803d; border-radius: 50%; animation: turn .7s linear infinite }
  #bar { width: 10px; height: 8px; background: #15803d; transition: width 5s }
  footer { padding: 0 24px; color: #555 }
  @keyframes turn { to { rotate: 360deg } }
  @keyframes arrive { from { opacity: 0; translate: 0 30px } }
</style>
<header><img src="/logo.png" alt="Logo" width="48" height="48"><h1>Tea shop</h1>
  <nav><a href="/">Home</a><a href="/teas">Teas</a><a href="/about">About</a></nav></header>
<main>
  <section class="card" id="order"><h2>Order</h2><form>
    <label>Email <input type="email" value="ada@example.com" autofocus></label>
    <label>Size <select><option>Small<option>Large</select></label>
    <label><input type="checkbox" checked> Gift wrap</label>
    <button class="buy">Submit</button></form></section>
  <section class="card" id="prices"><h2>Prices</h2>
    <table><tr><th>Tea<th>Price<tr><td>Assam<td>$4.80<tr><td>Sencha<td>$6.20<tr><td>Oolong<td>$7.10</table>
    <ul><li>Free shipping<li>Returns in 30 days<li>Compostable bags</ul></section>
  <section class="card" id="live"><h2>Live</h2><div class="spinner"></div><div id="bar"></div>
    <img src="/steam.gif" alt="Steam"><canvas id="chart" width="120" height="48"></canvas>
    <svg width="60" height="48"><circle cx="10" cy="24" r="8" fill="teal"><animate attributeName="cx" to="50" dur="1s" repeatCount="indefinite"/></circle></svg>
    <p id="now"></p><p id="stock">Loading</p></section>
</main>
<footer>Prices include tax.</footer>
<script>
  const pen = chart.getContext('2d');
  requestAnimationFrame(function draw(time) {
    pen.clearRect(0, 0, 120, 48);
    pen.fillStyle = 'teal';
    pen.fillRect(0, 8, 10 + (time / 7) % 100, 30);
    requestAnimationFrame(draw);
  });
  setInterval(() => { now.textContent = new Date().toISOString() + ', lot ' + Math.floor(Math.random() * 1e4) }, 90);
  setTimeout(() => { bar.style.width = '200px' }, 20);
  fetch('/stock').then((answer) => answer.text()).then((text) => setTimeout(() => { stock.textContent = text }, 200));
</script>`;

/** `/?seed=N` is the page after `edits[N]`: CSS to add, or a text and what takes its place. */
export function shop(edits = []) {
  const late = async (index, body) => pause((index * 37) % 120, [200, {}, body]);
  return httpServer(({ url }, index) => {
    const { pathname, searchParams } = new URL(url, 'http://shop');
    const files = {
      '/logo.png': TEAL,
      '/new-logo.png': AMBER,
      '/steam.gif': GIF,
      '/shop.ttf': FONT,
      '/stock': '12 in stock',
    };
    if (pathname !== '/') return pathname in files ? late(index, files[pathname]) : [404, {}, ''];
    const edit = edits[searchParams.get('seed')] ?? '';
    const [old, fresh] = typeof edit === 'string' ? ['</style>', `${edit}</style>`] : edit;
    if (!PAGE.includes(old)) throw new Error(`The page has no ${old}`);
    return [200, { 'content-type': 'text/html' }, PAGE.replace(old, () => fresh)];
  });
}
