import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { newMesh, nextTickMs, supervise } from './policy.ts';

const ORGANS = [
  { name: 'spine', needs: ['nerves', 'muscle', 'immune'] },
  { name: 'muscle', needs: ['nerves'] },
  { name: 'immune', needs: ['nerves'] },
  { name: 'nerves', needs: [] },
];
const failure = { code: 'exited', message: 'Exited with code 1' };

/** The policy on a fake clock. Each method gives what it then did to processes, as `seconds command organ`. */
function simulation(limits = {}) {
  let nowMs = 0;
  let mesh = newMesh(
    ORGANS,
    { startMs: 30_000, stopMs: 40_000, backoffMs: 1000, longestBackoffMs: 60_000, ...limits },
    nowMs,
  );
  const announced = [];
  function send(event) {
    const turn = supervise(Object.freeze(mesh), event, nowMs);
    mesh = turn.mesh;
    announced.push(...turn.commands.filter(({ kind }) => kind === 'announce'));
    return turn.commands
      .filter(({ kind }) => kind !== 'log' && kind !== 'announce')
      .map(({ kind, organ }) => `${nowMs / 1000} ${kind} ${organ}`);
  }
  /** All but the `silent` pass their checks, which are left out. */
  function wait(seconds, silent = []) {
    const endMs = nowMs + seconds * 1000;
    const done = [];
    while (nextTickMs(mesh) <= endMs) {
      nowMs = nextTickMs(mesh);
      for (const line of send({ kind: 'tick' })) {
        const [, kind, organ] = line.split(' ');
        if (kind !== 'check' || silent.includes(organ)) done.push(line);
        if (kind === 'check')
          done.push(
            ...send({ kind: 'checked', organ, failure: silent.includes(organ) ? failure : undefined }),
          );
      }
    }
    nowMs = endMs;
    return done;
  }
  return {
    send,
    wait,
    announced,
    mesh: () => mesh,
    ready: (organ) => send({ kind: 'ready', organ }),
    exit: (organ) => send({ kind: 'exited', organ, failure }),
  };
}

function running(limits?) {
  const world = simulation(limits);
  world.wait(0);
  for (const organ of ['nerves', 'immune', 'muscle', 'spine']) world.ready(organ);
  return world;
}

/** Lets an organ exit, and gives the seconds until it is relaunched. */
function backoff(world, organ) {
  world.exit(organ);
  let seconds = 1;
  while (world.wait(1).length === 0) seconds++;
  return seconds;
}

describe('starting', () => {
  test('all load at once, and each goes as soon as what it needs is ready', () => {
    const { wait, ready, mesh } = simulation();
    expect(wait(0)).toEqual([...ORGANS.map(({ name }) => `0 launch ${name}`), '0 go nerves']);
    expect(ready('nerves')).toEqual(['0 go muscle', '0 go immune']);
    expect(ready('immune')).toEqual([]);
    expect([ready('muscle'), mesh().phase]).toEqual([['0 go spine'], 'starting']);
    expect([ready('spine'), mesh().phase]).toEqual([[], 'running']);
  });

  test('the timeout is for the whole start, and names the organ that is late', () => {
    const { wait, ready, mesh } = simulation();
    wait(20);
    ready('nerves');
    ready('immune');
    expect(wait(10)).toEqual(['30 terminate muscle', '30 terminate spine']);
    expect(mesh().failure).toMatchObject({
      code: 'timeout',
      message: expect.stringMatching(/^muscle .* 30s/),
    });
  });

  test('one that fails ends the others, and is not tried again', () => {
    const { wait, exit, mesh } = simulation();
    wait(0);
    expect(exit('nerves')).toEqual(['0 terminate spine']);
    expect(exit('spine')).toEqual(['0 terminate muscle', '0 terminate immune']);
    expect([...exit('muscle'), ...exit('immune'), ...wait(600)]).toEqual([]);
    expect(mesh()).toMatchObject({ phase: 'stopped', failure: { code: 'exited' } });
  });
});

