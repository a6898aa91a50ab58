import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  clinic,
  FIX,
  HARMFUL,
  HOURS,
  healingWorld,
  obedient,
  patch,
  USELESS,
  verdicts,
} from './support/healing.ts';
import { ROOT, until } from './support/project.ts';
import { WIRINGS } from './support/served.ts';
import { SMTP_PASSWORD, smtpServer } from './support/smtp.ts';

/** Drains again and again, and each process is killed after its first change. Gives how many were. */
async function drainByInches({ start, app }) {
  const env = { NODE_OPTIONS: `--require ${join(ROOT, 'test/support/die-at-change.cjs')}` };
  for (let kills = 0; ; kills++) {
    const { signal, code, stderr } = await start(['healing', 'drain'], { env }).done;
    if (signal === 'SIGKILL') continue;
    expect([code, stderr]).toEqual([0, '']);
    expect(await app.call('spine.runs', { status: 'running' })).toMatchObject({ runs: [] });
    return kills;
  }
}

async function mailed() {
  const { port, mails } = await smtpServer();
  const config = `[mouth.notifications]\nemail = "ops@example.com"\n[mouth.email]\nhost = "127.0.0.1"\nport = ${port}\nfrom = "a@example.com"\nuser = "a"\npassword = "${SMTP_PASSWORD}"`;
  return { config, mails };
}

test('killed after every change, a repair still makes one version, and pays for no trial twice', async () => {
  const world = await clinic();
  await world.say('The price?', 'And the other price?');
  expect(await drainByInches(world)).toBeGreaterThan(10);

  const { versions, repairs } = await world.call('show');
  expect(versions).toHaveLength(2);
  expect(repairs).toMatchObject([{ status: 'deployed', failures: 2, attempts: [{ outcome: 'deployed' }] }]);
  expect((await world.call('stats')).total).toMatchObject({ audited: 2, deployments: 1 });
  expect(world.calls.agent).toHaveLength(4);
  expect(await world.why(repairs[0].run)).toMatch(/the runner had stopped[\s\S]*Deployed v2/);
});

test('killed after every change, an escalation still opens one case, and tells a person once', async () => {
  const { config, mails } = await mailed();
  const world = await clinic({ config, refiner: () => ({ text: 'No idea' }) });
  const [{ chat_id }] = await world.say('The price?');
  expect(await drainByInches(world)).toBeGreaterThan(10);

  expect(await world.cases()).toMatchObject([{ attempts: [{ number: 1 }, { number: 2 }, { number: 3 }] }]);
  expect(mails.map(({ text }) => text)).toEqual([
    expect.stringMatching(`Chat: ${chat_id}[^]*Attempt 3: The refiner's reply was not a patch`),
  ]);
});

test('killed after every change, a rollback still happens once', async () => {
  const world = await clinic({ refiner: () => patch(HARMFUL) });
  await world.say('The price?', 'The price now?', 'The price then?');
  await world.drain();
  // With no patch left to try, the repair soon ends.
  world.roles.refiner = () => ({ text: '' });
  await world.say('Are you open?', 'Still open?', 'When do you open?');
  expect(await drainByInches(world)).toBeGreaterThan(3);
  expect(await world.call('show')).toMatchObject({
    version: 1,
    versions: [{}, { state: 'rolled_back' }],
    open_cases: 1,
  });
  expect((await world.call('stats')).total.rollbacks).toBe(1);
});

test('in a mesh, with healing or the spine killed during each model call, an agent is healed by itself', async () => {
  const { config, mails } = await mailed();
  const world = await healingWorld({
    config,
    agent: { auditor_rules: ['Asks for an email address.', HOURS] },
  });
  const { api } = await WIRINGS.mesh(world);
  const victims = { judge: 'healing', refiner: 'spine', candidate: 'healing' };
  const killing = (stage, reply) => async (asked) => {
    const victim = victims[stage];
    delete victims[stage];
    if (!victim) return reply(asked);
    process.kill(
      (await api.call('body.status')).body.organs.find(({ name }) => name === victim).pid,
      'SIGKILL',
    );
    return victim === 'healing' ? { hang: true } : reply(asked);
  };
  Object.assign(world.roles, {
    judge: killing('judge', (asked) => verdicts(asked, asked.user.includes('email') ? 'pass' : 'fail')),
    refiner: killing('refiner', () => patch(FIX)),
    agent: (asked) => (asked.system.includes(FIX) ? killing('candidate', obedient)(asked) : obedient(asked)),
  });
  await api.call('healing.add', { file: join(world.cwd, 'agent.json') });
  const chat = async (user_message) =>
    (
      await api.send('POST', '/chat', {
        body: JSON.stringify({ agent_id: 'shop', chat_id: user_message, user_message }),
      })
    ).body;
  const show = async () => (await api.call('healing.show', { agent_id: 'shop' })).body;

  await chat('The price?');
  await until(async () => (await show()).version === 2);
  expect(victims).toEqual({});
  expect((await show()).repairs).toMatchObject([{ attempts: [{ outcome: 'deployed' }] }]);

  // And what cannot be healed reaches a person over the bus.
  Object.assign(world.roles, { agent: () => ({ text: 'Your email?' }), refiner: () => patch(USELESS) });
  expect(await chat('When do you open?')).toMatchObject({ meta: { agent_version: 'v2' } });
  await until(() => mails.length > 0);
  expect(mails[0].subject).toContain('shop could not be repaired');
});
