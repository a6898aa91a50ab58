import { expect, test } from 'vitest';
import { METRICS } from '../src/protocol/metrics.ts';
import { DATADOG_KEYS, fakeCollector, fakeDatadog } from './support/fake-telemetry.ts';
import { FIX, healingWorld, obedient, patch } from './support/healing.ts';
import { httpServer } from './support/http-server.ts';
import { meshProject } from './support/mesh.ts';
import { until } from './support/project.ts';
import { WIRINGS } from './support/served.ts';

const KEY = 'the-collector-key';
const exportingTo = (url) =>
  `[telemetry]\notlp_endpoint = "${url}"\notlp_headers = { Authorization = "Bearer env:OTLP_KEY" }\n`;
const dear = (asked) => ({ ...obedient(asked), tokens: { uncached: 200_000 } });

test.each(Object.keys(WIRINGS))(
  '%s: a repair is one trace across the organs, with its metrics and logs',
  async (wiring) => {
    const collector = await fakeCollector(KEY);
    const world = await healingWorld({ config: exportingTo(collector.url), env: { OTLP_KEY: KEY } });
    const { api, stop } = await WIRINGS[wiring](world);
    await api.call('healing.add', { file: `${world.cwd}/agent.json` });
    await api.call('healing.chat', {
      agent_id: 'shop',
      chat_id: 'c',
      user_message: 'The price, for Zebedee?',
    });
    await api.call('healing.drain');
    world.roles.agent = () => ({ status: 401 });
    await api.call('healing.chat', { agent_id: 'shop', user_message: 'Hello?' });
    expect((await api.send('GET', '/health')).body.telemetry.otlp_configured).toBe(true);

    const scraped = await (
      await fetch(`${api.url}/metrics`, {
        headers: { authorization: `Bearer ${world.read('../home/run/metrics-token')}` },
      })
    ).text();
    expect(scraped.split('\n')).toEqual(
      expect.arrayContaining([
        '# TYPE autonomic_chat_count_total counter',
        'autonomic_chat_count_total{agent_id="shop",version="v1"} 1',
        expect.stringMatching(/^autonomic_chat_errors_total\{agent_id="shop",code="\w+"\} 1$/),
        'autonomic_audit_verdict_total{agent_id="shop",verdict="fail",version="v1"} 1',
        'autonomic_agent_current_version{agent_id="shop"} 2',
        'autonomic_agent_latency_count{agent_id="shop"} 1',
        'autonomic_organ_up{organ="healing"} 1',
        'autonomic_runs{status="succeeded"} 2',
      ]),
    );
    expect((await fetch(`${api.url}/metrics`)).status).toBe(401);
    await stop();

    const { traces, metrics, logs, raw } = collector;
    const ancestry = (span) =>
      span
        ? [
            `${span.service} ${span.name}`,
            ...ancestry(traces.find(({ id, trace }) => id === span.parent && trace === span.trace)),
          ]
        : [];
    const ofRefiner = () => traces.find((span) => ancestry(span)[1] === 'autonomic-healing healing.refine');
    await until(
      () =>
        ancestry(ofRefiner()).length === 5 &&
        logs.some(({ message }) => message === 'Deployed v2') &&
        metrics.some(({ name }) => name === 'autonomic.chat.count'),
    );
    expect(ancestry(ofRefiner()).slice(1)).toEqual([
      'autonomic-healing healing.refine',
      'autonomic-spine step refine',
      'autonomic-spine invoke_workflow healing-attempt',
      'autonomic-spine invoke_workflow healing-repair',
    ]);
    expect(traces.find(({ attributes }) => attributes['gen_ai.conversation.id'] === 'c')).toMatchObject({
      name: expect.stringMatching(/^chat /),
      attributes: {
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': 'openai',
        'gen_ai.usage.input_tokens': 100,
        'gen_ai.usage.output_tokens': 20,
        'gen_ai.response.finish_reasons': ['stop'],
      },
    });
    expect(logs).toContainEqual({
      service: 'autonomic-refiner',
      level: 'INFO',
      message: expect.stringContaining(FIX),
      trace: ofRefiner().trace,
    });
    expect(metrics).toContainEqual({
      service: 'autonomic',
      name: 'gen_ai.client.token.usage',
      isDelta: true,
    });
    expect(raw.join()).not.toMatch(/Zebedee|the-collector-key/);
  },
);

