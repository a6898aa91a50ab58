import type { Host } from '../../../platform/host.ts';
import type { HandlersOf } from '../../../protocol/catalog.ts';
import type { scanOperations } from '../../../protocol/scan.ts';

/** Each loads on first use, since the guard shares this organ and must start quickly. */
export function scanHandlers(host: Host): HandlersOf<keyof typeof scanOperations> {
  return {
    async 'immune.lockfiles'({ path }, { caller }) {
      const { hashLockfiles, openProject } = await import('./project.ts');
      return { lockfiles: hashLockfiles(openProject(path, caller)) };
    },
    'immune.deps': async ({ path }, { caller }) =>
      (await import('./inventory.ts')).listPackages(path, caller),
    'immune.scan': async (request, context) => (await import('./scan.ts')).scan(host, request, context),
    'immune.prune': async ({ dry_run }, { signal }) =>
      (await import('./cache.ts')).pruneCache(host, { dryRun: dry_run, signal }),
  };
}
