import * as z from 'zod';
import { agentDefinition } from './chat-agents.ts';

// What healing's operations show of agents, turns and repairs.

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

export const repair = z.lazy(() =>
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

export const standing = {
  agent_id: z.string(),
  name: z.string().optional(),
  version: z.int().describe('The active version'),
  pinned: z.boolean(),
  canary: z.object({ version: z.int(), share: z.number() }).optional(),
  open_cases: z.int(),
  unaudited: z.int().describe('Turns that wait for their audit'),
  unjudged: z.string().optional().describe('A rule on which its latest audits got no verdict, and why'),
};

export const agentView = z.lazy(() =>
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

export const stats = z.lazy(() =>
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

export const turn = z.lazy(() =>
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
