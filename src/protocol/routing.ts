import * as z from 'zod';
import { operation } from './operation.ts';

const PHASES = ['planning', 'implementing', 'debugging', 'testing', 'reviewing', 'documenting'] as const;
export type Phase = (typeof PHASES)[number] | 'unknown';

const current_working_directory = z
  .string()
  .max(4096)
  .optional()
  .meta({ flag: 'cwd', description: "The project's folder, as an absolute path (default: the current one)" });
const session_id = z.string().max(500).default('').describe("The editor's id of the conversation");
const limit = (usual: number) => z.int().min(0).max(200).default(usual);
const maxTokens = (usual: number) =>
  z.int().positive().max(100_000).default(usual).describe('The most tokens that the answer may take');
const message = z.string().max(1_000_000);
const degraded = z.string().optional().describe('Why only keywords were searched');

const route = z.lazy(() => {
  const score = z.number();
  const recommended = z.array(z.object({ name: z.string(), path: z.string(), rationale: z.string(), score }));
  return z.object({
    recommended_skills: recommended.describe('Best first'),
    recommended_agents: recommended,
    applicable_rules: z.array(
      z.object({ topic: z.string(), text: z.string(), source_path: z.string(), score }),
    ),
    relevant_memory: z.array(z.object({ topic: z.string(), text: z.string(), score })),
    must_apply: z.array(z.object({ topic: z.string(), text: z.string() })),
    suggested_tools: z
      .array(z.object({ server: z.string(), tool: z.string(), rationale: z.string(), score }))
      .optional()
      .describe('Tools of upstream servers, for route_to_mcp'),
    verified_recipes: z
      .array(
        z.object({
          cmd: z.string(),
          exit_code: z.int(),
          source: z.string(),
          recorded_at: z.int().describe('Milliseconds since 1970'),
          rationale: z.string(),
        }),
      )
      .optional()
      .describe('Commands whose latest run in this project exited 0'),
    recommended_phase: z.string(),
    briefing: z.string().describe('The answer in one line'),
    route_confidence: z.number().describe('The score of the best match, from 0 to 1'),
    escalate_recommended: z.boolean().describe('Nothing matched well, so look further or ask the user'),
    tokens_used: z.int(),
    tokens_budget: z.int(),
    cache_hit: z.boolean().describe('No file had to be read again'),
    latency_ms: z.number(),
    log_id: z.string().describe('Its entry in brain.routes'),
    degraded,
  });
});
export type Route = z.output<typeof route>;

export const routingOperations = {
  'brain.route': operation({
    description:
      'Get the skills, rules, remembered facts, tools and verified commands that fit a task. Call it first in every turn: it unlocks the shell and file changes',
    effect: 'read',
    tool: 'route_task',
    positional: ['user_message'],
    input: () =>
      z.strictObject({
        user_message: message.describe("The user's request, in their words"),
        current_working_directory,
        open_files: z
          .array(z.string().max(4096))
          .max(1000)
          .default([])
          .describe('The files that the task is about. They bring in the rules that apply to them'),
        max_tokens: maxTokens(500),
        phase: z
          .string()
          .max(50)
          .optional()
          .describe(`Such as ${PHASES.join(', ')} (default: read from the request)`),
        task_kind: z.string().max(50).optional().describe('The kind of work, such as docs or architecture'),
        limits: z
          .strictObject({
            agents: limit(2),
            skills: limit(3),
            rules: limit(5),
            memory: limit(5),
            tools: limit(3),
            recipes: limit(3),
          })
          .prefault({})
          .describe('The most to give of each kind'),
      }),
    output: route,
  }),
  'brain.context': operation({
    description:
      'Search the rules, skills, agents and remembered facts for a topic, as one ranked list. Use it for a question that comes up within a turn. To read a skill, give just its name, and max_tokens 4000',
    effect: 'read',
    tool: 'get_context',
    positional: ['task_description'],
    input: () =>
      z.strictObject({
        task_description: message.describe('What you need to know about'),
        current_working_directory,
        max_tokens: maxTokens(300),
        include_types: z
          .array(z.enum(['rule', 'skill', 'agent', 'memory']))
          .default(['rule', 'skill', 'agent', 'memory'])
          .describe('The kinds to search'),
      }),
    output: () =>
      z.object({
        items: z.array(
          z.object({
            type: z.enum(['rule', 'skill', 'agent', 'memory']),
            topic: z.string(),
            text: z.string(),
            score: z.number(),
            scope: z.string(),
            source_path: z.string().nullable().describe('null for a fact'),
          }),
        ),
        tokens_used: z.int(),
        tokens_budget: z.int(),
        truncated: z.boolean(),
        degraded,
      }),
  }),
  'brain.skills': operation({
    description: 'List the skills, agents and rule files that routing finds here, and those that it skips',
    effect: 'read',
    input: () => z.strictObject({ current_working_directory }),
    output: () => {
      const place = { path: z.string(), scope: z.string() };
      const described = z.array(z.object({ name: z.string(), description: z.string(), ...place }));
      return z.object({
        skills: described,
        agents: described,
        rules: z.array(z.object({ ...place, count: z.int().describe('How many rules the file holds') })),
        skipped: z.array(z.object({ path: z.string(), reason: z.string() })),
      });
    },
  }),
  'brain.routes': operation({
    description: 'List what the latest routes in this project gave, newest first. Requests are not kept',
    effect: 'read',
    operatorOnly: true,
    input: () =>
      z.strictObject({
        current_working_directory,
        limit: z.int().positive().max(1000).default(20).describe('The most routes to list'),
      }),
    output: () =>
      z.object({
        routes: z.array(
          z.object({
            log_id: z.string(),
            at: z.string(),
            via: z.string(),
            phase: z.string(),
            given: z.array(z.string()).describe('Each as its kind and its name, path or id'),
          }),
        ),
      }),
  }),
  'brain.begin_turn': operation({
    description: "For an editor's prompt hook: begin a turn, which the gate holds until it is routed",
    effect: 'write',
    operatorOnly: true,
    input: () =>
      z.strictObject({
        session_id,
        current_working_directory,
        user_message: message.optional().describe('Route the turn now, for an editor that takes context'),
      }),
    output: () =>
      z.object({ context: z.string().describe('The route as text for the model. Empty if there is none') }),
  }),
  'brain.gate': operation({
    description: "For an editor's hook: say whether the turn is routed, so that a tool may change things",
    effect: 'write',
    operatorOnly: true,
    input: () => z.strictObject({ session_id, current_working_directory }),
    output: () =>
      z.object({
        allowed: z.boolean(),
        state: z.enum(['routed', 'unrouted', 'stood_down']),
        reason: z.string().optional().describe('For the model: how to get past a refusal'),
      }),
  }),
  'brain.record_command': operation({
    description: 'Note how a command that ran outside muscle ended, for the verified recipes',
    effect: 'write',
    operatorOnly: true,
    positional: ['command'],
    input: () =>
      z.strictObject({
        command: message.describe('The shell command'),
        exit_code: z.int().describe('Its real exit code'),
        current_working_directory: current_working_directory.meta({
          flag: 'cwd',
          description: 'The folder that it ran in',
        }),
        source: z.string().max(50).default('operator').describe('Who saw it run, such as claude-code'),
      }),
    output: () =>
      z.object({ recorded: z.boolean().describe('False for a command that could never be a recipe') }),
  }),
};
