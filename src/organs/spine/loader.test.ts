import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { project, ROOT } from '../../../test/support/project.ts';
import { loadBundle } from './loader.ts';

async function load(files, entry = 'w.yaml') {
  const { cwd, home } = project(
    typeof files === 'string' || Buffer.isBuffer(files) ? { 'w.yaml': files } : files,
  );
  return loadBundle(entry, cwd, { home, functions: new Map([['lookup', () => null]]) });
}

async function problems(files) {
  const error = await load(files).then(
    () => expect.unreachable('it was accepted'),
    (thrown) => thrown,
  );
  expect(error.code).toBe('invalid_workflow');
  return error.message.split('\n');
}

const nodes = (...lines) => `name: w\nnodes:\n${lines.map((line) => `  ${line}\n`).join('')}`;
const A = 'a: { type: tool, run: ls }';

describe('a faulty workflow is refused with file, line and cause', () => {
  test.each([
    [
      'a cycle',
      nodes('a: { type: tool, run: ls, needs: [b] }', 'b: { type: tool, run: ls, needs: a }'),
      3,
      'cycle: a needs b needs a',
    ],
    ['a node that needs itself', nodes('a: { type: tool, run: ls, needs: [a] }'), 3, 'cycle: a needs a'],
    [
      'a cycle through a branch',
      nodes(A, 'g: { type: gate, needs: a, if: true, then: a }'),
      3,
      'cycle: a needs g needs a',
    ],
    [
      'an unknown need',
      nodes('build: { type: tool, run: ls }', 'b: { type: tool, run: ls, needs: [biuld] }'),
      4,
      'unknown node "biuld". Did you mean "build"?',
    ],
    ['an unknown branch', nodes('g: { type: gate, if: true, else: [gone] }'), 3, 'unknown node "gone"'],
    [
      'a node in both branches',
      nodes(A, 'g: { type: gate, if: true, then: a, else: a }'),
      4,
      'in both branches',
    ],
    ['a doubled id', nodes(A, A), 4, 'duplicate key "a": it is already used on line 3'],
    ['an id doubled under finally', `${nodes(A)}finally:\n  ${A}`, 5, 'duplicate id "a"'],
    [
      'an id that is no name',
      nodes(A, '__proto__: { type: tool, run: ls }'),
      4,
      'an id starts with a letter',
    ],
    [
      'a misspelt key',
      nodes('a: { type: tool, run: ls, timout: 1s }'),
      3,
      'unknown key. Did you mean "timeout"?',
    ],
    [
      'a misspelt inner key',
      nodes('a: { type: tool, run: ls, retry: { max: 1, backof: 1s } }'),
      3,
      'Did you mean "backoff"?',
    ],
    ['a misspelt top key', `${nodes(A)}finaly: {}`, 4, 'Did you mean "finally"?'],
    ['a misspelt type', nodes('a: { type: aproval }'), 3, 'Did you mean "approval"?'],
    [
      'a tool with two actions',
      nodes('a: { type: tool, run: ls, call: lookup }'),
      3,
      'exactly one of run, call and http',
    ],
    [
      'a duration with no unit',
      nodes('a: { type: tool, run: ls, timeout: 30 }'),
      3,
      'must be a duration with a unit',
    ],
    [
      'an unbounded repeat',
      nodes('a: { type: tool, run: ls, repeat: { until: "true" } }'),
      3,
      'repeat.max: is required',
    ],
    ['a broken condition', nodes('g: { type: gate, if: "1 ==" }'), 3, 'broken expression `1 ==`'],
    ['an unclosed expression', nodes('a: { type: approval, message: "${{ run.id" }'), 3, 'never closed'],
    ['an unknown variable', nodes('g: { type: gate, if: "steps.a" }'), 3, 'Unknown variable: steps'],
    ['an undeclared input', nodes('g: { type: gate, if: inputs.x }'), 3, 'inputs has no "x"'],
    [
      'a node that is not upstream',
      nodes(A, 'g: { type: gate, if: nodes.a.status == "x" }'),
      4,
      '"a" is not upstream of "g"',
    ],
    [
      'one hidden in a macro',
      nodes(A, `g: { type: gate, if: '[1].all(n, nodes["a"].output == n)' }`),
      4,
      'not upstream',
    ],
    [
      'a misspelt field of a node',
      nodes(A, 'g: { type: gate, needs: a, if: nodes.a.outputs }'),
      4,
      'Did you mean "output"?',
    ],
    [
      'a hyphen read as minus',
      nodes('a-b: { type: tool, run: ls }', 'g: { type: gate, needs: a-b, if: nodes.a-b.output }'),
      4,
      'nodes["a-b"]',
    ],
    ['item outside for_each', nodes('g: { type: gate, if: item }'), 3, 'only inside a node with for_each'],
    [
      'data as shell code',
      nodes('a: { type: tool, run: "echo ${{ run.id }}" }'),
      3,
      'Pass the value in env:',
    ],
    [
      'the same through call',
      nodes('a: { type: tool, call: muscle.exec, with: { command: "echo ${{ run.id }}" } }'),
      3,
      'shell code',
    ],
    [
      'a call to the operator',
      nodes('a: { type: tool, call: spine.approve, with: { run: r, node: n } }'),
      3,
      'for the operator alone',
    ],
    [
      'that as a tool',
      nodes('a: { type: prompt, prompt: hi, tools: [spine.resolve] }'),
      3,
      'for the operator alone',
    ],
    ['an unknown function', nodes('a: { type: tool, call: lokup }'), 3, 'Did you mean "lookup"?'],
    [
      'a missing input of an operation',
      nodes('a: { type: tool, call: immune.check }'),
      3,
      'requires this input',
    ],
    [
      'a faulty output schema',
      nodes('a: { type: prompt, prompt: hi, output: { type: objekt } }'),
      3,
      'output.type: must be object or',
    ],
    ['an event node with nothing to do', nodes('a: { type: event }'), 3, 'emit, wait or both'],
    [
      'a default of the wrong type',
      `inputs:\n  n: { type: integer, default: x }\n${nodes(A)}`,
      2,
      'must be of type integer',
    ],
    ['a bad cron', `on:\n  schedule: "61 * * * *"\n${nodes(A)}`, 2, 'Invalid value for minute: 61'],
    ['a date as a schedule', `on:\n  schedule: 2030-01-01T00:00\n${nodes(A)}`, 2, 'not a cron schedule'],
    ['30 February', `on:\n  schedule: 0 0 30 2 *\n${nodes(A)}`, 2, 'never comes'],
    ['a bad zone', `on:\n  schedule: 0 3 * * *\n  timezone: Berlin\n${nodes(A)}`, 3, 'unknown time zone'],
    ['two triggers', `on: { event: a, schedule: 0 3 * * * }\n${nodes(A)}`, 1, 'exactly one of'],
    ['a zone for an event', `on:\n  event: a\n  timezone: UTC\n${nodes(A)}`, 3, 'goes with schedule'],
    ['a match on the run', `on:\n  event: a\n  match: run.id == "a"\n${nodes(A)}`, 3, 'sees only event'],
    [
      'an input with no default',
      `on: { event: a }\ninputs:\n  base: string\n${nodes(A)}`,
      3,
      'gives no inputs',
    ],
    ['budget', `budget: { usd: -1 }\n${nodes(A)}`, 1, 'budget.usd'],
    ['notify', `notify: me\n${nodes(A)}`, 1, 'notify: must be a map of keys'],
    [
      'context',
      nodes('a: { type: prompt, prompt: hi, context: { limt: 3 } }'),
      3,
      'context.limt: unknown key',
    ],
    [
      'the old format',
      'name: w\nstart_node: a\nnodes: [{ name: a, kind: agent }]\nedges: []',
      1,
      'docs/workflows.md',
    ],
    ['an empty file', '', 1, 'a workflow is a map of keys'],
    ['two documents', `${nodes(A)}---\n${nodes(A)}`, 4, 'second YAML document'],
    ['a missing child', nodes('a: { type: workflow, uses: ./gone.yaml }'), 3, 'There is no workflow file'],
    [
      'a workflow that uses itself',
      nodes('a: { type: workflow, uses: ./w.yaml }'),
      3,
      'ends up using itself',
    ],
    ['an alias inside its own anchor', 'nodes: &n\n  a: *n', 2, 'names no anchor'],
    ['deep nesting', `nodes: ${'['.repeat(200)}${']'.repeat(200)}`, 1, 'nested more than 64'],
  ])('%s', async (_, text, line, cause) => {
    const [problem, ...others] = await problems(text);
    expect(problem).toMatch(new RegExp(`^w\\.yaml:${line}:\\d+: `));
    expect(problem).toContain(cause);
    expect(others).toEqual([]);
  });

  test('every problem is reported at once, in the order of the file', async () => {
    const found = await problems(
      nodes(
        'a: { type: tool, run: ls, bogus: 1, needs: [zz] }',
        'b: { type: gate, if: "(" }',
        'c: { type: prompt }',
      ),
    );
    expect(found.map((line) => line.split(':')[1])).toEqual(['3', '3', '4', '5']);
  });

  test('a problem in a child names the file of the child', async () => {
    const files = {
      'w.yaml': nodes('a: { type: workflow, uses: sub/c.yaml }'),
      'sub/c.yaml': nodes(A, 'b: {}'),
    };
    expect(await problems(files)).toEqual([
      expect.stringMatching(/^sub\/c\.yaml:4:3: nodes\.b\.type: is required/),
    ]);
  });

  test('what a child is given must be what it declares', async () => {
    const files = {
      'w.yaml': nodes('a: { type: workflow, uses: c.yaml, with: { nam: x } }'),
      'c.yaml': `inputs: { name: string }\n${nodes(A)}`,
    };
    expect((await problems(files)).join()).toMatch(/no such input. Did you mean "name".*is required/);
  });

  test.each([
    ['lists', (n) => `[${Array(9).fill(`*l${n}`)}]`],
    ['merges', (n) => `{ <<: [${Array(9).fill(`*l${n}`)}] }`],
  ])('runaway aliases in %s are never expanded', async (_, level) => {
    const levels = Array.from({ length: 30 }, (_, n) => `l${n + 1}: &l${n + 1} ${level(n)}`);
    expect(await problems(['l0: &l0 { a: b }', ...levels].join('\n'))).toEqual([
      expect.stringContaining('too large: aliases'),
    ]);
  });
});

