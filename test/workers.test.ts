import { nkeys } from '@nats-io/transport-node';
import { expect, onTestFinished, test } from 'vitest';
import { findNatsServer } from '../src/platform/bus/program.ts';
import { operator } from '../src/platform/operator.ts';
import { openEmbedded } from '../src/wiring/embedded.ts';
import { certify } from './support/cluster.ts';
import { fakeModel } from './support/fake-models.ts';
import { KEYWORDS_ONLY } from './support/memory.ts';
import { meshProject } from './support/mesh.ts';
import { call } from './support/nodes.ts';
import { ON_POSTGRES, usePostgres } from './support/postgres.ts';
import { project, until } from './support/project.ts';
import { HELD } from './support/served.ts';

const postgres = usePostgres();

function jwt(issuer, subject, nats) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const claims = {
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    iat: 1,
    nats: { ...nats, version: 2 },
  };
  const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

/** A server that wants TLS, a client's certificate and a credentials file. Gives the config that joins it. */
async function guardedServer() {
  const { base, write, launch } = project();
  const [boss, system, account, user] = [
    nkeys.createOperator(),
    nkeys.createAccount(),
    nkeys.createAccount(),
    nkeys.createUser(),
  ];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const accountJwt = (key, more) =>
    `${key.getPublicKey()}: "${jwt(boss, key, { type: 'account', limits: { ...unlimited, conn: -1, ...more } })}"`;
  const tls = certify(base, ['127.0.0.1']);
  const config = `listen: "127.0.0.1:-1"
    jetstream { store_dir: "${base}", max_file_store: 1TB }
    operator: "${jwt(boss, boss, { type: 'operator' })}"
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload { ${accountJwt(system)}, ${accountJwt(account, { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 })} }
    ${tls.server}`;
  const { seen } = launch(findNatsServer(), ['--config', write('nats.conf', config)]);
  await until(() => seen.stderr.includes('Server is ready'));
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
  const creds =
    block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited })) +
    block('USER NKEY SEED', Buffer.from(user.getSeed()));
  const url = `[nerves.nats]\nurl = "tls://${/connections on (\S+)/.exec(seen.stderr)[1]}"\n`;
  return { url, tls: tls.client, creds: `creds_file = "${write('user.creds', creds)}"\n` };
}

const WORKER = '[body]\nworker = "w1"\n';

test('a worker spends from the one budget, heeds the main heart, and says what is not for it', async () => {
  const model = await fakeModel(() => ({ text: 'Hello' }));
  onTestFinished(model.close);
  const [{ url, tls, creds }, env] = [await guardedServer(), { DATABASE_URL: postgres.database() }];
  const files = {
    'ask.json': { agent: 'a', nodes: { ask: { type: 'prompt', prompt: 'Go' } } },
    'look.json': { nodes: { look: call('eyes.capture', { with: { html: 'x' } }) } },
  };
  const host = (nats, role = '', more = {}) =>
    meshProject(files, {
      config: model.config + KEYWORDS_ONLY + ON_POSTGRES + nats + role,
      env: { ...env, ...more },
    });
  const [main, worker] = [host(url + tls + creds), host(url + tls + creds, WORKER)];
  const refusal = async (place) => (await place.json('start')).error;

  expect((await worker.json('runs')).error.message).toContain('has no main host yet');
  expect((await refusal(host('', WORKER))).message).toContain('needs [nerves.nats] url');
  expect((await refusal(host(url + creds, WORKER))).message).toMatch(
    /Cannot reach NATS.*self.signed certificate/,
  );
  expect((await refusal(host(url + tls, WORKER))).message).toContain('Authorization Violation');
  expect((await worker.json('brain', 'recall', 'x')).error.code).toBe('host_away');
  for (const place of [main, worker]) expect((await place.json('start')).state).toBe('healthy');
  expect((await refusal(host(url + tls + creds, WORKER))).message).toContain(
    'A worker named w1 is up already',
  );
  const elsewhere = { DATABASE_URL: postgres.database() };
  expect((await refusal(host(url + tls + creds, '', elsewhere))).hint).toContain('[body] worker');
  await host('', '', elsewhere).json('runs');
  const strayed = host(url + tls + creds, WORKER.replace('w1', 'w2'), elsewhere);
  expect((await worker.json('hosts')).hosts).toMatchObject([{ name: 'main' }, { name: 'w1' }]);

  expect((await worker.json('run', 'ask.json')).status).toBe('succeeded');
  expect((await main.json('heart', 'usage')).total.calls).toBe(1);
  await main.json('heart', 'credit', 'a', '1');
  await main.json('heart', 'record', 'a', '--events', '[{"kind":"spent","usd":2}]');
  expect((await worker.json('run', 'ask.json')).waits).toMatchObject([
    { message: expect.stringContaining('hibernates') },
  ]);
  expect((await worker.json('run', 'look.json')).error.message).toContain('works only on the main host');
  expect((await worker.json('doctor')).checks.filter(({ status }) => status === 'failed')).toEqual([]);

  await main.cli('stop');
  expect((await worker.json('hosts')).hosts).toMatchObject([{ name: 'w1' }]);
  expect((await refusal(strayed)).message).toContain('uses another database');
  // With no host to ask, the bus itself knows.
  await worker.cli('stop');
  expect((await refusal(strayed)).message).toContain('uses another database');
  expect((await worker.json('start')).state).toBe('healthy');
});

test('a worker needs the database', async () => {
  const { error } = await project({}, { config: WORKER }).json('start');
  expect(error.message).toMatch(/:2: body.worker: a worker needs \[database\] url/);
});

test("muscle refuses a runner that was frozen, once a later one has stopped the run's commands", async () => {
  const { home, cwd, exists, write } = project();
  const wiring = openEmbedded({ home, warn() {} });
  onTestFinished(wiring.close);
  const runner = (fence) => ({ caller: { ...operator('library'), cwd, run: 'r', fence } });
  await wiring.call('muscle.stop', { run: 'r' }, runner(2));
  await expect(wiring.call('muscle.exec', { command: 'touch late' }, runner(1))).rejects.toMatchObject({
    code: 'fenced',
  });
  const own = wiring.call('muscle.exec', { command: HELD }, runner(2));
  await until(() => exists('began'));
  // A double of the first request, which was held up.
  await wiring.call('muscle.stop', { run: 'r' }, runner(2));
  write('go', '');
  expect([exists('late'), (await own).exit_code]).toEqual([false, 0]);
});
