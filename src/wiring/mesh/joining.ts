import { joinedUrls } from '../../platform/bus/address.ts';
import type { Bus } from '../../platform/bus/bus.ts';
import { callRoll } from '../../platform/bus/presence.ts';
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
  const hosts = await callRoll(await bus.connection());
  const [namesake, main] = [hostName(host), MAIN].map((wanted) => hosts.find(({ name }) => name === wanted));
  if (namesake)
    refuse(
      `A worker named ${namesake.name} is up already, on ${namesake.machine}`,
      'Give each its own name in [body] worker.',
    );
  const installation = await installationOf(host);
  if (!main) host.warn('The main host does not answer. Until it does, what needs it waits.');
  else if (main.installation !== installation)
    refuse(`The main host, ${main.machine}, uses another database`, 'Give [database] url the same as there.');
}