describe('a sound workflow', () => {
  const clean = nodes(
    'a:',
    '  type: tool',
    '  run: |',
    '    echo one',
    '    echo two',
    'b: { type: gate, needs: a, if: "true" }',
  );
  const shape = async (files, entry?) => (await load(files, entry))[0].nodes;

  test('is the same with a byte-order mark, CRLF and blank lines, or as JSON with tabs', async () => {
    const expected = await shape(clean);
    expect(await shape(`\uFEFF\n\n${clean}\n\n`.replaceAll('\n', '\r\n'))).toEqual(expected);
    const json = {
      nodes: {
        a: { type: 'tool', run: 'echo one\necho two\n' },
        b: { type: 'gate', needs: ['a'], if: 'true' },
      },
    };
    expect(await shape({ 'w.json': `\uFEFF${JSON.stringify(json, null, '\t')}` }, 'w.json')).toEqual(
      expected,
    );
  });

  test('that is not UTF-8 is refused, not misread', async () => {
    await expect(load(Buffer.from(nodes('a: { type: approval, message: café }'), 'latin1'))).rejects.toThrow(
      /w\.yaml.*utf-8/,
    );
  });

  test('may use one anchor hundreds of times, and merge it', async () => {
    const many = Array.from({ length: 500 }, (_, n) => `n${n}: { <<: *step, run: pwd }`);
    const found = await shape(nodes('first: &step { type: tool, run: ls, timeout: 1h30m }', ...many));
    expect(found.at(-1)).toMatchObject({ id: 'n499', run: 'pwd', timeout: 5_400_000 });
  });

  test('may refer to a node far upstream, and name a macro variable item', async () => {
    const last = 'g: { type: gate, needs: b, if: "[nodes.a.status].all(item, item != \'\')" }';
    expect(await shape(nodes(A, 'b: { type: tool, run: ls, needs: a }', last))).toHaveLength(3);
  });

  test('is what every shipped file and every full example in the docs holds', async () => {
    const files = (folder, ending) =>
      readdirSync(join(ROOT, folder))
        .filter((name) => name.endsWith(ending))
        .map((name) => join(ROOT, folder, name));
    const blocks = [join(ROOT, 'README.md'), ...files('docs', '.md')].flatMap((page) => [
      ...readFileSync(page, 'utf8').matchAll(/```yaml\n(name:[\s\S]*?)```/g),
    ]);
    expect(blocks.length).toBeGreaterThan(1);
    for (const [, block] of blocks) await load(block);
    for (const file of [...files('workflows', '.yaml'), ...files('examples', '.yaml')]) await load({}, file);
  });
});

