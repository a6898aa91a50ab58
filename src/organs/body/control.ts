import { setTimeout as delay } from 'node:timers/promises';
import { loadConfig } from '../../platform/config.ts';
import { checkOwner } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { lockMesh, refuseBesideServe } from '../../platform/mesh-lock.ts';
import { isAlive, livingServe, readMeshRecord, removeMeshRecord } from '../../platform/mesh-record.ts';
import type { ProcessId } from '../../platform/processes.ts';
import { ask, checkSocketPaths, type SocketReply } from '../../platform/supervision.ts';
import { ORGAN_NAMES } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { GRACE_MS } from './core/policy.ts';
import { endOrphans, kill, terminate, waitUntil } from './ending.ts';
import { launch } from './launch.ts';
import { errorOf } from './supervisor.ts';

// `start`, `stop` and `restart`, from outside body's process. None of them counts on body to answer.

/** A body that says nothing for this long is frozen. */
const SILENCE_MS = 5000;
/** Until it has loaded, it has no socket to answer on. */
const LOADING_MS = 10_000;
const LISTEN_EVERY_MS = 1000;
const RETRY_MS = 100;

function livingBody(home: string): ProcessId | undefined {
  const body = readMeshRecord(home)?.body;
  return isAlive(body) ? body : undefined;
}

/** Body's health, or `undefined` if it is frozen or has ended. */
async function hear(home: string, body: ProcessId): Promise<SocketReply | undefined> {
  const signal = AbortSignal.timeout(SILENCE_MS);
  while (isAlive(body) && !signal.aborted) {
    const answer = await ask(home, 'body', 'GET /health', signal);
    if (answer) return answer;
    await waitUntil(() => !isAlive(body), RETRY_MS);
  }
  return undefined;
}

/** What `work` gives, or `undefined` if body falls silent first. */
async function whileHeard<Value>(
  home: string,
  body: ProcessId,
  work: Promise<Value>,
  firstMs = LISTEN_EVERY_MS,
): Promise<Value | undefined> {
  const done = new AbortController();
  async function silence(): Promise<undefined> {
    await delay(firstMs, undefined, { signal: done.signal });
    while (await hear(home, body)) await delay(LISTEN_EVERY_MS, undefined, { signal: done.signal });
  }
  return Promise.race([work, silence()]).finally(() => done.abort());
}

/** The most that stopping can take: every organ in turn, and each one killed. */
function longestStopMs(home: string): number {
  return ORGAN_NAMES.length * (readMeshRecord(home)?.stop_ms ?? GRACE_MS);
}

async function endBody(home: string, body: ProcessId): Promise<void> {
  terminate(body);
  await whileHeard(
    home,
    body,
    waitUntil(() => !isAlive(body), longestStopMs(home)),
  );
  kill(body);
  await waitUntil(() => !isAlive(body), GRACE_MS);
}

/** Repeats an attempt that finds another command at work on this mesh, until it gives true. */
async function inTurn(home: string, startMs: number, attempt: () => Promise<boolean>): Promise<void> {
  const deadlineMs = performance.now() + longestStopMs(home) + startMs;
  while (!(await attempt())) {
    if (performance.now() > deadlineMs) {
      throw new AutonomicError('busy', `Another process holds the mesh of ${home}, and does not finish`, {
        hint: 'It may run in another container that shares this folder. Stop it there.',
      });
    }
    await delay(RETRY_MS);
  }
}

/** Resolves once no process of the mesh is left. */
export async function stopMesh(home: string): Promise<void> {
  if (!readMeshRecord(home)) return;
  await inTurn(home, 0, async () => {
    const body = livingBody(home);
    if (body) await endBody(home, body);
    const unlock = lockMesh(home);
    // `serve` starts only where no organ is alive, and will not let go of the lock.
    if (!unlock) return livingServe(home) !== undefined;
    try {
      const left = readMeshRecord(home);
      if (left) await endOrphans(home, left);
      removeMeshRecord(home);
      return true;
    } finally {
      unlock();
    }
  });
}

/** False if another body was quicker. */
async function launchBody(home: string, signal: AbortSignal): Promise<boolean> {
  const body = launch(home, 'body');
  const giveUp = (): void => terminate(body.id);
  signal.addEventListener('abort', giveUp);
  body.go();
  const isReady = Promise.race([body.ready.then(() => true), body.ended.then(() => false)]);
  const hasStarted = body.id && (await whileHeard(home, body.id, isReady, LOADING_MS));
  signal.removeEventListener('abort', giveUp);
  if (hasStarted) {
    body.leave();
    return true;
  }

  kill(body.id);
  const failure = await body.ended;
  if (failure.code === 'already_running') return false;
  if (body.hasReported()) throw errorOf(failure);
  // It was killed or told to stop, and may have left organs.
  if (!livingBody(home)) await stopMesh(home);
  signal.throwIfAborted();
  throw new AutonomicError('interrupted', `Body ended before the mesh was ready. ${failure.message}`);
}

/** Reads the config anew, as the processes that are about to be launched will. Returns their time to start. */
export function checkStart({ home, secrets }: Host): number {
  checkOwner(home);
  checkSocketPaths(home);
  return loadConfig(home, secrets).body.start_timeout_secs * 1000;
}

/** Resolves once a mesh is ready, whoever started it. Says whether its body was there before. */
export async function startMesh(host: Host, signal: AbortSignal): Promise<boolean> {
  const { home } = host;
  const startMs = checkStart(host);
  const before = livingBody(home);
  await inTurn(home, startMs, async () => {
    signal.throwIfAborted();
    refuseBesideServe(home);
    const body = livingBody(home);
    if (!body) return launchBody(home, signal);
    const health = await hear(home, body);
    // The next body ends its organs in good order.
    if (!health) kill(body);
    return health !== undefined && !health.error;
  });
  return isAlive(before);
}

async function requestRestart(
  home: string,
  body: ProcessId,
  organ: string,
  signal: AbortSignal,
): Promise<void> {
  const patience = new AbortController();
  const request = ask(home, 'body', `POST /restart/${organ}`, AbortSignal.any([signal, patience.signal]));
  const answer = await whileHeard(home, body, request);
  patience.abort();
  signal.throwIfAborted();
  if (!answer) throw noBody('stopped answering');
  if (answer.error) throw errorOf(answer.error);
}

function noBody(why: string): AutonomicError {
  return new AutonomicError('not_running', `Body ${why}, so it cannot restart an organ`, {
    hint: 'Start the mesh with: autonomic start',
  });
}

export async function restartMesh(host: Host, organ: string | undefined, signal: AbortSignal): Promise<void> {
  const { home } = host;
  const body = livingBody(home);
  const health = body && (await hear(home, body));
  // A body in the foreground belongs to a terminal or to systemd, so it stays and restarts its organs.
  if (body && health && (organ || health.foreground)) return requestRestart(home, body, organ ?? '', signal);
  if (organ) throw noBody(body ? 'does not answer' : 'is not running');
  await stopMesh(home);
  await startMesh(host, signal);
}
