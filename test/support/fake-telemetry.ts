import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import * as z from 'zod';
import { httpServer, json } from './http-server.ts';

/** A protobuf message's fields by number, each a list of numbers or of bytes. */
function fieldsOf(bytes) {
  const fields = new Proxy({}, { get: (known, number) => (known[number] ??= []) });
  let at = 0;
  function varint() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  }
  function take(length) {
    at += length;
    return bytes.subarray(at - length, at);
  }
  while (at < (bytes?.length ?? 0)) {
    const tag = varint();
    fields[tag >> 3].push(
      { 0: varint, 1: () => take(8), 2: () => take(varint()), 5: () => take(4) }[tag & 7](),
    );
  }
  return fields;
}

function anyValue(bytes) {
  const value = fieldsOf(bytes);
  return (
    value[1][0]?.toString() ??
    value[3][0] ??
    value[4][0]?.readDoubleLE() ??
    fieldsOf(value[5][0])[1].map(anyValue)
  );
}

const attributesOf = (pairs) =>
  Object.fromEntries(pairs.map(fieldsOf).map((pair) => [`${pair[1][0]}`, anyValue(pair[2][0])]));
const hex = ([bytes]) => bytes?.toString('hex');

/** The field numbers are those of opentelemetry-proto 1.x. */
const READERS = {
  traces: (span) => ({
    trace: hex(span[1]),
    id: hex(span[2]),
    parent: hex(span[4]),
    name: `${span[5]}`,
    attributes: attributesOf(span[9]),
    isError: fieldsOf(span[15][0])[3][0] === 2,
  }),
  metrics: (metric) => ({
    name: `${metric[1]}`,
    isDelta: [...metric[7], ...metric[9]].every((data) => fieldsOf(data)[2][0] === 1),
  }),
  logs: (line) => ({ level: `${line[3]}`, message: anyValue(line[5][0]), trace: hex(line[9]) }),
};

/** An OTLP/HTTP receiver that takes only protobuf, and only with its key. */
export async function fakeCollector(key) {
  const seen = { traces: [], metrics: [], logs: [], raw: [] };
  const server = createServer(async (request, response) => {
    const [, signal] = /^\/v1\/(traces|metrics|logs)$/.exec(request.url) ?? [];
    const body = await buffer(request);
    if (!signal || request.headers['content-type'] !== 'application/x-protobuf')
      return response.writeHead(415).end();
    if (request.headers.authorization !== `Bearer ${key}`) return response.writeHead(401).end();
    seen.raw.push(body.toString());
    for (const group of fieldsOf(body)[1].map(fieldsOf)) {
      const service = attributesOf(fieldsOf(group[1][0])[1])['service.name'];
      for (const item of group[2].flatMap((scope) => fieldsOf(scope)[2]))
        seen[signal].push({ service, ...READERS[signal](fieldsOf(item)) });
    }
    response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, ...seen };
}

export const DATADOG_KEYS = { DD_API_KEY: 'the-datadog-api-key', DD_APP_KEY: 'the-datadog-app-key' };

const isRecent = (seconds) => seconds > Date.now() / 1000 - 3600 && seconds < Date.now() / 1000 + 600;
const BODIES = {
  'v2/series': z.strictObject({
    series: z.array(
      z.strictObject({
        metric: z.string(),
        type: z.int().min(1).max(3),
        interval: z.int().optional(),
        tags: z.array(z.string().regex(/^[a-z][^,\s]{0,199}$/)),
        points: z.array(z.strictObject({ timestamp: z.int().refine(isRecent), value: z.number() })).min(1),
      }),
    ),
  }),
  'v2/logs': z.array(z.looseObject({ message: z.string(), service: z.string() })).max(1000),
  'v2/cases': z.strictObject({
    data: z.strictObject({
      type: z.literal('case'),
      attributes: z.strictObject({
        title: z.string(),
        type_id: z.guid(),
        description: z.string().optional(),
        priority: z.string().regex(/^(P[1-5]|NOT_DEFINED)$/),
      }),
      relationships: z.strictObject({
        project: z.strictObject({ data: z.strictObject({ type: z.literal('project'), id: z.string() }) }),
      }),
    }),
  }),
  'v1/monitor': z.looseObject({
    type: z.literal('query alert'),
    query: z.string().regex(/^\w+\(last_\w+\):.+ [<>]=? [\d.]+$/),
  }),
  'v1/slo': z.looseObject({
    name: z.string(),
    type: z.literal('metric'),
    thresholds: z.array(z.object({ timeframe: z.string(), target: z.number() })),
  }),
  'v1/dashboard': z.looseObject({
    title: z.string(),
    layout_type: z.enum(['ordered', 'free']),
    widgets: z.array(z.object({ definition: z.looseObject({ type: z.string() }) })),
  }),
};

/** Datadog's intake and API, behind a proxy's path. With `losesAnswers`, it does its work and then fails. */
export async function fakeDatadog() {
  const fake = { losesAnswers: false, series: [], logs: [], cases: [], monitor: [], slo: [], dashboard: [] };
  const { url } = await httpServer(({ method, url, headers, body }) => {
    const { pathname, searchParams } = new URL(url, 'http://datadog');
    const [, proxy, , version, kind, id] = pathname.split('/');
    if (proxy !== 'dd') return json(404, { errors: ['Not found'] });
    const isIntake = ['series', 'logs', 'validate'].includes(kind);
    if (
      headers['dd-api-key'] !== DATADOG_KEYS.DD_API_KEY ||
      (!isIntake && headers['dd-application-key'] !== DATADOG_KEYS.DD_APP_KEY)
    )
      return json(403, { errors: ['Forbidden'] });
    if (method === 'GET') {
      const cases = fake.cases.filter(({ attributes }) =>
        attributes.title.includes(searchParams.get('filter')),
      );
      return json(
        200,
        {
          validate: { valid: true },
          monitor: fake.monitor,
          slo: { data: fake.slo },
          dashboard: { dashboards: fake.dashboard },
          cases: { data: cases },
        }[kind],
      );
    }
    const { data: given, error } = BODIES[`${version}/${kind}`].safeParse(JSON.parse(body));
    if (error) return json(400, { errors: [error.message] });
    if (isIntake) return json(202, fake[kind].push(...(given.series ?? given)) && {});
    const index = method === 'PUT' ? Number(id) : fake[kind].length;
    const made =
      kind === 'cases'
        ? { ...given.data, id: `${index}`, attributes: { ...given.data.attributes, key: `OPS-${index + 1}` } }
        : { ...given, id: `${index}` };
    fake[kind][index] = made;
    if (fake.losesAnswers) return json(503, { errors: ['Unavailable'] });
    return kind === 'cases' ? json(201, { data: made }) : json(200, kind === 'slo' ? { data: [made] } : made);
  });
  const config = `[datadog]\napi_key = "env:DD_API_KEY"\napp_key = "env:DD_APP_KEY"\napi_url = "${url}/dd"\nlogs_url = "${url}/dd/"\ncase_project_id = "the-project"\n`;
  return Object.assign(fake, { config });
}
