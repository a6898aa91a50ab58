import { isMap, isScalar, LineCounter } from 'yaml';
import * as z from 'zod';
import { AutonomicError, messageOf, type Problem, refusal } from '../../../../protocol/errors.ts';
import { isWithin } from '../../../../protocol/paths.ts';
import { check, type Path } from '../../../../protocol/validation.ts';
import { parseYaml } from '../../../../protocol/yaml.ts';
import { type Contents, follow } from './contents.ts';

const MANIFEST = /^\.?agent-brain\.ya?ml$/i;
const MAX_BYTES = 16_000;

/** Other keys are the author's business. */
const manifest = z.object({ roots: z.array(z.string().min(1)).nullish() }).nullable();

function refuse(problems: Problem[]): never {
  throw refusal('invalid_package', problems);
}

function namedRoots(file: string, bytes: Uint8Array, resolve: (root: string) => string): string[] {
  if (bytes.length > MAX_BYTES) refuse([{ file, message: `it has more than ${MAX_BYTES} bytes` }]);
  const lineCounter = new LineCounter();
  const document = parseYaml(new TextDecoder().decode(bytes), {}, lineCounter);
  const problem = (offset: number, message: string, path: Path = []): Problem => ({
    file,
    line: lineCounter.linePos(offset).line,
    path: path.join('.'),
    message,
  });
  const at = (path: Path, message: string): Problem =>
    problem((document.getIn(path, true) as { range?: number[] })?.range?.[0] ?? 0, message, path);
  const trying = <Value>(path: Path, work: () => Value): Value => {
    try {
      return work();
    } catch (error) {
      return refuse([at(path, messageOf(error))]);
    }
  };

  // Passed over as another key, `Roots` would open the whole package.
  for (const { key } of isMap(document.contents) ? document.contents.items : [])
    if (isScalar(key)) key.value = String(key.value).toLowerCase();
  for (const { pos, message } of document.errors) refuse([problem(pos[0], message)]);
  const data = trying([], () => document.toJS());
  const { value, faults } = check(manifest, data);
  if (faults) refuse(faults.map(({ path, message }) => at(path, message)));
  return (value?.roots ?? []).map((root, index) => trying(['roots', index], () => resolve(root)));
}

/** The folders and files to search, relative to the package, with no link in them and none inside another. */
export function rootsOf({ files, folders, links }: Contents): string[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  if (![...byPath.keys(), ...links.keys()].some((path) => /\.(mdc?|cursorrules)$/i.test(path)))
    throw new AutonomicError('invalid_package', 'The package has no Markdown, so no skills, rules or agents');

  const name = [...byPath.keys(), ...links.keys()].find((path) => MANIFEST.test(path));
  const file = name && byPath.get(follow(name, links) ?? '');
  if (!file) return ['.'];
  const roots = namedRoots(name, file.content, (root) => {
    const end = follow(root.trim().replaceAll('\\', '/'), links);
    if (end === undefined) throw new Error(`"${root}" leads out of the package`);
    if (!folders.has(end) && !byPath.has(end)) throw new Error(`"${root}" is not in the package`);
    return end;
  });
  if (roots.length === 0 || roots.includes('.')) return ['.'];
  return [...new Set(roots)].filter(
    (root) => !roots.some((other) => other !== root && isWithin(root, other)),
  );
}
