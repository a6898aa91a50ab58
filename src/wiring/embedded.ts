import { ORGAN_NAMES, type OrganName } from '../protocol/catalog.ts';
import { hostOrgans, type Options, type Resident, type Wiring } from './hosting.ts';

/** All organs in this process, each loaded when it is first called. */
export function openEmbedded(options: Options): Wiring {
  return hostOrgans(options, { mode: 'command', starts: [] });
}

/** The same in a process that stays, where the given organs also keep their timers and triggers. */
export function openServed(options: Options, starts: readonly OrganName[] = ORGAN_NAMES): Resident {
  return hostOrgans(options, { mode: 'serve', starts });
}
