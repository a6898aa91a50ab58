import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { packageFile, readText } from '../../platform/files.ts';
import type { Host } from '../../platform/host.ts';
import { isWorker, usesPostgres } from '../../platform/hosts.ts';
import { inRounds } from '../../platform/rounds.ts';
import { stampOf, WORKFLOW_FILE } from '../../platform/workflow-files.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Functions } from '../../protocol/functions.ts';
import { canonical, isObject } from '../../protocol/json.ts';
import { isWithin } from '../../protocol/paths.ts';
import { LIMITS } from '../../protocol/workflow.ts';
import type { Bundle } from './core/definition/types.ts';
import type { TriggerStore, WorkflowFile } from './journal/journal.ts';
import { loadBundle } from './loader.ts';
import { watchSecrets } from './runtime/starts.ts';

/** Any process may start a triggered run, so all must agree on which files are sound. */
const NO_FUNCTIONS: Functions = new Map();

/** Whoever can write to a live workflow can run anything, and elsewhere a sandboxed step may be able to. */
function refuseOutsider(file: string, home: string): void {
  const realHome = realpathSync(home);
  const folder = realpathSync(join(home, 'workflows'));
  // Runs have their workspaces under data.
  const isOwn = isWithin(folder, realHome) && !isWithin(folder, join(realHome, 'data'));
  if ((isOwn && isWithin(file, folder)) || isWithin(file, realpathSync(packageFile('workflows')))) return;
  const wanted = join(home, 'workflows');
  throw new AutonomicError(
    'forbidden',
    isOwn
      ? `${file} lies outside ${wanted}, where a sandboxed step could change it. To have it triggered, copy it there`
      : `${wanted} is a link to ${folder}, where a sandboxed step could change ${basename(file)}. To have it triggered, make ${wanted} a real folder and copy it there`,
  );
}

function isCurrent({ stamps }: WorkflowFile): boolean {
  return Object.entries(stamps).every(([path, stamp]) => stampOf(path) === stamp);
}

/** Keeps the journal's triggers in step with the home's workflows folder. A file is read again only once it changes. */
export class WorkflowFolder {
  readonly path: string;
  readonly #host: Host;
  readonly #store: TriggerStore;
  #known: WorkflowFile[] | undefined;
  #complaint: string | undefined;

  constructor(host: Host, store: TriggerStore) {
    this.path = join(host.home, 'workflows');
    this.#host = host;
    this.#store = store;
  }

  /** Never rejects. Calls that come together share one look, and resolve in their order. */
  readonly refresh = inRounds(() => this.#look().catch((error) => this.#complain(error)));

  /** As `refresh`, and also puts right what a copy of this home has made of a shared store. */
  verify(): Promise<void> {
    if (usesPostgres(this.#host)) this.#known = undefined;
    return this.refresh();
  }

  #complain(error: unknown): void {
    const complaint = `Cannot read the triggers in ${this.path}: ${messageOf(error)}`;
    if (complaint !== this.#complaint) this.#host.warn(complaint);
    this.#complaint = complaint;
  }

  async #look(): Promise<void> {
    // The hosts share one set of triggers, which is that of the main host's folder.
    if (isWorker(this.#host)) return;
    const names = new Set(
      existsSync(this.path) ? readdirSync(this.path).filter((name) => WORKFLOW_FILE.test(name)) : [],
    );
    const isKept = (known: WorkflowFile): boolean => names.has(known.file) && isCurrent(known);
    if (this.#known?.length === names.size && this.#known.every(isKept)) return;

    this.#known = undefined;
    const stored = new Map((await this.#store.files()).map((known) => [known.file, known]));
    const writes: Parameters<TriggerStore['replace']>[] = [];
    for (const file of new Set([...stored.keys(), ...names])) {
      const old = stored.get(file);
      if (!names.has(file)) writes.push([file, old]);
      else if (!old || !isCurrent(old)) writes.push([file, old, ...(await this.#read(file, old))]);
    }
    await Promise.all(writes.map((write) => this.#store.replace(...write)));
    for (const [, old, found] of writes) if (found?.problem !== old?.problem) this.report(found);
    this.#known = await this.#store.files();
  }

  report(found: WorkflowFile | undefined): void {
    if (found?.problem)
      this.#host.warn(`${join(this.path, found.file)} is broken, so nothing triggers it:\n${found.problem}`);
  }

  async #read(file: string, old: WorkflowFile | undefined): Promise<[WorkflowFile, Bundle?]> {
    const { home, secrets, clock } = this.#host;
    const path = join(this.path, file);
    const stamps: WorkflowFile['stamps'] = {};
    const onPath = (seen: string): void => {
      stamps[seen] ??= stampOf(seen);
    };
    // Another version of Autonomic may judge the file otherwise.
    for (const seen of [path, packageFile('package.json')]) onPath(seen);
    try {
      const stat = statSync(path);
      if (!stat.isFile()) return [{ file, stamps }];
      const { parseSource } = await import('../../protocol/source.ts');
      const { value } = parseSource(readText(path, LIMITS.fileBytes), file);
      if (isObject(value) && !('on' in value)) return [{ file, stamps }];

      const admit = (real: string): void => refuseOutsider(real, home);
      const bundle = await loadBundle(path, this.path, { home, functions: NO_FUNCTIONS, onPath, admit });
      const { name = file, on } = bundle.at(-1) ?? {};
      if (!on) return [{ file, stamps }];
      watchSecrets(bundle, secrets);
      const before = old?.live;
      const since =
        before && before.on.event === on.event
          ? before.since
          : Math.min(Math.floor(stat.ctimeMs), clock.now());
      let nextAt = canonical(before?.on) === canonical(on) ? old?.nextAt : undefined;
      if (on.schedule !== undefined)
        nextAt ??= (await import('../../platform/schedules.ts')).nextTime(on, clock.now());
      return [{ file, stamps, live: secrets.redact({ name, on, since }), nextAt }, secrets.redact(bundle)];
    } catch (error) {
      return [{ file, stamps, problem: secrets.redact(messageOf(error)) }];
    }
  }
}
