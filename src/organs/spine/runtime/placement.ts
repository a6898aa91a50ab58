import { basename } from 'node:path';
import type { Host } from '../../../platform/host.ts';
import { hostName, isWorker, usesPostgres } from '../../../platform/hosts.ts';
import { asOrgan } from '../../../platform/operator.ts';
import { MAIN, needsMainWorkspace } from '../../../protocol/cluster.ts';
import type { CallContext } from '../../../protocol/operation.ts';
import { type Bundle, callsIn } from '../core/definition/types.ts';
import type { RunStarted } from '../core/engine/entries.ts';
import type { RunState } from '../core/engine/state.ts';

// Any host's spine may carry a run. Its workspace stays on the host where it started, and its commands go there.

/** Where a run that starts now has its workspace. A home with a journal of its own is the only host there is. */
export function placeHere(host: Host): RunStarted['host'] {
  return usesPostgres(host) ? { name: hostName(host), home: host.home } : undefined;
}

export function hostOf({ host }: RunStarted): string {
  return host?.name ?? MAIN;
}

export function isHere(host: Host, start: RunStarted): boolean {
  return hostOf(start) === hostName(host);
}

export function mayStartHere(host: Host, bundle: Bundle): boolean {
  return !isWorker(host) || !callsIn(bundle).some(needsMainWorkspace);
}

/** The child run, this one or one above it, whose fresh workspace another host's spine may have had to leave unmade. */
function unmadeWorkspace({ start, tasks }: RunState): string | undefined {
  const owner = basename(start.workspace);
  // One that was used and lost must not pass for an empty one.
  const isUsed = [...tasks.values()].some(({ status, action }) => status && action?.kind === 'run');
  return owner.includes('.') && `${start.id}.`.startsWith(`${owner}.`) && !isUsed ? owner : undefined;
}

/** One runner's dealings with the host of its run. */
export class Site {
  readonly #host: Host;
  readonly #run: RunState;
  readonly fence: number;
  readonly leaseEnd: CallContext['leaseEnd'];
  #prepared: Promise<void> | undefined;

  constructor(host: Host, run: RunState, fence: number, leaseEnd?: () => number) {
    this.#host = host;
    this.#run = run;
    this.fence = fence;
    this.leaseEnd = leaseEnd;
  }

  #context(signal?: AbortSignal): CallContext {
    const caller = { ...asOrgan('spine', this.#host.home), fence: this.fence };
    return { caller, signal, site: hostOf(this.#run.start) };
  }

  /** Ends the commands of earlier runners, and has muscle refuse any that those may yet send. */
  async stopStrays(signal?: AbortSignal): Promise<void> {
    await this.#host.call('muscle.stop', { run: this.#run.start.id }, this.#context(signal));
  }

  /** Before a command. The host may have been away when this runner took over, or when a child run began. */
  async prepare(): Promise<void> {
    if (!usesPostgres(this.#host)) return;
    this.#prepared ??= this.#prepare().catch((error) => {
      this.#prepared = undefined;
      throw error;
    });
    await this.#prepared;
  }

  async #prepare(): Promise<void> {
    if (this.fence > 1) await this.stopStrays();
    const run = unmadeWorkspace(this.#run);
    if (run) await this.#host.call('spine.make_workspace', { run }, this.#context());
  }
}
