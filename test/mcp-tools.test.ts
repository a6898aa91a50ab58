import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { operations } from '../src/protocol/catalog.ts';
import { countTokens } from '../src/protocol/tokens.ts';
import { fakeOsv, record } from './support/fake-osv.ts';
import { inProcess, mcpProject } from './support/mcp.ts';
import { until } from './support/project.ts';
import { HELD } from './support/served.ts';

const FILE = 'path current_working_directory allow_blocked_paths max_tokens';
const BRAIN = {
  route_task: 'user_message current_working_directory open_files max_tokens phase task_kind limits',
  get_context: 'task_description current_working_directory max_tokens include_types',
  store_memory:
    'topic fact current_working_directory scope confidence polarity apply_when valid_from invalid_at',
  recall_memory: 'query limit',
  list_memory: 'limit',
  delete_memory: 'id topic scope scope_key',
  route_to_mcp: 'server tool arguments max_tokens describe_tool batch',
  file_summary: FILE,
  read_file: `${FILE} start_line end_line max_bytes`,
  read_file_head: `${FILE} lines max_bytes`,
  read_file_tail: `${FILE} lines max_bytes`,
  grep_search: `${FILE} pattern query max_matches case_insensitive`,
  list_directory: `${FILE} max_entries include_hidden`,
  find_files: `${FILE} pattern extension max_depth max_matches`,
};
const ORGANS = {
  muscle_execute_bash: 'command cwd',
  muscle_execute_python: 'code',
  mouth_validate_ast: 'command',
  mouth_request_approval: 'message action webhook_url',
  spine_submit_workflow: 'yaml name',
  spine_check_status: 'workflow_id',
  spine_list_workflows: 'limit',
  immune_scan_manifest: 'path content',
  immune_sandbox_run: 'script_path script_content',
  immune_lint_ast: 'code language',
  eyes_describe_dom: 'html',
  eyes_diff_screenshots: 'url baseline threshold',
  eyes_vlm_caption: 'image prompt',
  heart_status: '',
  heart_budget_status: '',
  heart_quota_status: '',
  heart_gc: 'min_confidence max_age_days',
  heart_memory_distill: 'threshold dry_run',
  heart_usage_summary: 'lookback_days',
  heart_record_usage: 'organ provider model prompt_tokens completion_tokens',
};

const listed = async (offer) => (await (await inProcess(mcpProject(), { offer })).client.listTools()).tools;

describe('the list of tools', () => {
  test("is brain's for brain, and no longer than 30", async () => {
    expect((await listed('brain')).map(({ name }) => name).sort()).toEqual(Object.keys(BRAIN).sort());
    const names = (await listed('organs')).map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining([...Object.keys(BRAIN), 'muscle_execute_bash']));
    expect(names.length).toBeLessThanOrEqual(30);
  });

  test("has the originals' names and arguments, and with --all every operation but the operator's", async () => {
    const tools = new Map((await listed('all')).map((tool) => [tool.name, tool]));
    for (const [name, fields] of Object.entries({ ...BRAIN, ...ORGANS }))
      expect(Object.keys(tools.get(name)?.inputSchema.properties), name).toEqual(
        expect.arrayContaining(fields.split(' ').filter(Boolean)),
      );
    for (const [name, { tool = name.replace('.', '_'), operatorOnly, notForAgents, internal }] of operations)
      if (!(tool in ORGANS)) expect(tools.has(tool), name).toBe(!operatorOnly && !notForAgents && !internal);
  });

  test('is described and annotated, in schemas that every model API takes', async () => {
    const keywords = 'type description enum default required minimum maximum maxItems properties items'.split(
      ' ',
    );
    function checkSchema(schema, place) {
      expect(keywords, place).toEqual(expect.arrayContaining(Object.keys(schema)));
      expect(schema.type, place).toMatch(/^(object|array|string|number|integer|boolean)$/);
      if (schema.enum) expect(schema.type, place).toBe('string');
      if (schema.type === 'array') checkSchema(schema.items, place);
      for (const [key, field] of Object.entries(schema.properties ?? {}))
        checkSchema(field, `${place}.${key}`);
    }
    const tools = await listed('all');
    for (const { name, title, description, inputSchema } of tools) {
      expect(`mcp__agent-brain__${name}`).toMatch(/^[\w-]{1,63}$/);
      expect([title.length > 0, description.length > 20, description.length < 1024], name).toEqual([
        true,
        true,
        true,
      ]);
      checkSchema(inputSchema, name);
    }
    const hints = Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations]));
    expect(hints).toMatchObject({
      read_file: { title: 'Read file', readOnlyHint: true, destructiveHint: false },
      store_memory: { readOnlyHint: false, destructiveHint: false, openWorldHint: false },
      delete_memory: { destructiveHint: true },
      muscle_execute_bash: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
    });
  });

  test('either name of the folder serves every tool that takes one', async () => {
    const place = mcpProject({ 'sub/a.txt': 'found' });
    const { call } = await inProcess(place);
    expect((await call('read_file', { path: 'a.txt', cwd: 'sub' })).content).toBe('found');
    const ran = await call('muscle_execute_bash', { command: 'ls', current_working_directory: 'sub' });
    expect(ran.stdout).toBe('a.txt\n');
    const both = await call('list_memory', { cwd: 'sub', current_working_directory: '.' });
    expect(both.error.message).toMatch(/cwd: unknown key/);
  });

  test('an unknown tool is a fault of the protocol, and a bad argument a result that names it', async () => {
    const { raw, call, client } = await inProcess(mcpProject());
    await expect(raw('recal_memory', {})).rejects.toMatchObject({ code: -32602, message: /recall_memory/ });
    await expect(raw('spine_why', { run: 'a' })).rejects.toMatchObject({ code: -32602 });
    await expect(client.listTools({ cursor: 'x' })).rejects.toMatchObject({ code: -32602 });
    expect((await raw('recall_memory', {})).isError).toBe(true);
    expect((await call('muscle_execute_bash', { comand: 'ls' })).error.message).toMatch(/comand.*command/);
    expect(await raw('list_memory', { limit: null })).toEqual({
      content: [{ type: 'text', text: '{"facts":[],"more":false}' }],
      isError: false,
    });
  });
});

