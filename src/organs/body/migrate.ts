import type { Host } from '../../platform/host.ts';
import { isMeshUp, livingServe } from '../../platform/mesh-record.ts';
import type { Output } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { CallContext } from '../../protocol/operation.ts';

/** Each store moves whole or not at all, so a move that was cut short is simply made again. */
export async function migrate(host: Host, context: CallContext): Promise<Output<'body.migrate'>> {
  if (isMeshUp(host.home) || livingServe(host.home)) {
    throw new AutonomicError('already_running', `${host.home} is in use, so nothing was moved`, {
      hint: 'End the mesh with `autonomic stop`, or end `autonomic serve`, and try again.',
    });
  }
  const journal = await host.call('spine.move', {}, context);
  const ledger = await host.call('heart.move', {}, context);
  return { moved: [...journal.moved, ...ledger.moved] };
}
