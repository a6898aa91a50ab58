import { EventEmitter, once } from 'node:events';
import type { Host } from '../../platform/host.ts';
import { log } from '../../platform/log.ts';
import {
  type MeshRecord,
  type OrganRecord,
  readMeshRecord,
  removeMeshRecord,
  writeMeshRecord,
} from '../../platform/mesh-record.ts';
import { asOrgan } from '../../platform/operator.ts';
import { identify, type ProcessId } from '../../platform/processes.ts';
import { readPulse } from '../../platform/pulse.ts';
import { configDigest } from '../../platform/stale-config.ts';
import { ask } from '../../platform/supervision.ts';
import { ORGANS } from '../../protocol/catalog.ts';
import { ON_EVERY_HOST } from '../../protocol/cluster.ts';
import { AutonomicError, type Failure, failureOf, messageOf } from '../../protocol/errors.ts';
import {
  type Command,
  type Event,
  GRACE_MS,
  isCrashLooping,
  type Mesh,
  newMesh,
  nextTickMs,
  restartsOf,
  supervise,
  type Ward,
} from './core/policy.ts';
import { endOrphans, kill, terminate } from './ending.ts';
import { type Launched, launch } from './launch.ts';

/** Less than the time between checks, so that they never overlap. */
const CHECK_TIMEOUT_MS = 4000;
const LONGEST_SLEEP_MS = 60_000;
const SILENCE: Failure = { code: 'unresponsive', message: 'It does not answer' };

function wardsOf(isWorker: boolean): Pick<Ward, 'name' | 'needs'>[] {
  return Object.entries(ORGANS)
    .filter(([name]) => name !== 'body' && (!isWorker || ON_EVERY_HOST.includes(name)))
    .map(([name, { needs }]) => ({ name, needs }));
}

export const errorOf = ({ code, message, hint }: Failure): AutonomicError =>
  new AutonomicError(code, message, { hint });

function stateOf(ward: Ward, mesh: Mesh): OrganRecord['state'] {
  if (ward.phase === 'healthy') return 'healthy';
  if (mesh.phase === 'starting') return 'starting';
  if (mesh.phase !== 'running') return ward.phase === 'down' ? 'stopped' : 'stopping';
  return isCrashLooping(ward) ? 'crash_loop' : 'restarting';
}

/** Carries out the policy. Its process holds the mesh's lock. It keeps time by a clock that nobody can set. */
export class Supervisor {
  readonly #host: Host;
  readonly #self = identify(process.pid) as ProcessId;
  readonly #children = new Map<string, Launched>();
  readonly #configDigests = new Map<string, string>();
  readonly #turns = new EventEmitter().setMaxListeners(0);
  #mesh: Mesh;
  #orphansEnded: Promise<void> | undefined;
  #recorded = '';
  #timer: NodeJS.Timeout | undefined;

  constructor(host: Host) {
    const { body } = host.config();
    const limits = {
      startMs: body.start_timeout_secs * 1000,
      stopMs: body.drain_timeout_secs * 1000 + GRACE_MS,
      backoffMs: body.backoff_secs * 1000,
      longestBackoffMs: body.max_backoff_secs * 1000,
    };
    this.#host = host;
    this.#mesh = newMesh(wardsOf(body.worker !== undefined), limits, performance.now());
  }

