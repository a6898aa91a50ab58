import * as z from 'zod';

interface Metric {
  /** A `count` is summed, a `sample` goes into a histogram, and of a `level` the latest counts. */
  kind: 'count' | 'sample' | 'level';
  unit: 'USD' | 'ms' | 's' | '{token}' | '1';
  description: string;
}

const counted = (description: string, unit: Metric['unit'] = '1'): Metric => ({
  kind: 'count',
  unit,
  description,
});
const sampled = (unit: Metric['unit'], description: string): Metric => ({
  kind: 'sample',
  unit,
  description,
});

/** Those of chat agents have the names that the original system's dashboards read. */
export const METRICS = {
  'autonomic.chat.count': counted('Turns that an agent answered'),
  'autonomic.chat.errors': counted('Messages that got no reply, as the model or a budget failed them'),
  'autonomic.agent.cost': sampled('USD', 'The cost of a turn'),
  'autonomic.agent.latency': sampled('ms', 'How long a user waited for a reply'),
  'autonomic.agent.current_version': { kind: 'level', unit: '1', description: "An agent's active version" },
  'autonomic.agent.tokens.input': counted('Input tokens of chats', '{token}'),
  'autonomic.agent.tokens.output': counted('Output tokens of chats', '{token}'),
  'autonomic.budget.breach': counted('Turns that cost more than budget_per_message'),
  'autonomic.budget.breach.amount': sampled('USD', 'The cost of such a turn'),
  'autonomic.audit.verdict': counted('Audited turns'),
  'autonomic.audit.hallucination': sampled(
    '1',
    "1 for a turn with a claim that the agent's knowledge does not support, else 0",
  ),
  'autonomic.auditor.latency': sampled('s', 'How long the audit of a turn took'),
  'autonomic.refiner.latency': sampled('s', 'How long a patch took to write'),
  'autonomic.evaluator.latency': sampled('s', 'How long a patch took to try'),
  'autonomic.backend.cost': counted('The cost of audits and repairs', 'USD'),
  'autonomic.deployments.success': counted('Repairs that were deployed'),
  'autonomic.deployments.rollback': counted('Versions that were rolled back'),
  'autonomic.optimization.failed': counted('Repairs that ended in a case'),
  'autonomic.operation.duration': sampled('s', 'How long an operation of any organ took'),
  'autonomic.run.duration': sampled('s', 'How long a run took, waits included'),
  'gen_ai.client.operation.duration': sampled('s', 'How long a model call took'),
  'gen_ai.client.token.usage': sampled('{token}', 'The tokens of a model call'),
} as const satisfies Record<string, Metric>;
export type MetricName = keyof typeof METRICS;

export const SIGNALS = ['traces', 'metrics', 'logs'] as const;
export type Signal = (typeof SIGNALS)[number];

export type Tags = Record<string, string>;

export const metricRows = z.array(
  z.object({
    metric: z.string() as z.ZodType<MetricName>,
    tags: z.record(z.string(), z.string()),
    count: z.int(),
    sum: z.number().describe('Of a level, its value'),
  }),
);
export type MetricRow = z.output<typeof metricRows>[number];

/** A span, by the ids that OpenTelemetry gives it. */
export type SpanLink = { trace: string; id: string };
