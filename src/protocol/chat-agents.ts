import * as z from 'zod';
import { json, jsonObject } from './any-json.ts';
import { usd } from './budgets.ts';

// The format of a chat agent's file.

export const AGENT_LIMITS = {
  fileBytes: 4 << 20,
  sentences: 500,
  rules: 100,
  /** Characters of a user's message, or of a reply. */
  message: 100_000,
} as const;

export const agentId = z
  .string()
  .regex(
    /^\w[\w.-]{0,99}$/,
    'an id has up to 100 letters, digits, _, . and -, and starts with a letter or digit',
  );

/** Under `[healing]` in config.toml, and under `healing` in an agent's file, which wins. */
export const healingSettings = {
  model_id: z.string().min(1).optional(),
  audit_sample: z.number().min(0).max(1).optional(),
  grounding: z.boolean().optional(),
  past_conversations: z.int().min(0).max(200).optional(),
  approval: z.boolean().optional(),
  canary: z.number().positive().max(1).optional(),
  watch_turns: z.int().min(1).max(1000).optional(),
};

const sentence = z.string().trim().min(1, 'must not be empty').max(20_000);
const sentences = z.array(sentence).max(AGENT_LIMITS.sentences);
const rule = z.union([sentence, z.strictObject({ check: sentence, reason: sentence })]);
const rules = z.array(rule).max(AGENT_LIMITS.rules);
export type WrittenRule = z.output<typeof rule>;

const text = z.string();
const model = {
  model_id: text.min(1).optional(),
  temperature: z.number().min(0).max(2).optional(),
  max_tokens: z.int().positive().optional(),
};
const judging = { auditor_rules: rules.optional(), evaluator_rubric: rules.optional() };

const dollars = z.union([
  usd,
  text
    .regex(
      /^ *(\$|USD)? *(\d+\.?\d*|\.\d+) *(\$|USD)? *$/i,
      'must be an amount in dollars, such as 0.5 or "0.5$"',
    )
    .transform((amount) => Number(amount.replace(/[^\d.]/g, ''))),
]);

/** Our shape and the original system's, which may be mixed. */
export const agentFile = z.lazy(() =>
  z.strictObject({
    $schema: text.optional(),
    agent_id: agentId.optional(),
    name: text.optional(),
    description: text.optional(),
    ...model,
    ...judging,
    immutable: z.strictObject({ safety: sentences.optional(), knowledge: text.optional() }).optional(),
    mutable: z.strictObject({ behavior: sentences }).optional(),
    healing: z.strictObject(healingSettings).optional(),
    upgrade_config: z.strictObject(judging).optional(),
    economics: z
      .strictObject({
        budget_per_message: dollars.optional(),
        likes: json.optional(),
        dislikes: json.optional(),
        input_token_count_prompt: json.optional(),
      })
      .optional(),
    config: z.strictObject(model).optional(),
    prompt: z
      .strictObject({
        persona: z.strictObject({ role: sentence.optional(), tone: sentence.optional() }).optional(),
        style_guide: sentences.optional(),
        objectives: sentences.optional(),
        operational_guidelines: sentences.optional(),
      })
      .optional(),
    resources: z
      .strictObject({ knowledge_base_text: text.optional(), policy_text: text.optional() })
      .optional(),
    metadata: jsonObject.optional(),
    version: json.optional(),
    created_at: json.optional(),
  }),
);

/** An agent with both shapes made one. It is stored in this form, and is a valid file again. */
export const agentDefinition = z.lazy(() =>
  z.object({
    agent_id: text,
    name: text.optional(),
    description: text.optional(),
    ...model,
    model_id: text,
    immutable: z.object({ safety: z.array(text), knowledge: text }),
    mutable: z.object({ behavior: z.array(text) }),
    auditor_rules: rules,
    evaluator_rubric: rules,
    economics: z.object({ budget_per_message: z.number() }),
    healing: z.object(healingSettings),
  }),
);
export type Agent = z.output<typeof agentDefinition>;
