import * as z from 'zod';
import { jsonObject } from './any-json.ts';
import { usd } from './budgets.ts';
import { AGENT_LIMITS, agentId } from './chat-agents.ts';
import { EXIT } from './errors.ts';
import { healingSteps } from './healing-steps.ts';
import { agentView, repair, standing, stats, turn } from './healing-views.ts';
import { metricRows } from './metrics.ts';
import { operation } from './operation.ts';
import { DAY_MS, pruneOperation } from './upkeep.ts';

const agent_id = agentId.describe('The id of the agent');
const chat_id = z
  .string()
  .regex(/^\P{Cc}{1,200}$/u, 'must be one line of up to 200 characters')
  .describe('Names the conversation');
const message = z.string().max(AGENT_LIMITS.message, `must have at most ${AGENT_LIMITS.message} characters`);
const userMessage = message.regex(/\S/, 'must not be empty').describe('What the user said');
const variables = z
  .record(z.string().max(100), message)
  .optional()
  .meta({ description: 'The value of a {{name}} in the prompt', flag: 'variable' });
const version = z
  .union([z.int().positive(), z.string().regex(/^v?\d{1,9}$/i, 'must be a version, such as 2 or v2')])
  .transform((given) => Number(String(given).replace(/^v/i, '')))
  .describe('A version, such as 2 or v2');
const limit = (most: number): z.ZodDefault<z.ZodInt> =>
  z.int().positive().max(1000).default(most).describe('The most to list');

const operatorsChange = { effect: 'write', operatorOnly: true, output: agentView } as const;
const operatorsRead = { effect: 'read', operatorOnly: true } as const;

