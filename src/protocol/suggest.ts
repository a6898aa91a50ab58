const LONGEST_WORD = 100;

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const replace = (row[j] ?? 0) + (from[i] === to[j] ? 0 : 1);
      next.push(Math.min(replace, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}

/** A hint for a name that is not known: the nearest known one or, with none near, the choice. */
export function suggest(word: string, known: readonly string[]): string | undefined {
  const typed = word.slice(0, LONGEST_WORD).toLowerCase();
  let nearest: string | undefined;
  let distance = Math.max(2, typed.length / 2) + 1;
  for (const candidate of known) {
    const found = editDistance(typed, candidate.toLowerCase());
    if (found < distance && found < Math.max(typed.length, candidate.length)) {
      [nearest, distance] = [candidate, found];
    }
  }
  if (nearest !== undefined) return `Did you mean "${nearest}"?`;
  return known.length > 0 && known.length <= 30 ? `Known here: ${known.join(', ')}.` : undefined;
}

/** A word of a command that the reader is told to type. */
export function quoted(word: string): string {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
