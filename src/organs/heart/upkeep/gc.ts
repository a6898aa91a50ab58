import { setTimeout as pause } from 'node:timers/promises';
import { either } from '../../../platform/clock.ts';
import type { Host } from '../../../platform/host.ts';
import { usesPostgres } from '../../../platform/hosts.ts';
import { retentionOf } from '../../../platform/pruning.ts';
import { type OrganName, type Output, operations, organOf } from '../../../protocol/catalog.ts';
import { MAIN } from '../../../protocol/cluster.ts';
import { AutonomicError, failureOf } from '../../../protocol/errors.ts';
import type { CallContext } from '../../../protocol/operation.ts';
import type { Pruning } from '../../../protocol/upkeep.ts';
import { ping } from './pings.ts';

type Report = Output<'heart.gc'>;

const LISTEN_EVERY_MS = 2000;
const MISSES_ALLOWED = 3;

/** Rejects once the organ has fallen silent. A call between organs would wait for it for ever. */
async function silenceOf(host: Host, organ: OrganName, signal: AbortSignal): Promise<never> {
  for (let misses = 0; misses < MISSES_ALLOWED; ) {
    await pause(LISTEN_EVERY_MS, undefined, { signal });
    misses = (await ping(host, organ)).silence ? misses + 1 : 0;
  }
  throw new AutonomicError('unavailable', `${organ} does not answer`, { hint: 'See: autonomic status' });
}

async function prune(
  host: Host,
  name: string,
  request: Pruning,
  { caller, signal, site }: CallContext,
): Promise<Report['organs'][number]> {
  const organ = site ? `${organOf(name)} on ${site}` : organOf(name);
  const done = new AbortController();
  const ending = either(signal, done.signal);
  try {
    const pruning = host.call(name as 'heart.prune', request, { caller, signal: ending, site });
    return { organ, ...(await Promise.race([pruning, silenceOf(host, organOf(name), done.signal)])) };
  } catch (error) {
    return { organ, removed: [], notes: [], error: host.secrets.redact(failureOf(error)) };
  } finally {
    done.abort();
  }
}

async function workersOf(host: Host, { caller }: CallContext): Promise<string[]> {
  if (!host.bus || !usesPostgres(host)) return [];
  const { hosts } = await host.call('body.hosts', {}, { caller });
  return hosts.map(({ name }) => name).filter((name) => name !== MAIN);
}

/** Has every organ prune that can. Each one's failure is its own. */
export async function collect(host: Host, request: Pruning, context: CallContext): Promise<Report> {
  const names = [...operations.keys()].filter((name) => name.endsWith('.prune'));
  const organs = await Promise.all(names.map((name) => prune(host, name, request, context)));
  for (const site of await workersOf(host, context))
    organs.push(await prune(host, 'spine.prune', request, { ...context, site }));
  return { dry_run: request.dry_run, retention: retentionOf(host, request), organs };
}
