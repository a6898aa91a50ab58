import { existsSync, statSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { isFolder, manifest, realLocation } from '../../../platform/files.ts';
import type { Host } from '../../../platform/host.ts';
import { asOrgan } from '../../../platform/operator.ts';
import { MOVED, refuseIfMoved } from '../../../platform/sql/shared-store.ts';
import type { Output } from '../../../protocol/catalog.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import { ancestorsOf, isWithin } from '../../../protocol/paths.ts';
import { rootOf } from '../../../protocol/runs.ts';
import { isLeftOut, LEFT_OUT, WORKSPACES } from '../core/home-layout.ts';
import { type Member, writeArchive } from './archive.ts';
import { explainFault, flushFolder } from './files.ts';
import {
  configured,
  configuredFolder,
  copyStores,
  type Fetch,
  graphFolder,
  type StoreFile,
  storesIn,
} from './stores.ts';
import { workspaceOwners } from './unfinished.ts';
import { membersAt, type Walk } from './walk.ts';

const MOST_NOTES = 20;

function checkTarget(home: string, file: string, replace: boolean): void {
  if (!isFolder(home)) throw new AutonomicError('not_found', `There is no home at ${home}`);
  if (!isFolder(dirname(file))) throw new AutonomicError('not_found', `There is no folder ${dirname(file)}`);
  if (isWithin(realLocation(file), realLocation(home)))
    throw new AutonomicError('invalid_input', `${file} is inside the home, and would be lost with it`);
  const found = statSync(file, { throwIfNoEntry: false });
  if (found && !found.isFile()) throw new AutonomicError('invalid_input', `${file} is not a regular file`);
  if (found && !replace)
    throw new AutonomicError('invalid_input', `${file} exists`, { hint: 'Give another name, or --replace.' });
}

/** What the walk passes over: the live stores, whose copies stand in for them, and what is not kept. */
function skipping(home: string, stores: readonly StoreFile[], copies: readonly StoreFile[]): Walk['skips'] {
  const databases = stores.flatMap(({ file, path }) => [file, join(home, path)]);
  const skipped = new Set(
    databases.flatMap((file) => ['', '-wal', '-shm', '-journal', MOVED].map((end) => file + end)),
  );
  skipped.add(
    join(configuredFolder(home, 'nerves', 'nats', 'store_dir') ?? join(home, 'data/nerves'), 'jetstream'),
  );
  const owners = workspaceOwners(copies);
  // A child that has ended may have left files for a parent that has not.
  const isSpent = (run: string): boolean => !owners.has(run) && !owners.has(rootOf(run));
  return (path) =>
    isLeftOut(path) ||
    skipped.has(join(home, path)) ||
    (dirname(path) === WORKSPACES && isSpent(basename(path)));
}

/** The files come after the moments of the stores, so the screenshots and packages that those name are there. */
async function* membersOf(
  home: string,
  staging: string,
  copies: readonly StoreFile[],
  walk: Walk,
): AsyncGenerator<Member> {
  const folders = new Set(
    copies.flatMap(({ path }) => ancestorsOf(`/${path}`).map((folder) => folder.slice(1))),
  );
  for (const name of [...folders].sort()) if (name) yield { name, type: 'directory', mode: 0o700 };
  for (const { path } of copies) yield* membersAt(staging, path, walk);
  for await (const member of membersAt(home, '', walk)) if (!folders.has(member.name)) yield member;
}

function fromPostgres(host: Host, folder: string): Fetch {
  return async ({ path, mover }) => {
    if (!mover) return false;
    const isThere = configured(host.home, 'database', 'url') !== undefined;
    if (isThere) await host.call(mover, { folder }, { caller: asOrgan('body', host.home) });
    else refuseIfMoved(host.home, basename(path, '.db'));
    return isThere;
  };
}

/** Writes one archive of a home that others may be writing to. `file` appears whole or not at all. */
export async function backUp(
  host: Host,
  file: string,
  replace: boolean,
  signal: AbortSignal,
): Promise<Output<'body.backup'>> {
  const { home, clock } = host;
  checkTarget(home, file, replace);
  const stores = storesIn(home, graphFolder(home));
  const about = { taken_at: new Date(clock.now()).toISOString(), home, autonomic: manifest().version };
  const notes: string[] = [];
  if (configured(home, 'body', 'worker'))
    notes.push("This is a worker. Memory, messages and the triggers' files are on the main host");
  function note(path: string, cause: string): void {
    if (notes.length <= MOST_NOTES) notes.push(notes.length < MOST_NOTES ? `${path} ${cause}` : 'and more');
  }

  let staging = '';
  try {
    // Beside the target, since the home's own disk may be the one that is full.
    staging = await mkdtemp(`${file}.partial-`);
    const copies = await copyStores(
      stores.filter(({ path }) => !isLeftOut(path)),
      staging,
      fromPostgres(host, staging),
      signal,
    );
    const members = membersOf(home, staging, copies, { skips: skipping(home, stores, copies), note });
    await writeArchive(join(staging, 'archive'), staging, about, members, signal);
    await rename(join(staging, 'archive'), file);
    await flushFolder(dirname(file));
    const { size } = statSync(file);
    return {
      file,
      bytes: size,
      taken_at: about.taken_at,
      stores: copies.map(({ path }) => path),
      left_out: LEFT_OUT,
      notes,
    };
  } catch (error) {
    signal.throwIfAborted();
    throw explainFault(error, `write ${file}`, 'No backup was made, and no earlier one was changed.');
  } finally {
    if (existsSync(staging)) await rm(staging, { recursive: true });
  }
}