describe('commands', () => {
  test('run in the sandbox, and one that exits 0 becomes a recipe', async () => {
    const place = mcpProject({ 'test.sh': 'echo tested' });
    const { call, warnings } = await inProcess(place);
    place.write('sub/try.sh', `touch ../made; touch ${place.base}/outside; cat ${place.home}/config.toml`);
    const result = await call('muscle_execute_bash', { command: 'sh try.sh', cwd: 'sub' });
    expect(result).toMatchObject({ exit_code: 1, stdout: '', success: false, sandbox: 'seccomp' });
    expect([place.exists('made'), place.exists('../outside')]).toEqual([true, false]);

    expect(await call('muscle_execute_bash', { command: 'bash test.sh' })).toMatchObject({
      job_id: expect.any(String),
      command: 'bash test.sh',
      exit_code: 0,
      stdout: 'tested\n',
      stderr: '',
      duration_ms: expect.any(Number),
      success: true,
    });
    const { verified_recipes } = await call('route_task', { user_message: 'run the tests with test.sh' });
    expect(verified_recipes.map(({ cmd }) => cmd)).toEqual(['bash test.sh']);
    expect(warnings).toEqual([]);
  });

  test('that the guard stops get 126 and advice, as a normal result', async () => {
    const place = mcpProject();
    const { raw, call } = await inProcess(place);
    const command = 'touch ran\ngit reset --hard';
    const { isError, content } = await raw('muscle_execute_bash', { command });
    const advice = {
      approved: false,
      issues: [{ line: 2, severity: expect.stringMatching(/error|warning/), message: expect.any(String) }],
      remedy: expect.stringMatching(/\w/),
    };
    expect(JSON.parse(content[0].text)).toMatchObject({
      exit_code: 126,
      success: false,
      ast_validation: advice,
      findings: [{ text: 'git reset --hard' }],
    });
    expect([isError, place.exists('ran')]).toEqual([false, false]);
    expect(await call('mouth_validate_ast', { command })).toMatchObject(advice);
    expect(await call('mouth_validate_ast', { command: 'ls' })).toMatchObject({ approved: true, issues: [] });

    const lint = (code, language) => call('immune_lint_ast', { code, language });
    expect((await lint('import shutil\nshutil.rmtree("/")', 'Python')).verdict).toBe('deny');
    expect((await lint('print("rm -rf /")', 'python3')).approved).toBe(true);
    expect((await lint('fn main() {}', 'rust')).error.message).toMatch(/cannot read rust/);
  });

  test('never run on the host when the sandbox cannot start', async () => {
    const place = mcpProject(
      {},
      '[muscle]\ndefault_sandbox = "firecracker"\nfirecracker_binary = "absent"\n',
    );
    const { error } = await (await inProcess(place)).call('muscle_execute_bash', { command: 'touch ran' });
    expect([error.code, place.exists('ran')]).toEqual(['sandbox_unavailable', false]);
  });

  test('keep both ends of their output, within the tokens asked for', async () => {
    const { call } = await inProcess(mcpProject());
    const command = 'seq 200000; yes 漢字😀 | head -n 9000 >&2';
    const { stdout, stderr, truncated } = await call('muscle_execute_bash', { command, max_tokens: 400 });
    expect(stdout).toMatch(/^1\n2\n.*characters left out.*\n199999\n200000\n$/s);
    expect([truncated, stderr.isWellFormed()]).toEqual([true, true]);
    expect(countTokens(stdout) + countTokens(stderr)).toBeLessThanOrEqual(400);
    expect(countTokens(stdout) + countTokens(stderr)).toBeGreaterThan(300);
  });

  test('take code and the name of a script as data', async () => {
    const text = `it's "$(touch ran)" \`touch ran\` $HOME`;
    const place = mcpProject({ "-a'; touch ran; '.py": 'print("file")' });
    const { call } = await inProcess(place);
    const code = `print(${JSON.stringify(text)})`;
    const printed = async (tool, input) => (await call(tool, input)).stdout;
    expect(
      await Promise.all([
        printed('muscle_execute_python', { code }),
        printed('immune_sandbox_run', { script_content: `#!/usr/bin/env python3\n${code}` }),
        printed('immune_sandbox_run', { script_path: "-a'; touch ran; '.py" }),
        printed('immune_sandbox_run', { script_content: 'echo $((6 * 7))' }),
      ]),
    ).toEqual([`${text}\n`, `${text}\n`, 'file\n', '42\n']);
    expect(place.exists('ran')).toBe(false);
    expect((await call('immune_sandbox_run', {})).error.code).toBe('invalid_input');
  });

  test('get an edit of config.toml, which ends none that is under way', async () => {
    const place = mcpProject();
    const { call } = await inProcess(place);
    const held = call('muscle_execute_bash', { command: HELD });
    await until(() => place.exists('began'));
    place.write('../home/config.toml', '[muscle]\ntimeout_secs = "soon"\n');
    expect((await call('muscle_execute_bash', { command: 'true' })).error.code).toBe('invalid_config');
    place.write('go', '');
    expect((await held).success).toBe(true);
  });
});

