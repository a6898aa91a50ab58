/** What was spent together, and when the last of it was. */
type Bucket = [atMs: number, nanos: number];

/** Spending, oldest first, with its running sum. */
export interface Spending {
  nanos: number;
  buckets: Bucket[];
}

export interface Window {
  lengthMs: number;
  bucketMs: number;
}

export const BURN: Window = { lengthMs: 30 * 86_400_000, bucketMs: 3_600_000 };
export const VELOCITY: Window = { lengthMs: 300_000, bucketMs: 1000 };

export function add(spending: Spending, atMs: number, nanos: number, bucketMs: number): void {
  const { buckets } = spending;
  const slot = Math.floor(atMs / bucketMs);
  const place = buckets.findLastIndex(([at]) => Math.floor(at / bucketMs) <= slot);
  const bucket = buckets[place];
  if (bucket && Math.floor(bucket[0] / bucketMs) === slot)
    buckets[place] = [Math.max(bucket[0], atMs), bucket[1] + nanos];
  else buckets.splice(place + 1, 0, [atMs, nanos]);
  spending.nanos += nanos;
}

export function nextExpiryMs({ buckets }: Spending, { lengthMs }: Window): number {
  return (buckets[0]?.[0] ?? Infinity) + lengthMs;
}

export function expire(spending: Spending, window: Window, nowMs: number): void {
  while (nextExpiryMs(spending, window) <= nowMs) {
    const [, nanos] = spending.buckets.shift() as Bucket;
    // Sums past 2^53 are rounded, and must leave no residue.
    spending.nanos = spending.buckets.length > 0 ? spending.nanos - nanos : 0;
  }
}

/** Keeps the number of buckets down, by dating the oldest spending later than it was. */
export function coarsen({ buckets }: Spending, most: number): void {
  while (buckets.length > most) {
    const [, nanos] = buckets.shift() as Bucket;
    (buckets[0] as Bucket)[1] += nanos;
  }
}

/** Removes what was spent from that time on, and gives its sum. */
export function takeFrom(spending: Spending, atMs: number): number {
  const taken = spending.buckets.splice(spending.buckets.findLastIndex(([at]) => at < atMs) + 1);
  const nanos = taken.reduce((sum, [, each]) => sum + each, 0);
  spending.nanos -= nanos;
  return nanos;
}
