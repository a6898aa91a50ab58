import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../protocol/paths.ts';
import { homeFolder } from './home.ts';
import type { Host } from './host.ts';
import { readStored, writeStored } from './stored-json.ts';

// What a restore leaves for the spine: where the home used to be.

const VERSION = 1;
const FOLDER = 'data/spine/restored';

/** None unless the home was restored. */
function readFormerHomes(home: string): string[] {
  const file = join(home, FOLDER, 'homes.json');
  return existsSync(file) ? (readStored(file, VERSION, 'Restore the home again.').homes as string[]) : [];
}

export function noteRestoration(home: string, formerHome: string): void {
  const folder = homeFolder(home, FOLDER);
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

/** A run's record keeps the path that its workspace had. This is where that is now. */
export function relocated(host: Host, path: string): string {
  const former = formerHomes(host).find(
    (home) => isWithin(path, join(home, 'data')) || isWithin(path, join(home, 'work')),
  );
  return former ? host.home + path.slice(former.length) : path;
}
