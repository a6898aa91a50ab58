import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { isFolder, realLocation } from '../../../platform/files.ts';
import { newId } from '../../../platform/ids.ts';
import { folderOf, projectOf } from '../../../platform/project.ts';
import type { Output, Request } from '../../../protocol/catalog.ts';
import type { CallContext } from '../../../protocol/operation.ts';
import { ancestorsOf, isWithin } from '../../../protocol/paths.ts';
import type { Route } from '../../../protocol/routing.ts';
import type { Brain } from '../brain.ts';
import type { Found, Kind, Query, Scope, StoredItem } from '../core/items.ts';
import { answer, shortened } from '../core/routing/answer.ts';
import { choose } from '../core/routing/choose.ts';
import { contextOf } from '../core/routing/context.ts';
import { withoutRepeats } from '../core/routing/entries.ts';
import { listingOf } from '../core/routing/listing.ts';
import { relevantOf } from '../core/routing/relevance.ts';
import { pathsIn, phaseIn, phaseNamed } from '../core/routing/situation.ts';
import { termsOf } from '../core/search/terms.ts';
import { Facts } from '../memory/facts.ts';
import { noteUse } from '../memory/recall.ts';
import { scopesOf } from '../scopes.ts';
import { type Discovered, Discovery } from './discovery.ts';
import { recipesOf } from './recipes.ts';
import { Turns } from './turns.ts';

/** Of a longer request the two ends are read, since a pasted log mostly lies between them. */
const END_CHARACTERS = 2000;

/** Hits beyond those asked for, to stand in for the ones that are hidden or do not apply. */
const SPARE_HITS = 20;

const KINDS: Kind[] = ['skill', 'rule', 'fact', 'tool', 'agent'];
const SMALLEST_ITEM_TOKENS = 30;
const DEGRADED_TOKENS = 50;

const STANDING_RULES = "details ->> 'always' IS NOT NULL OR details ->> 'globs' IS NOT NULL";
const STANDING_FACTS = `kind = 'fact' AND (details ->> 'polarity' = 'negative' OR details ->> 'apply_when' IS NOT NULL)`;

function endsOf(text: string): string {
  if (text.length <= 2 * END_CHARACTERS) return text;
  return `${text.slice(0, END_CHARACTERS)}\n${text.slice(-END_CHARACTERS)}`;
}

function scopesIn(folder: string, { scopes }: Discovered): Scope[] {
  return [...scopes.filter(({ scope }) => scope !== 'global'), ...scopesOf(folder)];
}

/** Answers what a task in a folder should know. */
export class Router {
  readonly #brain: Brain;
  readonly #discovery: Discovery;

  constructor(brain: Brain) {
    this.#brain = brain;
    this.#discovery = new Discovery(brain);
  }

