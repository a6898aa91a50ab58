import { existsSync, type Stats, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { errorCode, isFolder, realLocation } from '../../../platform/files.ts';
import { expandTilde, userHomes } from '../../../platform/home.ts';
import { folderOf, projectOf } from '../../../platform/project.ts';
import { SYSTEM_CREDENTIALS, USER_CREDENTIALS } from '../../../protocol/credentials.ts';
import { AutonomicError, messageOf } from '../../../protocol/errors.ts';
import type { Caller } from '../../../protocol/operation.ts';
import { type Bounds, barOn, barred } from '../core/files/access.ts';

/** They show other processes, and only look like files. */
const KERNEL_FOLDERS = ['/proc', '/sys', '/dev'];

/** The workspaces that Autonomic makes in its home. None holds a record. */
const OWN_WORKSPACE = /^(scratch|data\/spine\/workspaces\/[^/]+)(\/|$)/;

export function unreadable(given: string, error: unknown): AutonomicError {
  if (error instanceof AutonomicError) return error;
  return /^(ENOENT|ENOTDIR)$/.test(errorCode(error) ?? '')
    ? new AutonomicError('not_found', `There is no ${given}`, { hint: 'find_files looks for it by name.' })
    : new AutonomicError('invalid_file', `Cannot read ${given}: ${messageOf(error).split(',')[0]}`);
}

export interface Reach {
  current_working_directory?: string;
  allow_blocked_paths: boolean;
}

/** What one call may see. Every path is judged by where it really leads. */
export class Workspace {
  readonly bounds: Bounds;
  /** Where the paths of the request and of the answer start. */
  readonly #folder: string;

  constructor(home: string, caller: Caller, request: Reach) {
    this.#folder = folderOf(caller, request.current_working_directory);
    const credentials = userHomes().flatMap((user) => USER_CREDENTIALS.map((path) => join(user, path)));
    const workspace = caller.kind === 'operator' ? projectOf(this.#folder).root : realLocation(caller.cwd);
    const records = OWN_WORKSPACE.test(relative(realLocation(home), workspace)) ? [] : [home];
    this.bounds = {
      workspace,
      // A dotfile is often a link into a repository, and that may be the workspace.
      hidden: [...records, ...credentials, ...SYSTEM_CREDENTIALS, ...KERNEL_FOLDERS]
        .filter(existsSync)
        .map(realLocation),
      opensNoise: request.allow_blocked_paths,
    };
  }

  /** Throws unless it exists and is open to this call. What is closed does not show whether it exists. */
  find(given: string): { path: string; stats: Stats } {
    const path = realLocation(resolve(this.#folder, expandTilde(given)));
    const bar = barOn(path, isFolder(path), this.bounds);
    if (bar) throw barred(given, bar, this.bounds);
    try {
      return { path, stats: statSync(path) };
    } catch (error) {
      throw unreadable(given, error);
    }
  }

  /** What a link leads to, unless that is nothing, out of the workspace or private. */
  behind(link: string): Stats | undefined {
    if (!existsSync(link)) return undefined;
    const stats = statSync(link);
    const bar = barOn(realLocation(link), stats.isDirectory(), { ...this.bounds, opensNoise: true });
    return bar ? undefined : stats;
  }

  nameOf(path: string): string {
    return relative(this.#folder, path) || '.';
  }
}
