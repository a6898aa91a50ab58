import * as z from 'zod';
import { duration } from './duration.ts';
import { operation } from './operation.ts';
import { moment } from './time.ts';
import { days, pruneOperation } from './upkeep.ts';

const LONGEST_FACT = 1_000_000;

const share = z.number().min(0, 'must be from 0 to 1').max(1, 'must be from 0 to 1');
const upTo = (most: number): z.ZodString => z.string().max(most, `must have at most ${most} characters`);
const someText = (most: number): z.ZodString => upTo(most).regex(/\S/, 'must not be empty');

/** What `brain.store` and a line of an import have in common. */
export const factFields = {
  id: someText(500),
  text: someText(LONGEST_FACT),
  topic: upTo(500),
  scope: z.enum(['global', 'project', 'package']),
  scopeKey: upTo(4096),
  confidence: share,
  polarity: z.enum(['positive', 'negative']),
  applyWhen: z.array(someText(500)).max(100),
};
const { id, text, topic, scope, scopeKey, polarity, applyWhen } = factFields;

export const DEFAULT_CONFIDENCE = 0.9;

export const here = {
  current_working_directory: z
    .string()
    .optional()
    .meta({ flag: 'cwd', description: 'A folder of the project. Default: the current one' }),
};
const as_of = moment.optional().describe('Give what was true at this date or time, in place of now');
const selection = {
  ...here,
  topic: topic.optional().describe('Only facts on this topic'),
  scope: scope.optional().describe('Only facts of this scope'),
  scope_key: scopeKey.optional().describe('Only facts of this project or package, as a list shows it'),
};
const all = z.boolean().default(false).describe('Of every project. For the operator only');
const dry_run = z.boolean().default(false).describe('Only say what would be removed');

const time = z.int().describe('Milliseconds since 1970');
const about = () => ({
  id: z.string(),
  topic: z.string(),
  scope,
  scope_key: z.string().nullable(),
  confidence: z.number(),
  source: z.string(),
  valid_from: time,
  polarity: polarity.optional(),
  apply_when: z.array(z.string()).optional(),
});

