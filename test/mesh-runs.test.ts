import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mesh } from './support/mesh.ts';
import { sh } from './support/nodes.ts';
import { until } from './support/project.ts';

const ended = (place, run) =>
  until(async () => {
    const view = await place.json('show', run);
    return view.ended_at && view;
  });

test('an event that was acknowledged in time beats its deadline, and is stored with no secret', async () => {
  const place = await mesh(
    {
      'wait.json': { nodes: { a: { type: 'event', wait: 'go', timeout: '5s' } } },
      '../home/workflows/live.json': {
        on: { event: 'other' },
        nodes: { a: sh('true', { env: { KEY: 'env:MY_KEY' } }) },
      },
    },
    { env: { MY_KEY: 'hunter22' } },
  );
  const { pid } = await place.organ('spine');
  const { id, waits } = await place.json('run', 'wait.json');
  process.kill(pid, 'SIGSTOP');
  await place.json('nerves', 'publish', 'go', '{"key": "hunter22"}');
  await until(() => Date.now() > Date.parse(waits[0].deadline));
  process.kill(pid, 'SIGKILL');
  expect((await ended(place, id)).nodes.a.output).toEqual({ key: '[secret MY_KEY]' });
  const stored = ['', '-wal'].map((end) =>
    readFileSync(join(place.home, `data/nerves/outbox.db${end}`), 'latin1'),
  );
  expect(stored.join()).toContain('[secret MY_KEY]');
  expect(stored.join()).not.toContain('hunter22');
});

test('a run that lacks a secret goes on once its hint is followed', async () => {
  const nodes = { a: sh('test -n "$A"', { env: { A: 'env:FOO' }, sandbox: 'none' }) };
  const place = await mesh({ 'secret.json': { nodes } });
  const { id, waits } = await place.json('run', 'secret.json');
  expect(waits[0].message).toMatch(/FOO is not set.+autonomic restart.+resume/);
  await place.start(['restart'], { env: { FOO: 'hunter22' } }).done;
  expect((await place.json('resume', id)).status).toBe('succeeded');
});

test('a step that never reached muscle is left for the next spine, unless it was cancelled', async () => {
  const place = await mesh(
    { 'step.json': { nodes: { a: sh('echo once >> log', { sandbox: 'none' }) } } },
    { config: '[body]\ndrain_timeout_secs = 1' },
  );
  const [body, muscle, spine] = await Promise.all(['body', 'muscle', 'spine'].map(place.organ));
  // Frozen, body replaces nobody.
  process.kill(body.pid, 'SIGSTOP');
  process.kill(muscle.pid, 'SIGKILL');
  const left = await place.json('run', 'step.json', '--detach');
  const cancelled = await place.json('run', 'step.json', '--detach');
  expect((await place.json('cancel', cancelled.id)).status).toBe('cancelled');
  process.kill(spine.pid, 'SIGTERM');
  await until(() => place.processes().every(({ pid }) => pid !== spine.pid));
  process.kill(body.pid, 'SIGCONT');
  await until(async () => (await place.json('show', left.id)).status !== 'running');
  expect([(await place.json('show', left.id)).status, place.lines('log')]).toEqual(['succeeded', ['once']]);
});
