import { packagesAround, projectOf } from '../../platform/project.ts';
import type { Scope } from './core/items.ts';

export const GLOBAL: Scope = { scope: 'global', scopeKey: '' };

/**
 * What holds in a folder: the global scope, its project, and the packages of the project that it lies in, nearest
 * first. Last come the same under the project's path, for what was stored before it had a remote.
 */
export function scopesOf(cwd: string): Scope[] {
  const project = projectOf(cwd);
  const packages = packagesAround(cwd, project);
  const under = (scopeKey: string): Scope[] => [
    { scope: 'project', scopeKey },
    ...packages.map((path): Scope => ({ scope: 'package', scopeKey: `${scopeKey}#${path}` })),
  ];
  return [GLOBAL, ...[...new Set([project.key, project.pathKey])].flatMap(under)];
}
