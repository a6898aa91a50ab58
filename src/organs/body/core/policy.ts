import type { Failure } from '../../../protocol/errors.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { formatDuration } from '../../../protocol/units.ts';

// When to launch, check and end each organ. The supervisor tells it what happened, and does what it says.

const CHECK_EVERY_MS = 5000;
const MISSES_ALLOWED = 3;
/** Between SIGTERM and SIGKILL, besides any time to drain. */
export const GRACE_MS = 10_000;
/** An organ that has been healthy for this long starts its backoff afresh. */
const STEADY_MS = 30_000;
const CRASH_LOOP_FAILURES = 3;

export interface Ward {
  name: string;
  needs: readonly string[];
  /** `held`: its process loads, and does nothing until it is told to go. */
  phase: 'down' | 'held' | 'starting' | 'healthy' | 'ending';
  /** When its phase moves on by itself: the launch, the start's deadline, the next check or SIGKILL. */
  dueMs: number;
  /** The operator wants its process to end, for a restart or for good. */
  isLeaving: boolean;
  readyMs: number;
  misses: number;
  launches: number;
  /** How often it has failed since it was last steady. */
  failures: number;
  lastError?: Failure;
}

export interface Mesh {
  phase: 'starting' | 'running' | 'stopping' | 'stopped';
  limits: { startMs: number; stopMs: number; backoffMs: number; longestBackoffMs: number };
  startedMs: number;
  wards: Ward[];
  /** Why the start was given up. */
  failure?: Failure;
}

export type Event =
  | { kind: 'tick' | 'stop' }
  | { kind: 'restart'; organs: readonly string[] }
  | { kind: 'ready'; organ: string }
  /** `missedPings`: how many of heart's pings in a row it has missed while other organs answered. */
  | { kind: 'checked'; organ: string; failure?: Failure; missedPings?: number }
  /** Its whole process group is gone. */
  | { kind: 'exited'; organ: string; failure: Failure };

export type Command = { organ: string } & (
  | { kind: 'launch' | 'go' | 'check' | 'terminate' | 'kill' }
  | { kind: 'log'; level: 'info' | 'warning' | 'error'; message: string }
  | { kind: 'announce'; event: string; payload: JsonObject }
);

interface Turn {
  mesh: Mesh;
  nowMs: number;
  commands: Command[];
}

export function newMesh(
  organs: readonly Pick<Ward, 'name' | 'needs'>[],
  limits: Mesh['limits'],
  nowMs: number,
): Mesh {
  const counters = { readyMs: 0, misses: 0, launches: 0, failures: 0 };
  const wards = organs.map(
    ({ name, needs }): Ward => ({ name, needs, phase: 'down', dueMs: nowMs, isLeaving: false, ...counters }),
  );
  return { phase: 'starting', limits, startedMs: nowMs, wards };
}

export const restartsOf = (ward: Ward): number => Math.max(0, ward.launches - 1);
export const isCrashLooping = (ward: Ward): boolean => ward.failures >= CRASH_LOOP_FAILURES;

/** When the next `tick` is due. */
export function nextTickMs({ wards }: Mesh): number {
  return Math.min(...wards.map((ward) => ward.dueMs));
}

function enter(ward: Ward, phase: Ward['phase'], dueMs = Infinity): void {
  Object.assign(ward, { phase, dueMs });
}

function terminate({ nowMs, commands }: Turn, ward: Ward, graceMs: number): void {
  enter(ward, 'ending', nowMs + graceMs);
  commands.push({ kind: 'terminate', organ: ward.name });
}

function stop(mesh: Mesh): void {
  if (mesh.phase !== 'stopped') mesh.phase = 'stopping';
  for (const ward of mesh.wards) ward.isLeaving = true;
}

/** A mesh starts whole or not at all. Once it runs, no failure ends it. */
function blame({ mesh, commands }: Turn, ward: Ward, failure: Failure): void {
  ward.lastError = failure;
  ward.failures++;
  commands.push({ kind: 'log', organ: ward.name, level: 'error', message: failure.message });
  if (mesh.phase === 'starting') {
    mesh.failure = { ...failure, message: `${ward.name} could not start: ${failure.message}` };
    stop(mesh);
  } else if (ward.failures === CRASH_LOOP_FAILURES) announce(commands, ward, 'body.organ.crash_loop');
}

function announce(commands: Command[], ward: Ward, event: string): void {
  const payload = { organ: ward.name, restarts: restartsOf(ward), last_error: ward.lastError ?? null };
  commands.push({ kind: 'announce', organ: ward.name, event, payload });
}

/** All organs are checked on the same beat, so that body wakes once for them. */
function nextCheckMs({ mesh, nowMs }: Turn): number {
  return mesh.startedMs + (Math.floor((nowMs - mesh.startedMs) / CHECK_EVERY_MS) + 1) * CHECK_EVERY_MS;
}

function onReady(turn: Turn, ward: Ward): void {
  const { nowMs, commands } = turn;
  if (ward.phase !== 'starting') return;
  enter(ward, 'healthy', nextCheckMs(turn));
  Object.assign(ward, { readyMs: nowMs, misses: 0 });
  if (restartsOf(ward) > 0) announce(commands, ward, 'body.organ.restarted');
}

