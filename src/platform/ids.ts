import { createHash, randomInt } from 'node:crypto';

/** No vowels, so that no id spells a word, and nothing that looks like something else. */
const LETTERS = 'bcdfghjkmnpqrstvwxz';
const SYMBOLS = `${LETTERS}23456789`;

/** Short enough to type. It starts with a letter, so that nothing takes it for a number. */
function spell(pick: (choices: number, place: number) => number): string {
  return Array.from(
    { length: 12 },
    (_, place) => SYMBOLS[pick((place === 0 ? LETTERS : SYMBOLS).length, place)],
  ).join('');
}

export function newId(): string {
  return spell((choices) => randomInt(choices));
}

/** The same id for the same text, in every process. */
export function idFrom(text: string): string {
  const hash = createHash('sha256').update(text).digest();
  return spell((choices, place) => hash.readUInt16BE(2 * place) % choices);
}

export function isId(text: string): boolean {
  return new RegExp(`^[${LETTERS}][${SYMBOLS}]{11}$`).test(text);
}
