import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import type { Input } from '../src/protocol/catalog.ts';
import type { CommandResult } from '../src/protocol/muscle.ts';
import type { Caller } from '../src/protocol/operation.ts';
import { openEmbedded } from '../src/wiring/embedded.ts';

export type Order = { home: string; input: Input<'muscle.exec'>; caller: Caller; uid?: number };
export type Options = Partial<Input<'muscle.exec'>>;

export const NOBODY = 65_534;

/** A throwaway machine for one test: a user's home folder, Autonomic's home and a workspace. */
export class World {
  readonly root = fs.realpathSync(fs.mkdtempSync('/tmp/sandbox-test-'));
  readonly user = join(this.root, 'user');
  readonly workspace = join(this.root, 'project');
  readonly home: string;
  readonly warnings: string[] = [];
  readonly caller: Caller = {
    kind: 'operator',
    name: 'test',
    via: 'library',
    cwd: this.workspace,
    approved: true,
  };
  readonly app: ReturnType<typeof openEmbedded>;

  constructor(home = 'user/state') {
    this.home = join(this.root, home);
    for (const folder of [this.user, this.workspace, this.home]) fs.mkdirSync(folder, { recursive: true });
    vi.stubEnv('HOME', this.user);
    this.app = openEmbedded({ home: this.home, warn: (message) => this.warnings.push(message) });
    onTestFinished(async () => {
      await this.app.close();
      vi.unstubAllEnvs();
      fs.rmSync(this.root, { recursive: true });
    });
  }

  write(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(this.root, name)), { recursive: true });
      fs.writeFileSync(join(this.root, name), text, { mode: 0o755 });
    }
  }

  /** Settings under [muscle]. They are read once, by the first command. */
  configure(settings: string): void {
    fs.writeFileSync(join(this.home, 'config.toml'), `[muscle]\n${settings}`);
  }

  read(name: string): string {
    return fs.readFileSync(join(this.root, name), 'utf8');
  }

  has(name: string): boolean {
    return fs.existsSync(join(this.root, name));
  }

  /** Sets things up on the host, in the workspace. */
  shell(script: string): string {
    return execFileSync('bash', ['-ec', script], { cwd: this.workspace, encoding: 'utf8' });
  }

  /** A script goes in a file, which the guard does not read: what stops it is then the sandbox. */
  input(script: string, options: Options): Input<'muscle.exec'> {
    const name = `user/${randomUUID()}.sh`;
    this.write({ [name]: script });
    return { command: `bash ${join(this.root, name)}`, ...options };
  }

  run(script: string, options: Options = {}, signal?: AbortSignal): Promise<CommandResult> {
    return this.app.call('muscle.exec', this.input(script, options), { caller: this.caller, signal });
  }

  async reached(name: string): Promise<void> {
    await expect.poll(() => this.has(name), { interval: 10, timeout: 20_000 }).toBe(true);
  }

  /** The living processes that have this world's folder among their arguments. */
  survivors(): string[] {
    return commandLines().filter((line) => line.includes(this.root));
  }
}

/** Prints each path that the command manages to write to. */
export const tryWriting = (...paths: string[]): string =>
  `for path in ${paths.join(' ')}; do (echo new >> "$path") 2>/dev/null && echo "$path"; done\n`;

export function commandLines(): string[] {
  return fs.readdirSync('/proc').flatMap((pid) => {
    try {
      return /^\d+$/.test(pid) ? fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8') : [];
    } catch {
      return [];
    }
  });
}

type Run = (world: World, script: string, options?: Options) => Promise<CommandResult>;

export interface Runners {
  start(world: World, script: string, options?: Options, uid?: number): ChildProcess;
  /** A way to run a command as whoever runs the tests and, if that is root, one as `nobody`. */
  users: [name: string, run: Run][];
}

/** Bundles the runner once for a test file, into a folder that any user can read. */
export function useRunners(): Runners {
  const folder = fs.mkdtempSync('/tmp/sandbox-runner-');
  const outfile = join(folder, 'runner.mjs');
  beforeAll(async () => {
    fs.chmodSync(folder, 0o755);
    await build({
      entryPoints: [join(import.meta.dirname, 'sandbox-runner.ts')],
      external: [
        '@anthropic-ai/*',
        '*/spine/operations.ts',
        '*/body/operations.ts',
        '*/eyes/operations.ts',
        '*/gateway.ts',
      ],
      bundle: true,
      platform: 'node',
      format: 'esm',
      outfile,
    });
  });
  afterAll(() => fs.rmSync(folder, { recursive: true }));

  const start: Runners['start'] = (world, script, options = {}, uid) => {
    const order: Order = { home: world.home, input: world.input(script, options), caller: world.caller, uid };
    if (uid) execFileSync('chown', ['-R', `${uid}:${uid}`, world.root]);
    const runner = spawn(process.execPath, [outfile], { cwd: '/' });
    runner.stdin.end(JSON.stringify(order));
    onTestFinished(() => void runner.kill('SIGKILL'));
    return runner;
  };
  const asOurselves: Run = (world, script, options) => world.run(script, options);
  const asNobody: Run = async (world, script, options) => {
    const { stdout } = start(world, script, options, NOBODY);
    const result = await json(stdout as NodeJS.ReadableStream);
    // git will not work in another user's repository.
    execFileSync('chown', ['-R', '0:0', world.root]);
    return result as CommandResult;
  };
  const users: Runners['users'] =
    process.getuid?.() === 0
      ? [
          ['root', asOurselves],
          ['an ordinary user', asNobody],
        ]
      : [['an ordinary user', asOurselves]];
  return { start, users };
}
