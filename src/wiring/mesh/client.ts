import { Bus } from '../../platform/bus/bus.ts';
import { isMeshUp } from '../../platform/mesh-record.ts';
import { operations, organOf } from '../../protocol/catalog.ts';
import { formatDuration } from '../../protocol/duration.ts';
import { type Hosted, hostOrgans, type Options, type Place } from '../hosting.ts';
import { Calls, type Patience } from './calls.ts';

/** Longer than body takes to notice a frozen organ and replace it. */
const PATIENCE_MS = 60_000;
const WORTH_SAYING_MS = 3000;

/** For a caller that a person or a program waits on. An organ, in contrast, waits for as long as it takes. */
function limitedPatience({ host }: Hosted): Patience {
  let saidAt = 0;
  return (organ, silentMs) => {
    if (!isMeshUp(host.home)) return 'The mesh has stopped';
    if (silentMs > PATIENCE_MS) return `${organ} has not answered for ${formatDuration(PATIENCE_MS)}`;
    if (silentMs > WORTH_SAYING_MS && host.clock.now() - saidAt > PATIENCE_MS) {
      saidAt = host.clock.now();
      host.warn(`Waiting for ${organ}, which does not answer. See: autonomic status`);
    }
    return undefined;
  };
}

/** Hosts the organs that `place` starts, and forwards calls for the others. With none, it is a mere client. */
export function joinMesh(options: Options, place: Omit<Place, 'mode'>): { hosted: Hosted; bus: Bus } {
  const [own] = place.starts;
  const hosted = hostOrgans(options, {
    ...place,
    mode: own ? 'mesh' : 'command',
    bus: () => bus.connection(),
    forward: (name, input, context) =>
      organOf(name) === own || operations.get(name)?.local ? undefined : calls.call(name, input, context),
    onClose: () => calls.close(),
    afterDispose: () => bus.close(),
  });
  const bus = new Bus(hosted.host, own ?? 'client');
  const calls = new Calls(
    hosted.host,
    bus,
    own && own !== 'body' ? () => undefined : limitedPatience(hosted),
  );
  return { hosted, bus };
}
