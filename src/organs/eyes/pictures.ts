import type { Sharp, SharpOptions } from 'sharp';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Size } from '../../protocol/pages.ts';
import type { Snapshot } from './core/elements.ts';
import { sizeOf } from './core/findings.ts';
import type { Bitmap } from './core/pixels.ts';
import { isPng, snapshotIn } from './png.ts';

const [MOST_PIXELS, LONGEST_SIDE] = [50_000_000, 32_768];
/** Hosted vision models scale a picture down to about this, and refuse one with a much longer side. */
const [MODEL_PIXELS, MODEL_SIDE] = [1_200_000, 7900];

/** The decoder reads more, such as SVG, which can name other files. */
const JPEG_OR_WEBP = /^(ffd8ff|52494646.{8}57454250)/;

async function opened(bytes: Buffer, options?: SharpOptions): Promise<Sharp> {
  const { default: sharp } = await import('sharp');
  // No picture is read twice, so its cache would only hold on to memory.
  sharp.cache(false);
  return sharp(bytes, options);
}

export type Picture = Bitmap & Partial<Snapshot> & { png: Buffer };

export function checkSize(size: Size, what: string, hint?: string): void {
  if (size.width * size.height <= MOST_PIXELS && Math.max(size.width, size.height) <= LONGEST_SIDE) return;
  const limit = `${MOST_PIXELS / 1e6} million pixels, and ${LONGEST_SIDE} on a side`;
  throw new AutonomicError('invalid_image', `${what} is ${sizeOf(size)}, and the limit is ${limit}`, {
    hint,
  });
}

export async function decode(bytes: Buffer, name: string): Promise<Picture> {
  if (!isPng(bytes) && !JPEG_OR_WEBP.test(bytes.toString('hex', 0, 12)))
    throw new AutonomicError('invalid_image', `${name} is not a PNG, JPEG or WebP image`);
  try {
    const image = await opened(bytes, { limitInputPixels: false, autoOrient: true, failOn: 'error' });
    checkSize(await image.metadata(), name);
    const pixels = image.clone().toColourspace('srgb').ensureAlpha().raw();
    const { data, info } = await pixels.toBuffer({ resolveWithObject: true });
    const png = isPng(bytes) ? bytes : await image.png().toBuffer();
    return { data, width: info.width, height: info.height, png, ...snapshotIn(png, name) };
  } catch (error) {
    if (error instanceof AutonomicError) throw error;
    throw new AutonomicError('invalid_image', `Cannot read ${name}: ${messageOf(error).split('\n')[0]}`);
  }
}

export async function scaledForModel(png: Buffer): Promise<Buffer> {
  const image = await opened(png);
  const { width, height } = await image.metadata();
  const scale = Math.min(1, Math.sqrt(MODEL_PIXELS / (width * height)), MODEL_SIDE / Math.max(width, height));
  const [narrow, short] = [width, height].map((side) => Math.ceil(side * scale));
  return image.resize(narrow, short, { fit: 'fill' }).png().toBuffer();
}
