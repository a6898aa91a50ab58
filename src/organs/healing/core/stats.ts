import type { Stats } from '../../../protocol/healing-views.ts';
import type { MetricName, MetricRow, Tags } from '../../../protocol/metrics.ts';

export const SERVICES = ['auditor', 'refiner', 'evaluator'] as const;
export type Service = (typeof SERVICES)[number];

const share = (part: number, whole: number): number | null => (whole > 0 ? part / whole : null);

export function totalOf(
  rows: readonly MetricRow[],
  name: MetricName,
  having: Tags = {},
): { count: number; sum: number } {
  const wanted = rows.filter(
    ({ metric, tags }) =>
      metric === name && Object.entries(having).every(([key, value]) => tags[key] === value),
  );
  return wanted.reduce((total, row) => ({ count: total.count + row.count, sum: total.sum + row.sum }), {
    count: 0,
    sum: 0,
  });
}

export function statsOf(rows: readonly MetricRow[]): Stats {
  const sum = (name: MetricName, having?: Tags): number => totalOf(rows, name, having).sum;
  const mean = (name: MetricName, scale = 1): number | null =>
    share(scale * sum(name), totalOf(rows, name).count);
  const [audited, deployments, escalations] = [
    sum('autonomic.audit.verdict'),
    sum('autonomic.deployments.success'),
    sum('autonomic.optimization.failed'),
  ];
  return {
    chats: sum('autonomic.chat.count'),
    audited,
    no_verdict: sum('autonomic.audit.verdict', { verdict: 'unknown' }),
    pass_rate: share(sum('autonomic.audit.verdict', { verdict: 'pass' }), audited),
    hallucination_rate: mean('autonomic.audit.hallucination'),
    optimization_rate: share(deployments, deployments + escalations),
    deployments,
    rollbacks: sum('autonomic.deployments.rollback'),
    escalations,
    budget_breaches: sum('autonomic.budget.breach'),
    user_latency_ms: mean('autonomic.agent.latency'),
    user_usd: sum('autonomic.agent.cost'),
    backend: SERVICES.map((service) => ({
      service,
      latency_ms: mean(`autonomic.${service}.latency`, 1000),
      usd: sum('autonomic.backend.cost', { service }),
    })),
  };
}
