import fc from 'fast-check';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { findDifferences } from './pixels.ts';
import { regionsOf } from './regions.ts';

async function drawn(shapes, { width = 240, height = 160, background = '#fff' } = {}) {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"><rect width="100%" height="100%" fill="${background}"/>${shapes}</svg>`;
  return { width, height, data: await sharp(Buffer.from(svg)).ensureAlpha().raw().toBuffer() };
}

const scene = ({ shift = 0, ink = '#000', word = 'Total 380' } = {}) =>
  `<g transform="translate(${shift} ${shift})"><circle cx="60" cy="60" r="35" fill="#06c"/><rect x="130" y="30" width="80" height="40" fill="#333"/>
   <path d="M20 150 L220 135" stroke="#000"/><text x="20" y="125" font-size="14" fill="${ink}">${word}</text></g>`;

const regions = (before, after) => regionsOf(findDifferences(before, after));
const changedBy = (bitmap, change) => ({
  ...bitmap,
  data: bitmap.data.map((value, at) =>
    at % 4 === 3 ? value : Math.min(255, Math.max(0, change(value, at >> 2))),
  ),
});

test.each([0.1, 0.2, 0.3])('edges that are drawn %d of a pixel further are no change', async (shift) => {
  const [before, after] = [await drawn(scene()), await drawn(scene({ shift }))];
  expect(findDifferences(before, after).pixels.filter(Boolean).length).toBeGreaterThan(300);
  expect(regions(before, after)).toEqual([]);
});

test('noise is no change, but the same amount in one direction is a tint', async () => {
  const before = await drawn(scene(), { background: '#eee' });
  const noise = fc.sample(fc.integer({ min: -3, max: 3 }), { seed: 1, numRuns: 240 * 160 });
  expect(
    regions(
      before,
      changedBy(before, (value, pixel) => value + noise[pixel]),
    ),
  ).toEqual([]);
  expect(
    regions(
      before,
      changedBy(before, (value) => value + 2),
    ),
  ).toEqual([{ x: 0, y: 0, width: 240, height: 160, pixels: 240 * 160 }]);
});

test.each([{ shift: 1 }, { ink: '#333' }, { word: 'Total 330' }])('%o is a change', async (change) => {
  expect(regions(await drawn(scene()), await drawn(scene(change)))).not.toEqual([]);
});

test('an image that is one pixel taller differs in that row', async () => {
  expect(regions(await drawn(scene()), await drawn(scene(), { height: 161 }))).toEqual([
    { x: 0, y: 160, width: 240, height: 1, pixels: 240 },
  ]);
});

test('the colour of a pixel that nobody can see does not count, and its alpha does', () => {
  const pixel = (...bytes) => ({ width: 1, height: 1, data: Uint8Array.from(bytes) });
  expect(regions(pixel(0, 0, 0, 0), pixel(255, 255, 255, 0))).toEqual([]);
  expect(regions(pixel(0, 0, 0, 0), pixel(0, 0, 0, 255))).toHaveLength(1);
});

test('any two boxes that lie apart are found as exactly those', async () => {
  const box = (left) =>
    fc.record({
      x: fc.integer({ min: left, max: left + 50 }),
      y: fc.nat(100),
      width: fc.integer({ min: 1, max: 50 }),
      height: fc.integer({ min: 1, max: 50 }),
    });
  const before = await drawn('');
  await fc.assert(
    fc.asyncProperty(fc.tuple(box(0), box(136)), async (boxes) => {
      const after = await drawn(
        boxes
          .map(
            ({ x, y, width, height }) =>
              `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="#ddd"/>`,
          )
          .join(''),
      );
      expect(regions(before, after).sort((a, b) => a.x - b.x)).toEqual(
        boxes.map((each) => ({ ...each, pixels: each.width * each.height })),
      );
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('past 100 regions, the rest are one, and no pixel is lost', async () => {
  const dots = Array.from(
    { length: 225 },
    (_, n) => `<rect x="${(n % 15) * 40}" y="${Math.floor(n / 15) * 40}" width="1" height="1"/>`,
  );
  const size = { width: 600, height: 600 };
  const found = regions(await drawn('', size), await drawn(dots.join(''), size));
  expect([found.length, found.reduce((sum, { pixels }) => sum + pixels, 0)]).toEqual([100, 225]);
});

test('the colour of what is all but transparent is no change', () => {
  const filled = (...pixel) => ({ width: 8, height: 8, data: new Uint8Array(Array(64).fill(pixel).flat()) });
  expect(regions(filled(0, 0, 0, 0), filled(255, 255, 255, 1))).toEqual([]);
  expect(regions(filled(0, 0, 0, 0), filled(255, 255, 255, 200))).toHaveLength(1);
});
