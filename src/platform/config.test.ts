import { expect, test } from 'vitest';
import { project } from '../../test/support/project.ts';
import { idleKeys, loadConfig } from './config.ts';
import { configuredSandbox } from './config-schema.ts';
import { Secrets } from './secrets.ts';

const load = (config, secrets = new Secrets({})) => loadConfig(project({}, { config }).home, secrets);

test('a home that does not exist has the defaults', () => {
  expect(load('')).toMatchObject({ models: {}, muscle: { timeout_secs: 1800 } });
  expect(idleKeys(load(''))).toEqual([]);
});

test('keys of the original load, and those that would weaken the sandbox are named as idle', () => {
  const config = load(
    '\uFEFF[body]\r\nlog_level = "info"\r\n\r\n[muscle]\r\ndefault_sandbox = "none"\r\n[immune.sandbox]\r\nseccomp = false\r\nnetwork_blackhole = true\r\n',
  );
  expect(config.muscle.default_sandbox).toBe('none');
  expect(idleKeys(config)).toEqual(['immune.sandbox.seccomp']);
});

test("immune's backend picks the sandbox, unless another key does", () => {
  const backend = (name) => `[immune.sandbox]\nbackend = "${name}"\n`;
  const files = [
    backend('firecracker'),
    backend('subprocess'),
    `${backend('firecracker')}[muscle]\ndefault_sandbox = "none"`,
  ];
  expect(files.map((file) => configuredSandbox(load(file)))).toEqual(['firecracker', 'seccomp', 'none']);
});

test.each([
  ['[http]\n[http]', /:2:\d+: .*merge the two/],
  [
    '[muscle]\n\ndefault_sandbx = "none"',
    /config\.toml:3: muscle\.default_sandbx: unknown key\. Did you mean "default_sandbox"\?$/,
  ],
  ['# one\n[model.default]\nmodel = "m"', /config\.toml:2: model: unknown key\. Did you mean "models"\?$/],
  [
    '[muscle]\ndefault_sandbox = "docker"',
    /:2: muscle\.default_sandbox: must be none or seccomp or firecracker/,
  ],
  ['[models.a]\nprovider = "openai"', /:1: models\.a\.model: is required$/],
  ['[mouth]\nslack_token = xoxb-oops', /config\.toml:2:\d+: [^\n]*$/],
])('%j is refused with its line and cause', (text, message) => {
  expect(() => load(text)).toThrow(
    expect.objectContaining({ code: 'invalid_config', message: expect.stringMatching(message) }),
  );
});

test('every secret that the file names or holds is redacted from then on, in any common encoding', () => {
  const secrets = new Secrets({ TOKEN: 'a"b/c+d$e' });
  const config = load('[mouth]\nslack_token = "env:TOKEN"\ngithub_webhook_secret = "written-out"', secrets);
  expect(config.mouth.slack_token).toBe('env:TOKEN');
  expect(
    secrets.redact({
      'a"b/c+d$e': ['x written-out', JSON.stringify('a"b/c+d$e'), encodeURIComponent('a"b/c+d$e')],
    }),
  ).toEqual({
    '[secret TOKEN]': ['x [secret mouth.github_webhook_secret]', '"[secret TOKEN]"', '[secret TOKEN]'],
  });
});