describe('an object that is loaded again', () => {
  const host = { home: '', functions: new Map([['lookup', () => null]]) };
  const lookup = () => ({ name: 'w', nodes: { a: { type: 'tool', call: 'lookup' } } });

  test('is checked once, until it changes', async () => {
    const definition = lookup();
    const first = await loadBundle(definition, ROOT, host);
    expect(await loadBundle(lookup(), ROOT, host)).toBe(first);
    definition.nodes.a.call = 'missing';
    await expect(loadBundle(definition, ROOT, host)).rejects.toThrow('"missing"');
  });

  test('is checked again where the functions differ', async () => {
    await loadBundle(lookup(), ROOT, host);
    await expect(loadBundle(lookup(), ROOT, { ...host, functions: new Map() })).rejects.toThrow('"lookup"');
  });

  test('sees edits to the files that it uses', async () => {
    const place = project({ 'w.yaml': nodes(A) });
    const parent = { nodes: { child: { type: 'workflow', uses: './w.yaml' } } };
    await loadBundle(parent, place.cwd, host);
    place.write('w.yaml', nodes('b: { type: tool, run: ls }'));
    expect((await loadBundle(parent, place.cwd, host))[0].nodes[0].id).toBe('b');
  });
});

test.each([
  ['- '.repeat(20_000), /^w.yaml:1:\d+: nested more than 64 levels deep$/],
  ['nodes: {a: {type: {toString: 1}}}', /nodes\.a\.type: /],
])('names the place of what cannot be walked or printed (%#)', async (text, problem) => {
  expect(await problems(text)).toEqual([expect.stringMatching(problem)]);
});
