import fc from 'fast-check';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { editorsOf } from './editors.ts';
import { revise } from './entries.ts';
import { JsonSettings } from './json-settings.ts';

const HERE = { node: '/opt/node', script: '/opt/autonomic/dist/autonomic.cjs', home: '/srv/brain' };
const MOVED = { node: "/Jo's tools/node", script: '/new place/dist/autonomic.cjs' };

function targetsFor(launch = HERE, gate = true) {
  const machine = { userHome: '/home/jo', env: {}, isMac: false, exists: () => false };
  const { cursor, gemini, codex, claude_code, opencode } = editorsOf(machine, { launch, gate });
  return {
    cursor: cursor.targets[1],
    gemini: gemini.targets[0],
    codex: codex.targets[0],
    claude: claude_code.targets[1],
    plugin: opencode.targets[1],
  };
}

const install = (name, text, launch = HERE) => revise(targetsFor(launch)[name], text, {}, true);
const uninstall = (name, { text, origins = {} }) => revise(targetsFor()[name], text, origins, false).text;
const read = (name, text) => (name === 'codex' ? parseToml : parseJsonc)(text.replace(/^\uFEFF/, ''));

/** An install is idempotent, survives a move, and is undone to the byte. */
function expectRoundTrip(name, text) {
  const installed = install(name, text);
  expect(install(name, installed.text)).toMatchObject({ text: installed.text, edits: [] });
  expect(uninstall(name, installed)).toBe(text);
  const moved = revise(targetsFor(MOVED, false)[name], installed.text, installed.origins, true);
  expect(moved.text).not.toMatch(/\/opt\/|\/srv\/brain/);
  expect(uninstall(name, moved)).toBe(text);
  return installed.text;
}

const asSaved = (text) => [
  text,
  `\uFEFF${text}`,
  text.replaceAll('\n', '\r\n'),
  text.trimEnd(),
  `${text}\n\n`,
];

describe.each(['gemini', 'cursor'])("JSON, as %s's", (name) => {
  test.each([
    '',
    '\n',
    '// only a comment\n',
    '{}\n',
    '{\n}\n',
    '{ /* nothing yet */ }\n',
    '{\n  // nothing yet\n}\n',
    '{"theme":"dark","hooks":{"BeforeTool":[],"preToolUse":[{"command":"x"}]}}\n',
    '{\n\t"mcpServers": { },\n\t"hooks": {\n\t}\n}\n',
    '{\n    "a": "http://b, /* c" // d, e\n    /* f, */\n}\n',
    '{\n  "version": 1,\n  "mcpServers": {\n    "mine": { "command": "x", }, // why\n  },\n}\n',
    '{\n  "hooks": { "Stop": [] },\n  "hooks": { "AfterTool": [{ "hooks": [] }] },\n  "n": 1.50e3\n}\n',
  ])('%j', (sample) => {
    for (const text of asSaved(sample)) {
      const installed = expectRoundTrip(name, text);
      const wanted = targetsFor()[name].hooks.events;
      for (const event of Object.keys(wanted))
        expect(read(name, installed).hooks[event].at(-1)).toEqual(wanted[event]);
      if (text.includes('\r')) expect(installed).not.toMatch(/(?<!\r)\n/);
    }
  });

  test('with any space and comments between its tokens', () => {
    const tokens =
      '{ "hooks" : { "BeforeTool" : [ { "command" : "x" } ] , "preToolUse" : [ ] } , "mcpServers" : { } }';
    const gap = fc.constantFrom(
      '',
      ' ',
      '\n',
      '\n  ',
      '\r\n\t',
      ' // a, }\n',
      '/* b,\n */',
      '\n\n  // c\n  ',
    );
    const gaps = fc.array(gap, { minLength: 30, maxLength: 30 });
    const property = fc.property(gaps, fc.boolean(), (spaces, hasTrailingCommas) => {
      const words = (hasTrailingCommas ? tokens.replace(/(?<=[\]}]) (?=[\]}])/g, ' , ') : tokens).split(' ');
      expectRoundTrip(name, words.map((word, at) => word + spaces[at]).join(''));
    });
    fc.assert(property, { seed: 6, numRuns: 100 });
  });
});

test("new entries take the file's indent, and come after the comment on the last one", () => {
  const { text } = install('gemini', '{\n\t"mcpServers": {\n\t\t"mine": {} // mine\n\t}\n}\n');
  expect(text).toContain('\t\t"mine": {}, // mine\n\t\t"agent-brain": {\n\t\t\t"command": "/opt/node",\n');
});

