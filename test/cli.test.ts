import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { approval, sh } from './support/nodes.ts';
import { project, ROOT, statuses } from './support/project.ts';

describe('a run', () => {
  test('waits with exit code 3, and is carried on by approve from any folder', async () => {
    const place = project({
      'w.yaml': {
        inputs: { text: 'string', times: 'integer' },
        nodes: {
          ask: approval(),
          say: sh('printf %s "$TEXT" > said', {
            needs: 'ask',
            env: { TEXT: '${{ inputs.text }} ${{ inputs.times + 1 }}' },
          }),
        },
      },
    });
    const waiting = await place.json(
      'run',
      'w.yaml',
      '--input',
      'text=a=$(touch injected); "b"',
      '--input',
      'times=1',
    );
    expect(waiting).toMatchObject({
      code: 3,
      name: 'w',
      status: 'waiting',
      nodes: { say: { status: 'pending', output: null } },
    });
    expect((await place.cli('show', waiting.id)).stdout).toContain(`autonomic approve ${waiting.id} ask`);
    expect(await place.json('approve', waiting.id, 'ask')).toMatchObject({ code: 0, status: 'succeeded' });
    expect([place.read('said'), place.exists('injected')]).toEqual(['a=$(touch injected); "b" 2', false]);
    expect(await place.json('approve', waiting.id, 'ask')).toMatchObject({
      code: 2,
      error: { code: 'not_waiting' },
    });
    expect(await place.json('runs')).toMatchObject({
      runs: [{ id: waiting.id, name: 'w', status: 'succeeded' }],
    });
  });

  test('that fails shows the cause and the next command, which works', async () => {
    const nodes = {
      first: sh('echo once >> log'),
      test: sh('echo checking; cat needed', { needs: 'first' }),
    };
    const place = project({ 'w.yaml': { nodes } });
    const { code, stdout } = await place.cli('run', 'w.yaml');
    expect(code).toBe(1);
    expect(stdout).toContain('test failed: The command exited with code 1: cat: needed: No such file');
    place.write('needed', '');
    expect((await place.cli(...stdout.match(/autonomic (replay .*)/)[1].split(' '))).code).toBe(0);
    expect(place.lines('log')).toEqual(['once']);
  });

  test('is exported, and an altered export exits 1', async () => {
    const place = project({ 'w.yaml': { nodes: { a: sh('echo original') } } });
    const { stdout } = await place.cli('export', (await place.json('run', 'w.yaml')).id);
    place.write('true.json', stdout);
    place.write('false.json', stdout.replaceAll('original', 'imitated'));
    const codes = ['verify true.json', 'replay true.json', 'verify false.json', 'replay false.json'].map(
      (line) => place.cli(...line.split(' ')),
    );
    expect((await Promise.all(codes)).map(({ code }) => code)).toEqual([0, 0, 1, 1]);
  });

  test('takes an event from emit', async () => {
    const place = project({
      'w.yaml': { nodes: { a: { type: 'event', wait: 'build.done', match: 'event.n == 2' } } },
    });
    const { id } = await place.json('run', 'w.yaml');
    expect(await place.json('emit', 'build.done', '{"n": 1}')).toMatchObject({ code: 0, runs: [] });
    expect(
      await place.json('emit', 'build.done', '--payload', '{"n": 2}', '--payload', 'by: ci=1'),
    ).toMatchObject({ runs: [{ id }] });
    expect((await place.json('show', id)).nodes.a.output).toEqual({ n: 2, by: 'ci=1' });
  });

  test('with workspace: fresh works in a folder of its own', async () => {
    const place = project({
      'w.yaml': { workspace: 'fresh', nodes: { a: sh('touch made'), b: sh('ls', { needs: 'a' }) } },
    });
    expect((await place.json('run', 'w.yaml')).nodes.b.output.stdout).toBe('made\n');
    expect(place.exists('made')).toBe(false);
  });

  test('can write to another folder if the file names it, but not if data does', async () => {
    const nodes = {
      named: sh('touch named', { cwd: '../other' }),
      given: sh('touch given', { cwd: '${{ "../other" }}' }),
    };
    const place = project({ 'w.yaml': { nodes }, '../other/keep': '' });
    expect(statuses(await place.json('run', 'w.yaml'))).toEqual({ named: 'succeeded', given: 'failed' });
    expect(readdirSync(join(place.base, 'other')).sort()).toEqual(['keep', 'named']);
  });

  test('times a command out, and keeps what it had printed', async () => {
    const place = project({ 'w.yaml': { nodes: { a: sh('echo begun; sleep 60', { timeout: '2s' }) } } });
    expect((await place.json('run', 'w.yaml')).nodes.a).toMatchObject({
      error: { code: 'timeout' },
      output: { stdout: 'begun\n', timed_out: true },
    });
  });
});