  async route(request: Request<'brain.route'>, context: CallContext): Promise<Route> {
    const { host, graph } = this.#brain;
    const { limits } = request;
    const startedAt = host.clock.now();
    const folder = folderOf(context.caller, request.current_working_directory);
    const project = projectOf(folder);
    const text = endsOf(request.user_message);
    // An editor may know the project by a link, and may have a file open that is not saved yet.
    const resolved = (paths: string[]): string[] => paths.map((path) => realLocation(resolve(folder, path)));
    const named = resolved(pathsIn(text)).filter((path) => existsSync(path) || /\.\w+$/.test(path));
    const files = [...resolved(request.open_files), ...named].filter((path) => isWithin(path, project.root));
    const discovered = this.#discover(project.root, [folder, ...files]);

    const scopes = scopesIn(folder, discovered);
    const query = { text, kinds: KINDS, limit: Math.max(...Object.values(limits)) };
    const { hits, degraded } = await this.#find(query, scopes, context);
    const situation = {
      phase: request.phase ? phaseNamed(request.phase) : phaseIn(request.task_kind ?? '', text),
      taskKind: request.task_kind?.trim().toLowerCase(),
      terms: new Set(termsOf(text)),
      files: files.map((file) => relative(project.root, file)),
    };
    const standing = [
      ...this.#standingFacts(scopes),
      ...this.#discovery.items(discovered.scopes, STANDING_RULES),
    ];
    const recipes = recipesOf(this.#brain, project);
    const { route, labels } = answer(choose({ hits, standing, recipes }, situation, project.root, limits), {
      recommended_phase: situation.phase,
      tokens_budget: request.max_tokens,
      cache_hit: discovered.isUnchanged,
      latency_ms: host.clock.now() - startedAt,
      log_id: newId(),
      ...(degraded && { degraded }),
    });
    const candidates = [...hits.map(({ item }) => item), ...standing];
    const told = candidates.filter(({ kind, id }) => kind === 'fact' && labels.includes(`fact ${id}`));
    noteUse(new Facts(graph), told, context.caller);
    const via = context.caller.run ? 'workflow' : context.caller.via;
    const entry = { log_id: route.log_id, via, phase: host.secrets.scrub(situation.phase), given: labels };
    new Turns(graph.db, project).logRoute(entry, host.clock.now());
    return route;
  }

  async context(request: Request<'brain.context'>, context: CallContext): Promise<Output<'brain.context'>> {
    const folder = folderOf(context.caller, request.current_working_directory);
    const discovered = this.#discover(projectOf(folder).root, [folder]);
    const query = {
      text: endsOf(request.task_description),
      kinds: request.include_types.map((type) => (type === 'memory' ? 'fact' : type)),
      limit: Math.ceil(request.max_tokens / SMALLEST_ITEM_TOKENS),
    };
    const named = this.#discovery.named(query.text.trim(), discovered);
    let { hits, degraded } = await this.#find(query, scopesIn(folder, discovered), context);
    if (named && query.kinds.some((kind) => kind === named.item.kind))
      hits = [named, ...hits.filter(({ item }) => item.seq !== named.item.seq)];
    const { found, told } = contextOf(hits, request.max_tokens, degraded);
    noteUse(new Facts(this.#brain.graph), told, context.caller);
    return found;
  }

  list(folder: string): Output<'brain.skills'> {
    const { scopes, skipped } = this.#discover(projectOf(folder).root, [folder]);
    return listingOf(this.#discovery.items(scopes), skipped);
  }

  /** Looks in every folder from the top of the project down to each path. */
  #discover(root: string, paths: string[]): Discovered {
    const folders = [...new Set(paths.flatMap((path) => [path, ...ancestorsOf(path)]))]
      .filter((path) => isWithin(path, root) && isFolder(path))
      .sort((a, b) => b.length - a.length);
    return this.#discovery.refresh(root, folders);
  }

  /** The relevant hits of each kind, best first. */
  async #find(
    query: Pick<Query, 'text' | 'kinds' | 'limit'>,
    scopes: Scope[],
    context: CallContext,
  ): Promise<Found> {
    const limit = query.limit + SPARE_HITS;
    const { hits, degraded } = await this.#brain.search.find(
      { ...query, scopes, limit, perKind: true },
      context,
    );
    const nearer = scopes.filter(({ scope }) => scope === 'project');
    const { kept } = withoutRepeats(this.#discovery.items(nearer, "kind != 'rule'"));
    const isHidden = ({ kind, id, seq }: StoredItem): boolean =>
      kept.some((first) => first.kind === kind && first.id === id && first.seq !== seq);
    return {
      hits: relevantOf(hits.filter(({ item }) => !isHidden(item))),
      ...(degraded && { degraded: shortened(degraded, DEGRADED_TOKENS) }),
    };
  }

  #standingFacts(scopes: Scope[]): StoredItem[] {
    const where = `${STANDING_FACTS} AND scope = ?1 AND scopeKey = ?2 AND trueFrom <= ?3
      AND ?3 < ifnull(trueUntil, ?3 + 1) AND ?3 < ifnull(expiresAt, ?3 + 1) ORDER BY seq DESC LIMIT 1000`;
    const now = this.#brain.host.clock.now();
    return scopes.flatMap(({ scope, scopeKey }) => this.#brain.graph.items(where, scope, scopeKey, now));
  }
}
