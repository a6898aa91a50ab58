import type { Database } from '../../platform/database.ts';
import type { Host } from '../../platform/host.ts';
import { idFrom } from '../../platform/ids.ts';
import type { Agent } from '../../protocol/chat-agents.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { canonical } from '../../protocol/json.ts';
import { suggest } from '../../protocol/suggest.ts';
import { type Settings, settingsOf } from './core/agent.ts';
import { type Patch, patched } from './core/patch.ts';
import type { Tallies } from './tallies.ts';

/** Which versions of an agent are in use. See schema.ts. */
export type Standing = {
  id: string;
  active: number;
  watched: number | null;
  trusted: number | null;
  share: number | null;
  pinned: number;
};

export type Version = {
  version: number;
  at: string;
  by: string;
  reason: string;
  base: number | null;
  repair: string | null;
  run: string | null;
  rolled_back: number;
};
type Origin = Pick<Version, 'by' | 'reason'> & Partial<Pick<Version, 'repair' | 'run'>>;

export const UNWATCHED = { watched: null, trusted: null, share: null };

const COLUMNS = 'version, at, by, reason, base, repair, run, rolled_back';

/** A number from 0 up to 1 that is always the same for one text. */
export function lotOf(text: string): number {
  return [...idFrom(text)].reduce((lot, symbol) => (lot * 31 + symbol.charCodeAt(0)) % 10_007, 0) / 10_007;
}

/** Agents and their versions. A version never changes. */
export class Agents {
  readonly #host: Host;
  readonly #db: Database;
  readonly #tallies: Tallies;

  constructor(host: Host, db: Database, tallies: Tallies) {
    this.#host = host;
    this.#db = db;
    this.#tallies = tallies;
  }

  all(): Standing[] {
    return this.#db.all('SELECT * FROM agents ORDER BY id');
  }

  #find(id: string): Standing | undefined {
    return this.#db.get('SELECT * FROM agents WHERE id = ?', id);
  }

  standing(id: string): Standing {
    const found = this.#find(id);
    if (found) return found;
    const hint =
      suggest(
        id,
        this.all().map((each) => each.id),
      ) ?? 'Add it: autonomic healing add FILE';
    throw new AutonomicError('not_found', `There is no agent ${id}`, { hint });
  }

  versions(id: string): Version[] {
    return this.#db.all(`SELECT ${COLUMNS} FROM versions WHERE agent = ? ORDER BY version`, id);
  }

  #row<Row>(columns: string, id: string, version: number): Row {
    const row = this.#db.get<Row>(
      `SELECT ${columns} FROM versions WHERE agent = ? AND version = ?`,
      id,
      version,
    );
    if (row) return row;
    throw new AutonomicError('not_found', `${id} has no version ${version}`, {
      hint: `See: autonomic healing show ${id}`,
    });
  }

  version(id: string, version: number): Version {
    return this.#row(COLUMNS, id, version);
  }

  definition(id: string, version = this.standing(id).active): Agent {
    return JSON.parse(this.#row<{ definition: string }>('definition', id, version).definition);
  }

  settings(agent: Agent): Settings {
    return settingsOf(agent, this.#host.latestConfig().healing);
  }

  /** A chat stays on its side for as long as a canary lasts. */
  versionFor({ id, active, watched, share }: Standing, chat: string | undefined): number {
    const isCanary = chat !== undefined && share !== null && lotOf(`${id} ${watched} ${chat}`) < share;
    return (isCanary && watched) || active;
  }

  save({ id, active, watched, trusted, share, pinned }: Standing): void {
    this.#db.run(
      'INSERT OR REPLACE INTO agents VALUES (?, ?, ?, ?, ?, ?)',
      id,
      active,
      watched,
      trusted,
      share,
      pinned,
    );
    this.#tallies.level(id, active);
  }

  #append(
    definition: Agent,
    base: number | null,
    { by, reason, repair = null, run = null }: Origin,
    file: string | null,
  ): number {
    const id = definition.agent_id;
    const version = this.versions(id).length + 1;
    const at = new Date(this.#host.clock.now()).toISOString();
    const sql = 'INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)';
    this.#db.run(sql, id, version, at, by, reason, base, repair, run, file, JSON.stringify(definition));
    return version;
  }

  /**
   * Gives the new version, or nothing if the file is as it was last time. A file whose mutable block is as it was
   * keeps the repairs made since, so that a new price list undoes none.
   */
  add(file: Agent, by: string): number | undefined {
    const id = file.agent_id;
    const standing = this.#find(id);
    const sql =
      'SELECT version, file FROM versions WHERE agent = ? AND file IS NOT NULL ORDER BY version DESC LIMIT 1';
    const last = this.#db.get<{ version: number; file: string }>(sql, id);
    if (last?.file === canonical(file)) return undefined;
    const isAsBefore =
      last &&
      standing &&
      standing.active >= last.version &&
      canonical(JSON.parse(last.file).mutable) === canonical(file.mutable);
    const mutable = isAsBefore ? this.definition(id).mutable : file.mutable;
    const reason =
      canonical(mutable) === canonical(file.mutable)
        ? 'Added'
        : `Added, with the behavior of v${standing?.active}`;
    const version = this.#append(
      { ...file, mutable },
      standing?.active ?? null,
      { by, reason },
      canonical(file),
    );
    if (!standing?.pinned) this.save({ id, active: version, ...UNWATCHED, pinned: 0 });
    return version;
  }

  /** What repairs have added to the active version. */
  repairedSentences(id: string): string[] {
    const standing = this.#find(id);
    const sql =
      'SELECT file FROM versions WHERE agent = ? AND file IS NOT NULL AND version <= ? ORDER BY version DESC LIMIT 1';
    const file = standing && this.#db.get<{ file: string }>(sql, id, standing.active)?.file;
    const written: string[] | undefined = file && JSON.parse(file).mutable.behavior;
    return written
      ? this.definition(id).mutable.behavior.filter((sentence) => !written.includes(sentence))
      : [];
  }

  /** The only way for a repair to make a version. All but the mutable block comes from the stored base. */
  addPatched(id: string, base: number, patch: Patch, origin: Origin): number {
    return this.#append(patched(this.definition(id, base), patch), base, origin, null);
  }

  markRolledBack(id: string, version: number, isRolledBack: boolean): void {
    this.#db.run(
      'UPDATE versions SET rolled_back = ? WHERE agent = ? AND version = ?',
      Number(isRolledBack),
      id,
      version,
    );
  }
}
