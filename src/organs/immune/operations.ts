import { readBlocked } from '../../platform/blocked-commands.ts';
import type { Host, Organ } from '../../platform/host.ts';
import { backtest } from './backtest.ts';
import { checkUnderPolicy } from './check.ts';
import { seccompHandlers } from './profiles.ts';
import { scanHandlers } from './scan/handlers.ts';

export function createOrgan(host: Host): Organ<'immune'> {
  return {
    handlers: {
      'immune.check': (request, { caller }) => checkUnderPolicy(request, caller.cwd, host.home),
      'immune.backtest': (request, context) => backtest(host, request, context),
      'immune.blocked'({ limit }) {
        const commands = readBlocked(host.home);
        return { commands: commands.slice(0, limit), more: commands.length > limit };
      },
      ...seccompHandlers(host),
      ...scanHandlers(host),
    },
  };
}
