import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Validator } from '@cfworker/json-schema';
import { describe, expect, onTestFinished, test } from 'vitest';
import { manifest } from '../src/platform/files.ts';
import { identify } from '../src/platform/processes.ts';
import { publicOperations } from '../src/protocol/catalog.ts';
import { listenHttp } from '../src/surfaces/http/server.ts';
import { openServed } from '../src/wiring/embedded.ts';
import { approval, sh } from './support/nodes.ts';
import { project, until } from './support/project.ts';
import { client, HELD, SERVED, storedToken } from './support/served.ts';

/** The API in this process, so that a test can see the calls that it makes. */
async function api(config = '', changes = {}) {
  const place = project({}, { config: SERVED + config });
  const resident = openServed({ home: place.home, warn: () => {} });
  const calls = [];
  function call(name, input, context) {
    calls.push({ name, input, ...context });
    return resident.call(name, input, context);
  }
  const server = await listenHttp({ ...resident, call, ...changes });
  await resident.start(() => {});
  onTestFinished(() => Promise.all([server.close(), resident.close()]));
  return { place, server, calls, ...client(server.url, storedToken(place)) };
}

const refused = (status, code, message = /./) => ({
  status,
  body: { error: { code, message: expect.stringMatching(message) } },
});

describe('a call', () => {
  test('is the operator’s, has an id of its own, and cannot be made by GET or HEAD', async () => {
    const { place, call, send, calls } = await api();
    const workflow = { name: 'w', nodes: { ask: approval() } };
    const { body: run } = await call('spine.run', { workflow, cwd: place.cwd });
    for (const method of ['GET', 'HEAD']) {
      const answer = await send(method, `/v1/spine/approve?run=${run.id}&node=ask`);
      expect(answer).toMatchObject({ status: 405, headers: { allow: 'POST' } });
    }
    const decision = { run: run.id, node: 'ask' };
    expect(await call('spine.approve', decision)).toMatchObject({
      status: 200,
      body: { status: 'succeeded' },
    });
    expect(await call('spine.approve', decision)).toMatchObject(refused(409, 'not_waiting'));
    expect(calls).toMatchObject(Array(3).fill({ caller: { kind: 'operator', via: 'http' } }));
    expect(new Set(calls.map(({ id }) => id)).size).toBe(3);
  });

  test('that fails has the shape of --json, and a status to match', async () => {
    const { call } = await api();
    expect(await call('spine.show', { run: 'none' })).toMatchObject(refused(404, 'not_found'));
    expect(await call('spine.runs', { limt: 1 })).toMatchObject(refused(400, 'invalid_input', /"limit"/));
    expect(await call('spine.runs', [])).toMatchObject(refused(400, 'invalid_input', /is a list/));
    expect((await call('spine.rruns')).body.error.hint).toContain('/v1/spine/runs');
    expect(await call('spine.validate', { workflow: { nodes: { a: {} } } })).toMatchObject({
      status: 400,
      body: { error: { problems: [{ path: expect.stringContaining('nodes.a') }] } },
    });
  });

  test('ends its command when the client leaves', async () => {
    const { place, call, calls } = await api();
    const leave = new AbortController();
    const command = `echo $$ > pid; ${HELD}`;
    const answer = call(
      'muscle.exec',
      { command, cwd: place.cwd, sandbox: 'none' },
      { signal: leave.signal },
    );
    await until(() => place.exists('began'));
    leave.abort();
    await expect(answer).rejects.toThrow('aborted');
    await until(() => calls[0].signal.aborted);
    await until(() => !identify(Number(place.read('pid'))));
  });

  test('outlasts the wait for a client that never finishes its request', async () => {
    const { place, call, url } = await api();
    const long = call('spine.run', { workflow: { name: 'w', nodes: { a: sh(HELD) } }, cwd: place.cwd });
    const slow = connect(Number(new URL(url).port), '127.0.0.1');
    slow.write('POST /v1/spine/runs HTTP/1.1\r\n');
    expect(await text(slow)).toContain('408');
    place.write('go', '');
    expect((await long).body.status).toBe('succeeded');
  });
});

