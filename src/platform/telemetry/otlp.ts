import {
  type HrTime,
  ROOT_CONTEXT,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  trace,
} from '@opentelemetry/api';
import { OTLPLogExporter } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { LoggerProvider, type ReadableLogRecord } from '@opentelemetry/sdk-logs';
import {
  AggregationTemporality,
  MeterProvider,
  MetricReader,
  type ResourceMetrics,
} from '@opentelemetry/sdk-metrics';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';
import { toJson } from '../../protocol/json.ts';
import { METRICS, type Signal, type SpanLink } from '../../protocol/metrics.ts';
import type { Batch, Line, Measure, Otlp, Span } from './notes.ts';

type ResourceOf = (service?: string) => Resource;
type Exporter<Items> = {
  export(items: Items, done: (result: { code: number; error?: Error }) => void): void;
};

const SCOPE = 'autonomic';
const SEVERITIES = { info: [9, 'INFO'], warning: [13, 'WARN'], error: [17, 'ERROR'] } as const;

/** The bounds of a histogram's buckets, by its unit. Seconds and tokens are as the GenAI conventions advise. */
const BUCKETS = {
  s: Array.from({ length: 14 }, (_, power) => 0.01 * 2 ** power),
  ms: Array.from({ length: 14 }, (_, power) => 10 * 2 ** power),
  '{token}': Array.from({ length: 14 }, (_, power) => 4 ** power),
  USD: [0.0001, 0.001, 0.01, 0.05, 0.1, 0.5, 1],
  1: [0],
};

const hrTime = (ms: number): HrTime => [Math.floor(ms / 1000), Math.round((ms % 1000) * 1e6)];
const contextOf = (link: SpanLink): SpanContext => ({
  traceId: link.trace,
  spanId: link.id,
  traceFlags: TraceFlags.SAMPLED,
});

function spansOf(spans: readonly Span[], resourceOf: ResourceOf): ReadableSpan[] {
  return spans.map((span) => ({
    name: span.name,
    kind: span.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
    spanContext: () => contextOf(span),
    parentSpanContext:
      span.parent === undefined ? undefined : contextOf({ trace: span.trace, id: span.parent }),
    startTime: hrTime(span.start),
    endTime: hrTime(span.end),
    duration: hrTime(span.end - span.start),
    ended: true,
    status: { code: span.error ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
    attributes: toJson({ ...span.attributes, 'error.type': span.error }) as ReadableSpan['attributes'],
    resource: resourceOf(span.service),
    instrumentationScope: { name: SCOPE },
    links: [],
    events: [],
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  }));
}

class Collector extends MetricReader {
  protected override async onShutdown(): Promise<void> {}
  protected override async onForceFlush(): Promise<void> {}
}

/** Deltas, since processes come and go, and Datadog takes nothing else. */
async function metricsOf(measures: readonly Measure[], resourceOf: ResourceOf): Promise<ResourceMetrics> {
  const reader = new Collector({ aggregationTemporalitySelector: () => AggregationTemporality.DELTA });
  const meter = new MeterProvider({ resource: resourceOf(), readers: [reader] }).getMeter(SCOPE);
  for (const { metric, value, tags } of measures) {
    const { kind, unit, description } = METRICS[metric];
    if (kind === 'count') meter.createCounter(metric, { unit, description }).add(value, tags);
    else if (kind === 'level') meter.createGauge(metric, { unit, description }).record(value, tags);
    else
      meter
        .createHistogram(metric, { unit, description, advice: { explicitBucketBoundaries: BUCKETS[unit] } })
        .record(value, tags);
  }
  return (await reader.collect()).resourceMetrics;
}

function logsOf(lines: readonly Line[], resourceOf: ResourceOf): ReadableLogRecord[] {
  const records: ReadableLogRecord[] = [];
  const keeper = {
    onEmit: (record: ReadableLogRecord) => void records.push(record),
    forceFlush: async () => {},
    shutdown: async () => {},
  };
  for (const { service, level, message, tags, at, span } of lines) {
    const [severityNumber, severityText] = SEVERITIES[level];
    const context = span && trace.setSpanContext(ROOT_CONTEXT, contextOf(span));
    new LoggerProvider({ resource: resourceOf(service), processors: [keeper] }).getLogger(SCOPE).emit({
      timestamp: hrTime(at),
      severityNumber,
      severityText,
      body: message,
      attributes: tags,
      context,
    });
  }
  return records;
}

function exported<Items>(exporter: Exporter<Items>, items: Items): Promise<void> {
  return new Promise((resolve, reject) =>
    exporter.export(items, ({ code, error }) => (code === 0 ? resolve() : reject(error))),
  );
}

export async function sendOverOtlp(
  { endpoint, headers, signals }: Otlp,
  { spans, measures, lines, version }: Batch,
): Promise<void> {
  const resources = new Map<string, Resource>();
  const resourceOf: ResourceOf = (service) => {
    const name = service ? `autonomic-${service}` : 'autonomic';
    const own = resourceFromAttributes({
      'service.name': name,
      'service.namespace': 'autonomic',
      'service.version': version,
    });
    const resource = resources.get(name) ?? detectResources({ detectors: [envDetector] }).merge(own);
    resources.set(name, resource);
    return resource;
  };
  const to = (signal: Signal): { url: string; headers: Otlp['headers'] } => ({
    url: `${endpoint}/v1/${signal}`,
    headers,
  });
  const wanted = (signal: Signal, notes: readonly unknown[]): boolean =>
    signals.includes(signal) && notes.length > 0;
  await Promise.all([
    wanted('traces', spans) && exported(new OTLPTraceExporter(to('traces')), spansOf(spans, resourceOf)),
    wanted('logs', lines) && exported(new OTLPLogExporter(to('logs')), logsOf(lines, resourceOf)),
    wanted('metrics', measures) &&
      metricsOf(measures, resourceOf).then((metrics) =>
        exported(new OTLPMetricExporter(to('metrics')), metrics),
      ),
  ]);
}
