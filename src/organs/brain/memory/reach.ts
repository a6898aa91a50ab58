import { resolve } from 'node:path';
import { folderOf, projectOf } from '../../../platform/project.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import type { Caller } from '../../../protocol/operation.ts';
import { isWithin } from '../../../protocol/paths.ts';
import type { Scope } from '../core/items.ts';
import { scopesOf } from '../scopes.ts';
import { type Filter, keyOf } from './facts.ts';

// Which facts a call is about, and whether its caller may reach them.

export interface Selection {
  current_working_directory?: string;
  id?: string;
  topic?: string;
  scope?: Scope['scope'];
  scope_key?: string;
}

export const EVERYWHERE: Filter = ['TRUE'];

export function both([one, ...first]: Filter, [other, ...second]: Filter): Filter {
  return [`${one} AND ${other}`, ...first, ...second];
}

export function inScopes(scopes: readonly Scope[]): Filter {
  const pairs = 'SELECT value ->> 0, value ->> 1 FROM json_each(?)';
  return [
    `(scope, scopeKey) IN (${pairs})`,
    JSON.stringify(scopes.map((each) => [each.scope, each.scopeKey])),
  ];
}

export function scopesFor(caller: Caller, { current_working_directory }: Selection): Scope[] {
  return scopesOf(folderOf(caller, current_working_directory));
}

/** Where a new fact of this scope goes. */
export function nearest(scopes: readonly Scope[], scope: Scope['scope']): Scope {
  return scopes.find((each) => each.scope === scope) as Scope;
}

/** A key names a project or a package. The path of a project's folder stands for its key. */
function underKey(caller: Caller, own: readonly Scope[], given: string): Filter {
  const project = given.startsWith('/') ? projectOf(given) : undefined;
  const keys = project?.root === given ? [given, project.key] : [given];
  const isOwn = (key: string): boolean =>
    (project !== undefined && isWithin(resolve(given), folderOf(caller))) ||
    own.some(({ scopeKey }) => key === scopeKey || key.startsWith(`${scopeKey}#`));
  if (caller.kind === 'operator' || keys.some(isOwn))
    return ['scopeKey IN (SELECT value FROM json_each(?))', JSON.stringify(keys)];
  throw new AutonomicError('forbidden', `Only the operator may reach the facts of ${given}, another project`);
}

/** With no `scope_key`, the facts that hold in the call's folder, or those of `within`. */
export function select(caller: Caller, selection: Selection, within?: Filter): Filter {
  const { id, topic, scope, scope_key } = selection;
  const own = scopesFor(caller, selection);
  // The packages of a monorepo lie within one another, and only one of them is meant.
  const here = inScopes(scope === 'package' ? [nearest(own, scope)] : own);
  let filter = scope_key === undefined ? (within ?? here) : underKey(caller, own, scope_key);
  if (id !== undefined) filter = both(filter, ['id = ?', id]);
  if (topic !== undefined) filter = both(filter, ['topicKey = ?', keyOf(topic)]);
  return scope === undefined ? filter : both(filter, ['scope = ?', scope]);
}