describe('the door', () => {
  test('opens to the token in the header only', async () => {
    const { send, token, calls } = await api();
    for (const authorization of [undefined, '', 'Bearer ', `Bearer ${token}0`, `Basic ${token}`, token]) {
      for (const [method, path] of [
        ['POST', '/v1/spine/runs'],
        ['GET', '/v1/events'],
        ['GET', '/openapi.json'],
        ['GET', '/gating/a'],
        ['GET', '/projection/a'],
        ['POST', '/events/a'],
        ['GET', '/unknown'],
      ]) {
        const answer = await send(method, `${path}?token=${token}`, { headers: { authorization } });
        expect(answer).toMatchObject({
          ...refused(401, 'unauthorized'),
          headers: { 'www-authenticate': 'Bearer' },
        });
      }
    }
    expect(calls).toEqual([]);
  });

  test('shows health to anyone, but not its cause', async () => {
    const anyone = { headers: { authorization: undefined } };
    const well = await (await api()).send('GET', '/health', anyone);
    const ill = await api('', { health: () => Promise.reject(new Error('private')) });
    const { status, body } = await ill.send('GET', '/health', anyone);
    const about = {
      service: 'autonomic',
      version: manifest().version,
      uptime_seconds: expect.toSatisfy(Number.isInteger),
      telemetry: { sdk: 'opentelemetry', otlp_configured: false },
    };
    expect([well.status, well.body]).toEqual([200, { ok: true, status: 'ok', ...about }]);
    expect([status, body]).toEqual([503, { ok: false, status: 'unavailable', ...about }]);
  });

  test('is shut to other hosts and to the pages of other sites', async () => {
    const { call, url } = await api('allowed_hosts = ["Agents.example"]');
    const cases = [
      [{ host: 'localhost:9000' }, 200],
      [{ origin: url }, 200],
      [{ host: 'agents.example', origin: 'https://agents.example' }, 200],
      [{ origin: 'https://agents.example' }, 200],
      [{ host: 'other.example' }, 403],
      [{ host: 'localhost.other.example' }, 403],
      [{ host: 'other.example', origin: 'http://other.example' }, 403],
      [{ origin: 'http://other.example' }, 403],
      [{ origin: 'http://127.0.0.1:1' }, 403],
      [{ origin: 'null' }, 403],
    ];
    for (const [headers, status] of cases)
      expect([headers, (await call('spine.runs', {}, { headers })).status]).toEqual([headers, status]);
  });
});

describe('a body', () => {
  test('is JSON of bounded depth, or empty', async () => {
    const { send, call } = await api();
    const post = (body, headers?) => send('POST', '/v1/spine/runs', { body, headers });
    expect((await post('', { 'content-type': undefined })).body).toEqual({ runs: [], more: false });
    expect((await post('{}', { 'content-type': 'application/json; charset=utf-8' })).status).toBe(200);
    expect(await post('{}', { 'content-type': 'text/plain' })).toMatchObject(
      refused(415, 'unsupported_media_type'),
    );
    expect(await post('{"a"')).toMatchObject(refused(400, 'invalid_input', /not JSON/));
    expect(await post(Buffer.from([0x22, 0xff, 0x22]))).toMatchObject(refused(400, 'invalid_input', /utf-8/));
    expect(await post('['.repeat(1e6))).toMatchObject(refused(400, 'invalid_input', /100 levels/));
    expect((await call('immune.check', { command: `echo '"${'['.repeat(200)}'` })).status).toBe(200);
  });

  test.each([
    ['declared', { 'content-length': String(2 ** 30) }, 1],
    ['chunked', {}, 9 << 20],
  ])('over the limit is refused before it ends, when %s', async (_, headers, bytes) => {
    const { open, call } = await api();
    const { outgoing, answer } = open('POST', '/v1/spine/runs', { headers });
    outgoing.write(Buffer.alloc(bytes, ' '));
    expect((await answer).statusCode).toBe(413);
    outgoing.destroy();
    expect((await call('spine.runs')).status).toBe(200);
  });
});

