import { once } from 'node:events';
import { createConnection, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { remoteAdvisor } from '../src/organs/heart/remote-advisor.ts';
import { LEASE_MS } from '../src/organs/spine/runtime/leases.ts';
import { findNatsServer } from '../src/platform/bus/program.ts';
import { httpServer } from './support/http-server.ts';
import { members } from './support/members.ts';
import { sh } from './support/nodes.ts';
import { usePostgres } from './support/postgres.ts';
import { project, until } from './support/project.ts';

// A worker is cut off from NATS and PostgreSQL at a chosen moment, and comes back.

const postgres = usePostgres();

/** Each of its ports leads to a server. While it is cut, bytes wait, as they do in the kernel. */
function cable() {
  let waiting = null;
  const pass = (send) => (waiting ? waiting.push(send) : send());
  const self = {
    onBytes() {},
    cut: () => (waiting ??= []),
    isCut: () => waiting !== null,
    mend() {
      for (const send of waiting.splice(0)) send();
      waiting = null;
    },
    async portTo(port) {
      const server = createServer((near) => {
        const far = createConnection(port, '127.0.0.1');
        for (const [from, to] of [
          [near, far],
          [far, near],
        ]) {
          from.on('error', () => {}).on('close', () => pass(() => to.end()));
          from.on('data', (bytes) => {
            pass(() => to.write(bytes));
            self.onBytes(bytes, from === far);
          });
        }
      }).listen(0, '127.0.0.1');
      onTestFinished(() => void server.close());
      await once(server, 'listening');
      return server.address().port;
    },
  };
  return self;
}

async function twoHosts() {
  const { launch, base } = project();
  const { seen } = launch(findNatsServer(), [
    '--addr',
    '127.0.0.1',
    '--port',
    '-1',
    '--jetstream',
    '--store_dir',
    base,
  ]);
  await until(() => seen.stderr.includes('Server is ready'));
  const [url, link] = [new URL(postgres.database()), cable()];
  const ports = [/connections on \S+:(\d+)/.exec(seen.stderr)[1], url.port].map(Number);
  const host = ([nats, port], role) =>
    members(
      `[database]\nurl = "${Object.assign(url, { port })}"\n[nerves]\nmax_stream_mb = 64\n[nerves.nats]\nurl = "nats://127.0.0.1:${nats}"\n${role}`,
    );
  const main = host(ports, '');
  await main.up('nerves');
  const spine = await main.up('spine');
  const worker = host(await Promise.all(ports.map(link.portTo)), '[body]\nworker = "w1"');
  for (const organ of ['immune', 'muscle']) await worker.up(organ);
  return { main, spine, worker, far: await worker.up('spine'), link };
}

/** Lets the lease of the only run pass, and gives its id once the main host has put its step in doubt. */
async function takenOver(spine) {
  const { now } = Date;
  const later = vi.spyOn(Date, 'now').mockImplementation(() => now() + LEASE_MS);
  onTestFinished(() => later.mockRestore());
  const [{ id: run }] = (await spine.call('spine.runs')).runs;
  await until(async () => (await spine.call('spine.show', { run })).nodes.work.status === 'unknown');
  return run;
}

test('a command that had not begun does not begin late, beside its retry', async () => {
  const { spine, worker, far, link } = await twoHosts();
  let hasIntent = false;
  link.onBytes = (bytes, isReply) => {
    hasIntent ||= bytes.includes('step.started');
    if (hasIntent && isReply && bytes.includes('COMMIT')) link.cut();
  };
  const workflow = { nodes: { work: sh('echo ran >> log') } };
  const begun = far.call('spine.run', { workflow });
  await until(link.isCut);
  link.onBytes = () => {};
  const run = await takenOver(spine);
  expect(await spine.call('spine.resolve', { run, node: 'work', retry: true })).toMatchObject({
    status: 'waiting',
  });
  link.mend();
  await begun;
  await until(async () => (await spine.call('spine.show', { run })).status === 'succeeded');
  expect(worker.lines('log')).toEqual(['ran']);
});

test('nor does a request whose budget was being read', async () => {
  const { spine, far, link } = await twoHosts();
  const { url, requests } = await httpServer(() => [200, {}, '']);
  const { budgets } = await far.host.governor();
  vi.spyOn(budgets, 'limitsOf').mockImplementationOnce((...asked) => {
    link.cut();
    return budgets.limitsOf(...asked);
  });
  const nodes = { work: { type: 'tool', http: { method: 'POST', url } } };
  const begun = far.call('spine.run', { workflow: { budget: { minutes: 60 }, nodes } });
  await until(link.isCut);
  await spine.call('spine.resolve', { run: await takenOver(spine), node: 'work', retry: true });
  link.mend();
  await begun;
  expect(requests).toHaveLength(1);
});

test('a command of a run that was cancelled meanwhile ends when its host is back', async () => {
  const { spine, worker, far, link } = await twoHosts();
  const workflow = { nodes: { work: sh('echo $$ > began; exec sleep 600', { sandbox: 'none' }) } };
  await far.call('spine.run', { workflow, detach: true });
  const pid = await until(() => Number(worker.lines('began')[0]));
  link.cut();
  const run = await takenOver(spine);
  expect(await spine.call('spine.cancel', { run })).toMatchObject({ status: 'cancelled' });
  expect(process.kill(pid, 0)).toBe(true);
  link.mend();
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'), 30_000);
});

test("a worker goes on without the main host's heart", { timeout: 60_000 }, async () => {
  const { main, far, link } = await twoHosts();
  await main.up('heart');
  // The question is sent, and so may have had its effect.
  link.onBytes = (bytes) => bytes.includes('"turn"') && link.cut();
  await remoteAdvisor(far.host).observe('a', [{ kind: 'turn' }]);
  link.onBytes = () => {};
  link.mend();
  expect(far.warn).toHaveBeenCalledWith(expect.stringContaining('Going on without homeostasis'));
});
