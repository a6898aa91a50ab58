import type { Host, Organ } from '../../platform/host.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { exec } from './exec.ts';
import { microvmHandlers } from './firecracker/handlers.ts';
import { awaitOrphans, stopRecorded } from './records.ts';
import { Standby } from './standby.ts';

export function createOrgan(host: Host): Organ<'muscle'> {
  const running = new Map<Promise<unknown>, { halt: AbortController; run?: string }>();
  const standby = new Standby();

  async function end(reason: AutonomicError, only?: string): Promise<void> {
    const ending = [...running].filter(([, { run }]) => only === undefined || run === only);
    for (const [, { halt }] of ending) halt.abort(reason);
    await Promise.allSettled(ending.map(([result]) => result));
  }

  return {
    handlers: {
      'muscle.exec'(request, { caller, signal }) {
        const halt = new AbortController();
        const either = signal ? AbortSignal.any([signal, halt.signal]) : halt.signal;
        const result = exec(host, standby, request, { caller, signal: either });
        running.set(result, { halt, run: caller.run });
        return result.finally(() => running.delete(result));
      },
      async 'muscle.stop'({ run }) {
        // A command of a runner that died may still be with the guard, and so have no record yet.
        const ended = end(new AutonomicError('stopped', 'The command was stopped'), run);
        return { stopped: (await Promise.all([stopRecorded(host, run), ended]))[0] };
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
