import * as z from 'zod';
import { json, jsonObject } from './any-json.ts';
import { duration } from './duration.ts';
import { EXIT } from './errors.ts';
import { variableName } from './muscle.ts';
import { operation } from './operation.ts';

export const SERVER_NAME = /^[A-Za-z0-9][\w-]{0,63}$/;

/** The server and the tool that a workflow means by `mcp.SERVER.TOOL`. */
export function upstreamToolOf(call: string): { server: string; tool: string } | undefined {
  const [, server, tool] = /^mcp\.([\w-]+)\.(.+)$/.exec(call) ?? [];
  return server && tool ? { server, tool } : undefined;
}

const server = z.string().describe('The name of an upstream server');
const toolArguments = jsonObject.default({}).describe("The tool's arguments");
const limit = duration.refine((ms) => ms > 0 && ms <= 86_400_000, 'must be from 1ms to 1d');
const texts = z.string().regex(/^[^\0]*$/, 'must not hold a NUL character');

const failure = z.lazy(() =>
  z.object({ code: z.string(), message: z.string(), hint: z.string().optional() }),
);

const report = z.lazy(() =>
  z.object({
    name: z.string(),
    ok: z.boolean(),
    protocol: z.string().optional().describe('The version of MCP that was agreed on'),
    tool_count: z.int(),
    problems: z.array(z.string()).describe('What is wrong with its list of tools'),
    error: failure.optional().describe('Why it could not be asked, with the end of its stderr'),
  }),
);
export type Report = z.output<typeof report>;

export const upstreamTool = z.lazy(() =>
  z.object({ name: z.string(), description: z.string(), schema: jsonObject }),
);
export type UpstreamTool = z.output<typeof upstreamTool>;

const reports = z.lazy(() => z.object({ servers: z.array(report) }));
const someServers = z.strictObject({ name: server.optional().describe('One server. Default: all') });
const failsIfAnyDid = ({ servers }: z.output<typeof reports>) =>
  servers.every(({ ok }) => ok) ? EXIT.done : EXIT.failed;
const failsWithTool = ({ is_error }: { is_error: boolean }) => (is_error ? EXIT.failed : EXIT.done);