export const healingOperations = {
  'healing.add': operation({
    ...operatorsChange,
    description: 'Add a chat agent, or a new version of one. A file that has not changed adds nothing',
    positional: ['file'],
    input: () =>
      z.strictObject({
        file: z.union([z.string().min(1), jsonObject]).describe('Its JSON file, or the same as an object'),
      }),
  }),
  'healing.agents': operation({
    ...operatorsRead,
    description: 'List the chat agents',
    input: () => z.strictObject({}),
    output: () => z.object({ agents: z.array(z.object({ ...standing, stats })) }),
  }),
  'healing.show': operation({
    ...operatorsRead,
    description: 'Show an agent, its versions and its repairs',
    positional: ['agent_id'],
    input: () => z.strictObject({ agent_id }),
    output: agentView,
  }),
  'healing.diff': operation({
    ...operatorsRead,
    description: 'Show how two versions of an agent differ',
    positional: ['agent_id', 'from', 'to'],
    input: () =>
      z.strictObject({
        agent_id,
        from: version.optional().describe('Default: the version that `to` was made from'),
        to: version.optional().describe('Default: the active version'),
      }),
    output: () =>
      z.object({
        from: z.int(),
        to: z.int(),
        lines: z.array(
          z.object({ part: z.string(), change: z.enum(['same', 'added', 'removed']), text: z.string() }),
        ),
      }),
  }),
  'healing.rollback': operation({
    ...operatorsChange,
    description: 'Withdraw the canary, or else go back to an earlier version, and pin the agent',
    positional: ['agent_id', 'version'],
    input: () =>
      z.strictObject({
        agent_id,
        version: version.optional().describe('Default: the version that the newest one in use was made from'),
      }),
  }),
  'healing.pin': operation({
    ...operatorsChange,
    description: 'Serve one version to every chat, and hold back repairs and rollbacks',
    positional: ['agent_id', 'version'],
    input: () =>
      z.strictObject({ agent_id, version: version.optional().describe('Default: the active version') }),
  }),
  'healing.unpin': operation({
    ...operatorsChange,
    description: 'Let an agent be repaired again',
    positional: ['agent_id'],
    input: () => z.strictObject({ agent_id }),
  }),
  'healing.promote': operation({
    ...operatorsChange,
    description: 'Serve the canary to every chat now',
    positional: ['agent_id'],
    input: () => z.strictObject({ agent_id }),
  }),
  'healing.chat': operation({
    description: 'Send a message to an agent. Its audit follows later',
    effect: 'external',
    repeatable: true,
    notForAgents: true,
    positional: ['agent_id', 'user_message'],
    input: () =>
      z.strictObject({
        agent_id,
        chat_id: chat_id.optional().describe('Names the conversation. Default: a new one'),
        user_message: userMessage,
        variables,
      }),
    output: () =>
      z.object({
        response: z.string(),
        chat_id: z.string(),
        meta: z.object({
          agent_version: z.string().describe('Such as v1'),
          latency_ms: z.number(),
          cost: z.number().nullable().describe('In dollars. null where the price is not known'),
          budget_breach: z.boolean(),
          cut_off: z.boolean().describe('The reply hit max_tokens'),
        }),
      }),
  }),
  'healing.prompt': operation({
    description: 'Give the prompt that a chat is to have now, for an agent that is served elsewhere',
    effect: 'read',
    notForAgents: true,
    positional: ['agent_id'],
    input: () =>
      z.strictObject({
        agent_id,
        chat_id: chat_id.optional().describe('With it, a share of the chats get the canary'),
        variables,
      }),
    output: () =>
      z.object({
        agent_id: z.string(),
        version: z.int(),
        prompt: z.string(),
        model_id: z.string(),
        temperature: z.number().optional(),
        max_tokens: z.int().optional(),
      }),
  }),
  'healing.record': operation({
    description: 'Hand in turns of an agent that is served elsewhere, to be audited',
    effect: 'write',
    repeatable: true,
    notForAgents: true,
    positional: ['agent_id'],
    input: () =>
      z.strictObject({
        agent_id,
        chat_id: chat_id.describe('Names the conversation. Required'),
        version: version
          .optional()
          .describe('That of the prompt which was used. Default: what the chat gets now'),
        variables,
        turns: z
          .array(
            z.strictObject({
              id: z
                .string()
                .min(1)
                .max(200)
                .optional()
                .describe('A turn whose id the chat has already is dropped'),
              user_message: userMessage,
              response: message,
              latency_ms: z.number().min(0).max(DAY_MS).optional(),
              cost: usd.optional(),
            }),
          )
          .min(1)
          .max(1000)
          .describe(
            'A list in JSON, oldest first. Each is {user_message, response, id?, latency_ms?, cost?}',
          ),
      }),
    output: () => z.object({ recorded: z.int(), duplicates: z.int() }),
  }),
  'healing.turns': operation({
    ...operatorsRead,
    description: "List an agent's turns with their audits, newest first",
    positional: ['agent_id'],
    input: () =>
      z.strictObject({
        agent_id,
        chat_id: chat_id.optional().describe('Only this conversation'),
        only: z.enum(['failures', 'breaches', 'hallucinations']).optional().describe('Only these'),
        limit: limit(20),
      }),
    output: () => z.object({ turns: z.array(turn), more: z.boolean() }),
  }),
  'healing.stats': operation({
    ...operatorsRead,
    description: "Show an agent's rates, latency and cost",
    positional: ['agent_id'],
    input: () =>
      z.strictObject({
        agent_id,
        lookback_days: z.int().min(1).max(366).default(30).describe('How many days, today included'),
      }),
    output: () => z.object({ total: stats, by_day: z.array(stats.unwrap().extend({ day: z.string() })) }),
  }),
  'healing.metrics': operation({
    ...operatorsRead,
    description: "Give the totals of the agents' metrics",
    internal: true,
    input: () => z.strictObject({}),
    output: () => z.object({ metrics: metricRows }),
  }),
  'healing.drain': operation({
    description: 'Work off the waiting audits and repairs',
    effect: 'external',
    operatorOnly: true,
    repeatable: true,
    input: () => z.strictObject({}),
    output: () =>
      z.object({
        audited: z.int(),
        repairs: z.array(repair).describe('Those that it worked on, or that have yet to end'),
        cases: z.array(repair).describe('All that are open'),
        waiting: z.array(z.string()).describe('What is left, and why'),
        warnings: z.array(z.string()).describe('What keeps an agent from being healed'),
      }),
    exitCode: ({ waiting }) => (waiting.length > 0 ? EXIT.waiting : EXIT.done),
  }),
  'healing.cases': operation({
    ...operatorsRead,
    description: 'List the repairs that failed three times, and need a person',
    input: () =>
      z.strictObject({
        agent_id: agent_id.optional().describe('Only those of this agent'),
        all: z.boolean().default(false).describe('Closed ones too'),
        limit: limit(100),
      }),
    output: () => z.object({ cases: z.array(repair), more: z.boolean() }),
  }),
  'healing.close': operation({
    description: 'Close a case. The next failure of its rule starts a new repair',
    effect: 'write',
    operatorOnly: true,
    positional: ['case'],
    input: () =>
      z.strictObject({
        case: z.string().describe('The id of the case'),
        comment: z.string().max(10_000).optional().describe('A note for the record'),
      }),
    output: repair,
  }),
  'healing.forget': operation({
    description: "Delete a conversation, also from the agent's regression set",
    effect: 'write',
    operatorOnly: true,
    positional: ['agent_id', 'chat_id'],
    input: () => z.strictObject({ agent_id, chat_id }),
    output: () => z.object({ turns: z.int() }),
  }),
  'healing.prune': pruneOperation('old conversations in which no rule was broken'),
  ...healingSteps,
};
