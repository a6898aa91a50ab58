import type { Handler } from 'hono';
import { unlessAborted } from '../../platform/clock.ts';
import type { Call } from '../../protocol/catalog.ts';
import { METRICS, type MetricRow, type Tags } from '../../protocol/metrics.ts';
import type { CallContext, Caller } from '../../protocol/operation.ts';

/** Within the 10 s that Prometheus gives a scrape. */
const PATIENCE_MS = 5000;

type Sample = {
  family: string;
  type: 'counter' | 'gauge' | 'summary';
  help: string;
  suffix?: string;
  tags: Tags;
  value: number;
};

const gauge = (name: string, help: string, tags: Tags, value: number | boolean): Sample => ({
  family: `autonomic_${name}`,
  type: 'gauge',
  help,
  tags,
  value: Number(value),
});

function samplesOf({ metric, tags, count, sum }: MetricRow): Sample[] {
  const { kind, unit, description } = METRICS[metric];
  const named = {
    family: metric.replaceAll('.', '_'),
    help: /^[A-Za-z]/.test(unit) ? `${description}, in ${unit}` : description,
    tags,
  };
  if (kind === 'level') return [{ ...named, type: 'gauge', value: sum }];
  if (kind === 'count') return [{ ...named, family: `${named.family}_total`, type: 'counter', value: sum }];
  return [
    { ...named, type: 'summary', suffix: '_sum', value: sum },
    { ...named, type: 'summary', suffix: '_count', value: count },
  ];
}

/** All is read from the organs' stores, so the figures cover every process of the home, and outlast a restart. */
const SOURCES: Record<string, (call: Call, context: CallContext) => Promise<Sample[]>> = {
  async body(call, context) {
    const { organs, serve } = await call('body.status', {}, context);
    return organs.flatMap(({ name, state, restarts }) => [
      gauge(
        'organ_up',
        'Whether an organ is healthy',
        { organ: name },
        serve !== undefined || state === 'healthy',
      ),
      gauge('organ_restarts', 'Restarts since the mesh began', { organ: name }, restarts),
    ]);
  },
  async spine(call, context) {
    const { counts } = await call('spine.overview', { limit: 0 }, context);
    return Object.entries(counts).map(([status, runs]) => gauge('runs', 'Runs on record', { status }, runs));
  },
  async heart(call, context) {
    const [{ by_model, budgets, balances }, { breakers }] = await Promise.all([
      call('heart.usage', { lookback_days: 1 }, context),
      call('heart.breakers', {}, context),
    ]);
    return [
      ...by_model.map(({ name, usd }) =>
        gauge('spent_today_usd', 'Since midnight in UTC', { model: name }, usd),
      ),
      ...budgets.flatMap(({ scope, name = '', period, unit, limit, spent }) => [
        gauge('budget_limit', 'A budget, in its unit', { scope, name, period, unit }, limit),
        gauge('budget_spent', 'What is gone of it', { scope, name, period, unit }, spent),
      ]),
      ...balances.map(({ agent, mode, usd }) =>
        gauge('balance_usd', "An agent's balance, with its mode", { agent, mode }, usd),
      ),
      ...breakers.map(({ name, state }) =>
        gauge('breaker_open', 'Whether a circuit breaker is open', { breaker: name }, state !== 'closed'),
      ),
    ];
  },
  healing: async (call, context) => (await call('healing.metrics', {}, context)).metrics.flatMap(samplesOf),
};

function exposition(samples: readonly Sample[]): string {
  const escaped = (text: string): string => text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');
  const families = new Map<string, string[]>();
  for (const { family, type, help, suffix = '', tags, value } of samples) {
    const lines = families.get(family) ?? [`# HELP ${family} ${help}`, `# TYPE ${family} ${type}`];
    families.set(family, lines);
    lines.push(
      `${family}${suffix}{${Object.entries(tags).map(([key, text]) => `${key}="${escaped(text)}"`)}} ${value}`,
    );
  }
  return `${[...families.values()].flat().join('\n')}\n`;
}

/** An organ that is down costs only its own figures. */
export function answerMetrics(call: Call, caller: Caller): Handler {
  return async (c) => {
    const context = { caller: { ...caller, organ: 'body' }, signal: AbortSignal.timeout(PATIENCE_MS) };
    const samples = await Promise.all(
      Object.entries(SOURCES).map(async ([organ, read]) => {
        const found = await unlessAborted(read(call, context), context.signal).catch(() => undefined);
        return [
          gauge('scrape_ok', 'Whether an organ gave its figures', { organ }, found !== undefined),
          ...(found ?? []),
        ];
      }),
    );
    return c.text(exposition(samples.flat()), 200, {
      'Content-Type': 'text/plain; version=0.0.4; charset=utf-8',
    });
  };
}
