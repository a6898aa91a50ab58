import { readText } from '../../../platform/files.ts';
import { idFrom } from '../../../platform/ids.ts';
import { scrubberOf } from '../../../platform/workflow-files.ts';
import { messageOf } from '../../../protocol/errors.ts';
import type { Brain } from '../brain.ts';
import type { Hit, Scope, StoredItem } from '../core/items.ts';
import { type Entry, entriesIn, type Skipped, withoutRepeats } from '../core/routing/entries.ts';
import { readDocument } from '../core/routing/front-matter.ts';
import { GLOBAL } from '../scopes.ts';
import { folderPlaces, type Place, userPlaces } from './places.ts';
import { type Survey, survey } from './survey.ts';

const LARGEST_FILE_BYTES = 256 << 10;

export const FROM_FILES = "kind IN ('skill', 'agent', 'rule') AND scope = ? AND scopeKey = ?";

export interface Discovered {
  /** Nearest first. */
  scopes: Scope[];
  files: Survey['files'];
  skipped: Skipped[];
  isUnchanged: boolean;
}

/** With its closing slash, the key is never that of a project's facts, which all its checkouts share. */
const scopeOf = (folder: string): Scope => ({ scope: 'project', scopeKey: `${folder}/` });

const contentOf = ({ kind, id, topic, text, source, details }: Entry): string =>
  JSON.stringify([kind, id, topic, text, source, details]);

/**
 * Keeps the store's skills, agents and rules like their files. Each folder of a project is a scope of its own, so
 * two checkouts do not overwrite each other, and a nested AGENTS.md holds only below its folder.
 */
export class Discovery {
  readonly #brain: Brain;
  readonly #frozen = new Map<string, Survey>();

  constructor(brain: Brain) {
    this.#brain = brain;
  }

  /** `folders` lie within `root`, nearest first. */
  refresh(root: string, folders: readonly string[]): Discovered {
    const all = [
      ...folders.map((folder) => this.#refresh(scopeOf(folder), folderPlaces(folder), root)),
      this.#refresh(GLOBAL, userPlaces(this.#brain.host.home)),
    ];
    return {
      scopes: all.flatMap(({ scopes }) => scopes),
      files: all.flatMap(({ files }) => files),
      skipped: all.flatMap(({ skipped }) => skipped),
      isUnchanged: all.every(({ isUnchanged }) => isUnchanged),
    };
  }

  /** `where` is SQL of our own. */
  items(scopes: readonly Scope[], where = 'true'): StoredItem[] {
    return scopes.flatMap(({ scope, scopeKey }) =>
      this.#brain.graph.items(`${FROM_FILES} AND (${where}) ORDER BY seq`, scope, scopeKey),
    );
  }

  /** The skill or agent of that name, with its instructions, which the store does not hold. */
  named(name: string, { scopes, files }: Discovered): Hit | undefined {
    const item = this.items(scopes, "kind != 'rule'").find(
      ({ topic }) => topic.toLowerCase() === name.toLowerCase(),
    );
    const file = files.find(({ path }) => path === item?.source);
    if (!item || !file) return undefined;
    const { body } = readDocument(scrubberOf(this.#brain.host)(readText(file.real, LARGEST_FILE_BYTES)));
    return { item, score: 1, passage: body.trim() || item.text };
  }

  #survey(place: Place, boundary?: string): Survey {
    const found = this.#frozen.get(place.path) ?? survey(place, boundary);
    if (place.isFrozen) this.#frozen.set(place.path, found);
    return found;
  }

  #refresh(scope: Scope, places: Place[], boundary?: string): Discovered {
    const { db } = this.#brain.graph;
    const surveys = places.map((place) => this.#survey(place, boundary));
    const files = surveys.flatMap((each) => each.files);
    const stamp = files.length > 0 ? idFrom(files.map((file) => file.path + file.stamp).join()) : undefined;
    const sql = 'SELECT stamp, skipped FROM discovered WHERE scopeKey = ?';
    const known = db.get<{ stamp: string; skipped: string }>(sql, scope.scopeKey);
    const isUnchanged = known?.stamp === stamp;
    const unread: Skipped[] = isUnchanged
      ? JSON.parse(known?.skipped ?? '[]')
      : this.#read(scope, files, stamp);
    const skipped = [...surveys.flatMap((each) => each.skipped), ...unread];
    return { scopes: stamp ? [scope] : [], files, skipped, isUnchanged };
  }

  #entriesIn(file: Survey['files'][number], scrub: (text: string) => string): Entry[] | string {
    let text: string;
    try {
      text = readText(file.real, LARGEST_FILE_BYTES);
    } catch (error) {
      return messageOf(error).replace(`Cannot read ${file.real}`, 'It cannot be read');
    }
    return entriesIn(file, scrub(text));
  }

  /** Reads a whole scope again. What has not changed stays in the store, and keeps its vectors. */
  #read(scope: Scope, files: Survey['files'], stamp: string | undefined): Skipped[] {
    const { graph, host } = this.#brain;
    const scrub = scrubberOf(host);
    const skipped: Skipped[] = [];
    const seen = new Set<string>();
    const entries = files.flatMap((file) => {
      const held = seen.has(file.real) ? [] : this.#entriesIn(file, scrub);
      seen.add(file.real);
      if (typeof held !== 'string') return held;
      skipped.push({ path: file.path, reason: held });
      return [];
    });
    const { kept, hidden } = withoutRepeats(entries.map((entry) => ({ ...entry, id: idFrom(entry.id) })));
    skipped.push(...hidden);

    const missing = new Map(kept.map((entry) => [contentOf(entry), entry]));
    const now = host.clock.now();
    const lasting = { confidence: 1, trueFrom: 0, trueUntil: null, learnedAt: now, expiresAt: null };
    graph.db.transaction(() => {
      for (const item of this.items([scope])) if (!missing.delete(contentOf(item))) graph.remove(item.seq);
      for (const entry of missing.values()) graph.add({ ...entry, ...scope, ...lasting });
      graph.db.run('DELETE FROM discovered WHERE scopeKey = ?', scope.scopeKey);
      if (stamp)
        graph.db.run(
          'INSERT INTO discovered VALUES (?, ?, ?)',
          scope.scopeKey,
          stamp,
          JSON.stringify(skipped),
        );
    });
    return skipped;
  }
}
