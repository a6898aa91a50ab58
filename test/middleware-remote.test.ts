import { expect, test, vi } from 'vitest';
import { governedAgent, toolbox, warnings } from './support/governed-agent.ts';
import { project, ROOT } from './support/project.ts';
import { ready, SERVED } from './support/served.ts';

const FINE = { text: 'Hi there' };

/** A real `serve` on a home that the agent does not share. */
async function controller() {
  const place = project({}, { config: SERVED });
  const served = await ready(place, place.start(['serve', '--json']));
  const state = async (agent) => (await served.call('heart.projection', { agent })).body.state;
  return { ...served, state };
}

test('a remote controller hears of charges and outcomes, and its profile is obeyed', async () => {
  const { url, token, call, state } = await controller();
  const agent = 'équipe/support 1';
  const script = [{ toolCalls: [{ name: 'read', input: {} }] }, FINE];
  vi.stubEnv('CONTROLLER_TOKEN', token);
  const { ask, spent } = await governedAgent(script, {
    agent,
    controller: { url, token: 'env:CONTROLLER_TOKEN' },
  });
  await call('heart.credit', { agent, usd: 0.0002 });
  await ask(toolbox({ read: () => 'text' }));
  expect(await state(agent)).toMatchObject({
    economic: { lifetime_costs: 280, mode: 'hibernate' },
    operational: { total_successes: 1 },
    cognitive: { turns_completed: 2 },
  });
  await expect(ask()).rejects.toMatchObject({ code: 'hibernating' });
  expect(await spent()).toMatchObject({ usd: 0.00028 });
});

test('when it hangs the agent goes on, and each charge reaches it once when it is back', async () => {
  const warned = warnings();
  const { url, token, child, state } = await controller();
  const { ask } = await governedAgent(() => FINE, { controller: { url, token } });
  child.kill('SIGSTOP');
  for (const _ of [1, 2]) expect((await ask()).text).toBe(FINE.text);
  expect(warned()).toEqual([expect.stringContaining(`Going on without the controller at ${url}`)]);
  child.kill('SIGCONT');
  expect((await state('support')).economic.lifetime_costs).toBe(0);

  const later = Date.now() + 31_000;
  vi.useFakeTimers({ toFake: ['Date'], now: later });
  await ask().finally(() => vi.useRealTimers());
  expect((await state('support')).economic.lifetime_costs).toBe(3 * 140);
});

test('when it is gone the agent goes on, and its budget holds', async () => {
  const warned = warnings();
  const { url, token, child, done } = await controller();
  child.kill('SIGKILL');
  await done;
  const { ask } = await governedAgent([FINE], { controller: { url, token }, budget: { total_tokens: 2000 } });
  expect((await ask()).text).toBe(FINE.text);
  await expect(ask({ maxOutputTokens: 1900 })).rejects.toMatchObject({ code: 'over_budget' });
  expect(warned()).toEqual([expect.stringContaining('ECONNREFUSED')]);
});

test('a wrong token gives a warning that does not show it', async () => {
  const warned = warnings();
  const { url } = await controller();
  const { ask } = await governedAgent([FINE], { controller: { url, token: 'not-the-right-token' } });
  expect((await ask()).text).toBe(FINE.text);
  expect(warned()).toEqual([expect.stringContaining('HTTP 401')]);
  expect(warned()[0]).not.toContain('not-the-right-token');
});

test('the example runs on the built package, ends by itself, and shows up in heart usage', async () => {
  const { place, url } = await governedAgent([FINE]);
  const { done } = place.launch(process.execPath, [`${ROOT}/examples/governed-agent.mjs`, url]);
  expect(await done).toMatchObject({ code: 0, stdout: 'Hi there\n', stderr: '' });
  expect(await place.json('heart', 'usage')).toMatchObject({ by_agent: [{ name: 'support', usd: 0.00014 }] });
});
