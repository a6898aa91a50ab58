/** Money is kept in whole billionths of a dollar, so that sums are exact. */
export function toNanos(usd: number): number {
  return Math.round(usd * 1e9);
}

export function toUsd(nanos: number): number {
  return nanos / 1e9;
}
