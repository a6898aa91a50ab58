import { groupBy } from '../../../protocol/group.ts';
import { idIn, labelOf } from '../../../protocol/pages.ts';
import type { Element } from './elements.ts';

/** An element in its tree, with its counterpart in the other snapshot once that is found. */
export interface Placed {
  element: Element;
  parent: Placed | undefined;
  children: Placed[];
  /** The start of all the words in it. */
  content: string;
  twin?: Placed;
  /** Other elements have the same label. */
  isAmbiguous?: boolean;
}

const CONTENT_LENGTH = 200;

function place(elements: readonly Element[]): Placed[] {
  const all: Placed[] = [];
  for (const element of elements) {
    const placed = { element, parent: all[element.parent], children: [], content: '' };
    placed.parent?.children.push(placed);
    all.push(placed);
  }
  for (const each of all.toReversed()) {
    const { name, text } = each.element;
    const inner = [text, ...each.children.map(({ content }) => content)].filter(Boolean).join(' ');
    each.content = (inner || name).slice(0, CONTENT_LENGTH);
  }
  for (const same of groups(all, ({ element, content }) => labelOf(element, content)).values())
    for (const each of same) each.isAmbiguous = same.length > 1;
  return all;
}

/** What an element is known by. An empty key matches nothing. */
type Key = (placed: Placed) => string;

const byId: Key = ({ element: { tag } }) => idIn(tag);
const byRole: Key = ({ element }) => element.role;
const byTag: Key = ({ element }) => /^[^.#[]*/.exec(element.tag)?.[0] ?? '';
const byClass: Key = ({ element: { role, tag } }) => `${role} ${tag}`;
const byContent: Key = ({ element: { role, name }, content }) => content && `${role} ${name} ${content}`;
const byName: Key = ({ element: { role, name } }) => name && `${role} ${name}`;
const byWords: Key = ({ content }) => content;

function groups(side: readonly Placed[], key: Key): Map<string, Placed[]> {
  return groupBy(side, (placed) => (placed.twin ? [] : [key(placed)].filter(Boolean)));
}

function pair(old: Placed | undefined, fresh: Placed | undefined): void {
  if (!old || !fresh || old.twin || fresh.twin) return;
  old.twin = fresh;
  fresh.twin = old;
}

function pairBy(
  key: Key,
  before: readonly Placed[],
  after: readonly Placed[],
  manner: 'if alone' | 'in order',
): void {
  const olds = groups(before, key);
  for (const [known, fresh] of groups(after, key)) {
    const old = olds.get(known) ?? [];
    if (manner === 'if alone' && (old.length > 1 || fresh.length > 1)) continue;
    for (const [index, each] of fresh.entries()) pair(old[index], each);
  }
}

/** One that changed is still after the same sibling. Otherwise a row that left the end would pass for a new first one. */
function pairSiblings(old: readonly Placed[], fresh: readonly Placed[]): void {
  pairBy(byContent, old, fresh, 'in order');
  const places = new Map(fresh.map((placed, place) => [placed, place]));
  const gaps = new Map<Placed, number | undefined>();
  for (const side of [old, fresh]) {
    let gap: number | undefined;
    for (const placed of side) {
      if (placed.twin) gap = places.get(placed) ?? places.get(placed.twin) ?? gap;
      gaps.set(placed, gap);
    }
  }
  for (const key of [byClass, byRole, byTag, byWords])
    pairBy((placed) => key(placed) && `${gaps.get(placed)} ${key(placed)}`, old, fresh, 'in order');
}

/** Finds each element again: by what only it has, then as the parent of one that was found, then among siblings. */
export function match(
  oldElements: readonly Element[],
  freshElements: readonly Element[],
): [Placed[], Placed[]] {
  const [before, after] = [place(oldElements), place(freshElements)];
  for (const key of [byId, byContent, byName]) pairBy(key, before, after, 'if alone');
  for (const { parent, twin } of after.toReversed())
    if (parent && twin?.parent && byClass(parent) === byClass(twin.parent)) pair(twin.parent, parent);

  const tops = (side: Placed[]): Placed[] => side.filter(({ parent }) => !parent);
  pairSiblings(tops(before), tops(after));
  for (const { twin, children } of after)
    if (twin && children.length > 0) pairSiblings(twin.children, children);
  return [before, after];
}
