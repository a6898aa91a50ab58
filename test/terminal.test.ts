import { expect, test } from 'vitest';
import { mesh } from './support/mesh.ts';
import { approval, sh } from './support/nodes.ts';
import { CLI, project, until } from './support/project.ts';

const NODES = {
  slow: sh('until [ -e go ]; do sleep 0.02; done'),
  ask: approval({ needs: 'slow', message: 'Ship it?' }),
  ship: sh('touch shipped', { needs: 'ask' }),
};

/** Runs the workflow on a real pseudo-terminal, up to its question. */
async function upToQuestion(typedAhead = '', open = project) {
  const place = await open({ 'w.yaml': { nodes: NODES } });
  const env = { NODE: process.execPath, CLI, NO_COLOR: '1' };
  const { child, done, seen } = place.launch(
    'script',
    ['-qec', 'exec "$NODE" "$CLI" run w.yaml', '/dev/null'],
    { env, interactive: true },
  );
  await until(() => /▸ slow +\d.*\$ until/.test(seen.stdout));
  child.stdin.write(typedAhead);
  await until(() => seen.stdout.includes(typedAhead));
  place.write('go', '');
  await until(() => seen.stdout.includes('Approve?'));
  expect(seen.stdout).toContain('│ Ship it?');
  return { place, done, seen, type: (keys) => child.stdin.write(keys) };
}

test.each([
  ['what?\ryes\r', 0, true],
  ['n\r', 1, false],
  ['l\r', 3, false],
  ['\u0003', 3, false],
])('the nodes are shown live, and typing %j at the question exits %i', async (keys, code, shipped) => {
  const { place, done, type } = await upToQuestion();
  type(keys);
  expect([(await done).code, place.exists('shipped')]).toEqual([code, shipped]);
});

test('what was typed before the question is no answer to it', async () => {
  const { place, done, type } = await upToQuestion('yes\r');
  type('n\r');
  expect([(await done).code, place.exists('shipped')]).toEqual([1, false]);
});

test('the question goes away when it is answered elsewhere', async () => {
  const { place, done } = await upToQuestion();
  await place.cli('approve', (await place.json('runs')).runs[0].id, 'ask');
  expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining('answered elsewhere') });
});

test('the question outlasts a restart of the mesh, and stays open when the mesh stops', async () => {
  const { place, done, seen } = await upToQuestion('', mesh);
  await place.cli('restart');
  expect(seen.stdout).toMatch(/\[l\]ater: \S*$/);
  await place.cli('stop');
  const { code, stdout } = await done;
  expect([code, stdout]).toEqual([3, expect.stringMatching(/The mesh has stopped.*autonomic approve/s)]);
  expect(stdout).not.toContain('elsewhere');
});