test('the OpenAPI document has each operation but those that act on the server, and fits the answers', async () => {
  const { place, send, call } = await api();
  const { body: document } = await send('GET', '/openapi.json');
  const offered = Object.values(document.paths).flatMap(({ post }) => post?.operationId ?? []);
  const withheld = [...publicOperations.keys()].filter((name) => !offered.includes(name));
  expect(withheld.sort()).toEqual([
    ...['backup', 'datadog', 'doctor', 'init', 'migrate', 'restart', 'restore', 'start', 'stop'].map(
      (verb) => `body.${verb}`,
    ),
    ...['install', 'model', 'package_add', 'package_remove', 'package_update', 'uninstall'].map(
      (verb) => `brain.${verb}`,
    ),
    ...['mouth.enable', 'mouth.receive'],
  ]);
  expect(await call('body.stop')).toMatchObject(refused(404, 'not_found'));

  const targets = [...JSON.stringify(document).matchAll(/"\$ref":"#([^"]*)"/g)].map(([, pointer]) => pointer);
  for (const pointer of targets) expect(document).toHaveProperty(pointer.split('/').slice(1));
  const { body: run } = await call('spine.run', {
    workflow: { name: 'w', nodes: { a: approval() } },
    cwd: place.cwd,
  });
  const result = new Validator(
    { components: document.components, ...document.components.schemas['spine.run'] },
    '2020-12',
  );
  expect([result.validate(run).errors, result.validate({ ...run, status: 1 }).valid]).toEqual([[], false]);
});

describe('the stream of events', () => {
  async function listen({ open }, query = '', headers = {}) {
    const { outgoing, answer } = open('GET', `/v1/events${query}`, { headers });
    outgoing.end();
    const incoming = await answer;
    let received = '';
    incoming.setEncoding('utf8').on('data', (more) => (received += more));
    const fields = (name) =>
      [...received.matchAll(new RegExp(`^${name}: (.*)\n`, 'gm'))].map(([, value]) => value);
    const payloads = () => fields('data').map((data) => JSON.parse(data).payload);
    return { incoming, payloads, lastId: () => fields('id').at(-1) };
  }

  test('begins now, is filtered, resumes with nothing lost or doubled, and ends with the server', async () => {
    const served = await api();
    const publish = (event, n) => served.call('nerves.publish', { event, payload: { n } });
    await publish('build.done', 0);
    const first = await listen(served, '?event=build.*');
    expect(first.incoming.headers['content-type']).toBe('text/event-stream');
    await publish('other.done', 1);
    await publish('build.done', 'two\n\ndata: lines');
    await until(() => first.payloads().length > 0);
    first.incoming.destroy();
    expect(first.payloads()).toEqual([{ n: 'two\n\ndata: lines' }]);
    await until(() => served.calls.findLast(({ name }) => name === 'nerves.tail').signal.aborted);

    const missed = Array.from({ length: 120 }, (_, n) => ({ n }));
    for (const { n } of missed) await publish('build.done', n);
    const second = await listen(served, '?event=build.*', { 'last-event-id': first.lastId() });
    await until(() => second.payloads().length >= missed.length);
    await Promise.all([once(second.incoming, 'end'), served.server.close()]);
    expect(second.payloads()).toEqual(missed);
  });

  test('refuses a bad filter or cursor', async () => {
    const { send } = await api();
    expect(await send('GET', '/v1/events?event=a..b')).toMatchObject(refused(400, 'invalid_input', /^event/));
    expect((await send('GET', '/v1/events', { headers: { 'last-event-id': 'junk' } })).status).toBe(400);
  });

  test('fetches no more for a client that does not read', async () => {
    let pages = 0;
    const endless = async () => ({ events: [{ payload: 'x'.repeat(1 << 20) }], cursor: String(pages++) });
    const { outgoing, answer } = (await api('', { call: endless })).open('GET', '/v1/events');
    outgoing.end();
    await answer;
    for (let before = -1; before !== pages && pages < 100; await sleep(200)) before = pages;
    outgoing.destroy();
    expect(pages).toBeLessThan(100);
  });
});
