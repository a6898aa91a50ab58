import type { NatsConnection } from '@nats-io/transport-node';
import { joinedUrls } from '../../platform/bus/address.ts';
import type { Bus } from '../../platform/bus/bus.ts';
import { answerRollCall, callRoll } from '../../platform/bus/presence.ts';
import { manage, onceElected } from '../../platform/bus/streams.ts';
import { SUBJECTS } from '../../platform/bus/subjects.ts';
import type { Host } from '../../platform/host.ts';
import { hostName } from '../../platform/hosts.ts';
import { installationOf } from '../../platform/sql/shared-store.ts';
import { MAIN } from '../../protocol/cluster.ts';
import { AutonomicError } from '../../protocol/errors.ts';

function refuse(message: string, hint: string): never {
  throw new AutonomicError('invalid_config', message, { hint });
}

/** The id of the database, as the main host noted it on the stream of events. */
async function notedInstallation({ clock }: Host, nats: NatsConnection): Promise<string | undefined> {
  const [events] = await onceElected(clock, nats, async () =>
    (await manage(nats)).streams.list(SUBJECTS.event('>')).next(),
  );
  if (!events) refuse('No main host has used this NATS account', 'Start the main host first.');
  return events.config.description;
}

/** Before a worker takes a call or an event. A namesake would answer its calls, and a wrong database swallow events. */
export async function checkWorker(host: Host, bus: Bus): Promise<void> {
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
  // Any host that is up can say. JetStream may not for most of a minute, while it elects leaders after a partition.
  const main = hosts.find(({ name }) => name === MAIN);
  const witness = main ?? hosts[0];
  const installation = witness ? witness.installation : await notedInstallation(host, nats);
  if (installation !== (await installationOf(host)))
    refuse('The main host uses another database', 'Give [database] url the same as there.');
  if (!main) host.warn('The main host does not answer. Until it does, what needs it waits.');
}

/** Has this host answer roll calls from now on. */
export async function joinRoll(host: Host, bus: Bus): Promise<void> {
  const installation = await installationOf(host);
  void bus.keep('answer roll calls', (nats) => answerRollCall(nats, hostName(host), installation));
}
