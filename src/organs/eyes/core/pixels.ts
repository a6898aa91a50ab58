import { enclosing, type Size } from '../../../protocol/pages.ts';

/** Four bytes for each pixel: red, green, blue and alpha. */
export interface Bitmap extends Size {
  data: Uint8Array;
}

/** Pixels are judged in squares of this side. */
export const CELL = 8;
export const cellOf = (pixel: number): number => pixel >> 3;

/** Differences in one channel, of 255. The first comes from rounding. */
const [INVISIBLE, FAINT, SLIGHT] = [1, 3, 16];
/** Anti-aliasing moves a pixel by no more than this share of the contrast around it. */
const EDGE_SHARE = 0.65;
/** A tint is ten doubtful pixels in 3 x 3 cells, or 240 faint ones, with nearly all of the change in one direction. */
const [FAINT_WEIGHT, DOUBT_WEIGHT, TINT_WEIGHT, ONE_WAY] = [1, 24, 240, 0.8];
const CERTAIN = 1 << 20;

export interface Differences extends Size {
  /** 1 for each pixel that differs visibly, noise included. */
  pixels: Uint8Array;
  columns: number;
  rows: number;
  /** 1 for each cell in or beside a real change. Only their pixels count. */
  cells: Uint8Array;
}

const at = (numbers: Int32Array, index: number): number => numbers[index] as number;

/** Gives the cell and the eight around it. */
export function around(cell: number, { columns, rows }: Pick<Differences, 'columns' | 'rows'>): number[] {
  const [column, row] = [cell % columns, Math.floor(cell / columns)];
  const cells: number[] = [];
  for (let y = Math.max(0, row - 1); y <= Math.min(rows - 1, row + 1); y++)
    for (let x = Math.max(0, column - 1); x <= Math.min(columns - 1, column + 1); x++)
      cells.push(y * columns + x);
  return cells;
}

/** The least and the greatest value of a channel in the 3 x 3 pixels around one, as the two bytes of a number. */
function rangeAround({ data, width, height }: Bitmap, x: number, y: number, channel: number): number {
  let low = 255;
  let high = 0;
  for (let row = Math.max(0, y - 1); row <= Math.min(height - 1, y + 1); row++) {
    for (let column = Math.max(0, x - 1); column <= Math.min(width - 1, x + 1); column++) {
      const value = data[4 * (row * width + column) + channel] as number;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return (low << 8) | high;
}

const contrastOf = (range: number): number => (range & 255) - (range >> 8);
const holds = (range: number, value: number): boolean =>
  value >= (range >> 8) - INVISIBLE && value <= (range & 255) + INVISIBLE;

/** Anti-aliasing mixes the colours that meet at an edge. A new colour lies outside their range. */
function weigh(before: Bitmap, after: Bitmap, x: number, y: number, channel: number): number {
  const old = before.data[4 * (y * before.width + x) + channel] as number;
  const fresh = after.data[4 * (y * after.width + x) + channel] as number;
  const change = Math.abs(fresh - old);
  const oldRange = rangeAround(before, x, y, channel);
  const freshRange = rangeAround(after, x, y, channel);
  const contrast = Math.max(contrastOf(oldRange), contrastOf(freshRange));
  if (holds(oldRange, fresh) && holds(freshRange, old) && change <= EDGE_SHARE * contrast) return 0;
  if (change <= FAINT) return FAINT_WEIGHT;
  return change <= Math.max(SLIGHT, EDGE_SHARE * contrast) ? DOUBT_WEIGHT : CERTAIN;
}

/** For each cell: the weight of its pixels, and the sum of their changes, with sign and without. */
type Tally = Record<'weights' | 'net' | 'gross', Int32Array>;

/** An edge that shifts gains on one side what it loses on the other. A tint goes one way. */
function isChanged(cells: number[], { weights, net, gross }: Tally): boolean {
  const sum = (numbers: Int32Array): number => cells.reduce((total, cell) => total + at(numbers, cell), 0);
  return sum(weights) >= TINT_WEIGHT && Math.abs(sum(net)) >= ONE_WAY * sum(gross);
}

const wordsOf = ({ data }: Bitmap): Int32Array =>
  new Int32Array(data.buffer, data.byteOffset, data.length / 4);

/** Where one image reaches beyond the other, every pixel has changed. */
export function findDifferences(before: Bitmap, after: Bitmap): Differences {
  const { width, height } = enclosing(before, after);
  const grid = { columns: Math.ceil(width / CELL), rows: Math.ceil(height / CELL) };
  const count = grid.columns * grid.rows;
  const pixels = new Uint8Array(width * height);
  const tally = {
    weights: new Int32Array(count),
    net: new Int32Array(count),
    gross: new Int32Array(count),
  };
  const { weights, net, gross } = tally;
  const [oldWords, freshWords] = [wordsOf(before), wordsOf(after)];

  /** A pixel is judged by the channel in which it changed most. */
  function judge(x: number, y: number, old: number, fresh: number): void {
    // The highest byte is alpha.
    if ((old | fresh) >>> 24 <= INVISIBLE) return;
    let change = 0;
    let chief = 0;
    let drift = 0;
    for (let channel = 0; channel < 4; channel++) {
      const each = ((fresh >> (8 * channel)) & 255) - ((old >> (8 * channel)) & 255);
      // The channels count unequally, so that a change of hue alone does not cancel out.
      drift += each * (2 * channel + 1);
      if (each * each <= change * change) continue;
      change = each;
      chief = channel;
    }
    const size = Math.abs(change);
    if (size <= INVISIBLE) return;
    pixels[y * width + x] = 1;
    const cell = cellOf(y) * grid.columns + cellOf(x);
    net[cell] = at(net, cell) + drift;
    gross[cell] = at(gross, cell) + Math.abs(drift);
    // More weight than a tint needs would change nothing, unless the pixel may be a certain one.
    if (at(weights, cell) < (size > SLIGHT ? CERTAIN : TINT_WEIGHT))
      weights[cell] = at(weights, cell) + weigh(before, after, x, y, chief);
  }

  for (let y = 0; y < height; y++) {
    const oldWidth = y < before.height ? before.width : 0;
    const freshWidth = y < after.height ? after.width : 0;
    const shared = Math.min(oldWidth, freshWidth);
    for (let x = 0, old = y * before.width, fresh = y * after.width; x < shared; x++, old++, fresh++)
      if (oldWords[old] !== freshWords[fresh]) judge(x, y, at(oldWords, old), at(freshWords, fresh));
    for (let x = shared; x < Math.max(oldWidth, freshWidth); x++) {
      pixels[y * width + x] = 1;
      weights[cellOf(y) * grid.columns + cellOf(x)] = CERTAIN;
    }
  }

  const cells = new Uint8Array(count);
  weights.forEach((weight, cell) => {
    if (weight === 0) return;
    const near = around(cell, grid);
    if (weight >= CERTAIN || isChanged(near, tally)) for (const each of near) cells[each] = 1;
  });
  return { width, height, pixels, ...grid, cells };
}