describe('running', () => {
  test('three misses bring SIGTERM, ten seconds later SIGKILL, and then a relaunch', () => {
    const { wait, exit, ready, announced } = running();
    expect(wait(25, ['muscle'])).toEqual([
      '5 check muscle',
      '10 check muscle',
      '15 check muscle',
      '15 terminate muscle',
      '25 kill muscle',
    ]);
    expect([...exit('muscle'), ...wait(1)]).toEqual(['26 launch muscle', '26 go muscle']);
    ready('muscle');
    const last_error = { message: expect.stringContaining('Missed 3 health checks') };
    expect(announced).toMatchObject([
      { event: 'body.organ.restarted', payload: { organ: 'muscle', restarts: 1, last_error } },
    ]);
  });

  test('only misses in a row count', () => {
    const { wait } = running();
    const done = [1, 2, 3].flatMap(() => [...wait(10, ['spine']), ...wait(5)]);
    expect(done.map((line) => line.split(' ')[1])).toEqual(Array(6).fill('check'));
  });

  test('the first and the longest backoff can be set', () => {
    const world = running({ backoffMs: 3000, longestBackoffMs: 10_000 });
    const waits = Array.from({ length: 4 }, () => {
      world.ready('spine');
      return backoff(world, 'spine');
    });
    expect(waits).toEqual([3, 6, 10, 10]);
  });

  test('an organ that was healthy for hours and then keeps crashing backs off up to a minute', () => {
    const world = running();
    world.wait(3 * 3600);
    const waits = Array.from({ length: 9 }, () => {
      world.ready('spine');
      return backoff(world, 'spine');
    });
    expect(waits).toEqual([1, 2, 4, 8, 16, 32, 60, 60, 60]);
    expect(world.announced.filter(({ event }) => event === 'body.organ.crash_loop')).toMatchObject([
      { payload: { organ: 'spine', restarts: 2, last_error: failure } },
    ]);
  });

  test('a healthy stretch resets the backoff, and a short one does not', () => {
    const world = running();
    const waits = [0, 0, 25, 35].map((seconds) => {
      world.ready('spine');
      world.wait(seconds);
      return backoff(world, 'spine');
    });
    expect(waits).toEqual([1, 2, 4, 1]);
  });

  test('a relaunch that hangs is ended, and the mesh goes on', () => {
    const world = running();
    backoff(world, 'spine');
    expect([world.wait(40), world.mesh().phase]).toEqual([
      ['31 terminate spine', '41 kill spine'],
      'running',
    ]);
  });

  test('a relaunch waits for what it needs, unless that is in a crash loop', () => {
    const world = running();
    world.exit('spine');
    world.exit('immune');
    expect(world.wait(1)).toEqual(['1 launch spine', '1 launch immune', '1 go immune']);
    backoff(world, 'immune');
    expect(world.exit('immune')).toEqual(['3 go spine']);
  });
});

describe('stopping and restarting', () => {
  test('each stops after those that need it, with time to drain', () => {
    const { send, wait, exit, mesh } = running();
    expect([...send({ kind: 'stop' }), ...wait(40)]).toEqual(['0 terminate spine', '40 kill spine']);
    expect(exit('spine')).toEqual(['40 terminate muscle', '40 terminate immune']);
    expect([exit('muscle'), exit('immune')]).toEqual([[], ['40 terminate nerves']]);
    expect([exit('nerves'), mesh().phase, mesh().failure]).toEqual([[], 'stopped', undefined]);
  });

  test('a restart touches no other organ, has no backoff, and cuts one short', () => {
    const { send, exit, ready } = running();
    expect(send({ kind: 'restart', organs: ['nerves'] })).toEqual(['0 terminate nerves']);
    expect(exit('nerves')).toEqual(['0 launch nerves', '0 go nerves']);
    ready('nerves');
    exit('spine');
    expect(send({ kind: 'restart', organs: ['spine'] })).toEqual(['0 launch spine', '0 go spine']);
  });

  test('whatever happens, no organ has two processes, and a stop leaves none', () => {
    const actions = fc.array(
      fc.tuple(fc.constantFrom('ready', 'exit', 'restart', 'wait', 'miss'), fc.constantFrom(...ORGANS)),
      { maxLength: 60, size: 'max' },
    );
    fc.assert(
      fc.property(fc.constantFrom(simulation, running), actions, (begin, steps) => {
        const world = begin();
        const alive = new Set(begin === running ? ORGANS.map(({ name }) => name) : []);
        function follow(lines) {
          for (const [, kind, organ] of lines.map((line) => line.split(' '))) {
            if (kind === 'launch') expect(alive).not.toContain(organ);
            if (kind === 'launch') alive.add(organ);
            if (kind === 'kill' && alive.delete(organ)) follow(world.exit(organ));
          }
        }
        follow(world.wait(0));
        for (const [action, { name }] of steps) {
          if (action === 'ready') follow(world.ready(name));
          else if (action === 'restart') follow(world.send({ kind: 'restart', organs: [name] }));
          else if (action === 'exit') follow(alive.delete(name) ? world.exit(name) : []);
          else follow(world.wait(8, action === 'miss' ? [name] : []));
        }
        follow(world.send({ kind: 'stop' }));
        for (const _ of ORGANS) follow(world.wait(40));
        expect([world.mesh().phase, alive.size]).toEqual(['stopped', 0]);
      }),
    );
  });
});
