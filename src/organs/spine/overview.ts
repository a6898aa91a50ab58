import type { Host } from '../../platform/host.ts';
import type { Output } from '../../protocol/catalog.ts';
import { type Json, toJson } from '../../protocol/json.ts';
import { needsPerson } from '../../protocol/runs.ts';
import type { NodeState } from './core/engine/state.ts';
import { loadRun } from './journal/records.ts';
import type { Runs } from './runs.ts';

/** A home may hold thousands of runs that wait for events. One look reads no more of them than this. */
const MOST_READ = 200;
const ITEMS_SHOWN = 100;

/** Finds what waits for a person, and remembers the runs that do not, for as long as they stay as they are. */
export class Overview {
  /** By run: the end of its chain, and for how long that can be relied on. */
  #quiet = new Map<string, { hash: string; until: number }>();
  readonly #clock: Host['clock'];
  readonly #mostRead: number;

  /** A command has no later look in which to read the rest. */
  constructor({ mode, clock }: Host) {
    this.#clock = clock;
    this.#mostRead = mode === 'command' ? Infinity : MOST_READ;
  }

  async read(runs: Runs, limit: number): Promise<Output<'spine.overview'>> {
    const counts = {
      running: 0,
      waiting: 0,
      succeeded: 0,
      failed: 0,
      cancelled: 0,
      ...(await runs.journal.census()),
    };
    const waits: Output<'spine.overview'>['waits'] = [];
    if (limit === 0) return { counts, waits, more: counts.waiting > 0 };
    const rows = await runs.journal.list({ status: 'waiting', limit: counts.waiting });
    const now = this.#clock.now();
    const hashes = new Map(rows.map(({ id, tip }) => [id, tip.hash]));
    this.#quiet = new Map([...this.#quiet].filter(([id, { hash }]) => hashes.get(id) === hash));
    // Those that were never read come first, and then those that were read longest ago.
    const dueAt = ({ id }: { id: string }): number => this.#quiet.get(id)?.until ?? 0;
    const unread = rows.filter((row) => dueAt(row) <= now).sort((a, b) => dueAt(a) - dueAt(b));
    let read = 0;
    for (const { id, name, tip } of unread.slice(0, this.#mostRead)) {
      if (waits.length >= limit) break;
      read++;
      const view = await runs.view(id).catch(() => undefined);
      const found = view?.waits.filter(needsPerson) ?? [];
      waits.push(...found.map((wait) => ({ run: id, workflow: name, ...wait })));
      // A child can come to need a person while its parent's chain stays the same.
      const until = view?.waits.some(({ node }) => node?.includes('/')) ? now : Infinity;
      if (found.length === 0) this.#quiet.set(id, { hash: tip.hash, until });
      else this.#quiet.delete(id);
    }
    return { counts, waits: waits.slice(0, limit), more: read < unread.length || waits.length > limit };
  }
}

function inputOf({ items, tasks }: NodeState): Json {
  return toJson(items ? tasks.slice(0, ITEMS_SHOWN).map(({ input }) => input) : tasks.at(-1)?.input);
}

export async function inspect(runs: Runs, run: string): Promise<Output<'spine.inspect'>> {
  const { state } = await loadRun(runs.journal, run);
  const nodes = [...state.nodes.values()].map((node) => {
    const { id, kind, needs, final = false, description } = node.definition;
    return { id, kind, needs, final, description, input: inputOf(node) };
  });
  return { id: run, inputs: state.start.inputs, nodes };
}
