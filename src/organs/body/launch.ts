import { spawn } from 'node:child_process';
import { packageFile } from '../../platform/files.ts';
import { homeFolder } from '../../platform/home.ts';
import { identify, type ProcessId } from '../../platform/processes.ts';
import type { Report } from '../../platform/supervision.ts';
import type { Failure } from '../../protocol/errors.ts';
import { killGroup } from './ending.ts';

/** Enough for the reason that V8 gives when it aborts. */
const LAST_WORDS = 2000;

export interface Launched {
  /** Absent if it could not be launched, or has ended already. */
  id: ProcessId | undefined;
  /** Until this, it only loads. Should we die first, it exits, so no process works that is not on record. */
  go(): void;
  /** Never settles if it ends first. */
  ready: Promise<void>;
  /** Says why it ended, once its whole group has. */
  ended: Promise<Failure>;
  /** Whether that reason is its own. */
  hasReported(): boolean;
  /** Lets this process exit without it. */
  leave(): void;
}

/** Starts the process of an organ, which leads a process group of its own. */
export function launch(home: string, organ: string): Launched {
  const child = spawn(process.execPath, [packageFile('dist', 'autonomic.cjs'), 'supervised', organ], {
    cwd: homeFolder(home, 'run'),
    env: { ...process.env, AUTONOMIC_HOME: home },
    // It writes its own log. Only what Node prints as it dies comes here.
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    detached: true,
  });
  const id = child.pid === undefined ? undefined : identify(child.pid);
  let lastWords = '';
  let reported: Failure | undefined;
  child.stderr?.setEncoding('utf8').on('data', (text) => (lastWords = (lastWords + text).slice(-LAST_WORDS)));
  child.on('error', ({ message }) => (reported ??= { code: 'cannot_launch', message }));

  const ready = new Promise<void>((resolve) =>
    child.on('message', (report: Report) => {
      if ('error' in report) reported = report.error;
      else resolve();
    }),
  );
  let emptied: Promise<unknown> | undefined;
  child.on('exit', () => (emptied = id && killGroup(id)));
  const ended = new Promise<Failure>((resolve) =>
    child.on('close', async (code, signal) => {
      await emptied;
      const how = signal ? `Killed by ${signal}` : `Exited with code ${code}`;
      resolve(reported ?? { code: 'exited', message: [how, lastWords.trim()].filter(Boolean).join(': ') });
    }),
  );
  return {
    id,
    ready,
    ended,
    hasReported: () => reported !== undefined,
    // If the message cannot be sent the process has ended, which `ended` tells.
    go: () => void (child.connected && child.send('go', () => {})),
    leave() {
      if (child.connected) child.disconnect();
      child.stderr?.destroy();
      child.unref();
    },
  };
}
