import * as z from 'zod';
import { jsonObject } from './any-json.ts';
import { usd } from './budgets.ts';
import { AGENT_LIMITS, agentDefinition, agentId } from './chat-agents.ts';
import { EXIT } from './errors.ts';
import { metricRows } from './metrics.ts';
import { usage } from './models.ts';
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

const attempt = z.lazy(() =>
  z.object({
    number: z.int(),
    at: z.string(),
    run: z.string(),
    base: z.int().describe('The version that it patched'),
    patch: z.object({ add: z.array(z.string()), remove: z.array(z.string()) }).optional(),
    outcome: z.enum(['open', 'passed', 'deployed', 'failed']),
    reason: z.string(),
    version: z.int().optional().describe('What it was deployed as'),
  }),
);
export type Attempt = z.output<typeof attempt>;

const repair = z.lazy(() =>
  z.object({
    id: z.string(),
    agent_id: z.string(),
    chat_id: z.string().describe('Where the rule was first broken'),
    rule: z.string(),
    failure_reason: z.string(),
    failures: z.int().describe('How many turns have broken the rule since'),
    status: z
      .enum(['queued', 'running', 'deployed', 'escalated', 'closed', 'dropped'])
      .describe('escalated: it is an open case'),
    opened_at: z.string(),
    audit_run: z.string(),
    run: z.string().optional().describe('Its latest run'),
    attempts: z.array(attempt),
    note: z.string().optional().describe('Why it was closed or dropped'),
    datadog_case: z.string().optional(),
  }),
);
export type RepairView = z.output<typeof repair>;

const standing = {
  agent_id: z.string(),
  name: z.string().optional(),
  version: z.int().describe('The active version'),
  pinned: z.boolean(),
  canary: z.object({ version: z.int(), share: z.number() }).optional(),
  open_cases: z.int(),
  unaudited: z.int().describe('Turns that wait for their audit'),
};

const agentView = z.lazy(() =>
  z.object({
    ...standing,
    versions: z.array(
      z.object({
        version: z.int(),
        at: z.string(),
        by: z.string(),
        reason: z.string(),
        state: z.enum(['active', 'canary', 'retired', 'rolled_back']),
        watched: z.boolean().describe('Its live audits may yet roll it back'),
        base: z.int().optional(),
        run: z.string().optional().describe('The run that deployed it'),
        audited: z.int(),
        passed: z.int(),
      }),
    ),
    definition: agentDefinition,
    repairs: z.array(repair).describe('The latest 20'),
  }),
);
export type AgentView = z.output<typeof agentView>;

const rate = (what: string): z.ZodNullable<z.ZodNumber> => z.number().nullable().describe(what);

const stats = z.lazy(() =>
  z.object({
    chats: z.int(),
    audited: z.int(),
    no_verdict: z.int().describe('Of those, how many could not be judged'),
    pass_rate: rate('Of the audited turns. One with no verdict is no pass'),
    hallucination_rate: rate(
      "Of the turns held against the agent's knowledge, those with a claim that it does not support",
    ),
    optimization_rate: rate('Repairs deployed, of those that were deployed or escalated'),
    deployments: z.int(),
    rollbacks: z.int(),
    escalations: z.int(),
    budget_breaches: z.int(),
    user_latency_ms: rate('The mean of a chat'),
    user_usd: z.number(),
    backend: z.array(z.object({ service: z.string(), latency_ms: rate('The mean'), usd: z.number() })),
  }),
);
export type Stats = z.output<typeof stats>;

const turn = z.lazy(() =>
  z.object({
    id: z.string(),
    chat_id: z.string(),
    at: z.string(),
    version: z.int(),
    user_message: z.string(),
    response: z.string(),
    latency_ms: z.number().nullable(),
    cost: z.number().nullable(),
    budget_breach: z.boolean(),
    audit: z.enum(['due', 'skipped', 'pass', 'fail', 'unknown']),
    findings: z.array(
      z.object({ rule: z.string(), verdict: z.enum(['fail', 'unknown']), reason: z.string() }),
    ),
    unsupported_claims: z.array(z.string()),
  }),
);
export type TurnView = z.output<typeof turn>;

const operatorsChange = { effect: 'write', operatorOnly: true, output: agentView } as const;
const operatorsRead = { effect: 'read', operatorOnly: true } as const;

/** Only the run that the audit or the repair belongs to may call these. */
const step = { effect: 'external', keyed: true, repeatable: true, internal: true } as const;
const told = { summary: z.string(), usage: usage.optional() };
const ofAudit = z.strictObject({ audit: z.string() });
const ofRepair = z.strictObject({ repair: z.string() });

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

  'healing.audit': operation({
    ...step,
    metered: true,
    description: "Judge a batch of turns by their agent's rules",
    input: ofAudit,
    output: () => z.object(told),
  }),
  'healing.triage': operation({
    ...step,
    description: 'Act on the verdicts of a batch: roll back, promote or repair',
    input: ofAudit,
    output: () => z.object(told),
  }),
  'healing.refine': operation({
    ...step,
    metered: true,
    description: 'Propose a patch to the mutable block',
    input: ofRepair,
    output: () => z.object(told),
  }),
  'healing.evaluate': operation({
    ...step,
    metered: true,
    description: 'Try the patch on the failing conversation and on past ones',
    input: ofRepair,
    output: () =>
      z.object({
        ...told,
        passed: z.boolean(),
        again: z.boolean(),
        needs_approval: z.boolean(),
        proposal: z.string(),
      }),
  }),
  'healing.deploy': operation({
    ...step,
    description: 'Make a patch that has passed a new version',
    input: ofRepair,
    output: () => z.object(told),
  }),
  'healing.conclude': operation({
    ...step,
    description: "End a repair's run: with a version, another go or a case",
    input: () => ofRepair.extend({ cancelled: z.boolean(), refusal: z.string() }),
    output: () => z.object(told),
  }),
};
