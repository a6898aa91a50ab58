import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Serve } from '../protocol/body.ts';
import type { Failure } from '../protocol/errors.ts';
import { fateOf, identify, type ProcessId } from './processes.ts';
import { readRecord, writeRecord } from './run-records.ts';

export interface OrganRecord {
  /** It leads a process group of its own. Absent between an exit and the relaunch. */
  process?: ProcessId;
  /** What body last knew. */
  state: 'starting' | 'healthy' | 'stopping' | 'restarting' | 'crash_loop' | 'stopped';
  restarts: number;
  last_error?: Failure;
  /** Of the config that its process read. See stale-config.ts. */
  config_digest?: string;
}

/** The processes of a mesh, kept so that they can be found and ended without body. */
export interface MeshRecord {
  body: ProcessId;
  /** How long an organ may take to stop. It is here since config.toml may be broken by then. */
  stop_ms: number;
  /** Its name, if the mesh is a worker of another host's. */
  worker?: string;
  organs: Record<string, OrganRecord>;
}

/** A whole `autonomic serve`. It holds the mesh's lock, but is no mesh: commands beside it work by themselves. */
interface ServeRecord {
  process: ProcessId;
  url: string;
}

const meshFile = (home: string): string => join(home, 'run', 'mesh.json');
const serveFile = (home: string): string => join(home, 'run', 'serve.json');

export const readMeshRecord = (home: string): MeshRecord | undefined => readRecord(meshFile(home));
export const writeMeshRecord = (home: string, record: MeshRecord): void =>
  writeRecord(meshFile(home), record);
export const removeMeshRecord = (home: string): void => rmSync(meshFile(home), { force: true });

/** Puts this process on record as the home's `serve`, until it exits. */
export function recordServe(home: string, url: string): void {
  writeRecord(serveFile(home), { process: identify(process.pid), url });
  process.prependListener('exit', () => rmSync(serveFile(home), { force: true }));
}

export function livingServe(home: string): Serve | undefined {
  const record = readRecord<ServeRecord>(serveFile(home));
  return record && isAlive(record.process) ? { pid: record.process.pid, url: record.url } : undefined;
}

export function isAlive(id: ProcessId | undefined): id is ProcessId {
  return id !== undefined && fateOf(id) === 'alive';
}

/** Organs work on when body is killed, so any one process counts. */
export function isMeshUp(home: string): boolean {
  const record = readMeshRecord(home);
  if (!record) return false;
  return isAlive(record.body) || Object.values(record.organs).some((organ) => isAlive(organ.process));
}