export const memoryOperations = {
  'brain.store': operation({
    description:
      'Remember a fact for later sessions: a decision, convention, preference or lesson. It replaces the earlier fact on its topic. Secrets are removed',
    effect: 'write',
    repeatable: true,
    tool: 'store_memory',
    positional: ['fact'],
    input: () =>
      z.strictObject({
        fact: text.describe('The fact, in a sentence that stands by itself'),
        topic: topic
          .optional()
          .describe(
            'The one question that it answers, such as "test runner". A topic has one fact at a time',
          ),
        ...here,
        scope: scope.default('project').describe('Where it holds. A package is one part of a monorepo'),
        confidence: share.default(DEFAULT_CONFIDENCE).describe('From 0 to 1. Below 0.3 it is soon pruned'),
        polarity: polarity.optional().describe('negative for what must not be done'),
        apply_when: applyWhen
          .optional()
          .describe('When to bring it up unasked, such as always, phase:debugging or path:src/**'),
        valid_from: moment.optional().describe('When it became true, in ms or as a date. Default: now'),
        invalid_at: moment.optional().describe('When it stops being true, in ms or as a date'),
        ttl: duration.optional().describe('Remove it after this long, such as 12h or 30d'),
      }),
    output: () =>
      z.object({
        id: z.string(),
        stored: z.boolean(),
        deduplicated: z.boolean().describe('It was known already, under this id'),
        superseded: z.string().optional().describe('The id of the fact that it ends'),
        superseded_by: z.string().optional().describe('The id of a fact on its topic that became true later'),
        redacted: z.literal(true).optional().describe('A secret was taken out of it'),
      }),
  }),
  'brain.recall': operation({
    description: 'Find the remembered facts that bear on a question, best first',
    effect: 'read',
    tool: 'recall_memory',
    positional: ['query'],
    input: () =>
      z.strictObject({
        query: z.string().describe('A question or a few words, as plain text'),
        limit: z.int().positive().default(10).describe('The most facts to give'),
        max_tokens: z
          .int()
          .positive()
          .optional()
          .describe('Fit the facts into this many tokens. Default: 2000 for an agent, and else no limit'),
        as_of,
        ...here,
        all,
      }),
    output: () =>
      z.object({
        results: z.array(z.object({ ...about(), text: z.string(), score: z.number() })),
        degraded: z.string().optional().describe('Why only keywords were searched'),
        tokens_used: z.int().optional(),
        tokens_budget: z.int().optional(),
        truncated: z.boolean().optional(),
      }),
  }),
  'brain.list': operation({
    description: 'List the remembered facts that hold in this project, the latest first',
    effect: 'read',
    tool: 'list_memory',
    input: () =>
      z.strictObject({
        limit: z.int().positive().default(50).describe('The most facts to give'),
        ...selection,
        as_of,
        history: z
          .boolean()
          .default(false)
          .describe('Also facts that are superseded, expired or not yet true'),
        all,
      }),
    output: () =>
      z.object({
        facts: z.array(
          z.object({
            ...about(),
            fact: z.string(),
            updated_at: time,
            learned_at: time,
            invalid_at: time.optional(),
            expires_at: time.optional(),
          }),
        ),
        more: z.boolean().describe('There are more than the limit'),
      }),
  }),
  'brain.forget': operation({
    description:
      'Erase remembered facts for good, by id, topic or scope, also from the runs that were given them',
    effect: 'write',
    tool: 'delete_memory',
    positional: ['id'],
    input: () =>
      z.strictObject({ id: id.optional().describe('The fact with this id'), ...selection, dry_run }),
    output: () =>
      z.object({
        deleted: z.int(),
        runs: z.array(z.string()).describe('The runs that had stored or been given any of them'),
        quoted_in: z
          .array(z.string())
          .optional()
          .describe('The runs that still hold the text, in a definition, an input or an output'),
      }),
  }),
  'brain.import': operation({
    description: 'Read facts from a file of JSON Lines: all of them, or none if a line is faulty',
    effect: 'write',
    operatorOnly: true,
    repeatable: true,
    positional: ['file'],
    input: () =>
      z.strictObject({
        file: z.string().describe('Each line is {text, id?, at?, topic?, scope?, confidence?, ttl?}'),
        scope: scope
          .optional()
          .describe('Put all into this scope of the current folder, whatever the lines say'),
        ...here,
      }),
    output: () =>
      z.object({
        imported: z.int(),
        replaced: z.int().optional().describe('Those of them whose id another fact had'),
        unchanged: z.int().optional().describe('The lines that were known already'),
        redacted: z.int().optional().describe('The lines that a secret was taken out of'),
      }),
  }),
  'brain.export': operation({
    description:
      'Write the facts of every project, with their history, as JSON Lines that brain import reads',
    effect: 'write',
    operatorOnly: true,
    repeatable: true,
    positional: ['file'],
    input: () =>
      z.strictObject({
        file: z.string().optional().describe('Where to write them. Default: into the result'),
        ...selection,
      }),
    output: () => z.object({ exported: z.int(), jsonl: z.string().optional() }),
  }),
  'brain.expire': operation({
    description: 'Remove the facts that are past their TTL or have low confidence',
    effect: 'write',
    repeatable: true,
    input: () =>
      z.strictObject({
        min_confidence: share
          .optional()
          .describe('Remove facts with less confidence. Default: that of [heart.retention], 0.3'),
        max_age_days: days.default(0).describe('But keep those that were stated within this many days'),
        dry_run,
        ...here,
      }),
    output: () => z.object({ expired: z.int(), low_confidence: z.int(), dry_run: z.boolean() }),
  }),
  'brain.distill': operation({
    description: 'Merge each fact into a near-duplicate that says all that it says',
    effect: 'write',
    repeatable: true,
    input: () =>
      z.strictObject({
        threshold: share
          .default(0.75)
          .describe("The share of the longer fact's words that the shorter must have"),
        dry_run,
        ...here,
      }),
    output: () =>
      z.object({
        merged: z.int(),
        merges: z.array(z.object({ id: z.string(), into: z.string() })).describe('The first 100'),
        dry_run: z.boolean(),
      }),
  }),
  'brain.prune': pruneOperation(
    'the facts that are past their TTL or have low confidence, and old routes and recipes',
  ),
};
