import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Host, Organ } from '../../platform/host.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { type EventLog, Tails } from './tail.ts';

/** With no bus, the journal takes each event as it is published, and is the log of them all. */
function onJournal(host: Host): Organ<'nerves'> {
  const tails = new Tails(host.clock);
  const needsMesh = (): never => {
    throw new AutonomicError('unavailable', 'Dead letters are kept on the bus, and no mesh is up', {
      hint: 'Start it: autonomic start',
    });
  };
  return {
    handlers: {
      async 'nerves.publish'(request, context) {
        const caller = { organ: 'nerves', ...context.caller };
        const { id, duplicate } = await host.call('spine.emit', request, { ...context, caller });
        return { id, duplicate };
      },
      'nerves.tail'(request, { caller, signal }) {
        const log: EventLog = (from) => host.call('spine.events', { ...from, limit: 500 }, { caller });
        return tails.read(log, request, signal);
      },
      'nerves.dead_letters': needsMesh,
      'nerves.resend': needsMesh,
      'nerves.discard': needsMesh,
      'nerves.prune': () => ({
        removed: [],
        notes: existsSync(join(host.home, 'data/nerves/outbox.db'))
          ? ['Its outbox is pruned only in a mesh, where it can tell what the organs have taken']
          : [],
      }),
    },
    close: async () => tails.end(),
  };
}

export async function createOrgan(host: Host): Promise<Organ<'nerves'>> {
  return host.bus ? (await import('./on-bus.ts')).onBus(host, host.bus) : onJournal(host);
}
