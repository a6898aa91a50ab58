import type { MetricName, Tags } from '../../protocol/metrics.ts';

/** Neither call throws, or waits for an exporter. */
export interface Telemetry {
  measure(metric: MetricName, value: number, tags: Tags): void;
  /** The line is exported under the service `autonomic-SERVICE`. */
  log(service: string, level: 'info' | 'warning' | 'error', message: string, tags?: Tags): void;
}
