import { expect, test } from 'vitest';
import { mesh } from './support/mesh.ts';
import { sh } from './support/nodes.ts';
import { until } from './support/project.ts';
import { HELD } from './support/served.ts';

// Commands that are under way while the mesh comes and goes.

const FLOW = {
  name: 'slow',
  nodes: {
    held: sh(`${HELD}; echo held >> log`),
    next: sh('sleep 2; echo next >> log', { needs: ['held'] }),
    last: sh('true', { needs: ['next'] }),
  },
};

async function interruptedBy(command) {
  const place = await mesh({ 'flow.json': FLOW });
  const running = place.json('run', 'flow.json');
  await until(() => place.exists('began'));
  const interruption = place.cli(command);
  await until(async () => (await place.organ('spine')).state !== 'healthy');
  place.write('go', '');
  await interruption;
  return { ...place, result: await running };
}

test('a run outlasts a restart', async () => {
  const { result, lines } = await interruptedBy('restart');
  expect(result).toMatchObject({ code: 0, status: 'succeeded' });
  expect(lines('log')).toEqual(['held', 'next']);
});

test('a run that a stop leaves behind is named', async () => {
  const { result, json } = await interruptedBy('stop');
  const [{ id }] = (await json('runs')).runs;
  expect(result.error).toMatchObject({
    code: 'outcome_unknown',
    message: expect.stringContaining(`Run ${id} goes on`),
  });
});

test('a typo in config.toml does not put a mesh out of reach', async () => {
  const { write, read, json } = await mesh();
  write('../home/config.toml', `${read('../home/config.toml')}prot = 1\n`);
  expect(await json('runs')).toMatchObject({ code: 0, runs: [] });
});
