import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash, randomBytes } from 'node:crypto';
import type { LogLine } from '../../protocol/body.ts';
import { failureOf, messageOf } from '../../protocol/errors.ts';
import type { MetricName, SpanLink, Tags } from '../../protocol/metrics.ts';
import { rootOf } from '../../protocol/runs.ts';
import type { Config } from '../config-schema.ts';
import { destinationsOf } from './destinations.ts';
import type { Span } from './notes.ts';
import { type Origin, Sender } from './sender.ts';

type Host = Origin & { config(): Config; warn(message: string): void };

export type Opening = Pick<Span, 'name' | 'isClient' | 'attributes'> & {
  /** Default: that of the span under way. */
  service?: string;
  /** Default: the span under way. */
  under?: SpanLink;
};

/** A run's span has ids that follow from the run's, so its steps join one trace whichever process takes them. */
export function spanOfRun(run: string): SpanLink {
  const hex = (text: string, digits: number): string =>
    createHash('sha256').update(text).digest('hex').slice(0, digits);
  return { trace: hex(`trace ${rootOf(run)}`, 32), id: hex(`span ${run}`, 16) };
}

/** Spans, measures and log lines. With no exporter it does nothing, and it never throws or waits for one. */
export class Telemetry {
  readonly #host: () => Host;
  readonly #current = new AsyncLocalStorage<Span>();
  #sender: Sender | null | undefined;

  constructor(host: () => Host) {
    this.#host = host;
  }

  #senderOf(): Sender | null {
    if (this.#sender !== undefined) return this.#sender;
    const host = this.#host();
    this.#sender = null;
    try {
      const config = host.config();
      const destinations = destinationsOf(config, host.secrets, (error) =>
        host.warn(`Telemetry is not exported: ${messageOf(error)}`),
      );
      if (destinations.otlp || destinations.datadog) this.#sender = new Sender(host, destinations);
    } catch {
      // A faulty config.toml is for the work itself to report.
    }
    return this.#sender;
  }

  get isOn(): boolean {
    return this.#senderOf() !== null;
  }

  #open(): Span | undefined {
    const span = this.#current.getStore();
    // A timer that was set within a span outlives it.
    return span?.end === 0 ? span : undefined;
  }

  /** The span under way. */
  here(): SpanLink | undefined {
    const span = this.#open();
    return span && { trace: span.trace, id: span.id };
  }

  /** `work` may add to the span. `onEnd` gets it finished. */
  async span<Result>(
    { under = this.here(), service, ...opening }: Opening,
    work: (span: Span) => Promise<Result>,
    onEnd?: (span: Span) => void,
  ): Promise<Result> {
    const { clock } = this.#host();
    const span: Span = {
      ...opening,
      service: service ?? this.#open()?.service ?? 'body',
      trace: under?.trace ?? randomBytes(16).toString('hex'),
      id: randomBytes(8).toString('hex'),
      parent: under?.id,
      start: clock.now(),
      end: 0,
    };
    try {
      return await this.#current.run(span, work, span);
    } catch (error) {
      span.error = failureOf(error).code;
      throw error;
    } finally {
      span.end = clock.now();
      this.finished(span);
      onEnd?.(span);
    }
  }

  finished(span: Span): void {
    this.#senderOf()?.add('spans', span);
  }

  measure(metric: MetricName, value: number, tags: Tags): void {
    this.#senderOf()?.add('measures', { metric, value, tags });
  }

  /** The line is exported under `autonomic-SERVICE`, by default that of the span under way. */
  log(service: string | undefined, level: LogLine['level'], message: string, tags: Tags = {}): void {
    const at = this.#host().clock.now();
    this.#senderOf()?.add('lines', {
      service: service ?? this.#open()?.service ?? 'body',
      level,
      message,
      tags,
      at,
      span: this.here(),
    });
  }

  async close(): Promise<void> {
    await this.#sender?.close();
  }
}
