import * as z from 'zod';
import { json, jsonObject } from './any-json.ts';
import { limits } from './budgets.ts';
import { EXIT, type ExitCode } from './errors.ts';
import { eventName, eventPage } from './events.ts';
import { pastRuns, unreadRuns, verdict } from './immune.ts';
import { operation } from './operation.ts';
import { cause, type RunView, runStatus, runSummary, runView, snapshot, waitView } from './runs.ts';
import { pruneOperation } from './upkeep.ts';

const workflow = z
  .union([z.string(), jsonObject])
  .describe('A YAML or JSON file, or the name of a stored or built-in workflow');
const run = z.string().describe('The id of the run');
const node = z.string().describe('The waiting node');
const record = z.string().describe('The id of a run, or a snapshot file');
const cwd = z.string().optional().describe('The folder to work in (default: this one)');
const request = z.string().optional().describe('Decide only this request, as `show` named it');
const audit = z.object({
  ok: z.boolean(),
  id: z.string(),
  entries: z.int(),
  problems: z.array(z.string()),
  erased_at: z
    .string()
    .optional()
    .describe('When its large payloads were erased. Only their hashes were checked'),
});
export type Audit = z.output<typeof audit>;

const pastCommand = z.object({
  run: z.string(),
  node: z.string(),
  command: z.string(),
  cwd: z.string(),
  workspace: z.string(),
  env: z.record(z.string(), z.string()).describe('A secret stays as `env:NAME`'),
  verdict: verdict.describe("The guard's verdict at the time"),
});
export type PastCommand = z.output<typeof pastCommand>;

const decision = z.strictObject({
  run,
  node,
  comment: z.string().max(10_000).optional().describe('A note for the record'),
  request,
});

function exitByStatus({ status }: RunView): ExitCode {
  if (status === 'succeeded') return EXIT.done;
  return status === 'failed' || status === 'cancelled' ? EXIT.failed : EXIT.waiting;
}

/** What the operations that carry a run on have in common. */
const carriesOn = {
  effect: 'external',
  operatorOnly: true,
  repeatable: true,
  output: runView,
  exitCode: exitByStatus,
} as const;

