import { hostName } from '../platform/hosts.ts';
import { ORGAN_NAMES, type OrganName } from '../protocol/catalog.ts';
import { hostAway } from '../protocol/cluster.ts';
import { hostOrgans, type Options, type Place, type Resident, type Wiring } from './hosting.ts';
import { hostFor, isEverywhere } from './routing.ts';

/** With no bus, a call cannot leave this host. */
function alone(options: Options, place: Omit<Place, 'forward'>): Resident {
  const hosted: Resident = hostOrgans(options, {
    ...place,
    forward(name, _, context) {
      // This much needs no sound config.toml, so that `doctor` can say what is wrong with it.
      if (context.site === undefined && isEverywhere(name)) return undefined;
      const here = hostName(hosted.host);
      const there = hostFor(name, context, here);
      if (there === here) return undefined;
      const hint = 'Only a mesh can reach it. Start one here with: autonomic start';
      throw hostAway(`${name} is for the host ${there}, and this is ${here}`, hint);
    },
  });
  return hosted;
}

/** All organs in this process, each loaded when it is first called. */
export function openEmbedded(options: Options): Wiring {
  return alone(options, { mode: 'command', starts: [] });
}

/** The same in a process that stays, where the given organs also keep their timers and triggers. */
export function openServed(options: Options, starts: readonly OrganName[] = ORGAN_NAMES): Resident {
  return alone(options, { mode: 'serve', starts });
}
