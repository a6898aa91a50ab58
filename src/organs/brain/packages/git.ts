import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { either } from '../../../platform/clock.ts';
import { errorCode } from '../../../platform/files.ts';
import { killGroup } from '../../../platform/process-tree.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import { checkEntries, type Entry, LIMITS, type Loaded, tooLarge } from '../core/packages/contents.ts';
import { type Remote, TRANSPORTS } from '../core/packages/source.ts';

// The commit is fetched into a bare repository of our own and read from its objects. With no checkout,
// git has no occasion to run a filter or fetch a submodule.

/** The user's own settings hold otherwise, for their proxies, mirrors and credential helpers. */
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'gc.auto=0',
  'maintenance.auto=false',
  // What arrives stays one pack, whose size is cheap to watch.
  'fetch.unpackLimit=1',
];

const ENVIRONMENT = {
  GIT_ALLOW_PROTOCOL: TRANSPORTS.join(':'),
  GIT_NO_LAZY_FETCH: '1',
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  SSH_ASKPASS_REQUIRE: 'never',
  GCM_INTERACTIVE: 'never',
  LC_ALL: 'C',
};

/** Set inside a git hook, where they would turn our commands on the user's repository. */
const OTHER_REPOSITORY = /^GIT_(\w*DIR\w*|WORK_TREE|INDEX_FILE|NAMESPACE|SHALLOW_FILE|QUARANTINE_PATH)$/;

/** Answers from the environment, so that a password is in no file and no list of processes. */
const LOGIN_HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$PACKAGE_USERNAME" "$PACKAGE_PASSWORD"; }; f`;

const KINDS: Record<string, Entry['kind']> = { 100755: 'program', 120000: 'link', 160000: 'submodule' };

type Git = (words: string[], more?: { input?: string; maxBytes?: number }) => Promise<Buffer>;

function failure(url: string, stderr: string): AutonomicError {
  const cause = stderr.replace(/\/\/[^/\s]*@/g, '//').replace(/^fatal: /gm, '');
  const hint = /Authentication|could not read (Username|Password)|Permission denied|Host key/.test(cause)
    ? 'Check the name. Nothing is asked for here: a private repository needs a git credential helper or an ssh key.'
    : undefined;
  return new AutonomicError('fetch_failed', `Cannot fetch ${url}: ${cause.trim()}`, { hint });
}

function gitIn(repository: string, { url, login }: Remote, signal: AbortSignal): Git {
  const inherited = Object.entries(process.env).filter(([name]) => !OTHER_REPOSITORY.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    ...ENVIRONMENT,
    GIT_DIR: repository,
    PACKAGE_USERNAME: login?.username,
    PACKAGE_PASSWORD: login?.password,
  };
  // The empty entry puts aside the user's helpers, which would save the password.
  const helpers = login
    ? ['credential.helper=', `credential.${new URL(url).origin}.helper=${LOGIN_HELPER}`]
    : [];
  const settings = [...SETTINGS, ...helpers].flatMap((setting) => ['-c', setting]);

  return async (words, { input, maxBytes = Infinity } = {}) => {
    signal.throwIfAborted();
    // Detached, it has no terminal on which ssh could ask anything, and its helpers end with it.
    const child = spawn('git', [...settings, ...words], { env, detached: true });
    const end = (): void => void (child.pid && killGroup(child.pid));
    const chunks: Buffer[] = [];
    let [bytes, stderr] = [0, ''];
    child.stdin.on('error', () => {}).end(input);
    child.stderr.on('data', (text) => (stderr = (stderr + text).slice(-2000)));
    child.stdout.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > maxBytes) end();
      else chunks.push(chunk);
    });
    signal.addEventListener('abort', end);
    const [code] = await once(child, 'close')
      .catch((error) => {
        if (errorCode(error) !== 'ENOENT') throw error;
        throw new AutonomicError('fetch_failed', 'git is not on the PATH', { hint: 'Install git.' });
      })
      .finally(() => signal.removeEventListener('abort', end));
    signal.throwIfAborted();
    if (bytes > maxBytes) throw tooLarge(`it has more than ${LIMITS.files} files, or very long names`);
    if (code !== 0) throw failure(url, stderr);
    return Buffer.concat(chunks);
  };
}

async function fetchRef(git: Git, url: string, ref: string): Promise<string> {
  const fetch = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules'];
  const commitOf = async (name: string): Promise<string> =>
    String(await git(['rev-parse', '--verify', `${name}^{commit}`])).trim();
  try {
    await git([...fetch, '--depth=1', '--', url, ref]);
    return await commitOf('FETCH_HEAD');
  } catch (error) {
    if (!/find remote ref|not our ref|unadvertised object/.test(String(error))) throw error;
  }
  const missing = (): never => {
    const what = ref === 'HEAD' ? 'commit on its default branch' : `branch, tag or commit "${ref}"`;
    throw new AutonomicError('not_found', `${url} has no ${what}`);
  };
  if (!/^[\da-f]{7,40}$/i.test(ref)) missing();
  // No server knows a commit by its first digits, so that takes the history.
  await git([...fetch, '--', url, 'refs/heads/*:refs/fetched/heads/*', 'refs/tags/*:refs/fetched/tags/*']);
  return commitOf(ref).catch(missing);
}

async function readTree(git: Git, commit: string): Promise<Loaded[]> {
  const listing = await git(['ls-tree', '-r', '-l', '-z', '--full-tree', commit], {
    maxBytes: LIMITS.files * 500,
  });
  const entries = [...String(listing).matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)].map(
    ([, mode = '', id, size, path = '']) => ({
      id,
      path,
      kind: KINDS[mode] ?? 'file',
      bytes: Number(size) || 0,
    }),
  );
  checkEntries(entries);
  const input = entries.map(({ id, kind }) => (kind === 'submodule' ? '' : `${id}\n`)).join('');
  const blobs = await git(['cat-file', '--batch'], { input });
  let offset = 0;
  return entries.map((entry) => {
    if (entry.kind === 'submodule') return { ...entry, content: new Uint8Array() };
    const start = blobs.indexOf('\n', offset) + 1;
    offset = start + entry.bytes + 1;
    return { ...entry, content: blobs.subarray(start, offset - 1) };
  });
}

function bytesIn(folder: string): number {
  return readdirSync(folder)
    .map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0)
    .reduce((sum, size) => sum + size, 0);
}

/** `repository` is a path to work in, which the caller removes. */
export async function readCommit(
  remote: Remote,
  ref: string | null,
  repository: string,
  signal?: AbortSignal,
): Promise<{ pin: string; entries: Loaded[] }> {
  const limits = new AbortController();
  const git = gitIn(repository, remote, either(signal, limits.signal));
  await git(['init', '--quiet', '--bare', '--template=']);
  const deadline = Date.now() + LIMITS.seconds * 1000;
  const watch = setInterval(() => {
    if (bytesIn(join(repository, 'objects/pack')) > LIMITS.megabytes * 1e6)
      limits.abort(tooLarge(`its download has more than ${LIMITS.megabytes} MB`));
    if (Date.now() > deadline)
      limits.abort(failure(remote.url, `it took more than ${LIMITS.seconds} seconds`));
  }, 100);
  try {
    const pin = await fetchRef(git, remote.url, ref ?? 'HEAD');
    return { pin, entries: await readTree(git, pin) };
  } finally {
    clearInterval(watch);
  }
}