test('a manifest is scanned by its path or its text', async () => {
  const osv = await fakeOsv([record('FLAW-1', 'flask', { ecosystem: 'PyPI' }), record('FLAW-2', 'left')]);
  const config = `[immune]\nosv_scan_enabled = false\nosv_url = "${osv.url}"\n`;
  const { call } = await inProcess(mcpProject({ 'requirements.txt': 'flask==1.0\n' }, config));
  const found = async (input) => (await call('immune_scan_manifest', input)).findings.map(({ id }) => id);
  const lockfile = JSON.stringify({
    lockfileVersion: 3,
    packages: { 'node_modules/left': { version: '1.0.0' } },
  });
  expect(await found({ path: 'requirements.txt' })).toEqual(['FLAW-1']);
  expect(await found({ content: '\ufeffflask==1.0\r\n' })).toEqual(['FLAW-1']);
  expect(await found({ content: lockfile })).toEqual(['FLAW-2']);
  expect(await found({ content: lockfile, path: '../../package-lock.json' })).toEqual(['FLAW-2']);
  expect(
    (await call('immune_scan_manifest', { content: '{"dependencies":{"left":"^1"}}' })).error.message,
  ).toMatch(/lockfile/);
});

test("heart's tools add to what is spent and tidy facts, and do no more", async () => {
  const place = mcpProject({}, '[heart]\ntotal_tokens = 1000\n');
  const { call } = await inProcess(place);
  const usage = {
    organ: 'editor',
    provider: 'openai',
    model: 'gpt-4o',
    prompt_tokens: 300,
    completion_tokens: 100,
  };
  expect((await call('heart_record_usage', usage)).usd).toBeGreaterThan(0);
  for (const lowering of [{ prompt_tokens: -300 }, { usd: 0 }, { id: 'next' }])
    expect((await call('heart_record_usage', { ...usage, ...lowering })).error.code).toBe('invalid_input');
  expect((await call('heart_quota_status')).quotas).toMatchObject([{ spent: 400, left: 600 }]);
  expect((await call('heart_budget_status')).budgets).toHaveLength(1);
  expect((await call('heart_status')).open_breakers).toEqual([]);

  await call('spine_submit_workflow', { yaml: 'nodes: { a: { type: gate, if: true } }' });
  await call('store_memory', { topic: 'a', fact: 'The build may need more memory', confidence: 0.1 });
  await call('store_memory', { topic: 'b', fact: 'Releases are cut from main on Fridays' });
  await call('store_memory', { topic: 'c', fact: 'Releases are cut from main on Fridays only' });
  expect(await call('heart_gc', { min_confidence: 0.3, max_age_days: 0 })).toMatchObject({
    low_confidence: 1,
  });
  expect(await call('heart_memory_distill', { threshold: 0.75, dry_run: true })).toMatchObject({
    dry_run: true,
  });
  expect((await call('list_memory')).facts).toHaveLength(2);
  expect((await call('spine_list_workflows')).workflows).toHaveLength(1);
  expect((await call('heart_usage_summary', { lookback_days: 2 })).total.input_tokens).toBe(300);
});