function onChecked(turn: Turn, ward: Ward, { failure, missedPings = 0 }: Event & { kind: 'checked' }): void {
  if (ward.phase !== 'healthy') return;
  if (!failure && missedPings >= MISSES_ALLOWED) {
    blame(turn, ward, {
      code: 'unresponsive',
      message: `Missed ${missedPings} pings: it is alive, but takes no calls`,
    });
    terminate(turn, ward, GRACE_MS);
  } else if (!failure) {
    ward.misses = 0;
    if (missedPings === 0 && turn.nowMs - ward.readyMs >= STEADY_MS) ward.failures = 0;
  } else if (++ward.misses < MISSES_ALLOWED) {
    const message = `Missed a health check: ${failure.message}`;
    turn.commands.push({ kind: 'log', organ: ward.name, level: 'warning', message });
  } else {
    blame(turn, ward, { ...failure, message: `Missed ${MISSES_ALLOWED} health checks: ${failure.message}` });
    terminate(turn, ward, GRACE_MS);
  }
}

function onExited(turn: Turn, ward: Ward, failure: Failure): void {
  if (ward.phase !== 'ending' && !ward.isLeaving) blame(turn, ward, failure);
  if (ward.isLeaving) return enter(ward, 'down');
  const { limits } = turn.mesh;
  const backoffMs = Math.min(limits.backoffMs * 2 ** (ward.failures - 1), limits.longestBackoffMs);
  enter(ward, 'down', turn.nowMs + backoffMs);
  const message = `Relaunching in ${formatDuration(backoffMs)}`;
  turn.commands.push({ kind: 'log', organ: ward.name, level: 'info', message });
}

function onDue(turn: Turn, ward: Ward): void {
  const { mesh, commands } = turn;
  const organ = ward.name;
  if (ward.phase === 'down') {
    enter(ward, 'held');
    ward.launches++;
    commands.push({ kind: 'launch', organ });
  } else if (ward.phase === 'starting') {
    blame(turn, ward, {
      code: 'timeout',
      message: `Not ready within ${formatDuration(mesh.limits.startMs)}`,
      hint: `See: autonomic logs ${organ}. To allow more time, raise [body] start_timeout_secs.`,
    });
    terminate(turn, ward, GRACE_MS);
  } else if (ward.phase === 'healthy') {
    ward.dueMs = nextCheckMs(turn);
    commands.push({ kind: 'check', organ });
  } else {
    ward.dueMs = Infinity;
    commands.push({ kind: 'log', organ, level: 'warning', message: 'Still there after SIGTERM, so killed' });
    commands.push({ kind: 'kill', organ });
  }
}

/** Ends those that are leaving, each after all that need it. When all have gone, a restart brings them back. */
function seeOff(turn: Turn): void {
  const { mesh, nowMs } = turn;
  const leaving = mesh.wards.filter((ward) => ward.isLeaving);
  const lingering = leaving.filter((ward) => ward.phase !== 'down');
  for (const ward of lingering) {
    if (ward.phase === 'ending' || lingering.some(({ needs }) => needs.includes(ward.name))) continue;
    terminate(turn, ward, ward.phase === 'healthy' ? mesh.limits.stopMs : GRACE_MS);
  }
  for (const ward of leaving) if (ward.phase === 'down') ward.dueMs = Infinity;
  if (lingering.length > 0) return;
  if (mesh.phase === 'stopping') mesh.phase = 'stopped';
  if (mesh.phase === 'stopped') return;
  for (const ward of leaving) Object.assign(ward, { isLeaving: false, failures: 0, dueMs: nowMs });
}

/** One in a crash loop is not waited for, since those that need it can still do a part of their job. */
function release({ mesh, nowMs, commands }: Turn): void {
  const awaited = mesh.wards.filter((ward) => ward.phase !== 'healthy' && !isCrashLooping(ward));
  for (const ward of mesh.wards) {
    if (ward.phase !== 'held' || ward.isLeaving) continue;
    if (awaited.some(({ name }) => ward.needs.includes(name))) continue;
    enter(ward, 'starting', (mesh.phase === 'starting' ? mesh.startedMs : nowMs) + mesh.limits.startMs);
    commands.push({ kind: 'go', organ: ward.name });
  }
}

export function supervise(before: Mesh, event: Event, nowMs: number): { mesh: Mesh; commands: Command[] } {
  const mesh = structuredClone(before);
  const turn: Turn = { mesh, nowMs, commands: [] };

  if (event.kind === 'stop') stop(mesh);
  for (const ward of mesh.wards) {
    if (event.kind === 'restart' && event.organs.includes(ward.name)) ward.isLeaving = true;
    if (!('organ' in event) || event.organ !== ward.name) continue;
    if (event.kind === 'ready') onReady(turn, ward);
    else if (event.kind === 'checked') onChecked(turn, ward, event);
    else onExited(turn, ward, event.failure);
  }

  seeOff(turn);
  for (const ward of mesh.wards) if (ward.dueMs <= nowMs) onDue(turn, ward);
  // A start that has just timed out makes all of them leave.
  seeOff(turn);
  release(turn);
  if (mesh.phase === 'starting' && mesh.wards.every((ward) => ward.phase === 'healthy'))
    mesh.phase = 'running';
  return { mesh, commands: turn.commands };
}
