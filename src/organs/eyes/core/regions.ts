import type { Box } from '../../../protocol/pages.ts';
import { around, type Bitmap, CELL, cellOf, type Differences } from './pixels.ts';

export type Region = Box & { pixels: number };

const MOST_REGIONS = 100;

function joined(a: Region, b: Region): Region {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const [right, bottom] = [Math.max(a.x + a.width, b.x + b.width), Math.max(a.y + a.height, b.y + b.height)];
  return { x, y, width: right - x, height: bottom - y, pixels: a.pixels + b.pixels };
}

/** The changed pixels of one cell, if it has any. */
function regionIn(cell: number, { pixels, columns, width, height }: Differences): Region[] {
  const [startX, startY] = [(cell % columns) * CELL, Math.floor(cell / columns) * CELL];
  let [left, top, right, bottom, count] = [width, height, 0, 0, 0];
  for (let y = startY; y < Math.min(height, startY + CELL); y++) {
    for (let x = startX; x < Math.min(width, startX + CELL); x++) {
      if (!pixels[y * width + x]) continue;
      left = Math.min(left, x);
      top = Math.min(top, y);
      right = Math.max(right, x);
      bottom = y;
      count++;
    }
  }
  return count > 0
    ? [{ x: left, y: top, width: right - left + 1, height: bottom - top + 1, pixels: count }]
    : [];
}

/** Groups changed pixels that lie within about 20 of each other. The largest come first, and the last holds any rest. */
export function regionsOf(differences: Differences): Region[] {
  const unvisited = differences.cells.slice();
  const regions: Region[] = [];
  for (let first = unvisited.indexOf(1); first >= 0; first = unvisited.indexOf(1, first)) {
    const group = [first];
    unvisited[first] = 0;
    for (const cell of group) {
      for (const next of around(cell, differences)) {
        if (unvisited[next]) group.push(next);
        unvisited[next] = 0;
      }
    }
    regions.push(group.flatMap((cell) => regionIn(cell, differences)).reduce(joined));
  }
  const rest = regions.sort((a, b) => b.pixels - a.pixels).splice(MOST_REGIONS - 1);
  return rest.length > 0 ? [...regions, rest.reduce(joined)] : regions;
}

/** In the picture of a difference, a pixel is one byte: this for a change, and otherwise a pale grey. */
export const CHANGED_SHADE = 0;

export function shadesOf({ width, height, pixels, cells, columns }: Differences, after: Bitmap): Uint8Array {
  const shades = new Uint8Array(width * height).fill(255);
  const { data } = after;
  for (let y = 0; y < height; y++) {
    const shown = y < after.height ? after.width : 0;
    const firstCell = cellOf(y) * columns;
    for (let x = 0, to = y * width, green = 4 * y * shown + 1; x < width; x++, to++, green += 4) {
      if (pixels[to] && cells[firstCell + cellOf(x)]) shades[to] = CHANGED_SHADE;
      else if (x < shown) shades[to] = 192 + ((data[green] as number) >> 2);
    }
  }
  return shades;
}
