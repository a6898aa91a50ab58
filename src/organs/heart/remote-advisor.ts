import { unlessAborted, withDeadline } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { asOrgan } from '../../platform/operator.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Advisor } from '../../protocol/governor.ts';
import type { CallContext } from '../../protocol/operation.ts';

const PATIENCE_MS = 2000;

/** On a worker. Each agent has one state, which the main host's heart keeps. */
export function remoteAdvisor(host: Host): Advisor {
  const deadline = { ms: PATIENCE_MS, reason: new Error("The main host's heart does not answer") };
  const ask = <Result>(call: (context: CallContext) => Promise<Result>): Promise<Result | undefined> =>
    withDeadline(host.clock, deadline, (signal) =>
      unlessAborted(call({ caller: asOrgan('heart', host.home), signal }), signal),
    ).catch((error) => void host.warn(`Going on without homeostasis: ${messageOf(error)}`));
  return {
    profile: async (agent) =>
      (await ask((context) => host.call('heart.gating', { agent }, context)))?.profile,
    observe: async (agent, events) =>
      void (await ask((context) => host.call('heart.record', { agent, events: [...events] }, context))),
  };
}
