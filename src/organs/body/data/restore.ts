import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { isFolder, realLocation } from '../../../platform/files.ts';
import { checkOwner, configFile, homeFolder } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { lockMesh, refuseBesideServe } from '../../../platform/mesh-lock.ts';
import { isMeshUp } from '../../../platform/mesh-record.ts';
import { livingProcesses, readProc } from '../../../platform/processes.ts';
import { noteRestoration } from '../../../platform/restoration.ts';
import type { Output } from '../../../protocol/catalog.ts';
import { AutonomicError, failureOf } from '../../../protocol/errors.ts';
import { isWithin } from '../../../protocol/paths.ts';
import { GRAPH, INCOMING, REPLACED, STAYING, withoutGraphPath } from '../core/home-layout.ts';
import { readArchive, unsound } from './archive.ts';
import { explainFault, flushFolder } from './files.ts';
import {
  checkPages,
  configured,
  configuredFolder,
  graphFolder,
  openCopy,
  type StoreFile,
  storesIn,
} from './stores.ts';
import { holdUnfinished, unfinishedIn } from './unfinished.ts';

function filesOpenIn(pid: number): string[] {
  const descriptors = readProc(pid, 'fd', (path) => readdirSync(path).join(' ')).split(' ');
  return descriptors.filter(Boolean).map((fd) => readProc(pid, `fd/${fd}`, readlinkSync));
}

/** A command, an editor's MCP server or a program with the library takes no lock, but has a store open. */
function refuseIfOpen(home: string): void {
  const data = realLocation(join(home, 'data'));
  const user = livingProcesses().find(({ pid }) => filesOpenIn(pid).some((file) => isWithin(file, data)));
  if (!user) return;
  const program = readProc(user.pid, 'cmdline').split('\0').slice(0, 3).join(' ').trim();
  throw new AutonomicError('already_running', `Process ${user.pid} (${program}) is using ${home}`, {
    hint: 'End it first, or restore into another folder with --home.',
  });
}

/** Keeps `serve`, a mesh and other restores out, until the function that it gives is called. */
function lockOut(home: string): () => void {
  refuseBesideServe(home);
  const unlock = isMeshUp(home) ? undefined : lockMesh(home);
  if (unlock) return unlock;
  throw new AutonomicError('already_running', `A mesh or another restore is using ${home}`, {
    hint: 'End it with: autonomic stop. Or restore into another folder with --home.',
  });
}

const contentOf = (home: string): string[] => readdirSync(home).filter((name) => !STAYING.includes(name));

function refuseIfFilled(home: string): void {
  const held = contentOf(home).filter(
    (name) => !isFolder(join(home, name)) || readdirSync(join(home, name)).length > 0,
  );
  if (held.length === 0) return;
  throw new AutonomicError('invalid_input', `${home} is not empty: it has ${held.slice(0, 5).join(', ')}`, {
    hint: `With --replace, what it holds is kept under ${REPLACED}/. Or restore into another folder with --home.`,
  });
}

function checkStore(archive: string, copy: StoreFile): void {
  const named = { ...copy, file: `${copy.path} in ${archive}` };
  try {
    checkPages(openCopy(named, copy.file), named.file);
  } catch (error) {
    throw failureOf(error).code === 'damaged_data' ? unsound(archive, `its ${copy.path} is damaged`) : error;
  }
}

/** A restore writes nothing outside its home, and two homes must not share a store. Says what came of that. */
function bringStoresHome(folder: string): string[] {
  const notes: string[] = [];
  const graph = graphFolder(folder);
  if (graph && graph !== join(folder, GRAPH, '..')) {
    const { mode } = statSync(configFile(folder));
    const config = withoutGraphPath(readFileSync(configFile(folder), 'utf8'));
    rmSync(configFile(folder));
    writeFileSync(configFile(folder), config, { mode, flush: true });
    const remedy = graphFolder(folder)
      ? 'Remove knowledge_graph_path from config.toml to use it'
      : 'knowledge_graph_path is commented out in config.toml';
    notes.push(`Memory is now in the home, at ${GRAPH}. ${remedy}.`);
  }
  const streams = configuredFolder(folder, 'nerves', 'nats', 'store_dir');
  if (streams && !isWithin(streams, folder))
    notes.push(
      `${streams} has the original's events. Give nerves.nats.store_dir an empty folder before you start a mesh.`,
    );
  if (configured(folder, 'database', 'url'))
    notes.push(
      'Its runs and spending are in SQLite files. First point [database] url at an empty database and run `autonomic migrate`, or take the url out.',
    );
  return notes;
}

/** All that is old leaves before anything new comes, so a crash here mixes nothing and loses nothing. */
async function swap(home: string, folder: string, nowMs: number): Promise<string | undefined> {
  const old = contentOf(home);
  const aside =
    old.length > 0
      ? homeFolder(home, REPLACED, new Date(nowMs).toISOString().replaceAll(':', '-'))
      : undefined;
  if (aside) {
    for (const name of old) renameSync(join(home, name), join(aside, name));
    await flushFolder(aside);
  }
  // config.toml comes first, so that the data is never there without its budgets and rules.
  for (const name of readdirSync(folder).sort((a, b) => Number(a === 'data') - Number(b === 'data')))
    renameSync(join(folder, name), join(home, name));
  await flushFolder(home);
  return aside;
}

async function restoreLocked(
  { home, clock }: Host,
  file: string,
  signal: AbortSignal,
): Promise<Output<'body.restore'>> {
  const scratch = realpathSync(homeFolder(home, INCOMING));
  const { about, folder } = await readArchive(file, scratch, signal);
  const copies = storesIn(folder).filter((store) => existsSync(store.file));
  for (const copy of copies) checkStore(file, copy);
  const unfinished = unfinishedIn(copies);
  const notes = bringStoresHome(folder);
  if (unfinished.run_count + unfinished.triggered > 0) holdUnfinished(folder);
  noteRestoration(folder, about.home);

  signal.throwIfAborted();
  refuseIfOpen(home);
  const replaced = await swap(home, folder, clock.now());
  return { home, taken_at: about.taken_at, replaced, unfinished, notes };
}

/** The whole archive is unpacked and checked, inside the home, before anything that was there is moved. */
export async function restore(
  host: Host,
  file: string,
  replace: boolean,
  signal: AbortSignal,
): Promise<Output<'body.restore'>> {
  const { home } = host;
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new AutonomicError('not_found', `There is no file ${file}`);
  checkOwner(home);
  const clear = (): void => rmSync(join(home, INCOMING), { recursive: true, force: true });
  let unlock: (() => void) | undefined;
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    unlock = lockOut(home);
    refuseIfOpen(home);
    if (!replace) refuseIfFilled(home);
    // A restore that was killed may have left this.
    clear();
    return await restoreLocked(host, file, signal);
  } catch (error) {
    throw explainFault(error, `restore into ${home}`, 'Nothing that was there is lost.');
  } finally {
    if (unlock) clear();
    unlock?.();
  }
}
