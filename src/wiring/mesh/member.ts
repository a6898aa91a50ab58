import type { NatsConnection } from '@nats-io/transport-node';
import { HEARTBEAT, SUBJECTS } from '../../platform/bus/subjects.ts';
import type { Host } from '../../platform/host.ts';
import { hostName, isWorker } from '../../platform/hosts.ts';
import { newId } from '../../platform/ids.ts';
import { readMeshRecord } from '../../platform/mesh-record.ts';
import { inRounds } from '../../platform/rounds.ts';
import type { OrganName } from '../../protocol/catalog.ts';
import { firstEvent } from '../../protocol/events.ts';
import type { Options, Resident } from '../hosting.ts';
import { Answers } from './answers.ts';
import { joinMesh } from './client.ts';
import { catchUp, consume } from './consumer.ts';
import { Relay } from './relay.ts';

const HEARTBEAT_MS = 30_000;

/** Until the connection ends. A heartbeat is worth nothing later, so it passes through no outbox. */
async function beat(host: Host, nats: NatsConnection, organ: OrganName): Promise<void> {
  const send = (): void => {
    const event = firstEvent(HEARTBEAT, newId(), organ, host.clock.now(), {
      organ,
      pid: process.pid,
      host: hostName(host),
    });
    if (!nats.isClosed()) nats.publish(SUBJECTS.heartbeat(organ), JSON.stringify(event));
  };
  send();
  const timer = setInterval(send, HEARTBEAT_MS);
  await nats.closed();
  clearInterval(timer);
}

/** Immune is the first of a worker's organs to start, and spine reads config.toml anew each time that it does. */
function mustCheck({ home }: Host, organ: OrganName): boolean {
  return (
    organ === 'spine' || (organ === 'immune' && readMeshRecord(home)?.organs.spine?.state === 'starting')
  );
}

/** One organ in this process, and the others over the bus. */
export function openMember(name: OrganName, options: Options): Resident {
  let relay: Relay | undefined;
  const stopping = new AbortController();
  const { hosted, bus } = joinMesh(options, {
    starts: [name],
    caughtUp: inRounds(() => catchUp(host, bus, name, stopping.signal)),
    taken: async () => relay?.taken(await bus.connection()),
    onOutbox: () => relay?.nudge(),
    onStop() {
      stopping.abort();
      answers.drain();
    },
    beforeDispose: async () => void (await Promise.all([answers.collected(), relay?.finish()])),
  });
  const { host } = hosted;
  const answers = new Answers(host, name);

  async function join(): Promise<void> {
    const organ = await hosted.organ(name);
    const [outbox, take] = [organ.outbox?.bind(organ), organ.consume?.bind(organ)];
    await new Promise<void>((serving) => bus.keep('answer calls', (nats) => answers.serve(nats, serving)));
    if (name === 'spine') await (await import('./joining.ts')).joinRoll(host, bus);
    // The hosts share the spine's outbox, and one relay keeps it in order.
    if (outbox && !isWorker(host)) {
      const relaying = new Relay(host.clock, name, outbox);
      relay = relaying;
      void bus.keep('relay events', (nats) => relaying.run(nats));
    }
    if (take)
      void bus.keep('take events', (nats) => consume(host, nats, name, take, stopping.signal, organ.heeds));
  }

  return {
    ...hosted,
    async start(fail) {
      if (isWorker(host) && mustCheck(host, name))
        await (await import('./joining.ts')).checkWorker(host, bus);
      await hosted.start(fail);
      void bus.keep('send heartbeats', (nats) => beat(host, nats, name));
      // Body is what brings the bus up, so it depends on none.
      if (name !== 'body') await join();
    },
  };
}
