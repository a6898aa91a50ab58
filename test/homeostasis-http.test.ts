import { Validator } from '@cfworker/json-schema';
import { expect, test } from 'vitest';
import { mesh } from './support/mesh.ts';
import { project, until } from './support/project.ts';
import { client, ready, SERVED, storedToken } from './support/served.ts';

function sessions(api) {
  const get = (route) => async (session) =>
    (await api.send('GET', `/${route}/${encodeURIComponent(session)}`)).body;
  const post = (session, body) =>
    api.send('POST', `/events/${encodeURIComponent(session)}`, { body: JSON.stringify(body) });
  return { ...api, gating: get('gating'), projection: get('projection'), post };
}

const serve = async (place = project({}, { config: SERVED }), words = ['serve']) =>
  sessions(await ready(place, place.start([...words, '--json'])));

const credit = { kind: 'credited', usd: 10, id: 'invoice-1' };
const keys = (object) => Object.keys(object).sort();
const named = (words) => words.trim().split(/\s+/).sort();

test('an unknown session has the shapes of the original controller, and no limits', async () => {
  const { gating, projection, call } = await serve();
  expect(await gating('new')).toEqual({
    session_id: 'new',
    last_event_seq: 0,
    last_event_ms: 0,
    profile: {
      operational: {
        allow_side_effects: true,
        require_approval_for_risk: 'high',
        max_tool_calls_per_tick: 10,
        max_file_mutations_per_tick: 5,
        allow_network: true,
        allow_shell: true,
      },
      economic: {
        economic_mode: 'sovereign',
        max_tokens_next_turn: null,
        preferred_model: null,
        allow_expensive_tools: true,
        allow_replication: true,
      },
      rationale: [expect.stringContaining('not regulated')],
      advisory_events: [],
    },
  });

  const { state, ...rest } = await projection('new');
  expect(rest).toEqual({ session_id: 'new', found: false });
  const gate = 'threshold_enter threshold_exit min_hold_ms active last_transition_ms';
  for (const [part, fields] of [
    [state, 'agent_id last_event_seq last_event_ms operational cognitive economic strategy eval belief'],
    [state.operational, 'mode error_streak total_errors total_successes last_tick_ms'],
    [
      state.cognitive,
      `total_tokens_used tokens_remaining context_pressure turns_completed tool_density turns_since_compact
       dilation_gate observation_count memory_commit_count compaction_count knowledge_health
       knowledge_note_count knowledge_search_count knowledge_last_indexed_ms knowledge_promotion`,
    ],
    [
      state.economic,
      `identity_address balance_micro_credits lifetime_revenue lifetime_costs monthly_burn_estimate mode
       cost_last_5min last_cost_event_ms mode_gate regulated`,
    ],
    [state.strategy, 'drift_alerts decisions_logged critiques_completed last_strategy_event_ms'],
    [state.eval, 'inline_eval_count async_eval_count aggregate_quality_score quality_trend last_eval_ms'],
    [
      state.belief,
      'capability_count trust_peer_count average_trust min_trust reputation_score violations last_belief_event_ms',
    ],
    [state.cognitive.dilation_gate, gate],
    [state.economic.mode_gate, gate],
  ])
    expect(keys(part)).toEqual(named(fields));
  expect((await call('heart.agents')).body.total).toBe(0);
});

test('the state, its holds and the ids that it has seen survive a kill', async () => {
  const place = project({}, { config: `${SERVED}[heart.homeostasis]\nhold_secs = 3600` });
  const first = await serve(place);
  const context = (used) => ({ kind: 'context', used, limit: 100 });
  const events = [credit, { kind: 'spent', usd: 10 }, context(75), context(10)];
  expect((await first.post('a', { events })).body).toMatchObject({ recorded: 4 });
  const before = await first.projection('a');
  first.child.kill('SIGKILL');
  await first.done;

  const { projection, gating, post } = await serve(place);
  expect(await projection('a')).toEqual(before);
  expect(before).toMatchObject({ found: true, state: { cognitive: { dilation_gate: { active: true } } } });
  expect((await post('a', { events: [credit] })).body).toMatchObject({ recorded: 0, duplicates: 1 });
  expect(await gating('a')).toMatchObject({
    last_event_seq: 4,
    profile: { economic: { economic_mode: 'hibernate' }, operational: { allow_shell: false } },
  });
});

test('a faulty request is refused whole, with its cause', async () => {
  const { post, send, projection } = await serve();
  for (const [body, cause] of [
    [{ events: [credit, { kind: 'spent', usd: -1 }] }, 'events.1.usd: must not be negative'],
    [{ events: [{ kind: 'credited', usd: 1 }] }, 'events.0: a credit needs an id'],
    [{ events: [credit], agent: 'b' }, 'agent: unknown key'],
    [credit, 'events: is required'],
    [[credit], 'is a list'],
  ]) {
    expect(await post('a', body)).toMatchObject({
      status: 400,
      body: { error: { code: 'invalid_input', message: expect.stringContaining(cause) } },
    });
  }
  const endless = '{"events": [{"kind": "credited", "id": "x", "usd": 1e999}]}';
  expect((await send('POST', '/events/a', { body: endless })).status).toBe(400);
  expect([(await projection('a')).found, (await projection('b')).found]).toEqual([false, false]);

  expect(await send('GET', '/events/a')).toMatchObject({ status: 405, headers: { allow: 'POST' } });
  expect(await send('POST', '/gating/a')).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } });
  expect((await send('GET', '/gating/')).status).toBe(404);
  expect((await send('GET', `/gating/${'a'.repeat(201)}`)).status).toBe(400);
});

test('heart alone serves sessions of any name, as its OpenAPI document says', async () => {
  const { post, gating, projection, send, call } = await serve(undefined, ['heart', 'serve']);
  const names = ['team/ü 1', '100%', 'a%2Fb', 'a?b#c', '__proto__'];
  for (const name of names) expect((await post(name, { events: [credit] })).body.recorded).toBe(1);
  expect((await call('heart.agents')).body.agents.map(({ agent }) => agent).sort()).toEqual(names.toSorted());

  const { paths, components } = (await send('GET', '/openapi.json')).body;
  const faults = ({ content }, value) =>
    new Validator({ components, ...content['application/json'].schema }, '2020-12').validate(value).errors;
  const recording = paths['/events/{session}'].post;
  expect(faults(recording.requestBody, { events: [credit] })).toEqual([]);
  for (const [{ responses }, answer] of [
    [paths['/gating/{session}'].get, await gating('100%')],
    [paths['/projection/{session}'].get, await projection('100%')],
    [recording, (await post('100%', { events: [] })).body],
    [paths['/health'].get, (await send('GET', '/health')).body],
  ])
    expect([faults(responses[200], answer), faults(responses[200], {}).length > 0]).toEqual([[], true]);
});

test('a mesh has the same routes, and publishes a change of mode that nobody asked about', async () => {
  const place = await mesh({}, { config: '[heart.homeostasis]\nhold_secs = 1' });
  const { post, call, gating } = sessions(client(place.started.url, storedToken(place)));
  const events = [credit, { kind: 'spent', usd: 10 }, { ...credit, id: 'invoice-2', usd: 100 }];
  expect((await post('a', { events })).body.recorded).toBe(3);
  const changes = async () =>
    (await call('nerves.tail', { event: 'heart.mode.changed' })).body.events.map(({ payload }) => payload.to);
  await until(async () => (await changes()).length === 2);
  expect(await changes()).toEqual(['hibernate', 'sovereign']);
  expect((await gating('a')).profile.economic.economic_mode).toBe('sovereign');
});
