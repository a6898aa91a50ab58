import * as z from 'zod';
import { json, jsonObject } from './any-json.ts';
import { agentName, limits } from './budgets.ts';
import { duration } from './duration.ts';
import { eventName } from './events.ts';
import type { JsonObject } from './json.ts';
import { network, sandboxKind, variableName } from './muscle.ts';
import { recipients } from './recipients.ts';

// The format of a workflow file. The descriptions are what an editor shows beside each key.

export const LIMITS = {
  fileBytes: 4 << 20,
  /** Values in a file once its aliases are expanded. */
  values: 500_000,
  depth: 64,
  nodes: 10_000,
  items: 10_000,
  childDepth: 16,
  /** Triggered runs, each set off by the one before. */
  triggerChain: 8,
  /** One input or output of a node, as JSON. */
  payloadBytes: 16 << 20,
} as const;

export const nodeId = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,99}$/, 'an id starts with a letter, and has up to 100 letters, digits, _ and -');

/** Lets `key: X` stand for `key: { field: X }`. */
function shorthand<Full extends z.ZodObject>(
  short: z.ZodType,
  field: keyof Full['shape'],
  full: Full,
): z.ZodType<z.output<Full>, unknown> {
  const expand = (value: unknown): z.output<Full> => full.parse({ [field]: value }, { jitless: true });
  return z.union([full, short.transform(expand)]);
}

const text = z.string();
const scalar = z.union([z.string(), z.number(), z.boolean()]);
const condition = z.union([z.string(), z.boolean().transform(String)]);
const ids = z.union([z.array(z.string()), z.string().transform((id) => [id])]);
const retries = z.int().min(0).max(100);
const items = z.union([z.string(), z.array(json)]);

