import type { Host } from '../../platform/host.ts';
import { priceOf, type Tokens, tariffOf } from '../../platform/models/usage.ts';
import type { HandlersOf, Output, Request } from '../../protocol/catalog.ts';
import { DAY_MS } from '../../protocol/upkeep.ts';
import { accountsIn, chargeFor, type LedgerBudgets, standingsOf } from './budgets.ts';
import type { Owner } from './core/accounts.ts';
import { standingCaps } from './core/caps.ts';
import { type Balance, BURN_DAYS, GROUPINGS, type Sums, usageReport } from './core/report.ts';
import type { Ledger } from './ledger.ts';

async function sumsSince(ledger: Ledger, sinceMs: number): Promise<Sums> {
  const sums = await Promise.all(GROUPINGS.map(async (by) => [by, await ledger.sums(by, sinceMs)]));
  return Object.fromEntries(sums);
}

/** What a call cost that was made elsewhere, by the price of the entry for that model, or else the listed one. */
async function usdOf(
  host: Host,
  request: Request<'heart.record_usage'>,
  tokens: Tokens,
): Promise<number | null> {
  const { model, provider } = request;
  const [, entry] =
    Object.entries(host.config().models).find(([name, entry]) => [name, entry.model].includes(model)) ?? [];
  return priceOf(
    tokens,
    entry ? tariffOf(entry) : { model, seller: { providerId: provider } },
    host.clock.now(),
  );
}

export function usageHandlers(
  host: Host,
  ledger: Ledger,
  budgets: LedgerBudgets,
  balances: () => Promise<Balance[]>,
): HandlersOf<'heart.usage' | 'heart.record_usage'> {
  return {
    async 'heart.usage'({ lookback_days }): Promise<Output<'heart.usage'>> {
      await budgets.chargeLost();
      const [now, { heart }] = [host.clock.now(), host.latestConfig()];
      const startOf = (days: number): number => (Math.floor(now / DAY_MS) - days + 1) * DAY_MS;
      const owners: Owner[] = [
        { kind: 'all' },
        ...Object.keys(heart.workflows).map((name) => ({ kind: 'workflow', name }) as const),
        ...Object.keys(heart.agents).map((name) => ({ kind: 'agent', name }) as const),
      ];
      const caps = owners
        .flatMap((owner) => standingCaps(heart, owner, now))
        .filter(({ account }) => account);
      const shown = await sumsSince(ledger, startOf(lookback_days));
      return usageReport({
        now,
        since: startOf(lookback_days),
        shown,
        recent: lookback_days === BURN_DAYS ? shown : await sumsSince(ledger, startOf(BURN_DAYS)),
        standings: standingsOf(caps, await ledger.books(accountsIn(caps))),
        balances: await balances(),
      });
    },
    async 'heart.record_usage'(request, context) {
      const { organ, model, prompt_tokens: input_tokens, completion_tokens: output_tokens } = request;
      const tokens = { input_tokens, output_tokens, cache_read_tokens: 0, cache_write_tokens: 0 };
      const usd = request.usd ?? (await usdOf(host, request, tokens));
      const call = { model: host.secrets.redact(model), usage: { ...tokens, usd }, ms: 0 };
      const charge = chargeFor(
        { agent: host.secrets.redact(organ) },
        call,
        host.clock.now(),
        request.id ?? context.id,
      );
      return { id: charge.id, usd, duplicate: !(await ledger.record(charge)) };
    },
  };
}
