import type { Host } from '../../../platform/host.ts';
import { isMeshUp, livingServe } from '../../../platform/mesh-record.ts';
import { retentionOf } from '../../../platform/pruning.ts';
import { nextUpkeep } from '../../../platform/upkeep-schedule.ts';
import type { Output } from '../../../protocol/catalog.ts';
import type { CallContext } from '../../../protocol/operation.ts';

export async function statusOf(host: Host, context: CallContext): Promise<Output<'heart.status'>> {
  const { total } = await host.call('heart.usage', { lookback_days: 1 }, context);
  const { breakers } = await host.call('heart.breakers', {}, context);
  const keepsTime = isMeshUp(host.home) || livingServe(host.home);
  const next = keepsTime ? nextUpkeep(host, host.clock.now()) : undefined;
  return {
    spent_today_usd: total.usd,
    open_breakers: breakers.filter(({ opened_at }) => opened_at).map(({ name }) => name),
    next_clean_up_at: next === undefined ? null : new Date(next).toISOString(),
    retention: retentionOf(host, {}),
  };
}
