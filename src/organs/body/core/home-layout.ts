import { normalize } from 'node:path/posix';
import { isWithin } from '../../../protocol/paths.ts';

// What lies in a home, as far as a backup has to know. Every path here starts in the home.

export interface StoreSpec {
  /** As `doctor` names it. */
  name: string;
  path: string;
  /** The latest that this version reads, which is the number of its migrations. A test holds the two together. */
  format: number;
  /** With `[database] url`, it is in PostgreSQL, and this operation writes it out. */
  mover?: 'spine.move' | 'heart.move';
}

export const JOURNAL = 'data/spine/journal.db';
export const MESSAGES = 'data/mouth/mouth.db';
export const GRAPH = 'data/brain/graph/graph.db';

/**
 * In the order in which a backup takes them, so that each is at least as new as those before it. The vitals hold a
 * place in the ledger, and would skip charges if they were ahead of it. The journal comes before all that a step
 * writes to, so what a finished step spent, stored or sent is never missing.
 */
export const STORES: readonly StoreSpec[] = [
  { name: 'heart', path: 'data/heart/vitals.db', format: 1 },
  { name: 'journal', path: JOURNAL, format: 6, mover: 'spine.move' },
  { name: 'heart', path: 'data/heart/ledger.db', format: 2, mover: 'heart.move' },
  { name: 'mouth', path: MESSAGES, format: 1 },
  { name: 'nerves', path: 'data/nerves/outbox.db', format: 2 },
  { name: 'healing', path: 'data/healing/healing.db', format: 1 },
  { name: 'brain', path: GRAPH, format: 1 },
  { name: 'brain', path: 'data/brain/packages.db', format: 1 },
  { name: 'eyes', path: 'data/eyes/eyes.db', format: 1 },
  { name: 'immune', path: 'data/immune/osv-cache.db', format: 2 },
];

export const WORKSPACES = 'data/spine/workspaces';
/** Where a restore unpacks, and where it keeps what it has replaced. */
export const [INCOMING, REPLACED] = ['.restoring', 'replaced'];
/** These belong to the machine and not to the work. A backup has none of them, and a restore leaves them be. */
export const STAYING = ['run', 'logs', 'lost+found', INCOMING, REPLACED];

const REBUILT = ['data/nerves/jetstream', 'data/immune/osv-cache.db', 'data/muscle', 'data/spine/reserve'];

export const LEFT_OUT = [
  'run/, with the tokens',
  'logs/',
  'the workspaces of runs that have ended',
  "what is rebuilt: the NATS store, OSV's answers, the microVM image and downloaded models",
];

export function isLeftOut(path: string): boolean {
  const isHalfFetched = path.startsWith('data/brain/packages/.');
  return isHalfFetched || [...STAYING, ...REBUILT].some((place) => isWithin(path, place));
}

/** The home's own frame. A link there, such as to another disk, stands for its target. Any other link is kept as one. */
export function isFrame(path: string): boolean {
  return (
    !path.includes('/') ||
    [WORKSPACES, ...STORES.map((store) => store.path)].some((own) => isWithin(own, path))
  );
}

/** Whether an archive may name this path, going by its text. */
export function staysInside(path: string): boolean {
  const [top = ''] = path.split('/');
  return normalize(path) === path && !['', '.', '..', ...STAYING].includes(top) && !/\0|\/$/.test(path);
}

/** The text of a config.toml that no longer moves the knowledge graph, if a line of its own did. */
export function withoutGraphPath(config: string): string {
  return config.replace(/^(?=[ \t]*(brain\.)?knowledge_graph_path[ \t]*=)/m, '# ');
}
