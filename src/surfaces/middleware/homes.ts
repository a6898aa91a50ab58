import { findHome } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { hostOrgans } from '../../wiring/hosting.ts';
import type { GovernOptions } from './options.ts';
import { RemoteController } from './remote.ts';

/** What all middleware on one home shares, so that a program may make one for every request. */
export interface Home {
  host: Host;
  isNewResult(key: string): boolean;
  remote(server: NonNullable<GovernOptions['controller']>): RemoteController;
}

const REMEMBERED = 10_000;

const homes = new Map<string, Home>();

/** Gives a test of whether a key is new, which remembers the latest keys only. */
function firstTimes(): (key: string) => boolean {
  const seen = new Set<string>();
  return (key) => {
    if (seen.has(key)) return false;
    seen.add(key);
    if (seen.size > REMEMBERED) seen.delete(seen.values().next().value as string);
    return true;
  };
}

function warn(message: string): void {
  process.emitWarning(message, 'AutonomicWarning');
}

/** It is never closed: every change is on the disk at once, and an open file keeps no process alive. */
function openHome(home: string): Home {
  const isNewWarning = firstTimes();
  const { host } = hostOrgans(
    { home, warn: (message) => isNewWarning(message) && warn(message) },
    { mode: 'command', starts: [] },
  );
  const remotes = new Map<string, RemoteController>();
  return {
    host,
    isNewResult: firstTimes(),
    remote({ url, token }) {
      const key = `${url} ${token}`;
      const remote = remotes.get(key) ?? new RemoteController({ ...host, warn }, url, token);
      remotes.set(key, remote);
      return remote;
    },
  };
}

export function sharedHome(given: string | undefined): Home {
  const path = findHome(given);
  const home = homes.get(path) ?? openHome(path);
  homes.set(path, home);
  return home;
}