export const upstreamOperations = {
  'brain.mcp_add': operation({
    description: 'Register an upstream MCP server, or replace the one of that name, and index its tools',
    effect: 'external',
    operatorOnly: true,
    positional: ['name'],
    rest: 'command',
    input: () =>
      z.strictObject({
        name: z
          .string()
          .regex(SERVER_NAME, 'must be up to 64 letters, digits, _ and -')
          .describe('What to call it'),
        command: z.array(texts).min(1).optional().describe('A program and its arguments, after --. Or a URL'),
        url: texts.optional().describe('The address of a Streamable HTTP server'),
        env: z
          .record(variableName, texts)
          .default({})
          .describe('Variables for the program. Write a secret as env:NAME'),
        headers: z
          .record(z.string().regex(/^[\w-]+$/, 'is not the name of a header'), texts)
          .default({})
          .meta({ flag: 'header', description: 'For a URL. Write a secret as env:NAME or Bearer env:NAME' }),
        cwd: texts.optional().describe('Where the program runs. Default: the current folder'),
        timeout: limit.prefault('1m').describe('How long one call may take. Default: 1m'),
        start_timeout: limit.prefault('1m').describe('How long it may take to connect. Default: 1m'),
        idle_timeout: limit.prefault('10m').describe('How long an unused session is kept. Default: 10m'),
      }),
    output: () => report.unwrap().extend({ replaced: z.boolean() }),
  }),
  'brain.mcp_list': operation({
    description: 'List the upstream MCP servers, as of their last sync. It starts none',
    effect: 'read',
    input: () => z.strictObject({ tools: z.boolean().default(false).describe('Also give their tools') }),
    output: () =>
      z.object({
        servers: z.array(
          z.object({
            name: z.string(),
            command: z.array(z.string()).optional(),
            url: z.string().optional(),
            tool_count: z.int(),
            synced_at: z.string().optional(),
            tools: z.array(upstreamTool).optional(),
            error: failure.optional().describe('Why its record cannot be read'),
          }),
        ),
      }),
  }),
  'brain.mcp_test': operation({
    description: "Connect to an upstream MCP server afresh, and check its tools' schemas",
    effect: 'external',
    operatorOnly: true,
    positional: ['name'],
    input: someServers,
    output: reports,
    exitCode: failsIfAnyDid,
  }),
  'brain.mcp_sync': operation({
    description: 'Index the tools of upstream MCP servers, so that route_task suggests them',
    effect: 'external',
    operatorOnly: true,
    positional: ['name'],
    input: someServers,
    output: () =>
      reports.unwrap().extend({ degraded: z.string().optional().describe('Why the tools have no vectors') }),
    exitCode: failsIfAnyDid,
  }),
  'brain.mcp_remove': operation({
    description: 'Remove an upstream MCP server and its tools',
    effect: 'write',
    operatorOnly: true,
    positional: ['name'],
    input: () => z.strictObject({ name: server }),
    output: () => z.object({ removed: z.string() }),
  }),
  'brain.mcp_call': operation({
    description: 'Call a tool of an upstream MCP server, and give its whole result, however large',
    effect: 'external',
    positional: ['server', 'tool'],
    input: () =>
      z.strictObject({
        server,
        tool: z.string().describe('One of its tools'),
        arguments: toolArguments,
      }),
    output: () =>
      z.object({
        is_error: z.boolean(),
        content: json.describe('Its data if it gave JSON, else its text. A list, if it gave several parts'),
        text: z.string().describe('Its text, as it came'),
      }),
    exitCode: failsWithTool,
  }),
  'brain.route_to_mcp': operation({
    description:
      'Use a tool of an upstream MCP server, with the result compacted to max_tokens. Give only server to list its tools, ' +
      "describe_tool to see a tool's arguments before you call it, or batch to make several calls in order",
    effect: 'external',
    tool: 'route_to_mcp',
    positional: ['server', 'tool'],
    input: () =>
      z
        .strictObject({
          server: z
            .string()
            .describe(
              'The name of the server, as route_task suggests it. A wrong one is answered with known names',
            ),
          tool: z
            .string()
            .optional()
            .describe("The tool to call or describe. Without it, the server's tools are listed"),
          arguments: toolArguments,
          max_tokens: z
            .int()
            .positive()
            .default(500)
            .describe(
              'The budget for the result. Entities in lists shrink to id, name and state before any is dropped',
            ),
          describe_tool: z
            .boolean()
            .default(false)
            .describe("Give the tool's input schema instead of calling it"),
          batch: z
            .array(z.strictObject({ tool: z.string(), arguments: toolArguments }))
            .max(100)
            .optional()
            .describe(
              "Calls to make in order on one session, instead of tool. A tool's error does not stop the rest",
            ),
        })
        .refine(({ tool, describe_tool, batch }) => !batch?.length || !(tool || describe_tool), {
          path: ['batch'],
          message: 'goes with neither tool nor describe_tool',
        }),
    output: () =>
      z.object({
        log_id: z.string(),
        server: z.string(),
        tool: z.string().optional(),
        batch_count: z.int().optional(),
        is_error: z.boolean(),
        content: json.optional().describe('The result. For a batch, a list of {tool, is_error, result}'),
        description: z.string().optional(),
        schema: json.optional(),
        warning: z.string().optional().describe('Why a list of tools may lack some'),
        compaction: z
          .array(
            z.object({
              at: z.string(),
              shrunk: z.int().optional(),
              dropped: z.int().optional(),
              cut_characters: z.int().optional(),
            }),
          )
          .optional()
          .describe('What was left out, and where'),
        tokens_used: z.int(),
        tokens_budget: z.int(),
        truncated: z.boolean(),
      }),
    exitCode: failsWithTool,
  }),
};
