import { count } from './count.ts';

// Amounts in words. The console's bundle has this too, so it needs no zod.

export const UNITS = ['usd', 'tokens', 'minutes'] as const;
export type Unit = (typeof UNITS)[number];

export const UNIT_MS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

/** The two largest units: `1h 5m`, `2.3s`, `40ms`. */
export function formatDuration(ms: number): string {
  if (ms < UNIT_MS.s) return `${Math.round(ms)}ms`;
  if (ms < UNIT_MS.m) return `${Math.floor(ms / 100) / 10}s`;
  const [large, small] =
    ms < UNIT_MS.h ? (['m', 's'] as const) : ms < UNIT_MS.d ? (['h', 'm'] as const) : (['d', 'h'] as const);
  const rest = Math.floor((ms % UNIT_MS[large]) / UNIT_MS[small]);
  return `${Math.floor(ms / UNIT_MS[large])}${large}${rest ? ` ${rest}${small}` : ''}`;
}

export function formatUsd(dollars: number): string {
  const size = Math.abs(dollars);
  const decimals = size === 0 ? 2 : Math.min(9, Math.max(2, 2 - Math.floor(Math.log10(size))));
  return `${dollars < 0 ? '-' : ''}$${size.toFixed(decimals).replace(/(\.\d\d\d*?)0+$/, '$1')}`;
}

export function formatAmount(amount: number, unit: Unit): string {
  if (unit === 'usd') return formatUsd(amount);
  return unit === 'tokens' ? count(amount, 'token') : formatDuration(amount * 60_000);
}
