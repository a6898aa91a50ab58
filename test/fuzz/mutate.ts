import { parseJson } from '../../src/protocol/json.ts';

const MARKS = [
  ...' \t\n\r\0"\'`\\/#*-_=:;,.!?@$%&|<>()[]{}~^+0a\u00e9\u2028\ufeff\ufdd1😀',
  ...[
    '\r\n',
    '${{',
    '}}',
    '$(',
    '"""',
    '```',
    '---\n',
    '<!--',
    '/*',
    '../',
    '&a ',
    '*a',
    '<<',
    '%ff',
    '\\"',
    '\\ud800',
  ],
  ...['__proto__', 'constructor', 'toString', 'null', '-1', '1e999', '9007199254740993'],
];
const VALUES = [
  ...[
    'null',
    'true',
    '0',
    '-1',
    '0.5',
    '1e308',
    '1e999',
    '""',
    '"\\ud800"',
    '"\\u0000"',
    '[]',
    '{}',
    '[null]',
  ],
  ...['"__proto__"', '"constructor"', '{"toString":1}', '[{"toString":1}]', '{"__proto__":{"polluted":1}}'],
  '{toString=1}',
];
const BRACKETS = [
  ...['[ ]', '{ }', '( )', '$( )', '${ }', '" "', '* *', '{a, }', '[ ](a)', '{"a": }', '{a= }'].map((pair) =>
    pair.split(' '),
  ),
  ...['> ', '- ', '! ', 'a.'].map((prefix) => [prefix, '']),
];
const HOLE = '\uffff';

/** Choices that follow from a name. */
class Dice {
  #state = 1;

  constructor(name: string) {
    for (const letter of name) this.#state = Math.imul(this.#state ^ letter.charCodeAt(0), 16_777_619);
  }

  below(bound: number): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) % Math.max(1, bound);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }
}

const UNITS = [/./gsu, /\w+|\s+|./gsu, /\S+|\s+/g, /[^\n]*\n?/g];

/** What stands before, in and after a few characters, tokens, words or lines. */
function atRandom(text: string, dice: Dice): string[] {
  const units = text.match(dice.pick(UNITS)) ?? [];
  const start = dice.below(units.length + 1);
  const end = start + dice.pick([0, 1, 1, 1, 2, 4]);
  return [units.slice(0, start), units.slice(start, end), units.slice(end)].map((part) => part.join(''));
}

/** The same for a whole value: of JSON, or else what follows a key on its line. */
function atValue(text: string, dice: Dice): string[] {
  const root = [parseJson(text)];
  if (root[0] === undefined) {
    const found = dice.pick([...text.matchAll(/(?<=: |= ).+/g)]);
    return found
      ? [text.slice(0, found.index), found[0], text.slice(found.index + found[0].length)]
      : ['', text, ''];
  }
  const places = [[root, 0]];
  for (const [holder, key] of places)
    if (typeof holder[key] === 'object') for (const inner in holder[key]) places.push([holder[key], inner]);
  const [holder, key] = dice.pick(places);
  const value = JSON.stringify(holder[key]);
  holder[key] = HOLE;
  const [before, after = ''] = JSON.stringify(root[0]).split(`"${HOLE}"`);
  return [before, value, after];
}

function alter(text: string, seeds: string[], dice: Dice): string {
  const cut = dice.pick([atRandom, atValue]);
  const [before, part, after] = cut(text, dice);
  return dice.pick([
    () => before + dice.pick(cut === atValue ? VALUES : MARKS) + after,
    () => before + dice.pick(cut === atValue ? VALUES : MARKS) + after,
    () => before + cut(dice.pick(seeds), dice)[1] + after,
    () => before + dice.pick(MARKS) + part + after,
    () => before + String.fromCharCode(dice.below(256)) + part.slice(1) + after,
    () => before + part + part + after,
    () => before + after,
    () => before + cut(dice.pick(seeds), dice)[2],
    () => before + part,
  ])();
}

/** Adds about `size` characters, as a repeat or as nesting. */
function stretch(text: string, size: number, dice: Dice): string {
  const isNested = dice.below(3) === 0;
  const [before, part, after] = (isNested ? dice.pick([atRandom, atValue, atValue]) : atRandom)(text, dice);
  const [open, close] = isNested
    ? dice.pick([...BRACKETS, ...Array(4).fill(BRACKETS[0])])
    : [dice.pick([part, part, ' ', '\n', dice.pick(MARKS), dice.pick(MARKS) + part]) || 'a', ''];
  const times = Math.ceil(size / (open + close).length);
  // A pattern backtracks when a long run ends in what it does not expect.
  const ending = dice.pick([after, after, dice.pick(MARKS) + after, '']);
  return before + open.repeat(times) + part + close.repeat(times) + ending;
}

/** The input of this name. Only its length depends on `size`, so it can be had again larger or smaller. */
export function mutant(seeds: string[], name: string, size: number): string {
  const dice = new Dice(name);
  let text = dice.pick(seeds);
  for (let left = size > 0 ? dice.below(2) : dice.pick([1, 1, 2, 4]); left > 0; left--)
    text = alter(text, seeds, dice);
  return (size > 0 ? stretch(text, size, dice) : text).toWellFormed();
}
