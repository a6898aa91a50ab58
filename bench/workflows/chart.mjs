// Draws the medians as bars, in steps a second, so that longer is faster in both panels.

import { median, rounded } from '../support.mjs';
import { FIGURES, valuesOf } from './report.mjs';

/** @typedef {import('./report.mjs').Results} Results */

const [WIDTH, ROW, LABELS, LONGEST_BAR] = [720, 24, 200, 450];

/**
 * @param {string} title
 * @param {[name: string, value: number][]} bars
 * @param {number} top
 * @returns {string}
 */
function panel(title, bars, top) {
  const most = Math.max(...bars.map(([, value]) => value));
  const rows = bars.map(([name, value], index) => {
    const [y, length] = [top + ROW * (index + 1), Math.max(1, Math.round((LONGEST_BAR * value) / most))];
    const colour = name.startsWith('Autonomic') ? '#0f766e' : '#94a3b8';
    return `<text x="${LABELS - 8}" y="${y}" text-anchor="end">${name}</text>
<rect x="${LABELS}" y="${y - 13}" width="${length}" height="17" fill="${colour}"/>
<text x="${LABELS + length + 6}" y="${y}">${rounded(value)}</text>`;
  });
  return [`<text x="16" y="${top}" font-weight="bold">${title}</text>`, ...rows].join('\n');
}

/**
 * @param {Results[]} all
 * @returns {string}
 */
export function chart(all) {
  const height = ROW * (all.length + 2);
  /** @type {(speed: (results: Results) => number) => [string, number][]} */
  const bars = (speed) => all.map((results) => [results.name, speed(results)]);
  const sequence = bars((results) => 1000 / median(valuesOf(results, FIGURES.sequence)));
  const crowd = bars((results) => median(valuesOf(results, FIGURES.crowd)));
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${2 * height}" font-family="sans-serif" font-size="13" fill="#0f172a">
<title>Durable steps a second</title>
<rect width="100%" height="100%" fill="#fff"/>
${panel('200 durable steps in sequence, steps a second', sequence, ROW)}
${panel('200 runs of 10 at once, steps a second', crowd, ROW + height)}
</svg>
`;
}