const jsonType = z.enum(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']);
const jsonSchema: z.ZodType<JsonObject, unknown> = z.lazy(() =>
  z.looseObject({
    type: z.union([z.array(jsonType), jsonType]).optional(),
    required: z.array(text).optional(),
    enum: z.array(json).optional(),
    properties: z.record(text, z.union([jsonSchema, z.boolean()])).optional(),
    items: z.union([jsonSchema, z.array(jsonSchema), z.boolean()]).optional(),
  }),
) as z.ZodType<JsonObject, unknown>;

const anyNode = {
  description: text.optional(),
  needs: ids.optional().describe('The nodes that must succeed first'),
  join: z.enum(['all', 'any']).optional().describe('any: run once all needs have settled and one succeeded'),
  for_each: shorthand(
    items,
    'items',
    z.strictObject({ items, concurrency: z.int().min(1).max(1000).default(4) }),
  )
    .optional()
    .describe('Run once for each item of a list, with `item` and `index`. The output is the list of outputs'),
  repeat: z
    .strictObject({ until: condition, max: z.int().min(1).max(LIMITS.items) })
    .optional()
    .describe('Run again, with `round`, until the condition holds. The node fails after `max` rounds'),
};

const timeout = duration.optional().describe('How long one attempt may take or wait');

const fallibleNode = {
  ...anyNode,
  timeout,
  retry: shorthand(
    retries,
    'max',
    z.strictObject({ max: retries, backoff: duration.prefault('1s'), max_backoff: duration.prefault('1m') }),
  )
    .optional()
    .describe('How often to try again after a failure. The pause doubles each time'),
  allow_failure: z.boolean().optional().describe('A failure, such as a non-zero exit, is an output'),
};

const idempotent = z
  .boolean()
  .optional()
  .describe('Safe to run again when a crash leaves its outcome in doubt');
const toolNode = { type: z.literal('tool'), ...fallibleNode, idempotent };

const shell = {
  env: z
    .record(variableName, scalar)
    .optional()
    .describe('Variables for the command. `env:NAME` is a secret'),
  cwd: text.optional().describe('The folder to run in, relative to the workspace'),
  workspace: text.optional().describe("The folder that the command may change (default: the run's)"),
  readable: z
    .array(text)
    .optional()
    .describe("Folders to keep in sight although they lie under /tmp, or in a run's workspace"),
  sandbox: sandboxKind.optional(),
  network: z
    .union([
      ...network.options,
      text.regex(/^\$\{\{.*\}\}\n?$/s, 'must be true, false, a list of hosts, or one ${{ }}'),
    ])
    .optional()
    .describe('Whether it may use the network, or the only hosts that it may reach: a list, or one ${{ }}'),
};

const request = z.strictObject({
  url: text,
  method: z
    .string()
    .regex(/^[A-Za-z]+$/, 'must be an HTTP method, such as POST')
    .optional()
    .describe('Default: POST with a body, else GET'),
  headers: z.record(text, scalar).optional().describe('`env:NAME` and `Bearer env:NAME` are secrets'),
  body: json.optional().describe('Text is sent as it is, anything else as JSON'),
});

const tool = z.strictObject({
  call: text.describe('`shell`, an operation, `mcp.SERVER.TOOL` or a registered function'),
  description: text.optional(),
  input: jsonSchema.optional().describe("The JSON Schema of a function's input"),
  idempotent,
});

const recall = z.strictObject({
  query: text.min(1).optional().describe('Default: the prompt'),
  limit: z.int().min(1).max(1000).optional().describe('The most facts to give (default: 10)'),
  max_tokens: z.int().positive().optional().describe('Less than `max_context_tokens` under [brain]'),
});

const inputValues = z.union([jsonObject, text]).optional();

export const nodeSchemas = {
  run: z.strictObject({
    ...toolNode,
    run: text.min(1).describe('A shell command. Pass data in with `env`'),
    ...shell,
  }),
  call: z.strictObject({
    ...toolNode,
    call: text.describe('An operation, `mcp.SERVER.TOOL` or a registered function'),
    with: json.optional().describe('Its input'),
  }),
  http: z.strictObject({
    ...toolNode,
    http: shorthand(text, 'url', request).describe('A URL, or a request'),
  }),
  prompt: z.strictObject({
    type: z.literal('prompt'),
    ...fallibleNode,
    idempotent,
    prompt: text.min(1),
    system: text.optional(),
    context: z
      .union([
        recall,
        text.min(1).transform((query) => ({ query })),
        z.boolean().transform((on) => (on ? {} : undefined)),
      ])
      .pipe(recall.optional())
      .optional()
      .describe('Give the model the facts that memory has on the prompt (`true`), or on this query'),
    model: text.default('default').describe('The name of a [models.*] entry in config.toml'),
    max_tokens: z.int().positive().optional(),
    temperature: z.number().min(0).optional(),
    output: jsonSchema.optional().describe('The JSON Schema that the answer must fit'),
    max_repairs: z
      .int()
      .min(0)
      .max(10)
      .default(2)
      .describe('How often to ask again for an answer that does not fit'),
    tools: z
      .array(shorthand(text, 'call', tool))
      .optional()
      .describe('What the model may use'),
    max_steps: z.int().min(1).max(1000).default(10).describe('How many replies may use tools'),
    ...shell,
  }),
  gate: z.strictObject({
    type: z.literal('gate'),
    ...anyNode,
    if: condition.describe('A CEL condition'),
    then: ids.optional().describe('Nodes that run only if it is true'),
    else: ids.optional().describe('Nodes that run only if it is false'),
  }),
  approval: z.strictObject({
    type: z.literal('approval'),
    ...anyNode,
    message: text.optional().describe('What the approver is shown'),
    timeout: timeout.describe('When the request expires'),
  }),
  event: z.strictObject({
    type: z.literal('event'),
    ...fallibleNode,
    emit: eventName.optional().describe('The event to emit'),
    with: inputValues.describe('Its payload'),
    wait: eventName.optional().describe('The event to wait for'),
    match: condition.optional().describe('A CEL condition over `event`, its payload'),
  }),
  workflow: z.strictObject({
    type: z.literal('workflow'),
    ...fallibleNode,
    uses: text.describe('A path relative to this file, or the name of a stored or built-in workflow'),
    with: inputValues.describe('Its inputs'),
  }),
};

/** A node's type or, for a tool, its key. */
export type NodeKind = keyof typeof nodeSchemas;

const inputType = z.enum(['string', 'number', 'integer', 'boolean', 'array', 'object']);
const input = z.strictObject({
  type: inputType.optional(),
  default: json.optional(),
  required: z.boolean().optional().describe('Default: true, unless there is a default'),
  enum: z.array(json).optional(),
  description: text.optional(),
});
export type InputDeclaration = z.output<typeof input>;

export const trigger = z.strictObject({
  event: eventName.optional().describe('The event that starts it'),
  match: condition.optional().describe('A CEL condition over `event`, its payload'),
  schedule: text.max(200).optional().describe('When it starts, as in cron: "0 3 * * *"'),
  timezone: text
    .max(100)
    .optional()
    .describe('The zone of the schedule, such as Europe/Berlin. Default: UTC'),
});
export type Trigger = z.output<typeof trigger>;

/** Everything but the nodes, which are checked one by one so that a fault in one hides none in another. */
export const workflowHead = z.strictObject({
  $schema: text.optional(),
  name: text.min(1).max(200).optional().describe("Default: the file's name"),
  description: text.optional(),
  on: trigger.optional().describe("What starts it, while the file is in the home's workflows folder"),
  inputs: z.record(nodeId, shorthand(inputType, 'type', input)).optional(),
  nodes: jsonObject,
  finally: jsonObject.optional(),
  outputs: jsonObject
    .optional()
    .describe('What the run gives back. One that failed gives them if they can be evaluated'),
  concurrency: shorthand(
    text,
    'key',
    z.strictObject({ key: text, mode: z.enum(['queue', 'cancel']).default('queue') }),
  )
    .optional()
    .describe('One run at a time for each key. A newer run queues behind the older, or cancels it'),
  notify: recipients
    .optional()
    .describe('Who hears when the run fails or needs a person, in place of those in config.toml'),
  workspace: z
    .literal('fresh')
    .optional()
    .describe('Run in a new empty folder, not where the run was started'),
  budget: limits
    .optional()
    .describe('The most that a run may use, with its children. Then it waits for more'),
  agent: agentName
    .optional()
    .describe("Whose budgets, balance and profile its prompts have. Default: the workflow's name"),
});

/** The JSON Schema that gives editors completion. */
export function workflowJsonSchema(): object {
  const nodes = z.record(nodeId, z.union(Object.values(nodeSchemas)).meta({ id: 'node' }));
  const file = workflowHead.extend({
    nodes,
    finally: nodes.optional().describe('Nodes that run however the run ends'),
  });
  return z.toJSONSchema(file.meta({ title: 'Autonomic workflow' }), { io: 'input', target: 'draft-7' });
}
