import { type Json, nestsDeeper, parseJson } from '../../../protocol/json.ts';

export const DEEPEST = 100;

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export const nestsTooDeep = (value: unknown): boolean => nestsDeeper(value, DEEPEST);

/** The list or object that a text holds as JSON, if it does. An id too long for a number becomes text. */
export function readData(text: string): Json | undefined {
  const data = /^\s*[[{]/.test(text) ? parseJson(text.trim()) : undefined;
  if (data === undefined || nestsTooDeep(data)) return undefined;
  if (!/\d{16}/.test(text)) return data;
  const isRounded = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  return parseJson(
    text.trim().replace(STRING_OR_NUMBER, (token) => (isRounded(token) ? `"${token}"` : token)),
  );
}
