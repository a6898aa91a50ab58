import type { ProcessId } from '../../../platform/processes.ts';
import type { Manner } from '../../../platform/pruning.ts';
import type { Envelope } from '../../../protocol/events.ts';
import type { Erasure, RunStatus } from '../../../protocol/runs.ts';
import type { Pruned } from '../../../protocol/upkeep.ts';
import type { Trigger } from '../../../protocol/workflow.ts';
import type { Bundle } from '../core/definition/types.ts';
import type { Fact } from '../core/engine/entries.ts';

/** Who holds a lease: one opening of a home, in one process. */
export type Owner = { id: string; process: ProcessId };

export interface RunRow {
  id: string;
  name: string;
  parent?: string;
  concurrencyKey?: string;
  /** `running` from the moment it is claimed until it is released. */
  status: RunStatus;
  startedAt: number;
  endedAt?: number;
  /** The end of the chain when the run was last released, so that a shortened journal is noticed. */
  tip: Tip;
  /** The fencing token. Each claim raises it, which voids the commits of every earlier owner. */
  fence: number;
  lease?: { owner: Owner; until: number };
  /** When a spine that stays up is to look at it: at its next deadline, or at 0 while it has work to do. */
  wakeAt?: number;
  /** As in the `trigger` of its first fact. */
  chain?: string[];
}

export type Tip = { length: number; hash: string };

export type StoredEntry = { seq: number; hash: string; body: string };

/** A field of an entry that is stored apart, as JSON text. */
export type Payload = { field: string; hash: string; text: string };

export interface StoredRun {
  row: RunRow;
  entries: StoredEntry[];
}

/** How a fact reaches a run from outside its runner. It stays in the inbox until a commit takes it. */
export interface Letter {
  id: string;
  to: string;
  at: number;
  /** Without one, the letter only asks the run to look again at what it waits for. */
  fact?: Fact;
}

/** Everything in a commit is stored together, or not at all. */
export interface Commit {
  run: string;
  fence: number;
  /** Makes the run, with this lease and fence. The commit is refused if the run exists. */
  create?: Pick<RunRow, 'name' | 'parent' | 'concurrencyKey' | 'startedAt' | 'lease' | 'chain'>;
  entries: StoredEntry[];
  payloads: Payload[];
  /** The ids of letters that were dealt with. */
  taken: string[];
  letters: Letter[];
  /** If given, the names of all events that the run now waits for. It takes effect before `events` go out. */
  listening?: string[];
  events: Envelope[];
  /** The events that follow from the entries. Called only if a run or a trigger waits for such events. */
  announce?(): Envelope[];
  /** Gives up the lease. If the run has ended, the next in its queue gets a letter. */
  release?: Pick<RunRow, 'status' | 'endedAt' | 'tip' | 'wakeAt'>;
  /** It holds the result of an effect, which cannot be had again, and so may use up the reserve of disk space. */
  precious: boolean;
}

/** How an event came in. */
export interface Origin {
  /** The id of the call that brought it. To that call it is never a duplicate, however often it is repeated. */
  call?: string;
  /** It came from the bus, and so does not go back there. */
  consumed?: true;
}

/** How many entries, and how many events, lie before a place in the feed. */
export type Position = { entry: number; event: number };

export type FeedItem = { next: Position } & (
  | { run: string; workflow: string; body: string }
  | { consumed: boolean; read(): Promise<Envelope | undefined> }
);

/** The entries of all runs and the stored events, in the order in which they were committed. What was pruned is left out or empty. */
export interface Feed {
  /** The place that lies so many items before the end. */
  position(back: number): Promise<Position>;
  read(after: Position, limit: number): Promise<FeedItem[]>;
}

/** What was found in one file of the home's workflows folder. With neither `live` nor `problem`, it has no `on:`. */
export interface WorkflowFile {
  file: string;
  /** By path, how each file looked that had a say in this. */
  stamps: Record<string, string>;
  /** `since`: when the file came to have this trigger. */
  live?: { name: string; on: Trigger; since: number };
  nextAt?: number;
  problem?: string;
}

/** A run that a trigger is to start. It is stored with its event, and removed by the commit that makes the run. */
export interface Firing {
  file: string;
  /** The workflow as it was when the event came. */
  bundle: Bundle;
  event: Envelope;
}

