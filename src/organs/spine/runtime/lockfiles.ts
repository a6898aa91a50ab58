import type { Host } from '../../../platform/host.ts';
import { relocated } from '../../../platform/restoration.ts';
import { failureOf, messageOf } from '../../../protocol/errors.ts';
import type { CallContext } from '../../../protocol/operation.ts';
import type { ScanResult } from '../../../protocol/scan.ts';
import type { RunStarted } from '../core/engine/entries.ts';
import { hostOf } from './placement.ts';
import { callerOf } from './starts.ts';

// With `osv_scan_enabled`, a run notes its workspace's lockfiles as it starts, and scans those that differ as it ends.

function contextOf(start: RunStarted, signal: AbortSignal): CallContext {
  return { caller: callerOf(start, 'spine'), site: hostOf(start), signal };
}

async function hashesIn(host: Host, start: RunStarted, signal: AbortSignal): Promise<Record<string, string>> {
  return (await host.call('immune.lockfiles', {}, contextOf(start, signal))).lockfiles;
}

export async function withLockfiles(host: Host, start: RunStarted, signal: AbortSignal): Promise<RunStarted> {
  if (!host.config().immune.osv_scan_enabled) return start;
  // A fresh workspace does not exist yet, so whatever it comes to hold is a change.
  return { ...start, lockfiles: await hashesIn(host, start, signal).catch(() => ({})) };
}

/** Never rejects. Gives nothing if no lockfile is new or changed, and `closed` if the scan is for the next runner. */
export async function scanChanges(
  host: Host,
  recorded: RunStarted,
  signal: AbortSignal,
): Promise<ScanResult | 'closed' | undefined> {
  try {
    const start = { ...recorded, workspace: relocated(host, recorded.workspace) };
    const hashes = await hashesIn(host, start, signal);
    const only = Object.keys(hashes).filter((file) => hashes[file] !== start.lockfiles?.[file]);
    if (only.length === 0) return undefined;
    return await host.call('immune.scan', { only }, contextOf(start, signal));
  } catch (error) {
    if (signal.aborted || failureOf(error).code === 'closed') return 'closed';
    const message = host.secrets.redact(messageOf(error));
    return {
      status: 'unknown',
      findings: [],
      package_count: 0,
      files: [],
      gaps: [{ kind: 'unreadable', message }],
    };
  }
}
