// Fills a small home through the public commands, and saves it for test/homes.test.ts. Once for each release:
//
//   node scripts/make-home-fixture.mjs NAME [CHECKOUT]
//
// CHECKOUT is the built version that does the work, by default this one. This one's `backup` then copies the home,
// which migrates nothing. It all happens in a container of bubblewrap's, so no name or path of the machine gets in.

import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const [KIT, MAKER, OUT, NODE] = ['/opt/kit', '/opt/autonomic', '/opt/out', '/opt/node'];
const [USER, HOME, PROJECT] = ['/home/user', '/home/user/.autonomic', '/home/user/project'];
const [MODEL_PORT, MAIL_PORT] = [8080, 2525];

const FILES = {
  [`${HOME}/config.toml`]: `[models.default]
provider = "openai-compatible"
base_url = "http://127.0.0.1:${MODEL_PORT}/v1"
model = "scripted"
usd_per_million_input = 1000
usd_per_million_output = 2000

[heart]
daily_usd = 50

# Sandboxes do not nest, and this home is made in one.
[muscle]
default_sandbox = "none"

[brain]
embedding_model = "none"

[immune]
osv_scan_enabled = false

[http]
port = 0

[mouth.email]
host = "127.0.0.1"
port = ${MAIL_PORT}
from = "bot@example.com"
`,
  [`${HOME}/skills/tidy/SKILL.md`]:
    '---\nname: tidy\ndescription: Tidy the changelog\n---\nSort the entries by date.\n',
  [`${HOME}/workflows/on-build.yaml`]: `name: on-build
on: { event: build.finished }
nodes:
  green: { type: gate, if: event.ok }
`,
  [`${PROJECT}/finished.yaml`]: `name: finished
nodes:
  count: { type: tool, run: seq 1000 }
  sum_up: { type: prompt, needs: [count], prompt: Say hello., max_tokens: 20 }
  tell:
    type: tool
    needs: [sum_up]
    call: mouth.send
    with: { channel: email, to: ops@example.com, text: "\${{ nodes.sum_up.output.text }}" }
`,
  [`${PROJECT}/failed.yaml`]: 'name: failed\nnodes:\n  test: { type: tool, run: exit 3 }\n',
  [`${PROJECT}/waiting.yaml`]: `name: waiting
nodes:
  review: { type: workflow, uses: ./child.yaml }
  announce: { type: event, needs: [review], emit: release.approved }
`,
  [`${PROJECT}/drafting.yaml`]: `name: drafting
workspace: fresh
nodes:
  draft: { type: tool, run: echo draft > notes.txt }
  sign_off: { type: approval, needs: [draft], message: Print it? }
  print: { type: tool, needs: [sign_off], run: cat notes.txt }
`,
  [`${PROJECT}/child.yaml`]: 'name: child\nnodes:\n  sign_off: { type: approval, message: Release it? }\n',
  [`${PROJECT}/notes/skills/brief/SKILL.md`]:
    '---\nname: brief\ndescription: Write a brief\n---\nBe short.\n',
};

/**
 * @param {string} name
 * @param {string} checkout
 * @returns {number} The exit code.
 */
function enterContainer(name, checkout) {
  const kit = fileURLToPath(new URL('..', import.meta.url));
  const out = join(kit, 'test/fixtures/homes');
  mkdirSync(out, { recursive: true });
  const system = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/sys', '/etc/fonts', '/etc/alternatives'];
  const words = [
    ['--unshare-all', '--die-with-parent', '--hostname', 'example', '--uid', '1000', '--gid', '1000'],
    system.flatMap((path) => ['--ro-bind-try', path, path]),
    ['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp', '--dir', PROJECT, '--chdir', PROJECT],
    ['--ro-bind', kit, KIT, '--ro-bind', resolve(checkout), MAKER, '--bind', out, OUT],
    ['--ro-bind', realpathSync(process.execPath), NODE],
    [NODE, `${KIT}/scripts/make-home-fixture.mjs`, name],
  ];
  const env = { PATH: '/usr/bin:/bin:/usr/sbin', HOME: USER };
  return spawnSync('bwrap', words.flat(), { env, stdio: 'inherit' }).status ?? 1;
}

/**
 * @param {string[]} words
 * @param {{ exits?: number, from?: string }} [expectation]
 * @returns {Promise<string>}
 */