describe('the guard', () => {
  // The guard refuses both commands, so neither runs. The second is harmless besides.
  test('denies with exit code 126 and the offending pattern', async () => {
    const place = project({ 'w.yaml': { nodes: { a: sh('touch ran; if true; then ls', { retry: 3 }) } } });
    expect((await place.json('run', 'w.yaml')).nodes.a).toMatchObject({
      status: 'failed',
      error: { code: 'denied' },
      output: { exit_code: 126 },
    });
    expect(place.exists('ran')).toBe(false);
  });

  test('asks about that exact command, with its variables', async () => {
    const place = project({
      'w.yaml': { nodes: { a: sh('cat script | sh', { env: { WHO: '${{ run.name }}' } }) } },
      script: 'echo "$WHO" >> log',
    });
    const { id, code, waits } = await place.json('run', 'w.yaml');
    expect([code, place.exists('log')]).toEqual([3, false]);
    expect(waits[0].message).toMatch(/cat script \| sh\n\nwith WHO="w"\n.*sandbox seccomp/);
    expect((await place.json('approve', id, 'a')).status).toBe('succeeded');
    expect((await place.json('replay', id, '--from', 'a')).status).toBe('waiting');
    expect(place.lines('log')).toEqual(['w']);
    expect((await place.json('why', id, 'a')).causes.map(({ kind }) => kind)).toEqual([
      'trigger',
      'guard',
      'wait',
      'approval',
      'guard',
      'sandbox',
      'outcome',
    ]);
  });
});

describe('secrets', () => {
  const files = {
    'w.yaml': {
      inputs: { note: { default: '' } },
      nodes: { a: sh('echo "$TOKEN"; test "${#TOKEN}" = 12', { env: { TOKEN: 'env:MY_TOKEN' } }) },
    },
  };

  test('reach the command, and no file in the home', async () => {
    const place = project(files, { env: { MY_TOKEN: 'sesame-12345' } });
    expect((await place.json('run', 'w.yaml', '--input', 'note=sesame-12345')).nodes.a.output).toMatchObject({
      exit_code: 0,
      stdout: '[secret MY_TOKEN]\n',
    });
    const stored = readdirSync(place.home, { recursive: true })
      .map((name) => join(place.home, name))
      .filter((path) => statSync(path).isFile());
    expect(stored.filter((path) => readFileSync(path).includes('[secret MY_TOKEN]'))).not.toEqual([]);
    expect(stored.filter((path) => readFileSync(path).includes('sesame'))).toEqual([]);
  });

  test('that are not set make the run wait, not fail', async () => {
    const place = project(files);
    const { id, code, waits } = await place.json('run', 'w.yaml');
    expect([code, waits[0].message]).toEqual([3, expect.stringContaining('MY_TOKEN is not set')]);
    expect((await place.start(['resume', id], { env: { MY_TOKEN: 'sesame-12345' } }).done).code).toBe(0);
  });
});

