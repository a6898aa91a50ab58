import type { LogLine } from '../../protocol/body.ts';
import type { MetricName, Signal, SpanLink, Tags } from '../../protocol/metrics.ts';
import type { Datadog } from '../datadog/api.ts';

// What a process hands to its exporter. Times are milliseconds since 1970.

export type Attributes = Record<string, string | number | boolean | string[] | undefined>;

export type Span = SpanLink & {
  service: string;
  name: string;
  parent?: string;
  /** It is a call to a service outside. */
  isClient?: boolean;
  start: number;
  end: number;
  /** The code of the error that it ended in. */
  error?: string;
  attributes: Attributes;
};

export type Measure = { metric: MetricName; value: number; tags: Tags };

export type Line = {
  service: string;
  level: LogLine['level'];
  message: string;
  tags: Tags;
  at: number;
  span?: SpanLink;
};

export type Notes = { spans: Span[]; measures: Measure[]; lines: Line[] };

export type Otlp = { endpoint: string; headers: Record<string, string>; signals: readonly Signal[] };

export type Destinations = { otlp?: Otlp; datadog?: Datadog };

export type Batch = Destinations & Notes & { home: string; version: string };
