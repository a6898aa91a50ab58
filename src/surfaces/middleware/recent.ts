const KEPT = 10_000;

/** Gives a test of whether a key is new, which remembers the latest keys only. */
export function firstTimes(): (key: string) => boolean {
  const seen = new Set<string>();
  return (key) => {
    if (seen.has(key)) return false;
    seen.add(key);
    if (seen.size > KEPT) seen.delete(seen.values().next().value as string);
    return true;
  };
}
