import { expect, test } from 'vitest';
import { holds, render } from './templates.ts';

const inputs = {
  n: 2,
  price: 2.5,
  list: [1, 'a'],
  trap: '${{ 1 + 1 }}',
  odd: JSON.parse('{"constructor": 1, "__proto__": 2}'),
};
const scope = { inputs, node: () => null };

test.each([
  ['${{ inputs.n }}', 2],
  ['${{ inputs.list }}\n', [1, 'a']],
  [' ${{ inputs.n }}', ' 2'],
  ['${{ inputs.n }} and ${{ inputs.list }}', '2 and [1,"a"]'],
  ['${{ inputs.n + 1 }}', 3],
  ['${{ inputs.n * inputs.price }}', 5],
  ['${{ {"a": {"b": inputs.n}} }}', { a: { b: 2 } }],
  ['${{ "}}" + \'${{\' }}', '}}${{'],
  ['${{ inputs.?missing.orValue("none") }}', 'none'],
  ['${{ inputs.odd.constructor + inputs.odd["__proto__"] }}', 3],
  ['say ${{ inputs.trap }}', 'say ${{ 1 + 1 }}'],
])('%j gives %j', (template, expected) => {
  expect(render({ deep: [template] }, scope)).toEqual({ deep: [expected] });
});

test.each(['inputs.missing > 1', 'inputs.n', '"true"', 'null', '1 / 0 == 0', 'inputs.list[5] == 1'])(
  'the condition %s is an error, never true or false',
  (condition) => {
    expect(() => holds(condition, scope)).toThrow(expect.objectContaining({ code: 'expression' }));
  },
);

test('a condition may be wrapped like a template', () => {
  expect([holds('${{ inputs.n == 2 }}', scope), holds('inputs.n == 3', scope)]).toEqual([true, false]);
});

test('a plain reference, which skips the parser, gives what CEL gives', () => {
  const names = [
    'n',
    'list',
    'odd',
    'constructor',
    '__proto__',
    'length',
    'in',
    'null',
    'true',
    'if',
    'inner',
    'output',
  ];
  const level = (value) => Object.fromEntries(names.map((name) => [name, value]));
  const node = () => ({ output: level([2.5]), error: { hint: undefined } });
  const scopes = [inputs, level(level(null))].map((given) => ({ inputs: given, node }));
  const outcome = (source, seen) => {
    try {
      return JSON.stringify(render(`\${{ ${source} }}`, seen));
    } catch (error) {
      return error.message.replace(/`.*`/, '');
    }
  };
  const paths = names.flatMap((first) => [first, ...names.map((second) => `${first}.${second}`)]);
  for (const source of paths.flatMap((path) => [`inputs.${path}`, `nodes.${path}`, `item.${path}`]))
    for (const seen of scopes) expect(outcome(source, seen), source).toBe(outcome(`(${source})`, seen));
});

test('a long run of signs nests too deep', () => {
  expect(() => holds(`${'!'.repeat(50_000)}true`, scope)).toThrow('it nests too deep');
});

test('an unclosed string of a great many escaped quotes is refused', () => {
  expect(() => render(`\${{ "${'\\"'.repeat(300_000)}`, scope)).toThrow('is never closed');
});
