import { joinedUrls } from '../../platform/bus/address.ts';
import type { Bus } from '../../platform/bus/bus.ts';
import { callRoll } from '../../platform/bus/presence.ts';
import { manage, onceElected } from '../../platform/bus/streams.ts';
import { SUBJECTS } from '../../platform/bus/subjects.ts';
import type { Host } from '../../platform/host.ts';
import { hostName } from '../../platform/hosts.ts';
import { installationOf } from '../../platform/sql/shared-store.ts';
import { MAIN } from '../../protocol/cluster.ts';
import { AutonomicError } from '../../protocol/errors.ts';

/** Before a worker takes a call or an event. A namesake would answer its calls, and a wrong database swallow events. */
export async function checkWorker(host: Host, bus: Bus): Promise<void> {
  const refuse = (message: string, hint: string): never => {
    throw new AutonomicError('invalid_config', message, { hint });
  };
  if (!joinedUrls(host))
    refuse("A worker's mesh needs [nerves.nats] url", 'Give it the same as on the main host.');
  const nats = await bus.connection();
  const hosts = await callRoll(nats);
  const namesake = hosts.find(({ name }) => name === hostName(host));
  if (namesake)
    refuse(
      `A worker named ${namesake.name} is up already, on ${namesake.machine}`,
      'Give each its own name in [body] worker.',
    );
  const [events] = await onceElected(host.clock, nats, async () =>
    (await manage(nats)).streams.list(SUBJECTS.event('>')).next(),
  );
  if (!events) refuse('No main host has used this NATS account', 'Start the main host first.');
  if (events?.config.description !== (await installationOf(host)))
    refuse('The main host uses another database', 'Give [database] url the same as there.');
  if (!hosts.some(({ name }) => name === MAIN))
    host.warn('The main host does not answer. Until it does, what needs it waits.');
}