test('a command ends while its exporter still hangs, and doctor names an exporter that refuses', async () => {
  const hanging = await httpServer(() => undefined);
  const place = meshProject({}, { config: exportingTo(hanging.url), env: { OTLP_KEY: KEY } });
  expect(await place.json('immune', 'check', 'ls')).toMatchObject({ code: 0, verdict: 'allow' });
  await until(() => hanging.requests.length > 0);
  expect(place.processes()).toMatchObject([{ command: expect.stringContaining('exporter.js') }]);

  const refusing = meshProject(
    {},
    { config: exportingTo((await fakeCollector('another')).url), env: { OTLP_KEY: KEY } },
  );
  const { checks, ok } = await refusing.json('doctor');
  expect([ok, checks.find(({ name }) => name === 'telemetry')]).toMatchObject([
    true,
    { status: 'warning', detail: expect.stringContaining('401') },
  ]);
  await until(async () => (await refusing.cli('logs')).stdout.includes('Telemetry for OTLP was dropped'));
});

test("Datadog gets the original's metrics, logs by service, and one case although its answer is lost", async () => {
  const datadog = await fakeDatadog();
  const world = await healingWorld({
    config: datadog.config,
    env: DATADOG_KEYS,
    refiner: () => patch('Tell @all.'),
  });
  world.roles.agent = dear;
  await world.cli('healing', 'add', 'agent.json');
  await world.cli('healing', 'chat', 'shop', 'The price?', '--chat-id', 'a, b');
  datadog.losesAnswers = true;
  expect(await world.json('healing', 'drain')).toMatchObject({
    code: 3,
    waiting: [expect.stringContaining('has yet to reach Datadog')],
  });
  expect(await world.json('healing', 'drain')).toMatchObject({ code: 0 });
  expect((await world.json('healing', 'cases')).cases).toMatchObject([{ datadog_case: 'OPS-1' }]);
  expect(datadog.cases).toMatchObject([
    {
      attributes: {
        priority: 'P1',
        description: expect.stringMatching(/Chat: a, b[\s\S]*Asks for an email[\s\S]*Attempt 3/),
      },
    },
  ]);

  const named = (metric) => datadog.series.find((series) => series.metric === `autonomic.${metric}`);
  await until(
    () =>
      named('optimization.failed') &&
      named('chat.count') &&
      datadog.logs.some(({ service }) => service === 'autonomic-evaluator'),
  );
  const names =
    'agent.cost agent.latency agent.current_version agent.tokens.input agent.tokens.output budget.breach.amount audit.verdict auditor.latency refiner.latency evaluator.latency backend.cost';
  expect(names.split(' ').filter((name) => !named(name))).toEqual([]);
  expect(named('budget.breach')).toMatchObject({
    type: 1,
    tags: ['agent_id:shop', 'chat_id:a_b'],
    points: [{ value: 1 }],
  });
  expect(datadog.logs.map(({ service }) => service)).toEqual(
    expect.arrayContaining(['autonomic-auditor', 'autonomic-refiner', 'autonomic-spine']),
  );
});

test('one command makes the dashboard and the monitors, and a second makes no twins', async () => {
  const datadog = await fakeDatadog();
  const { json, start } = meshProject({}, { config: datadog.config, env: DATADOG_KEYS });
  expect((await json('datadog')).made.map(({ created }) => created)).toEqual(Array(5).fill(true));
  expect((await json('datadog')).made.map(({ created }) => created)).toEqual(Array(5).fill(false));
  expect([datadog.dashboard.length, datadog.monitor.length, datadog.slo.length]).toEqual([1, 3, 1]);

  const queried = JSON.stringify([datadog.dashboard, datadog.monitor, datadog.slo]).match(
    /autonomic\.[\w.]+(?=\{)/g,
  );
  expect(queried.length).toBeGreaterThan(15);
  expect(queried.filter((name) => !METRICS[name.replace(/\.max$/, '')])).toEqual([]);

  const { code, stderr } = await start(['datadog'], { env: { DD_APP_KEY: 'a-wrong-app-key' } }).done;
  expect([code, stderr]).toEqual([1, expect.stringContaining('403')]);
});
