import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { systemClock, within } from './clock.ts';
import { descendantsOf, endTree, keeperScript, killGroup } from './process-tree.ts';
import { fateOf, identify } from './processes.ts';

const LIFELINE_FD = 3;
const KEPT_STDERR = 8000;
/** How long a server has to leave after its input ends, and again after SIGTERM. */
const GRACE_MS = 500;

/** A server as a child process. It runs under a keeper, so its whole tree ends, however we do. */
export class KeptProcess {
  onclose?: () => void;
  /** The end of what it wrote there. */
  stderr = '';
  /** Why it is gone, unless we ended it. */
  fate: string | undefined;
  protected readonly child: ChildProcess;
  readonly #exited: Promise<unknown>;
  readonly #drained: Promise<unknown>;
  #closing: Promise<void> | undefined;

  constructor(command: readonly string[], cwd: string, env: Record<string, string>) {
    const withoutLifeline = ['/bin/sh', '-c', `exec "$@" ${LIFELINE_FD}>&-`, 'sh'];
    const child = spawn(
      '/bin/sh',
      ['-c', keeperScript(LIFELINE_FD), 'autonomic', ...withoutLifeline, ...command],
      {
        cwd,
        env,
        detached: true,
        stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
      },
    );
    this.child = child;
    // A server that waits for its next call is no reason for a program to stay.
    child.unref();
    for (const stream of child.stdio) (stream as Socket).on('error', () => {}).unref();
    child.stdout?.resume();
    child.stderr?.setEncoding('utf8').on('data', (text) => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR);
    });
    this.#drained = new Promise((resolve) => child.on('close', resolve));
    this.#exited = new Promise<string>((resolve) => {
      child.stdio[LIFELINE_FD]?.on('data', (said) => resolve(`exited with code ${/\d+/.exec(said)?.[0]}`));
      child
        .on('exit', () => resolve('was killed'))
        .on('error', (error) => resolve(`could not start: ${error.message}`));
    }).then((fate) => this.fail(fate));
  }

  /** Resolves when the whole tree is dead. */
  close(): Promise<void> {
    this.#closing ??= this.#end().finally(() => this.onclose?.());
    return this.#closing;
  }

  protected fail(fate: string): void {
    if (!this.#closing) this.fate = fate;
    // Whoever closes it hears of a process that will not die.
    this.close().catch(() => {});
  }

  async #end(): Promise<void> {
    const { pid, stdin, stdio } = this.child;
    if (pid === undefined) return;
    // One that has left the keeper's session, as a browser does, can be found only while its parent lives.
    const strays = descendantsOf(pid)
      .filter(({ leader }) => leader !== pid)
      .flatMap(({ group }) => identify(group) ?? []);
    stdin?.end();
    const leaves = (): Promise<boolean | undefined> =>
      within(
        systemClock,
        GRACE_MS,
        this.#exited.then(() => true),
      );
    if (!(await leaves())) {
      killGroup(pid, 'SIGTERM');
      await leaves();
    }
    for (const stray of strays) if (fateOf(stray) === 'alive') killGroup(stray.pid);
    try {
      await endTree(pid);
      await within(systemClock, GRACE_MS, this.#drained);
    } finally {
      for (const stream of stdio) stream?.destroy();
    }
  }
}