export const spineOperations = {
  'spine.run': operation({
    ...carriesOn,
    description: 'Run a workflow until it ends or has to wait',
    command: 'run',
    positional: ['workflow'],
    input: () =>
      z.strictObject({
        workflow,
        inputs: jsonObject.default({}).meta({ description: "One of the workflow's inputs", flag: 'input' }),
        cwd,
        detach: z
          .boolean()
          .optional()
          .describe('Return once the run is stored, and leave it to `serve` or the mesh'),
      }),
    exitCode: (view) => (view.detached && !view.ended_at ? EXIT.done : exitByStatus(view)),
  }),
  'spine.submit': operation({
    description:
      "Run the text of a workflow under an agent's ceiling: sandboxed, with no network, secrets or events",
    effect: 'external',
    repeatable: true,
    tool: 'spine_submit_workflow',
    positional: ['yaml'],
    input: () =>
      z.strictObject({
        yaml: z.string().max(1_000_000).describe('The workflow, as YAML or JSON'),
        name: z.string().min(1).max(200).optional().describe('A name in place of its own'),
        inputs: jsonObject.default({}).meta({ description: "The workflow's inputs", flag: 'input' }),
      }),
    output: runView,
    exitCode: exitByStatus,
  }),
  'spine.review': operation({
    ...carriesOn,
    description:
      "Review the changes in a git repository: the diff, the project's tests and a model's opinion",
    command: 'review',
    positional: ['cwd'],
    input: () =>
      z.strictObject({
        cwd,
        base: z.string().optional().describe('The commit to compare with (default: where this work began)'),
        test: z.string().optional().describe("The test command (default: found from the project's files)"),
        model: z.string().optional().describe('The [models.*] entry to ask (default: default)'),
        fix: z
          .boolean()
          .optional()
          .describe('If the tests fail, have the model prepare a patch for you to approve'),
        max_diff: z
          .int()
          .positive()
          .optional()
          .describe('Characters of the diff that the model reads (default: 60000)'),
      }),
    exitCode: (view) => (view.outputs?.tests === 'not found' ? EXIT.unknown : exitByStatus(view)),
  }),
  'spine.resume': operation({
    ...carriesOn,
    description: 'Carry on a run that was interrupted or is waiting',
    command: 'resume',
    positional: ['run'],
    input: () =>
      z.strictObject({
        run,
        budget: limits
          .optional()
          .describe('New limits for the run, such as usd=2. They include what it has spent'),
      }),
  }),
  'spine.approve': operation({
    ...carriesOn,
    description: 'Approve what a node asks, and carry the run on',
    command: 'approve',
    positional: ['run', 'node'],
    input: decision,
  }),
  'spine.reject': operation({
    ...carriesOn,
    description: 'Reject what a node asks, and carry the run on',
    command: 'reject',
    positional: ['run', 'node'],
    input: decision,
  }),
  'spine.resolve': operation({
    ...carriesOn,
    description: 'Say what became of a node whose outcome a crash left unknown, and carry the run on',
    command: 'resolve',
    positional: ['run', 'node'],
    input: () =>
      z.strictObject({
        run,
        node,
        retry: z.boolean().optional().describe('Run it again'),
        succeeded: z.boolean().optional().describe('It did its work'),
        failed: z.boolean().optional().describe('It failed'),
        output: json.optional().describe('With --succeeded, the output that later nodes get, as JSON'),
        request,
      }),
  }),
  'spine.cancel': operation({
    ...carriesOn,
    description: 'Stop a run, and run its finally nodes',
    command: 'cancel',
    positional: ['run'],
    input: () => z.strictObject({ run }),
    exitCode: (view) => (view.status === 'cancelled' ? EXIT.done : exitByStatus(view)),
  }),
  'spine.emit': operation({
    description:
      'Deliver an event to the runs that wait for it and the workflows that it triggers, and carry them on',
    effect: 'external',
    operatorOnly: true,
    repeatable: true,
    command: 'emit',
    positional: ['event', 'payload'],
    input: () =>
      z.strictObject({
        event: eventName.describe('The name of the event'),
        payload: jsonObject.default({}).describe('A field of its payload'),
        id: z
          .string()
          .min(1)
          .max(200)
          .optional()
          .describe('An event with an id that was seen before is dropped'),
      }),
    output: () =>
      z.object({
        id: z.string(),
        duplicate: z.boolean(),
        runs: z.array(runSummary).describe('The runs that took it, or that it started'),
        held_back: z.string().optional().describe('Why a workflow that it triggers has yet to start'),
      }),
  }),
  'spine.events': operation({
    description: 'Read the events that the journal holds, oldest first',
    effect: 'read',
    operatorOnly: true,
    input: () =>
      z.strictObject({
        after: z.string().optional().describe('A cursor from an earlier answer'),
        back: z
          .int()
          .nonnegative()
          .default(100)
          .describe('With no cursor, start about this many records before the end'),
        limit: z.int().positive().max(1000).default(100).describe('About how many to read'),
      }),
    output: eventPage,
  }),
  'spine.triggers': operation({
    description:
      "List what starts the workflows in the home's workflows folder, and the files there that are broken",
    effect: 'read',
    operatorOnly: true,
    command: 'triggers',
    input: () => z.strictObject({}),
    output: () =>
      z.object({
        folder: z.string(),
        triggers: z.array(
          z.object({
            file: z.string(),
            name: z.string(),
            event: z.string().optional(),
            match: z.string().optional(),
            schedule: z.string().optional(),
            timezone: z.string().optional(),
            next_at: z
              .string()
              .optional()
              .describe('In the past if a run is owed for a time that was missed'),
            held_back: z.int().optional().describe('How many events wait for its breaker to close'),
          }),
        ),
        broken: z.array(z.object({ file: z.string(), problem: z.string() })),
        served: z.boolean().describe('Whether `serve` or the mesh is up. Without, no schedule fires'),
      }),
  }),
  'spine.runs': operation({
    description: 'List runs, newest first',
    effect: 'read',
    command: 'runs',
    tool: 'spine_list_workflows',
    input: () =>
      z.strictObject({
        status: runStatus.optional().describe('Only runs with this status'),
        children: z.boolean().optional().describe('Child runs too'),
        search: z
          .string()
          .max(200)
          .optional()
          .describe("Only runs that have this in their workflow's name, or begin their id with it"),
        before: z.string().optional().describe('Only runs that are older than this one'),
        limit: z.int().positive().default(1000).describe('How many at most'),
      }),
    output: () => z.object({ runs: z.array(runSummary), more: z.boolean() }),
  }),
  'spine.overview': operation({
    description: 'Count the runs by their status, and list what waits for a person',
    effect: 'read',
    operatorOnly: true,
    input: () =>
      z.strictObject({ limit: z.int().min(0).max(1000).default(50).describe('The most waits to list') }),
    output: () =>
      z.object({
        counts: z.record(runStatus, z.int()),
        waits: z.array(waitView.extend({ run: z.string(), workflow: z.string() })),
        more: z.boolean().describe('Not every waiting run was read'),
      }),
  }),
  'spine.inspect': operation({
    description: "Give a run's graph, and the input of each node",
    effect: 'read',
    operatorOnly: true,
    positional: ['run'],
    input: () => z.strictObject({ run }),
    output: () =>
      z.object({
        id: z.string(),
        inputs: jsonObject,
        nodes: z.array(
          z.object({
            id: z.string(),
            kind: z.string(),
            needs: z.array(z.string()),
            final: z.boolean().describe('It is listed under `finally`'),
            description: z.string().optional(),
            input: json.describe(
              "Its latest round's, or a list for its first 100 items. null until it starts",
            ),
          }),
        ),
      }),
  }),
  'spine.show': operation({
    description: 'Show a run and its nodes. For the operator, this also settles deadlines that have passed',
    effect: 'read',
    command: 'show',
    tool: 'spine_check_status',
    positional: ['run'],
    input: () => z.strictObject({ run }),
    output: runView,
  }),
  'spine.why': operation({
    description: 'Explain a run, or one node, by its chain of causes',
    effect: 'read',
    command: 'why',
    positional: ['run', 'node'],
    input: () =>
      z.strictObject({
        run: z.string().describe('The id of the run, or the URL of a GitHub comment that it wrote'),
        node: z.string().optional().describe('Only what led to this node'),
      }),
    output: () => z.object({ id: z.string(), causes: z.array(cause) }),
  }),
  'spine.commands': operation({
    description: 'List the shell commands that past runs put to the guard, newest run first',
    effect: 'read',
    operatorOnly: true,
    input: () => z.strictObject({ limit: pastRuns }),
    output: () =>
      z.object({
        commands: z.array(pastCommand),
        runs: z.int(),
        more: z.boolean(),
        unread: unreadRuns,
      }),
  }),
  'spine.validate': operation({
    description: 'Check a workflow and its child workflows without running anything',
    effect: 'read',
    operatorOnly: true,
    command: 'validate',
    positional: ['workflow'],
    input: () => z.strictObject({ workflow }),
    output: () => z.object({ valid: z.literal(true), name: z.string(), nodes: z.int() }),
  }),
  'spine.graph': operation({
    description: 'Draw a workflow, or a run with the status of each node, as a Mermaid flowchart',
    effect: 'read',
    operatorOnly: true,
    command: 'graph',
    positional: ['workflow'],
    input: () => z.strictObject({ workflow: workflow.describe('A workflow, or the id of a run') }),
    output: () => z.object({ mermaid: z.string() }),
  }),
  'spine.export': operation({
    description: "Print a run's self-contained snapshot",
    effect: 'read',
    operatorOnly: true,
    command: 'export',
    positional: ['run'],
    input: () => z.strictObject({ run }),
    output: snapshot,
  }),
  'spine.verify': operation({
    description: 'Check that the record of a run was not altered',
    effect: 'read',
    operatorOnly: true,
    command: 'verify',
    positional: ['run'],
    input: () => z.strictObject({ run: record }),
    output: audit,
    exitCode: ({ ok }) => (ok ? EXIT.done : EXIT.failed),
  }),
  'spine.replay': operation({
    description: "Derive a run's decisions again, with no effects. With --from, fork a new run",
    effect: 'external',
    operatorOnly: true,
    repeatable: true,
    command: 'replay',
    positional: ['run'],
    input: () =>
      z.strictObject({
        run: record,
        from: z.string().optional().describe('Run this node and all after it again, as a new run'),
      }),
    output: () => z.union([audit, runView]),
    exitCode: (result) => ('status' in result ? exitByStatus(result) : result.ok ? EXIT.done : EXIT.failed),
  }),
  'spine.erase_context': operation({
    description: 'Erase recalled facts from the record of runs. brain forget does this by itself',
    effect: 'write',
    operatorOnly: true,
    repeatable: true,
    input: () =>
      z.strictObject({
        runs: z.array(z.string()).describe('The ids of the runs'),
        ids: z.array(z.string()).describe('The ids of the facts'),
        texts: z.array(z.string()).default([]).describe('Their words, to look for in the rest of the record'),
      }),
    output: () =>
      z.object({
        pruned: z.array(z.string()).describe('Those of the runs that are no longer on record'),
        quoted_in: z.array(z.string()),
      }),
  }),
  'spine.make_workspace': operation({
    description: 'Make the folder of a child run that the spine of another host has started',
    effect: 'write',
    operatorOnly: true,
    internal: true,
    repeatable: true,
    input: () => z.strictObject({ run: z.string().regex(/^[\w-]+(\.\d+)+$/) }),
    output: () => z.object({}),
  }),
  'spine.prune': pruneOperation('old runs with their workspaces, and old payloads and events'),
};
