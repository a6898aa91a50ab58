import * as z from 'zod';

/** The end of the year 9999. */
export const LAST_MS = 253_402_300_799_999;
const HELP =
  'must be a date such as 2026-03-01, a time such as 2026-03-01T09:00:00Z, or milliseconds since 1970';
const SPELT =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?)?)?$/i;

/** The year comes first, since 01/02/2026 is two dates. Without a zone it is UTC, and so the same everywhere. */
function toMs(given: number | string): number {
  if (typeof given === 'number') return Math.round(given);
  if (/^\d{12,}$/.test(given)) return Number(given);
  const parts = SPELT.exec(given.trim());
  if (!parts) return Number.NaN;
  const two = (index: number): string => (parts[index] ?? '').padStart(2, '0');
  const zone = parts[8] ? `${parts[8]}:${two(9)}` : 'Z';
  const iso = `${parts[1]}-${two(2)}-${two(3)}T${two(4)}:${two(5)}:${two(6)}${parts[7] ?? ''}${zone}`;
  return z.iso.datetime({ offset: true }).safeParse(iso).success ? Date.parse(iso) : Number.NaN;
}

/** Read as milliseconds, these would be moments in January 1970, and nobody would be told. */
const isYearOrSeconds = (ms: number): boolean => (ms > 2000 && ms <= 2100) || (ms >= 1e9 && ms < 1e10);

/** Written as people write it, and read as milliseconds since 1970. */
export const moment = z
  .union([z.string(HELP), z.number(HELP)])
  .transform(toMs)
  .refine((ms) => Math.abs(ms) <= LAST_MS, HELP)
  .refine((ms) => !isYearOrSeconds(ms), `${HELP}, but looks like a year or like seconds`);
