import { Cell } from './cell.ts';

export type Route = { path: string[]; query: Record<string, string> };

function current(): Route {
  const { pathname, searchParams } = new URL(location.hash.slice(1).replace(/^\/*/, '/'), location.origin);
  return { path: pathname.split('/').filter(Boolean), query: Object.fromEntries(searchParams) };
}

export const route = new Cell(current());
addEventListener('hashchange', () => route.set(current()));

export function linkTo(path: readonly string[], query: Record<string, string | undefined> = {}): string {
  const search = new URLSearchParams(
    Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
  return `#/${path.map(encodeURIComponent).join('/')}${search.size > 0 ? `?${search}` : ''}`;
}

/** Changes the page's query, and leaves no entry in the history. */
export function setQuery(change: Record<string, string | undefined>): void {
  location.replace(linkTo(route.value.path, { ...route.value.query, ...change }));
}
