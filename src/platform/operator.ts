import { userInfo } from 'node:os';
import type { OrganName } from '../protocol/catalog.ts';
import type { Caller } from '../protocol/operation.ts';

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has a number and no name.
    return `uid ${process.getuid?.()}`;
  }
}

/** The person who runs this process. */
export function operator(via: Caller['via']): Caller {
  return { kind: 'operator', name: userName(), via, cwd: process.cwd() };
}

export function asOrgan(organ: OrganName, cwd: string, run?: string): Caller {
  return { kind: 'operator', name: organ, via: 'workflow', organ, cwd, run };
}