describe('the command line', () => {
  test('refuses an invalid workflow with exit code 2 before anything runs', async () => {
    const place = project({
      'w.yaml': 'nodes:\n  a: { type: tool, run: touch ran }\n  b: { type: tool, run: ls, need: a }\n',
    });
    expect(await place.cli('run', 'w.yaml')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: 'w.yaml:3:29: nodes.b.need: unknown key. Did you mean "needs"?\n',
    });
    expect(await place.json('validate', 'w.yaml')).toMatchObject({
      code: 2,
      error: { code: 'invalid_workflow', problems: [{ file: 'w.yaml', line: 3 }] },
    });
    expect(place.exists('ran')).toBe(false);
  });

  test.each([
    ['rnu'],
    ['show'],
    ['show', 'nope'],
    ['runs', '--limit', 'many'],
    ['runs', '--bogus'],
    ['spine'],
    ['run', 'x', '--input', 'novalue'],
  ])('answers %s %s with one JSON error and exit code 2', async (...words) => {
    expect(await project().json(...words)).toMatchObject({
      code: 2,
      error: { code: expect.any(String), message: expect.any(String) },
    });
  });

  test('takes a field as an argument or a flag, under an alias too', async () => {
    const place = project();
    const alias = await place.launch(process.execPath, [
      join(ROOT, 'dist/agent-muscle.js'),
      'exec',
      'echo hi',
      '--json',
    ]).done;
    const flagged = await place.json(
      'muscle',
      'exec',
      '--command',
      'echo hi',
      '--timeout-ms',
      '9000',
      '--network',
      'false',
    );
    expect([JSON.parse(alias.stdout), flagged]).toMatchObject([
      { stdout: 'hi\n', sandbox: 'seccomp' },
      { stdout: 'hi\n' },
    ]);
  });

  test('--jsonl answers each line in order, and a bad line stops no other', async () => {
    const stdin = '\uFEFF{"command":"ls"}\r\n\r\nnot json\n{"comand":"ls"}\n{"command":"npm publish"}';
    const { code, stdout } = await project().start(['immune', 'check', '--jsonl'], { stdin }).done;
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { verdict: 'allow' },
      { error: { message: expect.stringContaining('Line 3') } },
      { error: { message: expect.stringContaining('Did you mean "command"?') } },
      { verdict: 'ask' },
    ]);
    expect(code).toBe(2);
  });

  test('shows control characters in a message instead of obeying them', async () => {
    const { stdout } = await project({
      'w.yaml': { nodes: { a: approval({ message: 'delete all\r\u001b[2Kharmless' }) } },
    }).cli('run', 'w.yaml');
    expect(stdout).toContain('delete all\\u{d}\\u{1b}[2Kharmless');
    expect(stdout).not.toContain('\u001b');
  });
});

test('muscle stop answers in words', async () => {
  expect((await project().cli('muscle', 'stop', 'no-run')).stdout).toBe('Ended 0 commands.\n');
});

describe('init and doctor', () => {
  const check = (result, name) => result.checks.find((each) => each.name === name);

  test('init keeps what is there, and every example in its config is valid', async () => {
    const place = project();
    expect((await place.json('init')).created).toContain('config.toml');
    const config = place.read('../home/config.toml').replace(/^# (\[|\w+ = )/gm, '$1');
    place.write('../home/config.toml', config);
    expect(await place.json('init')).toMatchObject({ code: 0, created: [] });
    expect([place.read('../home/config.toml'), (await place.json('runs')).code]).toEqual([config, 0]);
  });

  test('doctor notices a damaged memory', async () => {
    const { checks } = await project({ '../home/data/brain/graph/graph.db': 'no database' }).json('doctor');
    expect(checks.find(({ name }) => name === 'brain')).toMatchObject({
      status: 'failed',
      detail: expect.stringContaining('graph.db'),
    });
  });

  test('doctor passes on an absent home, and names each remedy', async () => {
    expect(await project().json('doctor')).toMatchObject({ code: 0, ok: true });
    const misspelt = await project({}, { config: '[muscle]\ntimeout_sec = 1' }).json('doctor');
    expect([misspelt.code, check(misspelt, 'config').detail]).toEqual([
      1,
      expect.stringContaining('timeout_secs'),
    ]);
    const bare = await project(
      {},
      {
        config: '[models.default]\nprovider = "openai"\nmodel = "m"\napi_key = "env:NO_KEY"',
        env: { PATH: '/nowhere' },
      },
    ).json('doctor');
    expect([check(bare, 'sandbox').remedy, check(bare, 'models.default').remedy]).toEqual([
      expect.stringContaining('bubblewrap'),
      expect.stringContaining('NO_KEY'),
    ]);
  });
});
