import { configFile } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { idFrom } from '../../../platform/ids.ts';
import { asOrgan } from '../../../platform/operator.ts';
import { stampOf } from '../../../platform/workflow-files.ts';
import { BUDGETS_CHANGED } from '../../../protocol/budgets.ts';

/** Gives a function that announces each save of config.toml once, which wakes the runs that wait for a budget. */
export function watchEdits(host: Host, signal: AbortSignal): () => Promise<void> {
  const context = { caller: asOrgan('heart', host.home), signal };
  let seen: string | undefined;
  return async () => {
    const stamp = stampOf(configFile(host.home));
    if (stamp === seen) return;
    // At the start nobody knows whether the file was saved, but the event's id makes it count once.
    const matters =
      seen !== undefined ||
      (await host.call('spine.runs', { status: 'waiting', limit: 1 }, context)).runs.length > 0;
    if (matters) await host.call('nerves.publish', { id: idFrom(stamp), event: BUDGETS_CHANGED }, context);
    seen = stamp;
  };
}
