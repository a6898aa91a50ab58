import { Bus } from '../../platform/bus/bus.ts';
import { hostName } from '../../platform/hosts.ts';
import { isMeshUp, readMeshRecord } from '../../platform/mesh-record.ts';
import { operations, organOf } from '../../protocol/catalog.ts';
import { hostAway, MAIN } from '../../protocol/cluster.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { formatDuration } from '../../protocol/units.ts';
import { type Hosted, hostOrgans, type Options, type Place } from '../hosting.ts';
import { hostFor } from '../routing.ts';
import { Calls, type Patience } from './calls.ts';
import { ABANDONED_MS } from './wire.ts';

/** Longer than body takes to notice a frozen organ and replace it. */
const PATIENCE_MS = 60_000;
/** The gap that `autonomic restart` may leave between two meshes. */
const RESTART_MS = 3000;
const WORTH_SAYING_MS = 5000;

/** For a caller that a person or a program waits on. An organ, in contrast, waits for as long as it takes. */
function limitedPatience({ host }: Hosted): Patience {
  let [saidAt, askedAt, upAt] = [0, 0, 0];
  const cause = (organ: string, silentMs: number): string | undefined => {
    const now = host.clock.now();
    // After a time without trouble, we know only that the mesh was up until just now.
    if (isMeshUp(host.home) || now - askedAt > RESTART_MS) upAt = now;
    askedAt = now;
    if (now - upAt > RESTART_MS) return 'The mesh has stopped';
    if (silentMs > PATIENCE_MS) return `${organ} has not answered for ${formatDuration(PATIENCE_MS)}`;
    if (silentMs > WORTH_SAYING_MS && now - saidAt > PATIENCE_MS) {
      saidAt = now;
      host.warn(`Waiting for ${organ}, which does not answer. See: autonomic status`);
    }
    return undefined;
  };
  return ({ organ, silentMs }) => {
    const message = cause(organ, silentMs);
    return message
      ? new AutonomicError('unavailable', message, { hint: 'See: autonomic status' })
      : undefined;
  };
}

/** Nobody here restarts what is on another host. Work that may have begun there is given the time to be abandoned. */
function afar(host: string): Patience {
  return ({ organ, silentMs, isRepeatable }) =>
    silentMs > (isRepeatable ? WORTH_SAYING_MS : 1.5 * ABANDONED_MS)
      ? hostAway(`${organ} on the host ${host} does not answer`, 'See which hosts do: autonomic hosts')
      : undefined;
}

/** Hosts the organs that `place` starts, and forwards calls for the others. With none, it is a mere client. */
export function joinMesh(options: Options, place: Omit<Place, 'mode'>): { hosted: Hosted; bus: Bus } {
  const [own] = place.starts;
  const hosted = hostOrgans(options, {
    ...place,
    mode: own ? 'mesh' : 'command',
    bus: () => bus.connection(),
    forward(name, input, context) {
      const site = hostFor(name, context, here());
      const isOurs = site === here() && (organOf(name) === own || operations.get(name)?.local);
      return isOurs
        ? undefined
        : calls.call(name, input, { ...context, site }, site === here() ? patience : afar(site));
    },
    ping: (organ) => calls.ping(organ),
    onClose: () => calls.close(),
    afterDispose: () => bus.close(),
  });
  const bus = new Bus(hosted.host, own ?? 'client');
  const calls = new Calls(hosted.host, bus);
  const patience = own && own !== 'body' ? () => undefined : limitedPatience(hosted);
  // A client goes by the record, so that a mesh stays within reach while config.toml is being edited.
  const recorded = own ? undefined : (readMeshRecord(hosted.host.home)?.worker ?? MAIN);
  const here = (): string => recorded ?? hostName(hosted.host);
  return { hosted, bus };
}