describe('hooks', () => {
  const hook = (command) => ({ type: 'command', command });
  const settings = (...groups) => JSON.stringify({ hooks: { PreToolUse: groups } }, null, 2);
  const theirs = [
    'lint --hook claude-code',
    'not-autonomic hook claude-code',
    'audit && autonomic hook claude-code',
    'autonomic hook claude-code | tee log',
  ].map((command) => ({ matcher: 'Bash', hooks: [hook(command)] }));

  test("other tools' entries stay, in their order", () => {
    const installed = expectRoundTrip('claude', settings(...theirs));
    expect(read('claude', installed).hooks.PreToolUse.slice(0, -1)).toEqual(theirs);
  });

  test('one written by hand is replaced where it stands, or taken out of a group that it shares', () => {
    const byHand = hook('autonomic hook claude-code');
    const { text } = install(
      'claude',
      settings({ hooks: [hook('a'), byHand] }, { hooks: [byHand] }, theirs[0]),
    );
    const ours = targetsFor().claude.hooks.events.PreToolUse;
    expect(read('claude', text).hooks.PreToolUse).toEqual([{ hooks: [hook('a')] }, ours, theirs[0]]);
  });

  test('what the user adds later outlives an uninstall, with the version that it needs', () => {
    const installed = install('cursor', '');
    const edited = read('cursor', installed.text);
    edited.hooks.preToolUse.push({ command: 'mine' });
    const left = uninstall('cursor', { ...installed, text: JSON.stringify(edited) });
    expect(JSON.parse(left)).toEqual({ version: 1, hooks: { preToolUse: [{ command: 'mine' }] } });
  });

  test('a comment before ours does not swallow what follows it', () => {
    const text = '{"hooks": {"Stop": [ // ours\n{"command": "autonomic hook cursor"}, {"command": "mine"}]}}';
    expect(read('cursor', uninstall('cursor', { text })).hooks.Stop).toEqual([{ command: 'mine' }]);
  });
});

describe('TOML', () => {
  const entry = (text) => read('codex', text).mcp_servers['agent-brain'];

  test.each([
    '',
    '\n',
    '# only a comment\n',
    'model = "o" # mine\nat = 1979-05-27 07:32:00Z\n\n[mcp_servers]\n',
    'mcp_servers.mine.command = "x"\n',
    'notes = """\n[mcp_servers.agent-brain]\n# "\\"""\n""""\nraw = \'\'\'\n[a]\n\'\'\'\n',
    '[mcp_servers."my.own"]\nargs = [\n  ["#", "]"], # a = [\n]\n\n[[skills.config]]\npath = \'C:\\\'\n# the end\n',
  ])('%j', (sample) => {
    for (const text of asSaved(sample)) {
      const installed = expectRoundTrip('codex', text);
      expect(entry(installed)).toEqual(targetsFor().codex.server.entry);
      if (text.includes('\r')) expect(installed).not.toMatch(/(?<!\r)\n/);
    }
  });

  test.each([
    '[mcp_servers."agent-brain"]\ncommand = "agent-brain"\ntimeout = 9 # slow\n\n[mcp_servers.agent-brain.env]\nKEY = "k"\n',
    '[mcp_servers.agent-brain]\ncommand = "agent-brain"\nenv = { KEY = "k" }\ntimeout = 9 # slow\n',
    '[mcp_servers]\nagent-brain = { command = "agent-brain", timeout = 9, env.KEY = "k" } # slow\n',
  ])('an entry that the user has added to keeps the additions: %j', (ours) => {
    const after = '\n# about the next\n[tui]\nbell = true\n';
    const { text, edits } = install('codex', ours + after);
    const env = { KEY: 'k', AUTONOMIC_HOME: HERE.home };
    expect(entry(text)).toEqual({ ...targetsFor().codex.server.entry, timeout: 9, env });
    expect(text).toMatch(/# slow\n/);
    expect(JSON.stringify(edits)).not.toContain('KEY');
    expect(uninstall('codex', { text }).replace('[mcp_servers]', '').trim()).toBe(after.trim());
  });
});

test.each([
  ['gemini', '{\n  "a": 1\n  "b": 2\n}', /settings\.json:3:3: Invalid JSON: comma expected/],
  ['gemini', '{\n"hooks": []}', /:2:10: hooks must be an object/],
  ['gemini', '{"hooks": {\n"BeforeTool": {}}}', /:2:15: hooks\.BeforeTool must be a list/],
  ['gemini', '[]', /:1:1: The file must be an object/],
  ['gemini', '{"mcpServers": {\n"agent-brain": {"command": "other"}}}', /:2:16: Another server is named/],
  ['codex', 'a = 1\nkey = "secret\n', /config\.toml:2:\d+: Invalid TOML[^"]*$/],
  ['codex', '\nmcp_servers = { mine = {} }\n', /:2:1: mcp_servers must be written as/],
  ['codex', '\n[[mcp_servers]]\n', /:2:1: mcp_servers must be written as/],
  ['plugin', 'export const Mine = 1;\n', /another plugin/],
])('%s refuses %j', (name, text, message) => {
  expect(() => install(name, text)).toThrow(message);
});

test('an uninstall leaves what only shares our name', () => {
  const text = '{"mcpServers": {"agent-brain": {"command": "other"}}}';
  expect([uninstall('gemini', { text }), uninstall('plugin', { text })]).toEqual([text, text]);
});

test('settings that nest too deep are refused at their place', () => {
  expect(() => new JsonSettings('mcp.json', '['.repeat(20_000), {})).toThrow(
    'mcp.json:1:101: It nests more than 100',
  );
});
