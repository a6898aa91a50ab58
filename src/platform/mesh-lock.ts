import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { AutonomicError, messageOf } from '../protocol/errors.ts';
import { homeFolder } from './home.ts';

/**
 * Takes the right to launch and end the processes of a home, and returns what gives it up. `undefined` if another
 * process has it. It is an open SQLite transaction, which the system ends with its process however that ends.
 */
export function lockMesh(home: string): (() => void) | undefined {
  const file = join(homeFolder(home, 'run'), 'mesh.lock');
  let lock: InstanceType<typeof DatabaseSync> | undefined;
  try {
    lock = new DatabaseSync(file, { timeout: 50 });
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    return () => lock?.close();
  } catch (error) {
    lock?.close();
    if (messageOf(error) === 'database is locked') return undefined;
    throw new AutonomicError('storage', `Cannot lock ${file}: ${messageOf(error)}`, {
      hint: 'Check the space, quota and permissions there.',
    });
  }
}

/** Takes the lock for the life of this process, as body and a whole `serve` do. */
export function holdHome(home: string): void {
  const unlock = lockMesh(home);
  if (!unlock) {
    throw new AutonomicError('already_running', `The mesh of ${home} is running already`, {
      hint: 'See it with autonomic status, or end it with autonomic stop.',
    });
  }
  // The system would free it too, but until then this keeps it from the garbage collector.
  process.on('exit', unlock);
}