function autonomic(words, { exits = 0, from = MAKER } = {}) {
  return new Promise((done, fail) => {
    execFile(NODE, [`${from}/dist/cli.js`, ...words], (error, stdout, stderr) =>
      (error?.code ?? 0) === exits ? done(stdout) : fail(new Error(`${words.join(' ')}\n${stdout}${stderr}`)),
    );
  });
}

/** @returns {Promise<void>} */
async function serveModelAndMail() {
  const model = createServer(async (request, response) => {
    await json(request);
    const choices = [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'Hello.' } }];
    const reply = {
      id: 'reply',
      model: 'scripted',
      choices,
      usage: { prompt_tokens: 10, completion_tokens: 5 },
    };
    response.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
  });
  const { SMTPServer } = await import('smtp-server');
  const mail = new SMTPServer({ disabledCommands: ['STARTTLS', 'AUTH'], disableReverseLookup: true });
  await Promise.all([
    once(model.listen(MODEL_PORT, '127.0.0.1'), 'listening'),
    once(mail.listen(MAIL_PORT, '127.0.0.1'), 'listening'),
  ]);
}

/** @returns {Promise<void>} */
async function fillLaterOrgans() {
  for (const behavior of ['You sell bicycles.', 'You sell bicycles, and repair them.']) {
    const auditor_rules = [{ check: 'response != ""', reason: 'It answers' }];
    const agent = {
      agent_id: 'shop',
      immutable: { safety: ['Promise no discount.'] },
      mutable: { behavior: [behavior] },
    };
    writeFileSync('shop.json', JSON.stringify({ ...agent, auditor_rules }));
    await autonomic(['healing', 'add', 'shop.json']);
  }
  await autonomic(['healing', 'chat', 'shop', 'Are you open?']);
  await autonomic(['healing', 'drain']);
  const page = ['--name', 'front', '--html', '<h1>Shop</h1>', '--viewport', '120x80'];
  await autonomic(['eyes', 'check', ...page], { exits: 1 });
  await autonomic(['eyes', 'accept', 'front']);
}

/**
 * @param {string} name
 * @returns {Promise<void>}
 */
async function makeHome(name) {
  const accounts = {
    '/etc/passwd': `user:x:1000:1000::${USER}:/bin/sh\n`,
    '/etc/hosts': '127.0.0.1 localhost example\n',
  };
  for (const [file, text] of Object.entries({ ...accounts, ...FILES })) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  await serveModelAndMail();

  await autonomic(['run', 'finished.yaml']);
  await autonomic(['run', 'failed.yaml'], { exits: 1 });
  await autonomic(['run', 'waiting.yaml'], { exits: 3 });
  await autonomic(['run', 'drafting.yaml'], { exits: 3 });
  await autonomic(['nerves', 'publish', 'build.finished', '{"ok": true}', '--id', 'build-1']);
  for (const engine of ['MySQL', 'Postgres'])
    await autonomic([
      'brain',
      'store',
      `The database is ${engine}`,
      '--topic',
      'database',
      '--scope',
      'global',
    ]);
  await autonomic(['brain', 'package', 'add', './notes']);
  await autonomic([
    'brain',
    'mcp',
    'add',
    'greeter',
    '--',
    NODE,
    `${KIT}/test/support/greeter-upstream.mjs`,
    'stdio',
  ]);
  await autonomic(['heart', 'record', 'scout', '[{"kind": "credited", "id": "grant", "usd": 3}]']);
  if ((await autonomic(['--help'])).includes('healing')) await fillLaterOrgans();
  // Only in a mesh does nerves store an event itself.
  await autonomic(['start']);
  await autonomic(['nerves', 'publish', 'mesh.greeted', '--id', 'mesh-1']);
  await autonomic(['stop']);

  console.log(await autonomic(['backup', `${OUT}/${name}.tar.gz`, '--replace'], { from: KIT }));
}

const [name, checkout = fileURLToPath(new URL('..', import.meta.url))] = process.argv.slice(2);
if (!name) throw new Error('Usage: node scripts/make-home-fixture.mjs NAME [CHECKOUT]');
if (process.execPath === NODE && existsSync(KIT)) await makeHome(name).then(() => process.exit());
else process.exitCode = enterContainer(name, checkout);