describe('the workspace', () => {
  const pwd = async ({ call }, cwd?) => {
    const { stdout, error } = await call('muscle_execute_bash', { command: 'pwd', cwd });
    return stdout?.trim() ?? (/outside the workspace/.test(error.message) ? 'forbidden' : error.code);
  };

  test('is the folder that the server was started in, which no argument or link leaves', async () => {
    const place = mcpProject({ '../other/.git/HEAD': '' });
    const other = join(place.base, 'other');
    symlinkSync(other, join(place.cwd, 'link'));
    const server = await inProcess(place);
    expect([await pwd(server), await pwd(server, other), await pwd(server, 'link')]).toEqual([
      place.cwd,
      'forbidden',
      'forbidden',
    ]);
    expect((await server.call('list_memory', { current_working_directory: other })).error.code).toBe(
      'forbidden',
    );
  });

  test("is the client's roots as they change, but never its home folder", async () => {
    const place = mcpProject({ '../one/a': '', '../with space/b': 'text' });
    const [one, two] = [join(place.base, 'one'), join(place.base, 'with space')];
    const roots = [place.base, one, two];
    const server = await inProcess(place, { roots });
    expect([await pwd(server), await pwd(server, two), await pwd(server, place.cwd)]).toEqual([
      one,
      two,
      'forbidden',
    ]);
    expect((await server.call('read_file', { path: join(two, 'b') })).content).toMatch(/text/);
    roots.pop();
    await server.client.sendRootsListChanged();
    expect(await pwd(server, two)).toBe('forbidden');
  });

  test.each(['/', '~', '~/.cursor'])(
    'is the project that a call names, if it was started in %s',
    async (start) => {
      const place = mcpProject({
        '.git/HEAD': '',
        'src/a.txt': 'text',
        '../notes/b': '',
        '../.cursor/c': '',
      });
      const [notes, src] = [join(place.base, 'notes'), join(place.cwd, 'src')];
      const server = await inProcess(place, { start: start.replace('~', place.base) });
      const { call } = server;
      expect([await pwd(server), await pwd(server, src)]).toEqual([join(place.home, 'scratch'), src]);
      for (const folder of [notes, place.base, '/']) expect(await pwd(server, folder)).toBe('forbidden');
      for (const folder of [place.base, join(place.base, '.cursor'), place.home, '/etc'])
        expect((await call('list_directory', { current_working_directory: folder })).error.code).toBe(
          'forbidden',
        );

      expect((await call('read_file', { path: 'a.txt', current_working_directory: src })).content).toMatch(
        /text/,
      );
      expect((await call('read_file', { path: join(src, 'a.txt') })).error.hint).toMatch(
        /current_working_directory/,
      );
      await call('store_memory', { fact: 'Notes are in Markdown', current_working_directory: notes });
      const count = async (folder) =>
        (await call('list_memory', { current_working_directory: folder })).facts.length;
      expect([await count(notes), await count(src)]).toEqual([1, 0]);
    },
  );
});
