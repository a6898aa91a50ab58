import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { resolveInputs } from '../../../src/organs/spine/core/definition/inputs.ts';
import { checkWorkflow } from '../../../src/organs/spine/core/definition/workflow.ts';
import { holds, render } from '../../../src/organs/spine/core/templates.ts';
import { hashOf } from '../../../src/organs/spine/journal/chain.ts';
import { parseCursor } from '../../../src/organs/spine/outbox.ts';
import { checkSchedule, nextTime } from '../../../src/platform/schedules.ts';
import { refusal } from '../../../src/protocol/errors.ts';
import { canonical, parseJson } from '../../../src/protocol/json.ts';
import { parseSource } from '../../../src/protocol/source.ts';
import { problemIn } from '../../../src/protocol/validation.ts';
import { approval, call } from '../../support/nodes.ts';
import { project, ROOT } from '../../support/project.ts';
import { valueOrRefusal } from '../harness.ts';

const shipped = (path) => readFileSync(join(ROOT, path), 'utf8');

const WORKFLOW = {
  name: 'nightly',
  on: { schedule: '0 3 * * *' },
  inputs: { size: { type: 'integer', default: 1, enum: [1, 2] } },
  budget: { usd: 1 },
  nodes: {
    list: { type: 'tool', run: 'ls', timeout: '1m', env: { SIZE: '${{ inputs.size }}' } },
    each: call('work', { needs: 'list', for_each: '${{ [1, 2] }}', with: { n: '${{ item }}' } }),
    ask: approval({ needs: ['each'], message: 'Go on?' }),
  },
  outputs: { all: '${{ nodes.each.output }}' },
};

function readWorkflow(text) {
  const source = parseSource(text, 'w.yaml');
  if (source.problems.length > 0) throw refusal('invalid_workflow', source.problems);
  const surroundings = { functions: ['work'], toolsOf: () => [], child: () => ({ message: 'no such file' }) };
  const { value, faults } = checkWorkflow(source.value, 'w', surroundings);
  if (faults)
    throw refusal(
      'invalid_workflow',
      faults.slice(0, 200).map((fault) => problemIn(source, fault)),
    );
  assert(value.nodes.length > 0);
}

const SCOPE = {
  inputs: { name: '${{ 1 / 0 }}', sizes: [1, 2.5] },
  node: () => ({ status: 'succeeded', output: { code: 0 } }),
};

async function exported() {
  const place = project({}, { config: '[immune]\nosv_scan_enabled = false' });
  const app = await place.open({ work: (input) => input });
  const { id } = await app.run({
    nodes: { a: call('work', { with: { n: 1 } }), b: call('work', { needs: 'a' }) },
  });
  const snapshot = await app.call('spine.export', { run: id });
  const audit = (operation, text) => app.call(operation, { run: place.write('run.json', text) });
  return { snapshot, audit };
}

export const SPINE = {
  'workflow in YAML': {
    seeds: [
      shipped('examples/release.yaml'),
      'nodes:\n  a: &a {type: tool, run: ls}\n  b:\n    <<: *a\n    needs: a\n',
    ],
    read: readWorkflow,
  },
  'workflow in JSON': { seeds: [JSON.stringify(WORKFLOW)], read: readWorkflow },
  'workflow inputs': {
    seeds: ['{"size": "2", "tags": "[1]", "mode": "fast"}', '{"size": 1, "tags": [], "mode": "slow"}'],
    read(text) {
      const declared = {
        size: { type: 'integer' },
        tags: { type: 'array' },
        mode: { enum: ['fast', 'slow'] },
      };
      // As the command line gives them.
      const given = { size: '1', tags: '[]', mode: 'fast' };
      for (const name of ['size', 'tags']) {
        const { value } = resolveInputs(declared, { ...given, [name]: text });
        assert(!value || (Number.isInteger(value.size) && Array.isArray(value.tags)));
      }
    },
  },
  template: {
    seeds: [
      'Hello ${{ inputs.name }}, ${{ {"a": "}}"}.a }}',
      '${{ inputs.sizes.map(n, n * 2) }}',
      "${{ '''x''' + 'y' }}",
    ],
    read(text) {
      const value = render(text, SCOPE);
      if (!text.includes('${{')) assert.equal(value, text);
    },
  },
  condition: {
    seeds: [
      'nodes.a.output.code == 0 && !(1 in inputs.sizes)',
      '${{ has(inputs.name) ? size(inputs.name) > 2 : false }}',
    ],
    read: (text) => assert.equal(typeof holds(text, SCOPE), 'boolean'),
  },
  schedule: {
    seeds: ['0 3 * * *', '*/5 1-4,7 L JAN MON#2', '@daily'],
    read(schedule) {
      const faults = checkSchedule({ schedule });
      valueOrRefusal(faults.length > 0 ? { faults } : { value: schedule });
      assert(nextTime({ schedule }, 1e12) > 1e12);
    },
  },
  cursor: {
    seeds: ['12-3-0', '0-0-7'],
    read(text) {
      const { entry, event } = parseCursor(text, { entry: 20, event: 20 });
      assert(entry <= 20 && event <= 20, 'The cursor lies in the journal');
    },
  },
  async snapshot() {
    const { snapshot, audit } = await exported();
    return {
      seeds: [JSON.stringify(snapshot)],
      async read(text) {
        const { ok } = await audit('spine.verify', text);
        assert.equal(ok, canonical(parseJson(text.replace(/^\ufeff/, ''))) === canonical(snapshot));
      },
    };
  },
  /** Anyone can hash, so a forged journal gets past the chain and reaches the engine. */
  async 'snapshot with new hashes'() {
    const { snapshot, audit } = await exported();
    return {
      seeds: [JSON.stringify(snapshot.journal.map(({ entry }) => entry))],
      async read(text) {
        const entries = text.length < 10_000 && parseJson(text);
        if (!Array.isArray(entries)) return;
        const journal = [];
        for (const entry of entries) journal.push({ entry, hash: hashOf(entry, journal.at(-1)?.hash) });
        const forged = { ...snapshot, journal, seal: undefined };
        for (const operation of ['spine.verify', 'spine.replay'])
          await audit(operation, JSON.stringify({ ...forged, seal: hashOf(forged) }));
      },
    };
  },
};
