import type { Commit, Letter, RunRow, StoredEntry } from '../../src/organs/spine/journal/journal.ts';
import { idFrom } from '../../src/platform/ids.ts';
import { nameOf } from '../../src/protocol/events.ts';

type Stored = { row: RunRow; entries: StoredEntry[]; listening: string[] };

/**
 * `Journal` in memory, without the feed, pruning and schedules. No method waits, so each is atomic.
 * `live` are the bundles of the workflows that an event triggers.
 */
export function memoryJournal(live = []) {
  /** Oldest first. */
  const runs = new Map<string, Stored>();
  const payloads = new Map<string, string>();
  /** By run and then by id, as JSON. */
  const inboxes = new Map<string, Map<string, string>>();
  /** The call that brought each event. */
  const events = new Map<string, string | undefined>();
  const firings = new Map<string, string>();
  const keepers = new Map();

  const rows = (): RunRow[] => [...runs.values()].map(({ row }) => row);
  const queue = (key) => rows().filter((row) => row.concurrencyKey === key && row.endedAt === undefined);
  const runsWithMail = () => [...inboxes.keys()];

  /** A row is replaced and never changed, so that one which was read stays as it was. */
  function update(run: string, fields: Partial<RunRow>): void {
    const stored = runs.get(run);
    stored.row = { ...stored.row, ...fields };
  }

  function deliver(letters: readonly Letter[]): string[] {
    return letters.flatMap((letter) => {
      const inbox = inboxes.get(letter.to) ?? new Map();
      if (runs.get(letter.to)?.row.endedAt !== undefined || inbox.has(letter.id)) return [];
      inboxes.set(letter.to, inbox.set(letter.id, JSON.stringify(letter)));
      return letter.to;
    });
  }

  function fire(event): string[] {
    return live.flatMap((bundle) => {
      const { name: file, on } = bundle.at(-1);
      if (on.event !== nameOf(event)) return [];
      const run = idFrom(`${file}/${event.id}`);
      if (runs.has(run) || firings.has(run)) return [];
      firings.set(run, JSON.stringify({ file, bundle, event }));
      return run;
    });
  }

  function notify(event, except?: string): string[] {
    const [name, at] = [nameOf(event), Date.parse(event.at)];
    const letters = [...runs]
      .filter(([id, { listening }]) => id !== except && listening.includes(name))
      .map(([to]): Letter => ({ id: event.id, to, at, fact: { type: 'event.received', event } }));
    return [...deliver(letters), ...fire(event)];
  }

  function broadcast(event, call?: string): string[] | undefined {
    if (events.has(event.id)) return call !== undefined && events.get(event.id) === call ? [] : undefined;
    events.set(event.id, call);
    return notify(event);
  }

  function release(run: string, { status, endedAt, tip, wakeAt }: Commit['release']): string[] {
    update(run, { status, endedAt, tip, wakeAt, lease: undefined });
    if (endedAt === undefined) return [];
    inboxes.delete(run);
    const key = runs.get(run).row.concurrencyKey;
    const [next] = key === undefined ? [] : queue(key);
    return next ? deliver([{ id: `${run}:ended`, to: next.id, at: endedAt }]) : [];
  }

  function isHeard(): boolean {
    const isAnnounced = (name) => name.startsWith('spine.');
    for (const { listening } of runs.values()) if (listening.some(isAnnounced)) return true;
    return live.some((bundle) => isAnnounced(bundle.at(-1).on.event));
  }

  return {
    triggers: {
      files: async () => [],
      firing: async (run) => (firings.has(run) ? JSON.parse(firings.get(run)) : undefined),
      dismiss: async (run) => void firings.delete(run),
    },

    async commit(commit: Commit) {
      const { run, fence, create, entries } = commit;
      if (create && runs.has(run)) return undefined;
      const stored: Stored = create
        ? {
            row: { ...create, id: run, status: 'running', tip: { length: 0, hash: '' }, fence, wakeAt: 0 },
            entries: [],
            listening: [],
          }
        : runs.get(run);
      if (stored?.row.fence !== fence || !stored.row.lease) return undefined;
      if (entries.some(({ seq }, index) => seq !== stored.entries.length + index + 1))
        throw new Error(`The entries for ${run} do not follow its last`);

      runs.set(run, stored);
      firings.delete(run);
      stored.entries.push(...entries);
      for (const { hash, text } of commit.payloads) payloads.set(hash, text);
      for (const id of commit.taken) inboxes.get(run)?.delete(id);
      if (inboxes.get(run)?.size === 0) inboxes.delete(run);
      stored.listening = commit.listening ?? stored.listening;
      return [
        ...(commit.release ? release(run, commit.release) : []),
        ...deliver(commit.letters),
        ...commit.events.flatMap((event) => broadcast(event) ?? []),
        ...(commit.announce && isHeard() ? commit.announce() : []).flatMap((event) => notify(event, run)),
      ];
    },
    async claim(run, fence, owner, until) {
      const row = runs.get(run)?.row;
      if (row?.fence !== fence || row.endedAt !== undefined) return undefined;
      update(run, { fence: fence + 1, lease: { owner, until }, status: 'running', wakeAt: 0 });
      return fence + 1;
    },
    async renew(ids, owner, until) {
      const held = ids.filter((id) => runs.get(id)?.row.lease?.owner.id === owner.id);
      for (const id of held) update(id, { lease: { owner, until } });
      return held;
    },

    row: async (run) => runs.get(run)?.row,
    read: async (run) =>
      runs.has(run) ? { row: runs.get(run).row, entries: [...runs.get(run).entries] } : undefined,
    payload: async (hash) => payloads.get(hash),
    list: async ({ status, children, limit }) =>
      rows()
        .filter((row) => (children || !row.parent) && (!status || row.status === status))
        .reverse()
        .slice(0, limit),
    queue: async (key, limit?) => queue(key).slice(0, limit),

    post: async (letters) => void deliver(letters),
    emit: async (event, origin?) => broadcast(event, origin?.call),
    inbox: async (run) => [...(inboxes.get(run)?.values() ?? [])].map((text) => JSON.parse(text)),
    runsWithMail: async () => runsWithMail(),

    agenda: async (by) =>
      [
        ...runsWithMail().map((id) => ({ kind: 'run', id, at: 0 })),
        ...rows().flatMap(({ id, wakeAt }) => (wakeAt <= by ? { kind: 'run', id, at: wakeAt } : [])),
        ...[...firings.keys()].map((id) => ({ kind: 'firing', id, at: 1 })),
      ].sort((a, b) => a.at - b.at),
    async shelve(run, fence) {
      if (runs.get(run)?.row.fence === fence) update(run, { wakeAt: undefined });
    },
    keepers: async () => [...keepers.values()],
    setKeeper: async (owner, keeps) => void (keeps ? keepers.set(owner.id, owner) : keepers.delete(owner.id)),

    isOnHold: async () => false,
    liftHold: async () => false,
    prunedAt: async () => undefined,
    erasure: async () => undefined,
    hasRoom: () => true,
    close: async () => {},
  };
}
