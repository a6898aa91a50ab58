import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../protocol/paths.ts';
import { rootOf } from '../protocol/runs.ts';
import { homeFolder } from './home.ts';
import type { Host } from './host.ts';
import { readStored, writeStored } from './stored-json.ts';

// What a restore leaves for the spine: where the home used to be, and an empty file for each run that is on hold.

const VERSION = 1;
const FOLDER = 'data/spine/restored';

export const ON_HOLD = {
  code: 'restored',
  message: 'The run comes from a backup, and the original may have done this step since',
  hint: 'If it did not, resume the run. If it did, cancel it',
};

const holdOf = (home: string, run: string): string =>
  join(home, FOLDER, `held-${encodeURIComponent(rootOf(run))}`);

/** None unless the home was restored. */
function readFormerHomes(home: string): string[] {
  const file = join(home, FOLDER, 'homes.json');
  return existsSync(file) ? (readStored(file, VERSION, 'Restore the home again.').homes as string[]) : [];
}

export function noteRestoration(home: string, formerHome: string, unfinished: readonly string[]): void {
  const folder = homeFolder(home, FOLDER);
  for (const run of unfinished) writeFileSync(holdOf(home, run), '');
  writeStored(join(folder, 'homes.json'), VERSION, {
    homes: [...new Set([...readFormerHomes(home), formerHome])],
  });
}

/** Read once, since no restore happens under an open journal. */
const known = new WeakMap<Host, string[]>();

function formerHomes(host: Host): string[] {
  if (!known.has(host)) known.set(host, readFormerHomes(host.home));
  return known.get(host) ?? [];
}

export const isOnHold = (host: Host, run: string): boolean =>
  formerHomes(host).length > 0 && existsSync(holdOf(host.home, run));

/** A person has looked at the run, and told it to go on. */
export const liftHold = (host: Host, run: string): void => rmSync(holdOf(host.home, run), { force: true });

/** A run's record keeps the path that its workspace had. This is where that is now. */
export function relocated(host: Host, path: string): string {
  const former = formerHomes(host).find(
    (home) => isWithin(path, join(home, 'data')) || isWithin(path, join(home, 'work')),
  );
  return former ? host.home + path.slice(former.length) : path;
}
