import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AutonomicError, type Failure, messageOf } from '../protocol/errors.ts';
import { errorCode } from './files.ts';
import { fateOf, type ProcessId } from './processes.ts';

const VERSION = 1;

export interface OrganRecord {
  /** It leads a process group of its own. Absent between an exit and the relaunch. */
  process?: ProcessId;
  /** What body last knew. */
  state: 'starting' | 'healthy' | 'stopping' | 'restarting' | 'crash_loop' | 'stopped';
  restarts: number;
  last_error?: Failure;
}

/** The processes of a mesh, kept so that they can be found and ended without body. */
export interface MeshRecord {
  body: ProcessId;
  /** How long an organ may take to stop. It is here since config.toml may be broken by then. */
  stop_ms: number;
  organs: Record<string, OrganRecord>;
}

const recordFile = (home: string): string => join(home, 'run', 'mesh.json');

export function readMeshRecord(home: string): MeshRecord | undefined {
  let record: (MeshRecord & { version: number }) | null;
  try {
    record = JSON.parse(readFileSync(recordFile(home), 'utf8'));
  } catch (error) {
    // Only a power cut tears the file, and no process outlives that.
    if (error instanceof SyntaxError || /^(ENOENT|ENOTDIR)$/.test(errorCode(error) ?? '')) return undefined;
    throw new AutonomicError('storage', `Cannot read ${recordFile(home)}: ${messageOf(error)}`);
  }
  if (record && record.version > VERSION) {
    const message = `${recordFile(home)} has format ${record.version}, and this version of Autonomic reads up to ${VERSION}`;
    throw new AutonomicError('newer_format', message, {
      hint: 'Stop the mesh with the version that started it, or upgrade Autonomic.',
    });
  }
  return record?.version === VERSION ? record : undefined;
}

/** Only for the holder of the mesh's lock. A write that fails leaves the last good record. */
export function writeMeshRecord(home: string, record: MeshRecord): void {
  const file = recordFile(home);
  try {
    writeFileSync(`${file}.new`, JSON.stringify({ ...record, version: VERSION }), { mode: 0o600 });
    renameSync(`${file}.new`, file);
  } catch (error) {
    throw new AutonomicError('storage', `Cannot write ${file}: ${messageOf(error)}`, {
      hint: 'Check the space, quota and permissions there.',
    });
  }
}

export function removeMeshRecord(home: string): void {
  rmSync(recordFile(home), { force: true });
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
