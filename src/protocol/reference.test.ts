import { readFileSync } from 'node:fs';
import { Validator } from '@cfworker/json-schema';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { organOf, publicOperations } from './catalog.ts';
import { verbsOf } from './operation.ts';
import { workflowJsonSchema } from './workflow.ts';

// Two files are derived from the protocol. After changing it, write them again with: npx vitest run reference -u

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' or ');
  return schema.enum?.map((choice) => `\`${choice}\``).join(', ') ?? schema.type ?? 'any';
}

function section([
  name,
  { description, input, output, effect, operatorOnly, notForAgents, command, positional = [] },
]) {
  const { properties, required = [] } = z.toJSONSchema(input, { io: 'input' });
  const words = positional.map((field) =>
    required.includes(field) ? field.toUpperCase() : `[${field.toUpperCase()}]`,
  );
  const rows = Object.entries(properties).map(
    ([field, schema]) =>
      `| \`${field}\`${required.includes(field) ? ' (required)' : ''} | ${typeOf(schema)} | ${schema.description} |`,
  );
  const shapes = (output.options ?? [output.unwrap?.() ?? output]).map(
    ({ shape }) => `\`{${Object.keys(shape).join(', ')}}\``,
  );
  return [
    `## ${name}`,
    `${description}.`,
    `\`${['autonomic', command ?? [organOf(name), ...verbsOf(name)].join(' '), ...words].join(' ')}\` · ${effect}${operatorOnly ? ' · operator only' : notForAgents ? ' · never for a model' : ''}`,
    ...(rows.length > 0 ? [['| Input | Type | |', '| --- | --- | --- |', ...rows].join('\n')] : []),
    `Result: ${shapes.join(' or ')}`,
  ].join('\n\n');
}

test('the reference page lists every operation', async () => {
  const intro = `# Operations

This page is derived from \`src/protocol\`. Each operation is \`autonomic ORGAN VERB\` on the [command line](cli.md) and \`app.call(NAME)\` in the [library](library.md). One that is not for the operator only is also a workflow's \`call:\` and a model's tool. A \`read\` operation is safe to repeat, a \`write\` changes the home folder, and an \`external\` one reaches beyond it.`;
  await expect(`${[intro, ...[...publicOperations].map(section)].join('\n\n')}\n`).toMatchFileSnapshot(
    '../../docs/operations.md',
  );
});

test("the editors' schema is current, takes a sound workflow and refuses a misspelt one", async () => {
  const schema = workflowJsonSchema();
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../workflow.schema.json');
  const fits = (text) => new Validator(schema, '7').validate(parse(text)).valid;
  const example = readFileSync(new URL('../../examples/release.yaml', import.meta.url), 'utf8');
  expect([
    fits(example),
    fits(example.replace('timeout:', 'timout:')),
    fits(example.replace('2w', '2 weeks')),
  ]).toEqual([true, false, false]);
});
