import { crc32, deflateSync, inflateSync } from 'node:zlib';
import { AutonomicError } from '../../protocol/errors.ts';
import { isObject, parseJson } from '../../protocol/json.ts';
import type { Size } from '../../protocol/pages.ts';
import { type Snapshot, snapshotSchema } from './core/elements.ts';
import { CHANGED_SHADE } from './core/regions.ts';

// The two things for which we write PNG's chunks ourselves.

const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');
/** By the case of its letters, a viewer skips it, and an editor that changes the pixels drops it. */
const SNAPSHOT_CHUNK = 'auTM';
const LARGEST_SNAPSHOT = 128 << 20;
/** A chunk's length, type and checksum. */
const FRAME = 12;

export const isPng = (bytes: Buffer): boolean => bytes.subarray(0, SIGNATURE.length).equals(SIGNATURE);

function chunk(type: string, content: Uint8Array = Buffer.alloc(0)): Buffer {
  const whole = Buffer.concat([Buffer.alloc(4), Buffer.from(type), content, Buffer.alloc(4)]);
  whole.writeUInt32BE(content.length);
  whole.writeUInt32BE(crc32(whole.subarray(4, -4)), whole.length - 4);
  return whole;
}

/** One file then holds all of a capture, wherever it is copied to. */
export function withSnapshot(png: Buffer, snapshot: Snapshot): Buffer {
  const own = chunk(SNAPSHOT_CHUNK, deflateSync(JSON.stringify(snapshot)));
  return Buffer.concat([png.subarray(0, -FRAME), own, png.subarray(-FRAME)]);
}

function contentOf(png: Buffer, type: string): Buffer | undefined {
  for (let at = SIGNATURE.length; at + FRAME <= png.length; at += FRAME + png.readUInt32BE(at))
    if (png.toString('latin1', at + 4, at + 8) === type)
      return png.subarray(at + 8, at + 8 + png.readUInt32BE(at));
  return undefined;
}

export function snapshotIn(png: Buffer, name: string): Snapshot | undefined {
  const content = contentOf(png, SNAPSHOT_CHUNK);
  if (!content) return undefined;
  const stored = parseJson(inflateSync(content, { maxOutputLength: LARGEST_SNAPSHOT }).toString());
  if (isObject(stored) && typeof stored.version === 'number' && stored.version > 1) {
    throw new AutonomicError('newer_format', `${name} was captured by a later version of Autonomic`, {
      hint: 'Upgrade Autonomic.',
    });
  }
  const { data } = snapshotSchema.safeParse(stored);
  if (!data) throw new Error('its list of elements is damaged');
  return data;
}

/** Greys, and red for a change. With a palette it is written several times faster than in full colour. */
export function differencePng(shades: Uint8Array, { width, height }: Size): Buffer {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 3, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const palette = Array.from({ length: 256 }, (_, shade) =>
    shade === CHANGED_SHADE ? [225, 29, 72] : [shade, shade, shade],
  );
  // Each row starts with a byte that names its filter: none.
  const rows = Buffer.alloc((width + 1) * height);
  for (let y = 0; y < height; y++) rows.set(shades.subarray(y * width, (y + 1) * width), y * (width + 1) + 1);
  return Buffer.concat([
    SIGNATURE,
    chunk('IHDR', header),
    chunk('PLTE', Buffer.from(palette.flat())),
    chunk('IDAT', deflateSync(rows, { level: 1 })),
    chunk('IEND'),
  ]);
}
