import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../src/platform/files.ts';
import { FIX, healingWorld } from './support/healing.ts';
import { meshProject } from './support/mesh.ts';
import { until } from './support/project.ts';
import { client, HELD, WIRINGS } from './support/served.ts';

const MARKUP = '<img src=x onerror="document.title=1">';

const browser = await chromium.launch({ executablePath: findProgram('chromium') });
afterAll(() => browser.close());

/** A page that `autonomic ui` has signed in. An error in it, or a request to another server, fails the test. */
async function signedIn(place, options = {}) {
  const { url } = await place.json('ui');
  const page = await browser.newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error));
  page.on(
    'request',
    (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()),
  );
  onTestFinished(async () => {
    expect(await page.locator('img[src=x]').count()).toBe(0);
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  const card = (name) => page.getByRole('region', { name, exact: true });
  return {
    page,
    url,
    card,
    sees: (text, within = page) => within.getByText(text).first().waitFor(),
    press: (name, within = page) => within.getByRole('button', { name, exact: true }).click(),
    go: (name) => page.getByRole('link', { name, exact: true }).first().click(),
  };
}

const asking = (message) => ({
  name: MARKUP,
  nodes: { ask: { type: 'approval', message }, done: { type: 'gate', needs: 'ask', if: 'true' } },
});

test('a link signs in once, and without a session the server gives no data', async () => {
  const place = meshProject();
  const { api } = await WIRINGS.embedded(place);
  const { page, url, sees, press } = await signedIn(place);
  await sees('Nothing needs you');
  const session = await page.evaluate(() => localStorage.getItem('autonomic.session'));
  expect(`${url} ${page.url()} ${session}`).not.toContain(api.token);

  const statusAs = async (token, path = '/v1/spine/runs') =>
    (await client(api.url, token).send('POST', path)).status;
  const forged = session.replace(/\.\d/, '.9');
  expect([await statusAs(session), await statusAs(forged), await statusAs(session, '/ui/ticket')]).toEqual([
    200, 401, 401,
  ]);

  await press('Sign out');
  await page.goto(url);
  await sees('This link has been used');
  await page.getByLabel('Or paste the token').fill(api.token);
  await page.keyboard.press('Enter');
  await sees('Nothing needs you');
});

test('with nothing up, ui serves by itself, and each empty page says what to do, light or dark', async () => {
  const place = meshProject();
  const ui = place.start(['ui', '--no-open']);
  await until(() => ui.seen.stdout.includes('/ui/#ticket='));
  const { page, go, sees, press } = await signedIn(place, { colorScheme: 'dark' });
  await sees('No budget is set');
  for (const [name, advice] of Object.entries({
    Runs: 'autonomic review',
    Agents: 'autonomic healing add',
    Memory: 'autonomic brain store',
    'Blocked commands': 'agent-brain install',
  })) {
    await go(name);
    await sees(advice);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background()).toBe('rgb(13, 15, 20)');
  await press('Light theme');
  await page.reload();
  expect(await background()).toBe('rgb(246, 247, 249)');
});

test('in a mesh, a run shows up live, and is approved by keyboard alone', async () => {
  const place = meshProject();
  const { api } = await WIRINGS.mesh(place);
  const { page, card, sees, go } = await signedIn(place);
  await sees('10 of 10');
  const { id } = (await api.call('spine.run', { workflow: asking(`${MARKUP} \u202eevil`) })).body;
  await sees(`${MARKUP} \\u{202e}evil`, card('Needs a person'));

  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await sees('Nothing needs you');
  expect((await api.call('spine.show', { run: id })).body).toMatchObject({
    status: 'succeeded',
    nodes: { ask: { output: { via: 'console' } } },
  });
  await go(MARKUP);
  await sees(/approved by .* \(console\)/, card('Why'));
});

test("a run's graph is live, shows a node's input, output and cost, and takes a rejection and a resolution", async () => {
  const world = await healingWorld();
  const first = await WIRINGS.embedded(world);
  const nodes = {
    think: { type: 'prompt', prompt: MARKUP },
    work: { type: 'tool', needs: 'think', run: HELD },
    ask: { type: 'approval', needs: 'work' },
  };
  await first.api.call('spine.run', { workflow: { name: 'job', nodes }, detach: true });
  await until(() => world.exists('began'));
  await first.kill();
  await WIRINGS.embedded(world);

  const { page, card, sees, press, go } = await signedIn(world);
  await go('job');
  await sees('unknown · run', card('Graph'));
  await card('Graph').getByRole('button', { name: 'think' }).click();
  for (const text of ['onerror', 'It is $500.', '$0.00014 for 100 tokens in, 20 out'])
    await sees(text, card('think'));
  await press('It succeeded');
  await sees('waiting · approval', card('Graph'));
  await page.getByLabel('Comment').fill('Not today');
  await press('Reject');
  await sees('failed · approval', card('Graph'));
  await sees(/Rejected by .*: Not today/);
});

test('an agent is chatted with, healed before our eyes, and rolled back', async () => {
  const world = await healingWorld();
  const { api } = await WIRINGS.embedded(world);
  await api.call('healing.add', { file: 'agent.json' });
  const { page, card, sees, press, go } = await signedIn(world);
  await go('Agents');
  await go('shop');
  await page.getByLabel('Message').fill(`The price? ${MARKUP}`);
  await page.keyboard.press('Enter');
  for (const text of [MARKUP, 'It is $500.', 'failed']) await sees(text, card('Chat'));
  for (const text of ['1 failure', FIX, 'It fixes the failure', 'as v2']) await sees(text, card('Hand-offs'));
  await sees('1 deployed, 0 escalated');

  await go('Versions');
  expect(await card('Prompt diff: v1 → v2').locator('.added').textContent()).toBe(`+${FIX}`);
  await press('Roll back to v1');
  await press('Roll back to v1', page.getByRole('dialog'));
  await sees('rolled back', card('History'));
  expect((await api.call('healing.show', { agent_id: 'shop' })).body).toMatchObject({
    version: 1,
    pinned: true,
  });
});

test("memory is searched across projects, runs are paged, and an editor's blocked command is listed", async () => {
  const secret = 'a-password-in-the-environment';
  const place = meshProject({}, { config: '[brain]\nembedding_model = "none"' });
  const { api } = await WIRINGS.embedded(place);
  const payload = {
    cwd: place.cwd,
    tool_name: 'Bash',
    tool_input: { command: `npm publish --otp ${secret} '${MARKUP}'` },
  };
  await place.start(['hook', 'claude-code'], { stdin: JSON.stringify(payload), env: { DB_PASSWORD: secret } })
    .done;
  place.write('../other/.git/HEAD', '');
  await api.call('brain.store', {
    topic: 'port',
    fact: `Postgres listens on 5433 ${MARKUP}`,
    current_working_directory: join(place.base, 'other'),
  });
  for (let n = 0; n < 52; n++)
    await api.call('spine.run', {
      workflow: { name: `job ${n}.`, nodes: { ok: { type: 'gate', if: 'true' } } },
    });

  const { page, card, sees, go } = await signedIn(place);
  await go('Blocked commands');
  await sees(`npm publish --otp [secret DB_PASSWORD] '${MARKUP}'`);
  await go('Memory');
  await sees('Latest facts');
  await page.keyboard.type('/postgres');
  await sees(`Postgres listens on 5433 ${MARKUP}`, card('Best matches'));

  await go('Runs');
  await go('Older →');
  await sees('job 0.');
  expect(await page.locator('tbody tr').count()).toBe(2);
  await page.getByRole('searchbox').fill('JOB 51');
  await sees('job 51.');
  expect(await page.locator('tbody tr').count()).toBe(1);
});

test("a run's page shows what changed in its pages, and accepts a baseline", async () => {
  const place = meshProject();
  const { api } = await WIRINGS.embedded(place);
  const check = (html) => ({ name: MARKUP, html, current_working_directory: place.cwd });
  const { body: first } = await api.call('eyes.check', check('<button>Submit</button>'));
  await api.call('eyes.accept', { check: first.id });
  const changed = check('<button disabled>Submit</button>');
  await api.call('spine.run', {
    workflow: { name: 'looks', nodes: { look: { type: 'tool', call: 'eyes.check', with: changed } } },
  });

  const { card, sees, go, press } = await signedIn(place);
  await go('Runs');
  await go('looks');
  await sees("button 'Submit' became disabled", card('Pages'));
  for (const name of ['Before', 'After', 'Difference'])
    expect(
      await card('Pages')
        .getByRole('img', { name })
        .evaluate((image) => image.decode().then(() => image.naturalWidth)),
    ).toBe(1280);
  await press('Accept as baseline');
  await sees('accepted', card('Pages'));
  expect((await api.call('eyes.check', changed)).body.status).toBe('same');
});