export interface TriggerStore {
  files(): Promise<WorkflowFile[]>;
  /** Does nothing if another process has replaced `old` since it was read. */
  replace(file: string, old: WorkflowFile | undefined, found?: WorkflowFile, bundle?: Bundle): Promise<void>;
  /** Moves a schedule on and stores its firing, unless another process has. Gives the id of the run, if any. */
  strike(due: WorkflowFile, nextAt: number | undefined, event: Envelope): Promise<string[]>;
  firing(run: string): Promise<Firing | undefined>;
  dismiss(run: string): Promise<void>;
  /** Marks a firing as held back. From then on it has the workflow that its file has. */
  hold(run: string): Promise<void>;
  /** How many are held back, by file. */
  held(): Promise<Map<string, number>>;
}

/** A run that has mail, work or a deadline; a run that is yet to be made; or, by its file, a schedule. */
export type Due = { kind: 'run' | 'firing' | 'schedule'; id: string; at: number };

/** What to remove: runs that ended before one time, and large payloads and events from before another. */
export interface PruneOrder {
  now: number;
  runsBefore: number;
  payloadsBefore: number;
  /** Nothing that lies past this place in the feed is touched. */
  taken: Position;
}

/** `roots` are the trees of runs that went, and `spared` counts those that were old enough but are still needed. */
export type Swept = Pick<Pruned, 'removed'> & { roots: ReadonlySet<string>; spared: number };

/** Where runs are kept. Whatever a promise of this interface acknowledges is durable. */
export interface Journal {
  readonly feed: Feed;
  readonly triggers: TriggerStore;

  /** Gives the ids of the runs that got a letter or a firing, or `undefined` if the lease was lost and nothing was stored. */
  commit(commit: Commit): Promise<string[] | undefined>;
  /** Takes the lease, unless someone has claimed the run since `fence` was read. Gives the new fence. */
  claim(run: string, fence: number, owner: Owner, until: number): Promise<number | undefined>;
  /** Gives those of the runs that are still the owner's. */
  renew(runs: readonly string[], owner: Owner, until: number): Promise<string[]>;

  row(run: string): Promise<RunRow | undefined>;
  read(run: string): Promise<StoredRun | undefined>;
  payload(hash: string): Promise<string | undefined>;
  /** Newest first. */
  list(filter: {
    status?: RunStatus;
    children?: boolean;
    search?: string;
    before?: string;
    limit: number;
  }): Promise<RunRow[]>;
  /** How many runs, children aside, have each status. */
  census(): Promise<Partial<Record<RunStatus, number>>>;
  /** The runs with this concurrency key that have not ended, oldest first. */
  queue(key: string, limit?: number): Promise<RunRow[]>;

  /** A letter to a run that has ended is dropped. */
  post(letters: readonly Letter[]): Promise<void>;
  /** Posts the event to the runs that wait for it, and fires its triggers. Gives the runs' ids, or `undefined` if its id was seen before. */
  emit(event: Envelope, origin?: Origin): Promise<string[] | undefined>;
  /** Oldest first. */
  inbox(run: string): Promise<Letter[]>;
  runsWithMail(): Promise<string[]>;

  /** All that is due by then, earliest first. */
  agenda(by: number): Promise<Due[]>;
  /** Clears `wakeAt`, unless someone has claimed the run since `fence` was read. */
  shelve(run: string, fence: number): Promise<void>;
  /** Those who said that they stay up to work off the agenda. They may have died since. */
  keepers(): Promise<Owner[]>;
  setKeeper(owner: Owner, keeps: boolean): Promise<void>;

  /** Whether the run's tree came from a backup, and nobody has yet told it to go on. */
  isOnHold(run: string): Promise<boolean>;
  /** False if it was on none. */
  liftHold(run: string): Promise<boolean>;

  /** A tree of runs goes whole or not at all, and only once all of it has ended. Its id is never used again. */
  prune(order: PruneOrder, manner: Manner): Promise<Swept>;
  prunedAt(root: string): Promise<number | undefined>;
  /** Has the runs let go of these recalled facts. What no other run holds leaves no trace in the files. */
  eraseContext(runs: readonly string[], ids: readonly string[], now: number): Promise<void>;
  /** What is left of the payloads that the run has let go of. Another run may still hold them. */
  erasure(run: string): Promise<Erasure | undefined>;
  /** Where the runs work that may be in another's folder: forks, and those that have not ended. */
  borrowedWorkspaces(): Promise<{ run: string; workspace: string }[]>;

  /** False while the disk is so full that the result of a new step might not be stored. */
  hasRoom(): boolean;
  close(): Promise<void>;
}
