import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Serve } from '../protocol/body.ts';
import { AutonomicError, type Failure, messageOf } from '../protocol/errors.ts';
import { errorCode } from './files.ts';
import { fateOf, identify, type ProcessId } from './processes.ts';

const VERSION = 1;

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
  organs: Record<string, OrganRecord>;
}

/** A whole `autonomic serve`. It holds the mesh's lock, but is no mesh: commands beside it work by themselves. */
interface ServeRecord {
  process: ProcessId;
  url: string;
}

const meshFile = (home: string): string => join(home, 'run', 'mesh.json');
const serveFile = (home: string): string => join(home, 'run', 'serve.json');

function read<Content>(file: string): Content | undefined {
  let record: (Content & { version: number }) | null;
  try {
    record = JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    // Only a power cut tears the file, and no process outlives that.
    if (error instanceof SyntaxError || /^(ENOENT|ENOTDIR)$/.test(errorCode(error) ?? '')) return undefined;
    throw new AutonomicError('storage', `Cannot read ${file}: ${messageOf(error)}`);
  }
  if (record && record.version > VERSION) {
    const message = `${file} has format ${record.version}, and this version of Autonomic reads up to ${VERSION}`;
    throw new AutonomicError('newer_format', message, {
      hint: 'Stop the mesh with the version that started it, or upgrade Autonomic.',
    });
  }
  return record?.version === VERSION ? record : undefined;
}

/** Only for the holder of the mesh's lock. A write that fails leaves the last good record. */
function write(file: string, record: object): void {
  try {
    writeFileSync(`${file}.new`, JSON.stringify({ ...record, version: VERSION }), { mode: 0o600 });
    renameSync(`${file}.new`, file);
  } catch (error) {
    throw new AutonomicError('storage', `Cannot write ${file}: ${messageOf(error)}`, {
      hint: 'Check the space, quota and permissions there.',
    });
  }
}

export const readMeshRecord = (home: string): MeshRecord | undefined => read(meshFile(home));
export const writeMeshRecord = (home: string, record: MeshRecord): void => write(meshFile(home), record);
export const removeMeshRecord = (home: string): void => rmSync(meshFile(home), { force: true });

/** Puts this process on record as the home's `serve`, until it exits. */
export function recordServe(home: string, url: string): void {
  write(serveFile(home), { process: identify(process.pid), url });
  process.prependListener('exit', () => rmSync(serveFile(home), { force: true }));
}

export function livingServe(home: string): Serve | undefined {
  const record = read<ServeRecord>(serveFile(home));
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
