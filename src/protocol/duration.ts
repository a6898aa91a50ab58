import * as z from 'zod';
import { UNIT_MS } from './units.ts';

const PART = /(\d+(?:\.\d+)?) ?(ms|[smhdw])/g;
const LONGEST_MS = 520 * UNIT_MS.w;
const HELP = 'must be a duration with a unit, such as 500ms, 30s, 10m, 1h30m, 7d or 2w';

function toMs(text: string): number {
  const parts = [...text.matchAll(PART)];
  return Math.round(
    parts.reduce((sum, [, n, unit]) => sum + Number(n) * UNIT_MS[unit as keyof typeof UNIT_MS], 0),
  );
}

/** Written as text and read as milliseconds. Units are lower case, since `1M` could be a month. */
export const duration = z
  .string(HELP)
  .regex(new RegExp(`^(${PART.source} ?)+$`), HELP)
  .transform(toMs)
  .refine((ms) => ms <= LONGEST_MS, 'must be at most 520w');
