import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { cluster } from './support/cluster.ts';
import { approval, call, sh } from './support/nodes.ts';
import { HELD } from './support/served.ts';

// Three hosts that cannot see each other's files, on one PostgreSQL and a NATS cluster with TLS and a password.

const STEPS = ['first', 'second', 'third'];
const WAVE = 12;

const eventually = (condition) => vi.waitUntil(condition, { timeout: 150_000, interval: 500 });

/** No step is idempotent, and each needs the file that the one before it left in the workspace. */
function orders(ledger) {
  const nodes = STEPS.map((name, index) => {
    const before = STEPS[index - 1];
    const command = `${before ? `test -e ${before} && ` : ''}touch ${name} && echo "$KEY ${name} $PWD" >> "$LEDGER" && sleep 0.2`;
    return [name, sh(command, { env: { KEY: '${{ event.key }}', LEDGER: ledger }, needs: before ?? [] })];
  });
  return { name: 'order', on: { event: 'order.placed' }, nodes: Object.fromEntries(nodes) };
}

test('three hosts share the work, through a lost NATS node, a database restart, a partition and a lost worker', {
  timeout: 600_000,
}, async () => {
  const { hosts, postgres, shared, secrets } = await cluster();
  const [main, east, west] = hosts;
  main.write('../home/workflows/order.json', orders(join(shared.cwd, 'ledger')));
  for (const host of hosts) expect(await host.json('start')).toMatchObject({ state: 'healthy' });
  expect((await east.json('status')).organs.map(({ name }) => name)).toEqual([
    'body',
    'immune',
    'muscle',
    'spine',
  ]);
  const allHosts = () =>
    eventually(async () => ((hosts) => hosts?.length === 3 && hosts)((await west.json('hosts')).hosts));
  expect(await allHosts()).toMatchObject([
    { name: 'east', machine: 'machine-east' },
    { name: 'main' },
    { name: 'west' },
  ]);

  const keys = [];
  const effects = () => shared.lines('ledger').map((line) => line.split(' '));
  /** Has the fault strike while a wave of runs is under way, and waits for the wave's last effect. */
  async function wave(fault?) {
    const [fresh, before] = [
      Array.from({ length: WAVE }, () => `key${keys.push(`key${keys.length + 1}`)}`),
      effects().length,
    ];
    const published = await main.each(
      ['nerves', 'publish'],
      fresh.map((key) => ({ event: 'order.placed', payload: { key } })),
    );
    expect(published.map(({ duplicate }) => duplicate)).toEqual(fresh.map(() => false));
    await eventually(() => effects().length > before);
    await fault?.();
    await eventually(() => effects().length >= keys.length * STEPS.length);
    await eventually(async () => (await main.json('runs', '--status', 'running')).runs?.length === 0);
  }
  const show = (run) => main.json('show', run);
  const statusOf = async (run, node) => (await show(run)).nodes?.[node].status;

  await wave();
  expect(
    hosts.filter(({ home }) => effects().some(([, , folder]) => folder.startsWith(home))).length,
  ).toBeGreaterThan(1);

  // Main's spine carries a run of west's on, and reaches its workspace for a command, a file tool and a child.
  const waits = {
    'child.json': {
      workspace: 'fresh',
      nodes: { where: sh('pwd') },
      outputs: { pwd: '${{ nodes.where.output.stdout }}' },
    },
    'waits.json': {
      nodes: {
        write: sh('echo written on west > note'),
        ask: approval({ needs: 'write' }),
        read: sh('cat note', { needs: 'ask' }),
        tool: call('brain.read_file', { with: { path: 'note' }, needs: 'ask' }),
        child: { type: 'workflow', uses: './child.json', needs: 'ask' },
      },
    },
  };
  for (const [name, content] of Object.entries(waits)) west.write(name, content);
  const [early, late] = [
    (await west.json('run', 'waits.json')).id,
    (await west.json('run', 'waits.json')).id,
  ];
  const { nodes } = await main.json('approve', early, 'ask');
  expect([nodes.read.output.stdout, JSON.stringify(nodes.tool.output), nodes.child.output.pwd]).toEqual([
    'written on west\n',
    expect.stringContaining('written on west'),
    expect.stringContaining(west.home),
  ]);

  await wave(() => west.nats.child.kill('SIGKILL'));
  west.startNats();
  await wave(async () => {
    postgres.stop();
    await eventually(() =>
      hosts.some((host) => host.lines('../home/logs/spine.log').join().includes('Trying again')),
    );
    postgres.start();
  });

  // East is cut off and west is lost, each in the middle of a command.
  const held = {
    nodes: {
      held: sh(`echo began >> effects; ${HELD}`),
      after: sh('echo after >> effects', { needs: 'held' }),
    },
  };
  const [cut, lost] = await Promise.all(
    [east, west].map(async (host) => {
      const { id } = await host.json('run', host.write('held.json', held), '--detach');
      await eventually(() => host.exists('began'));
      return id;
    }),
  );
  east.cutOff();
  for (const { pid, command } of west.processes())
    if (command.includes('supervised')) process.kill(pid, 'SIGKILL');
  // East's runner gets its result, and cannot store it.
  east.write('go', '');
  await wave();
  await eventually(
    async () => (await statusOf(cut, 'held')) === 'unknown' && (await statusOf(lost, 'held')) === 'unknown',
  );
  const stranded = await main.json('approve', late, 'ask');
  expect(stranded.status).toBe('waiting');
  expect(stranded.waits.find(({ node }) => node === 'read').message).toContain(
    'on the host west does not answer',
  );

  east.reconnect();
  expect(await west.json('start')).toMatchObject({ state: 'healthy' });
  await allHosts();
  await wave();
  expect([await statusOf(cut, 'held'), east.lines('effects')]).toEqual(['unknown', ['began']]);
  for (const run of [cut, lost]) await main.json('resolve', run, 'held', '--succeeded');
  const runs = await eventually(async () => {
    const listed = (await main.json('runs', '--limit', '200')).runs;
    return listed.every(({ ended_at }) => ended_at) && listed;
  });

  expect(runs.map(({ status }) => status)).toEqual(Array(keys.length + 4).fill('succeeded'));
  expect([east.lines('effects'), west.lines('effects')]).toEqual([
    ['began', 'after'],
    ['began', 'after'],
  ]);
  expect(
    effects()
      .map(([key, step]) => `${key} ${step}`)
      .sort(),
  ).toEqual(keys.flatMap((key) => STEPS.map((step) => `${key} ${step}`)).sort());
  const replays = await east.each(
    ['replay'],
    runs.map(({ id }) => ({ run: id })),
  );
  expect(replays.map(({ ok }) => ok)).toEqual(runs.map(() => true));
  await eventually(async () => {
    const { events } = await main.json('nerves', 'tail', 'spine.run.completed', '--limit', '1000');
    return runs.every(({ id }) => events?.some(({ payload }) => payload.run === id));
  });

  // A run stays until every organ has taken its events. Then its folder goes too, on whichever host.
  await eventually(async () => {
    await main.json('heart', 'gc', '--max-age-days', '0');
    return effects().every(([, , folder]) => !existsSync(folder));
  });
  const search = ['-rlF', ...secrets.flatMap((secret) => ['-e', secret]), ...hosts.map(({ home }) => home)];
  expect(() => execFileSync('grep', search)).toThrow(expect.objectContaining({ status: 1 }));
});
