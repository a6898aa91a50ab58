import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { PLANTED_BUGS } from './simulation/planted-bugs.mjs';

function simulate(...args: string[]) {
  return spawnSync(process.execPath, ['test/simulation/run.mjs', ...args], { encoding: 'utf8' });
}

function report(...args: string[]) {
  const { stdout, stderr } = simulate('--json', ...args);
  expect(stdout, stderr).not.toBe('');
  return { ...JSON.parse(stdout), said: stderr };
}

test('300 seeds keep every invariant, and meet every fault point and every kind of wait', () => {
  const { seeds, failures, missed, said } = report('--seeds', '300');
  expect(failures, said).toEqual([]);
  expect({ seeds, missed }).toEqual({ seeds: 300, missed: [] });
});

test('a seed gives the same trace in another process, whichever seeds went before it', () => {
  const traces = (from: string, seeds: string) =>
    simulate('--trace', '--from', from, '--seeds', seeds).stdout.split('\n\n').slice(0, -1);
  const [all, later] = [traces('0', '16'), traces('6', '10')];
  expect(later).toHaveLength(10);
  expect(later.join()).toContain('FAULT');
  expect(later).toEqual(all.slice(6));
});

test.for(Object.entries(PLANTED_BUGS))(
  'the planted bug %s is caught',
  async ([name, { breaks }], { annotate }) => {
    const { failures, seeds, said } = report('--plant', name, '--seeds', '2000');
    expect(failures).toMatchObject([{ invariant: expect.toBeOneOf([breaks].flat()) }]);
    // The trace comes from a second run of the seed, which must break in the same way.
    expect(said).toContain(`BROKEN: ${failures[0].detail}`);
    expect(said).toContain(`run.mjs --from ${seeds - 1} --seeds 1 --plant ${name}`);
    await annotate(`"${failures[0].invariant}", within ${seeds} seeds`);
  },
);

test('a count that is no number is refused, rather than taken for no seeds', () => {
  expect(simulate('--seeds', '100k')).toMatchObject({ status: 2, stderr: expect.stringContaining('"100k"') });
});
