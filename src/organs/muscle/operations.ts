import { either } from '../../platform/clock.ts';
import type { Host, Organ } from '../../platform/host.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { exec } from './exec.ts';
import { Fences } from './fences.ts';
import { microvmHandlers } from './firecracker/handlers.ts';
import { awaitOrphans, stopRecorded } from './records.ts';
import { Standby } from './standby.ts';

interface Command {
  halt: AbortController;
  /** Its run, for as long as it has not started, and so has no record by which to stop it. */
  unrecordedIn?: string;
}

export function createOrgan(host: Host): Organ<'muscle'> {
  const running = new Map<Promise<unknown>, Command>();
  const standby = new Standby();
  const fences = new Fences();

  async function end(reason: AutonomicError, run?: string): Promise<void> {
    const ending = [...running].filter(([, { unrecordedIn }]) => run === undefined || unrecordedIn === run);
    for (const [, { halt }] of ending) halt.abort(reason);
    await Promise.allSettled(ending.map(([result]) => result));
  }

  return {
    handlers: {
      'muscle.exec'(request, { caller, signal, leaseEnd }) {
        if (fences.isStale(caller.run, caller))
          throw new AutonomicError('fenced', 'Another runner has taken the run over');
        const halt = new AbortController();
        const ending = either(signal, halt.signal);
        const command: Command = { halt, unrecordedIn: caller.run };
        const result = exec(host, standby, request, { caller, signal: ending, leaseEnd }, () => {
          command.unrecordedIn = undefined;
        });
        running.set(result, command);
        return result.finally(() => running.delete(result));
      },
      async 'muscle.stop'({ run }, { caller }) {
        const reason = new AutonomicError('stopped', 'The command was stopped before it started');
        const stop = async (): Promise<number> =>
          (await Promise.all([end(reason, run), stopRecorded(host, run)]))[1];
        return { stopped: await fences.raise(run, caller, stop) };
      },
      ...microvmHandlers(host),
    },
    start: () => awaitOrphans(host),
    async drain() {
      // Beside a spine that drains too, new commands may still come.
      while (running.size > 0) await Promise.allSettled(running.keys());
    },
    async close() {
      await end(new AutonomicError('closed', 'The command was ended by close()'));
      await standby.close();
    },
  };
}
