import { dirname, join, relative } from 'node:path/posix';
import { AutonomicError } from '../../../../protocol/errors.ts';
import { ancestorsOf } from '../../../../protocol/paths.ts';

export const LIMITS = { megabytes: 200, files: 20_000, depth: 32, seconds: 300 };

/** One thing that a source holds. Folders follow from the paths. */
export interface Entry {
  path: string;
  kind: 'file' | 'program' | 'link' | 'submodule';
  bytes: number;
}

/** With a file's bytes, or a link's target. */
export interface Loaded extends Entry {
  content: Uint8Array;
}

export interface Contents {
  files: Loaded[];
  folders: Set<string>;
  /** Each leads straight to a file or folder of the package. */
  links: Map<string, string>;
  notes: string[];
}

const MAX_HOPS = 16;
/** No system makes a longer link. */
const LONGEST_TARGET = 4096;

export function tooLarge(what: string): AutonomicError {
  return new AutonomicError('invalid_package', `The package is too large: ${what}`, {
    hint: 'Copy its skills, rules and agents to a folder of their own, and add that.',
  });
}

/** Git itself stores any name that it is given, and checks them only in a checkout. */
export function checkEntries(entries: readonly Entry[]): void {
  if (entries.length > LIMITS.files) throw tooLarge(`it has more than ${LIMITS.files} files`);
  if (entries.reduce((sum, { bytes }) => sum + bytes, 0) > LIMITS.megabytes * 1e6)
    throw tooLarge(`its files have more than ${LIMITS.megabytes} MB`);
  for (const { path } of entries) {
    const names = path.split('/');
    if (names.length > LIMITS.depth) throw tooLarge(`it is nested more than ${LIMITS.depth} folders deep`);
    if (names.some((name) => /^(\.{0,2}|\.git)$/i.test(name)))
      throw new AutonomicError(
        'invalid_package',
        `The package has the forbidden path ${JSON.stringify(path)}`,
      );
  }
}

/** Where a path leads by the package's own links. `undefined` if it leaves the package or goes in a circle. */
export function follow(path: string, links: ReadonlyMap<string, string>): string | undefined {
  const ahead = path.split('/').reverse();
  let reached = '.';
  for (let hops = 0; ahead.length > 0; ) {
    const next = join(reached, ahead.pop() as string);
    const target = links.get(next);
    if (next === '..' || target?.startsWith('/') || (target !== undefined && ++hops > MAX_HOPS))
      return undefined;
    if (next.split('/').length > LIMITS.depth || (target?.length ?? 0) > LONGEST_TARGET) return undefined;
    if (target === undefined) reached = next;
    else ahead.push(...target.split('/').reverse());
  }
  return path.startsWith('/') ? undefined : reached;
}

function leftOut(what: string, paths: readonly string[]): string[] {
  const more = paths.length > 5 ? ` and ${paths.length - 5} more` : '';
  return paths.length > 0 ? [`Left out ${what}: ${paths.slice(0, 5).join(', ')}${more}`] : [];
}

/** What of a source is installed. */
export function contentsOf(entries: readonly Loaded[]): Contents {
  const ofKind = (...kinds: Entry['kind'][]): Loaded[] => entries.filter(({ kind }) => kinds.includes(kind));
  const files = ofKind('file', 'program');
  const folders = new Set(entries.flatMap(({ path }) => ancestorsOf(path)));
  const known = new Set([...folders, ...files.map(({ path }) => path)]);
  const given = new Map(ofKind('link').map(({ path, content }) => [path, new TextDecoder().decode(content)]));

  const links = new Map<string, string>();
  for (const path of given.keys()) {
    const end = follow(path, given);
    if (end !== undefined && known.has(end) && !ancestorsOf(path).includes(end))
      links.set(path, relative(`/${dirname(path)}`, `/${end}`));
  }
  const strays = [...given.keys()].filter((path) => !links.has(path));
  const submodules = ofKind('submodule').map(({ path }) => path);
  const notes = [
    ...leftOut('links that lead out of the package, nowhere or in a circle', strays),
    ...leftOut('submodules', submodules),
  ];
  return { files, folders, links, notes };
}
