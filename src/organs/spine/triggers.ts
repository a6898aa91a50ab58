import type { Host } from '../../platform/host.ts';
import { BreakerOpen } from '../../protocol/breakers.ts';
import type { Output } from '../../protocol/catalog.ts';
import { messageOf } from '../../protocol/errors.ts';
import { firstEvent, nameOf } from '../../protocol/events.ts';
import { LIMITS } from '../../protocol/workflow.ts';
import type { RunStarted } from './core/engine/entries.ts';
import { announcer } from './core/record/announcements.ts';
import { defined, isoTime } from './core/record/view.ts';
import { holds } from './core/templates.ts';
import type { Firing, Journal } from './journal/journal.ts';
import { mayStartHere } from './runtime/placement.ts';
import { triggeredStart } from './runtime/starts.ts';
import { WorkflowFolder } from './workflow-folder.ts';

/** Turns events and times into runs. The journal stores a firing with its cause, so none is lost or doubled. */
export class Triggers {
  readonly folder: WorkflowFolder;
  readonly #host: Host;
  readonly #journal: Journal;

  constructor(host: Host, journal: Journal) {
    this.folder = new WorkflowFolder(host, journal.triggers);
    this.#host = host;
    this.#journal = journal;
  }

  /** The first fact of the run that a firing stands for. If there is to be no run, the firing is dismissed. */
  async startOf(id: string): Promise<RunStarted | undefined> {
    const firing = await this.#journal.triggers.firing(id);
    if (!firing || !mayStartHere(this.#host, firing.bundle)) return undefined;
    const chain = (await this.#journal.row(firing.event.trace))?.chain ?? [];
    if (this.#admits(firing, chain) && (await this.#passesBreaker(id, firing)))
      return triggeredStart(this.#host, id, firing, chain);
    await this.#journal.triggers.dismiss(id);
    return undefined;
  }

  /** A time of a schedule is skipped, since another will come. An event is held back, by `BreakerOpen`. */
  async #passesBreaker(id: string, { bundle }: Firing): Promise<boolean> {
    const { name, on } = bundle.at(-1) ?? {};
    try {
      await (await this.#host.governor()).breakers.admit(`workflow:${name}`);
      return true;
    } catch (error) {
      if (!(error instanceof BreakerOpen)) throw error;
      if (on?.event === undefined) return false;
      await this.#journal.triggers.hold(id);
      throw error;
    }
  }

  #admits({ file, bundle, event }: Firing, chain: readonly string[]): boolean {
    const refuse = (why: string): false => {
      this.#host.warn(
        `The event ${nameOf(event)} (${JSON.stringify(event.id)}) did not start ${file}: ${why}`,
      );
      return false;
    };
    // A run cannot help announcing itself, so that is no cause for a warning.
    if (chain.includes(file) && announcer(event) !== undefined) return false;
    const match = bundle.at(-1)?.on?.match;
    try {
      if (match !== undefined && !holds(match, { event: event.payload, node: () => ({}) })) return false;
    } catch (error) {
      return refuse(messageOf(error));
    }
    const path = [...chain, file].join(' → ');
    if (chain.includes(file)) return refuse(`a workflow starts only once in a chain of triggers (${path})`);
    return (
      chain.length < LIMITS.triggerChain ||
      refuse(`a chain of triggers ends after ${LIMITS.triggerChain} runs (${path})`)
    );
  }

  /** Fires each schedule whose time has come: once, however many times have passed. Gives the ids of the runs. */
  async strike(): Promise<string[]> {
    const { lastTime, nextTime } = await import('../../platform/schedules.ts');
    const now = this.#host.clock.now();
    const struck = (await this.#journal.triggers.files()).map((due) => {
      if (!due.live || due.nextAt === undefined || due.nextAt > now) return [];
      const atMs = lastTime(due.live.on, due.nextAt, now);
      const at = isoTime(atMs);
      const event = firstEvent('spine.schedule', `schedule:${at}`, 'spine', atMs, { scheduled_at: at });
      return this.#journal.triggers.strike(due, nextTime(due.live.on, now), event);
    });
    return (await Promise.all(struck)).flat();
  }

  async list(): Promise<Omit<Output<'spine.triggers'>, 'served'>> {
    await this.folder.refresh();
    const files = await this.#journal.triggers.files();
    const held = await this.#journal.triggers.held();
    return {
      folder: this.folder.path,
      triggers: files.flatMap(({ file, live, nextAt }) =>
        live
          ? defined({
              file,
              name: live.name,
              ...live.on,
              held_back: held.get(file),
              next_at: nextAt === undefined ? undefined : isoTime(nextAt),
            })
          : [],
      ),
      broken: files.flatMap(({ file, problem }) => (problem ? { file, problem } : [])),
    };
  }
}
