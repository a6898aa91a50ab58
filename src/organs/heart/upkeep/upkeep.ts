import { setTimeout as pause } from 'node:timers/promises';
import { either } from '../../../platform/clock.ts';
import { loadConfig } from '../../../platform/config.ts';
import type { Host } from '../../../platform/host.ts';
import { asOrgan } from '../../../platform/operator.ts';
import { cutoff, retentionOf } from '../../../platform/pruning.ts';
import type { HandlersOf } from '../../../protocol/catalog.ts';
import { AutonomicError, messageOf } from '../../../protocol/errors.ts';
import type { Breakers } from '../../../protocol/governor.ts';
import { type JsonObject, toJson } from '../../../protocol/json.ts';
import type { LedgerBudgets } from '../budgets.ts';
import type { Controller } from '../controller.ts';
import type { Ledger } from '../ledger.ts';
import type { Vitals } from '../vitals.ts';
import { watchEdits } from './edits.ts';
import { collect } from './gc.ts';
import { Pings } from './pings.ts';
import { Schedule } from './schedule.ts';

/** How soon heart looks again while the mesh starts. */
const SOON_MS = 1000;

interface Parts {
  ledger: Ledger;
  vitals: Vitals;
  budgets: LedgerBudgets;
  breakers: Breakers;
  controller: Controller;
}

export interface Upkeep {
  handlers: HandlersOf<'heart.gc' | 'heart.prune'>;
  start(): Promise<void>;
  close(): Promise<void>;
}

export function createUpkeep(host: Host, { ledger, vitals, budgets, breakers, controller }: Parts): Upkeep {
  const closing = new AbortController();
  const { signal: closed } = closing;
  let beating: Promise<void> | undefined;

  const handlers: Upkeep['handlers'] = {
    async 'heart.gc'(request, { caller, signal }) {
      // A process that is up keeps its earlier settings through a faulty edit, which may have been meant to keep more.
      if (host.mode !== 'command') loadConfig(host.home, host.secrets);
      const report = await collect(host, request, {
        caller,
        signal: either(signal, closed),
      });
      const hasNews = report.organs.some(
        ({ removed, error }) => error || removed.some(({ count }) => count > 0),
      );
      if (hasNews && !request.dry_run) {
        const payload = toJson({ retention: report.retention, organs: report.organs }) as JsonObject;
        await vitals.orElseWarn('announcing the clean-up', () =>
          vitals.change((_, announce) => announce('heart.pruned', payload)),
        );
      }
      return report;
    },
    async 'heart.prune'(request) {
      const before = cutoff(host, retentionOf(host, request).charges_days);
      // The controller learns of spending from the charges, so it must have seen them.
      await controller.catchUp();
      const removed = [
        { what: 'charges', count: await ledger.prune(before, request.dry_run) },
        { what: 'event ids and idle agents', count: await controller.prune(before, request.dry_run) },
      ];
      return { removed, notes: [] };
    },
  };

  function warnOf(what: string): (error: unknown) => undefined {
    return (error) => void (closed.aborted || host.warn(`Could not ${what}: ${messageOf(error)}`));
  }

  async function cleanUpIfDue(schedule: Schedule): Promise<void> {
    if (!schedule.isDue()) return;
    const caller = asOrgan('heart', host.home);
    const report = await host.call('heart.gc', {}, { caller }).catch(warnOf('clean up'));
    closed.throwIfAborted();
    for (const { organ, error } of report?.organs ?? [])
      if (error) host.warn(`Could not prune ${organ}: ${error.message}`);
    schedule.markDone();
  }

  /** One timer serves the pings, the schedule and the controller, so that an idle heart wakes once for them all. */
  async function beat(schedule: Schedule): Promise<void> {
    const pings = new Pings(host, breakers);
    const announceEdit = watchEdits(host, closed);
    let announcing: Promise<void> | undefined;
    let cleaning: Promise<void> | undefined;
    for (let waitMs = SOON_MS; await pause(waitMs, true, { signal: closed }).catch(() => false); ) {
      waitMs = host.latestConfig().heart.ping_secs * 1000;
      await budgets.chargeLost().catch(warnOf('charge the calls that were lost'));
      await controller.tick().catch(warnOf('look at the agents'));
      if ((await pings.round(waitMs).catch(warnOf('finish the pings'))) === false) {
        waitMs = SOON_MS;
        continue;
      }
      // These wait for other organs, which must not hold up the pings.
      announcing ??= vitals
        .publish()
        .then(announceEdit)
        .catch(warnOf('announce an edit of config.toml'))
        .finally(() => (announcing = undefined));
      cleaning ??= cleanUpIfDue(schedule)
        .catch(warnOf('clean up'))
        .finally(() => (cleaning = undefined));
    }
    await Promise.all([announcing, cleaning]);
  }

  return {
    handlers,
    async start() {
      beating = beat(new Schedule(host));
    },
    async close() {
      closing.abort(new AutonomicError('closed', 'Heart is shutting down'));
      await beating;
    },
  };
}