  /** Resolves once every organ serves. If it rejects, none is left. */
  async start(): Promise<void> {
    this.#orphansEnded = this.#takeOver();
    await this.#orphansEnded;
    if (this.#mesh.phase === 'starting')
      this.#mesh = newMesh(this.#mesh.wards, this.#mesh.limits, performance.now());
    this.#handle({ kind: 'tick' });
    const { phase, failure } = await this.#until(({ phase }) => phase === 'running' || phase === 'stopped');
    if (phase === 'running') return;
    removeMeshRecord(this.#host.home);
    throw errorOf(failure ?? { code: 'interrupted', message: 'The mesh was stopped while it started' });
  }

  async stop(): Promise<void> {
    await this.#orphansEnded;
    this.#handle({ kind: 'stop' });
    await this.#until(({ phase }) => phase === 'stopped');
    // Before a start, the record is still the last body's.
    if (this.#orphansEnded) removeMeshRecord(this.#host.home);
  }

  /** Resolves once they serve again. One that fails instead is relaunched as after any failure. */
  async restart(organs: readonly string[] = this.#mesh.wards.map(({ name }) => name)): Promise<void> {
    this.checkRunning();
    const absent = organs.find((organ) => !this.#mesh.wards.some(({ name }) => name === organ));
    if (absent)
      throw new AutonomicError('not_found', `${absent} runs on the main host, and this is a worker`);
    this.#handle({ kind: 'restart', organs });
    const back = (): Ward[] =>
      this.#mesh.wards.filter((ward) => organs.includes(ward.name) && !ward.isLeaving);
    const failed = (): Ward | undefined => back().find((ward) => ward.failures > 0);
    const areHealthy = (): boolean =>
      back().filter((ward) => ward.phase === 'healthy').length === organs.length;
    await this.#until(({ phase }) => phase !== 'running' || failed() !== undefined || areHealthy());
    this.checkRunning();
    const { name, lastError } = failed() ?? {};
    if (lastError) throw errorOf({ ...lastError, message: `${name} could not start: ${lastError.message}` });
  }

  checkRunning(): void {
    const { phase } = this.#mesh;
    if (phase !== 'running') throw new AutonomicError('not_running', `The mesh is ${phase}`);
  }

  /** The orphans stay on record until they are gone, in case this process is killed too. */
  async #takeOver(): Promise<void> {
    const { home } = this.#host;
    const left = readMeshRecord(home);
    writeMeshRecord(home, { stop_ms: this.#mesh.limits.stopMs, organs: {}, ...left, body: this.#self });
    if (!left) return;
    log(this.#host, 'body', 'warning', `The last body, process ${left.body.pid}, did not stop its organs`);
    await endOrphans(home, left);
  }

  async #until(condition: (mesh: Mesh) => boolean): Promise<Mesh> {
    while (!condition(this.#mesh)) await once(this.#turns, 'turn');
    return this.#mesh;
  }

  #handle(event: Event): void {
    if (this.#mesh.phase === 'stopped') return;
    const { mesh, commands } = supervise(this.#mesh, event, performance.now());
    this.#mesh = mesh;
    for (const command of commands) {
      if (command.kind === 'go') this.#configDigests.set(command.organ, configDigest(this.#host.home));
      else this.#carryOut(command);
    }
    this.#record();
    for (const command of commands) if (command.kind === 'go') this.#carryOut(command);

    clearTimeout(this.#timer);
    const sleepMs = Math.min(Math.max(1, nextTickMs(mesh) - performance.now()), LONGEST_SLEEP_MS);
    if (mesh.phase !== 'stopped') this.#timer = setTimeout(() => this.#handle({ kind: 'tick' }), sleepMs);
    this.#turns.emit('turn');
  }

  #carryOut(command: Command): void {
    const host = this.#host;
    const { organ } = command;
    const child = this.#children.get(organ);
    switch (command.kind) {
      case 'launch':
        return void this.#run(organ);
      case 'go':
        return child?.go();
      case 'check':
        return void this.#check(organ, child);
      case 'terminate':
        return terminate(child?.id);
      case 'kill':
        return kill(child?.id);
      case 'log':
        return log(host, organ, command.level, command.message);
      case 'announce': {
        const caller = asOrgan('body', host.home);
        // The call waits for as long as nerves is away, and supervision must not.
        host
          .call('nerves.publish', { event: command.event, payload: command.payload }, { caller })
          .catch((error) => {
            if (this.#mesh.phase === 'running')
              host.warn(`Could not publish ${command.event}: ${messageOf(error)}`);
          });
      }
    }
  }

  /** One life of an organ's process. */
  async #run(organ: string): Promise<void> {
    const live = async (): Promise<Failure> => {
      const child = launch(this.#host.home, organ);
      this.#children.set(organ, child);
      void child.ready.then(() => this.#handle({ kind: 'ready', organ }));
      return child.ended;
    };
    const failure = await live().catch((error) => failureOf(error, 'cannot_launch'));
    this.#children.delete(organ);
    this.#configDigests.delete(organ);
    this.#handle({ kind: 'exited', organ, failure: this.#host.secrets.redact(failure) });
  }

  async #check(organ: string, child: Launched | undefined): Promise<void> {
    const answer = await ask(this.#host.home, organ, 'GET /health', AbortSignal.timeout(CHECK_TIMEOUT_MS));
    if (this.#children.get(organ) !== child) return;
    const missedPings = readPulse(this.#host.home, organ, child?.id?.pid)?.misses;
    this.#handle({ kind: 'checked', organ, failure: answer ? answer.error : SILENCE, missedPings });
  }

  /** A write that fails is tried again at the next turn. */
  #record(): void {
    const mesh = this.#mesh;
    const record: MeshRecord = {
      body: this.#self,
      stop_ms: mesh.limits.stopMs,
      worker: this.#host.config().body.worker,
      organs: {},
    };
    for (const ward of mesh.wards) {
      record.organs[ward.name] = {
        process: this.#children.get(ward.name)?.id,
        state: stateOf(ward, mesh),
        restarts: restartsOf(ward),
        last_error: ward.lastError,
        config_digest: this.#configDigests.get(ward.name),
      };
    }
    const text = JSON.stringify(record);
    if (text === this.#recorded) return;
    try {
      writeMeshRecord(this.#host.home, record);
      this.#recorded = text;
    } catch (error) {
      this.#host.warn(messageOf(error));
    }
  }
}
