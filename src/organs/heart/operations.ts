import type { Host, Organ } from '../../platform/host.ts';
import { isWorker } from '../../platform/hosts.ts';
import { openShared } from '../../platform/sql/shared-store.ts';
import { StoredBreakers } from './breakers.ts';
import { LedgerBudgets } from './budgets.ts';
import { Controller, homeostasisHandlers } from './controller.ts';
import { LEDGER } from './ledger-schema.ts';
import { remoteAdvisor } from './remote-advisor.ts';
import { SqlLedger } from './sql-ledger.ts';
import type { Upkeep } from './upkeep/upkeep.ts';
import { usageHandlers } from './usage.ts';
import { Vitals } from './vitals.ts';

export function createOrgan(host: Host): Organ<'heart'> {
  const ledger = new SqlLedger(() => openShared(host, LEDGER));
  const vitals = new Vitals(host);
  const budgets = new LedgerBudgets(host, ledger);
  const breakers = new StoredBreakers(host, vitals);
  const controller = new Controller(host, vitals, ledger);
  let loading: Promise<Upkeep> | undefined;
  const upkeep = (): Promise<Upkeep> =>
    (loading ??= import('./upkeep/upkeep.ts').then(({ createUpkeep }) =>
      createUpkeep(host, { ledger, vitals, budgets, breakers, controller }),
    ));
  return {
    governor: {
      budgets,
      breakers,
      get advisor() {
        return isWorker(host) ? remoteAdvisor(host) : controller;
      },
    },
    handlers: {
      ...breakers.handlers,
      ...usageHandlers(host, ledger, budgets, () => controller.balances()),
      ...homeostasisHandlers(host, controller),
      'heart.move': async ({ folder }) =>
        (await import('../../platform/sql/move.ts')).move(host, LEDGER, folder),
      'heart.status': async (_, context) => (await import('./upkeep/status.ts')).statusOf(host, context),
      'heart.gc': async (request, context) => (await upkeep()).handlers['heart.gc'](request, context),
      'heart.prune': async (request, context) => (await upkeep()).handlers['heart.prune'](request, context),
    },
    start: async () => (await upkeep()).start(),
    close: async () => (await loading)?.close(),
    async dispose() {
      vitals.close();
      await ledger.close();
    },
  };
}
