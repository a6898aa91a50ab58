import type { JsonObject } from '../../../protocol/json.ts';
import type { MetricName } from '../../../protocol/metrics.ts';

// The dashboard and the monitors, as Datadog's API takes them.

export const MONITOR_TAG = 'managed-by:autonomic';

type Metric = MetricName | `${MetricName}.max`;

const total = (metric: Metric, by = '', filter = ''): string =>
  `sum:${metric}{$agent_id${filter}}${by && ` by {${by}}`}.as_count()`;
const mean = (metric: Metric, by = ''): string => `avg:${metric}{$agent_id}${by && ` by {${by}}`}`;

function figure(
  title: string,
  formula: string,
  aggregator: string,
  queries: string[],
  { colours = [], ...more }: { colours?: JsonObject[]; custom_unit?: string } = {},
): JsonObject {
  const named = queries.map((query, index) => ({
    data_source: 'metrics',
    name: 'ab'[index] ?? '',
    query,
    aggregator,
  }));
  return {
    type: 'query_value',
    title,
    precision: 0,
    requests: [
      { response_format: 'scalar', formulas: [{ formula }], queries: named, conditional_formats: colours },
    ],
    ...more,
  };
}

function chart(title: string, display_type: 'line' | 'bars', ...queries: string[]): JsonObject {
  return {
    type: 'timeseries',
    title,
    show_legend: true,
    requests: queries.map((q) => ({ q, display_type })),
  };
}

const PURPLE_FOR_V1 = { comparator: '=', value: 1, palette: 'custom_bg', custom_bg_color: '#632ca6' };
const YELLOW_FOR_ANY = { comparator: '>', value: 0, palette: 'white_on_yellow' };
const SHARE_OF_A = '100 * default_zero(a) / (default_zero(a) + default_zero(b))';
const PERCENT = { custom_unit: '%' };
const [PASSED, AUDITED] = [
  total('autonomic.audit.verdict', '', ',verdict:pass'),
  total('autonomic.audit.verdict'),
];

export function dashboard(slo: string): JsonObject {
  const widgets = [
    figure('Active version', 'a', 'last', ['max:autonomic.agent.current_version{$agent_id}'], {
      colours: [PURPLE_FOR_V1],
    }),
    figure('Rollbacks', 'default_zero(a)', 'sum', [total('autonomic.deployments.rollback')], {
      colours: [YELLOW_FOR_ANY],
    }),
    figure('Pass rate', '100 * default_zero(a) / b', 'sum', [PASSED, AUDITED], PERCENT),
    figure('Hallucination rate', '100 * a', 'avg', [mean('autonomic.audit.hallucination')], PERCENT),
    figure(
      'Error rate',
      SHARE_OF_A,
      'sum',
      [total('autonomic.chat.errors'), total('autonomic.chat.count')],
      PERCENT,
    ),
    figure(
      'Optimization rate',
      SHARE_OF_A,
      'sum',
      [total('autonomic.deployments.success'), total('autonomic.optimization.failed')],
      PERCENT,
    ),
    { type: 'manage_status', title: 'Monitors', query: `tag:"${MONITOR_TAG}"`, summary_type: 'monitors' },
    { type: 'slo', title: 'Audits passed', slo_id: slo, view_type: 'detail', time_windows: ['7d'] },
    chart('Load', 'bars', total('autonomic.chat.count', 'agent_id')),
    chart('Verdicts', 'bars', total('autonomic.audit.verdict', 'verdict')),
    chart('User latency (ms)', 'line', mean('autonomic.agent.latency', 'agent_id')),
    chart(
      'Backend latency (s)',
      'line',
      mean('autonomic.auditor.latency'),
      mean('autonomic.refiner.latency'),
      mean('autonomic.evaluator.latency'),
    ),
    chart('Tokens', 'bars', total('autonomic.agent.tokens.input'), total('autonomic.agent.tokens.output')),
    chart('Cost of a message ($)', 'line', mean('autonomic.agent.cost', 'version')),
    chart('Backend cost ($)', 'bars', total('autonomic.backend.cost', 'service')),
    chart(
      'Deployments and rollbacks',
      'bars',
      total('autonomic.deployments.success'),
      total('autonomic.deployments.rollback'),
    ),
    chart('Budget breaches', 'bars', total('autonomic.budget.breach', 'agent_id')),
    chart('Failed repairs', 'bars', total('autonomic.optimization.failed', 'reason')),
    {
      type: 'list_stream',
      title: 'Hand-offs',
      requests: [
        {
          response_format: 'event_list',
          query: { data_source: 'logs_stream', query_string: 'service:autonomic-*' },
          columns: ['timestamp', 'service', 'content'].map((field) => ({ field, width: 'auto' })),
        },
      ],
    },
  ];
  return {
    title: 'Autonomic Ops Center',
    description: 'Made by `autonomic datadog`, which overwrites any change.',
    layout_type: 'ordered',
    template_variables: [{ name: 'agent_id', prefix: 'agent_id', defaults: ['*'] }],
    widgets: widgets.map((definition) => ({ definition })),
  };
}

export const SLO = {
  name: 'Autonomic: audits passed',
  type: 'metric',
  tags: [MONITOR_TAG],
  query: { numerator: PASSED.replace('$agent_id,', ''), denominator: AUDITED.replace('$agent_id', '*') },
  thresholds: [{ timeframe: '7d', target: 95 }],
};

function monitor(
  name: string,
  query: string,
  message: string,
  options: JsonObject,
  priority = 3,
): JsonObject & { name: string } {
  return {
    name: `Autonomic: ${name}`,
    type: 'query alert',
    query,
    message,
    priority,
    tags: [MONITOR_TAG],
    options: { require_full_window: false, ...options },
  };
}

export const MONITORS = [
  monitor(
    'a message is dear',
    'max(last_5m):max:autonomic.agent.cost.max{*} by {agent_id} >= 0.1',
    'A message of {{agent_id.name}} cost {{value}} dollars.',
    { thresholds: { critical: 0.1, warning: 0.08 } },
  ),
  monitor(
    'latency is unusual',
    "avg(last_4h):anomalies(avg:autonomic.agent.latency{*} by {agent_id}, 'basic', 2, direction='above', alert_window='last_15m', interval=60) >= 1",
    '{{agent_id.name}} answers more slowly than it used to.',
    {
      thresholds: { critical: 1, critical_recovery: 0 },
      threshold_windows: { trigger_window: 'last_15m', recovery_window: 'last_15m' },
    },
  ),
  monitor(
    'a repair has failed',
    'sum(last_5m):sum:autonomic.optimization.failed{*} by {agent_id,reason}.as_count() > 0',
    '{{agent_id.name}} could not be repaired: {{reason.name}}. See: autonomic healing cases',
    { thresholds: { critical: 0 } },
    1,
  ),
];
