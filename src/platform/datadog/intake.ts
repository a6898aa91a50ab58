import { hostname } from 'node:os';
import { METRICS, type MetricName, type Tags } from '../../protocol/metrics.ts';
import { sleep, systemClock } from '../clock.ts';
import type { Line, Measure, Notes } from '../telemetry/notes.ts';
import { type Datadog, request, Unavailable } from './api.ts';

/** So many fit the 500 kB of a request with series, and the 5 MB of one with logs. */
const [SERIES_AT_ONCE, LINES_AT_ONCE] = [200, 100];
const [COUNT, GAUGE] = [1, 3];
const RETRY_MS = 2000;

/** A comma would end a tag, and Datadog keeps 200 characters of one. */
function tagsOf(tags: Tags): string[] {
  return Object.entries(tags).map(([key, value]) =>
    `${key}:${value.replace(/[^\p{L}\p{N}_:./-]+/gu, '_')}`.slice(0, 200).toWellFormed(),
  );
}

/** Datadog keeps one point for a series and a second. So counts are summed, and samples give a mean and a `.max`. */
function seriesOf(measures: readonly Measure[]): object[] {
  const groups = new Map<string, { metric: MetricName; tags: string[]; values: number[] }>();
  for (const { metric, value, ...measure } of measures.filter((each) =>
    each.metric.startsWith('autonomic.'),
  )) {
    const tags = tagsOf(measure.tags).sort();
    const group = groups.get(`${metric} ${tags}`) ?? { metric, tags, values: [] };
    groups.set(`${metric} ${tags}`, group);
    group.values.push(value);
  }
  const timestamp = Math.floor(Date.now() / 1000);
  return [...groups.values()].flatMap(({ metric, tags, values }) => {
    const series = (name: string, type: number, value = 0): object => ({
      metric: name,
      type,
      tags,
      points: [{ timestamp, value }],
      ...(type === COUNT && { interval: 5 }),
    });
    const { kind } = METRICS[metric];
    const sum = values.reduce((total, value) => total + value, 0);
    if (kind !== 'sample')
      return kind === 'count' ? series(metric, COUNT, sum) : series(metric, GAUGE, values.at(-1));
    return [series(metric, GAUGE, sum / values.length), series(`${metric}.max`, GAUGE, Math.max(...values))];
  });
}

function entryOf({ service, level, message, tags, at, span }: Line): object {
  return {
    message,
    service: `autonomic-${service}`,
    ddsource: 'autonomic',
    ddtags: tagsOf(tags).join(','),
    hostname: hostname(),
    status: level,
    timestamp: at,
    ...(span && { trace_id: span.trace, span_id: span.id }),
  };
}

export async function sendToDatadog(datadog: Datadog, { measures, lines }: Notes): Promise<void> {
  async function post(
    apiUrl: string,
    path: string,
    items: object[],
    atOnce: number,
    wrap: (some: object[]) => object,
  ): Promise<void> {
    for (let from = 0; from < items.length; from += atOnce) {
      const send = (): Promise<unknown> =>
        request({ ...datadog, apiUrl }, 'POST', path, wrap(items.slice(from, from + atOnce)));
      await send().catch((error) =>
        error instanceof Unavailable ? sleep(systemClock, RETRY_MS).then(send) : Promise.reject(error),
      );
    }
  }
  await Promise.all([
    post(datadog.apiUrl, '/api/v2/series', seriesOf(measures), SERIES_AT_ONCE, (series) => ({ series })),
    post(datadog.logsUrl, '/api/v2/logs', lines.map(entryOf), LINES_AT_ONCE, (entries) => entries),
  ]);
}
