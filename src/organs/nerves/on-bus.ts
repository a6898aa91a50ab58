import type { NatsConnection } from '@nats-io/transport-node';
import { joinedUrls } from '../../platform/bus/address.ts';
import { onceElected } from '../../platform/bus/streams.ts';
import { newEvent } from '../../platform/events.ts';
import { homeFolder } from '../../platform/home.ts';
import type { Host, Organ } from '../../platform/host.ts';
import { usesPostgres } from '../../platform/hosts.ts';
import { eventCutoff } from '../../platform/pruning.ts';
import { discard, listDeadLetters, resend } from './dead-letters.ts';
import { Outbox } from './outbox.ts';
import { type Provision, provideStreams, refuseSharing, resetStrayConsumers } from './provision.ts';
import { endLeftover, launchServer } from './server.ts';
import { streamLog } from './stream-log.ts';
import { Tails } from './tail.ts';

/** Nerves in a mesh: it owns or joins a NATS server, and keeps the streams on it. */
export function onBus(host: Host, bus: () => Promise<NatsConnection>): Organ<'nerves'> {
  const outbox = new Outbox(homeFolder(host.home, 'data', 'nerves'));
  const tails = new Tails(host.clock);
  const { max_stream_mb, nats } = host.config().nerves;
  const replicas = nats.replicas ?? ((joinedUrls(host)?.length ?? 1) >= 3 ? 3 : 1);
  const provision: Provision = { maxStreamMb: max_stream_mb, replicas };
  const provide = async (): Promise<void> => provideStreams(await bus(), provision);
  let stopServer: (() => Promise<void>) | undefined;

  return {
    handlers: {
      'nerves.publish'(request, context) {
        const event = newEvent(host, 'nerves', request, context);
        const isNew = outbox.add(event);
        host.flagOutbox();
        return { id: event.id, duplicate: !isNew };
      },
      'nerves.tail': async (request, { signal }) =>
        tails.read(streamLog(await bus(), request.event), request, signal),
      'nerves.dead_letters': async ({ limit }) => listDeadLetters(await bus(), limit),
      'nerves.resend': async (choice) => ({ resent: await resend(await bus(), choice) }),
      'nerves.discard': async (choice) => ({ discarded: await discard(await bus(), choice) }),
      async 'nerves.prune'(request, { signal }) {
        const before = eventCutoff(host, request);
        return outbox.prune(before, await host.taken?.(), { dryRun: request.dry_run, signal });
      },
    },
    async start(fail) {
      await endLeftover(host);
      if (joinedUrls(host)) await refuseSharing(await bus());
      else stopServer = await launchServer(host, fail);
      if (usesPostgres(host))
        provision.description = await (await import('../../platform/sql/shared-store.ts')).installationOf(
          host,
        );
      await onceElected(host.clock, await bus(), async () => {
        await provide();
        await resetStrayConsumers(await bus());
      });
    },
    // A frozen server fails this, and a joined one that has lost its streams gets them back.
    health: provide,
    outbox: async (after, limit) => outbox.read(after, limit),
    close: async () => tails.end(),
    async dispose() {
      await stopServer?.();
      outbox.close();
    },
  };
}
