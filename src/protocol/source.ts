import { isAlias, isCollection, isMap, isNode, isScalar, isSeq, LineCounter, type Node } from 'yaml';
import type { Problem } from './errors.ts';
import { isObject, type Json } from './json.ts';
import type { Path } from './validation.ts';
import { LIMITS } from './workflow.ts';
import { parseYaml } from './yaml.ts';

const BARE_SCHEDULE = /(?<=\b(?:schedule|cron): {1,9})[*@](?:[\w*/ ?-]|,(?! )){0,200}/;

type Position = Pick<Problem, 'line' | 'column'>;

/** A workflow or an agent as written. */
export interface Source {
  /** What problems call it. */
  file: string;
  /** `undefined` if it cannot be read at all. */
  value: Json | undefined;
  problems: Problem[];
  locate(path: Path): Position;
}

class Unreadable extends Error {
  readonly offset: number;

  constructor(message: string, node: Node) {
    super(message);
    this.offset = node.range?.[0] ?? 0;
  }
}

/** A value, and how many values it counts for once the aliases in it are expanded. */
type Sized = { value: Json; size: number; depth: number };

/**
 * Turns a YAML tree into JSON. The parser's own conversion is not used: it takes quadratic time over
 * keys, and counts aliases instead of what they expand to, which refuses honest files.
 */
function convert(root: unknown, onDouble: (key: string, at: Node, first: Node) => void): Json {
  const anchors = new Map<string, Sized>();

  function visit(node: unknown, level: number): Sized {
    if (!isNode(node)) return { value: null, size: 1, depth: 0 };
    if (level > LIMITS.depth) throw new Unreadable(`nested more than ${LIMITS.depth} levels deep`, node);
    const found = isAlias(node) ? anchors.get(node.source) : build(node, level);
    if (!found) throw new Unreadable(`the alias ${node} names no anchor that is complete before it`, node);
    if (found.size > LIMITS.values || level + found.depth > LIMITS.depth) {
      throw new Unreadable(
        `too large: aliases may expand to ${LIMITS.values} values, ${LIMITS.depth} deep`,
        node,
      );
    }
    if (!isAlias(node) && node.anchor) anchors.set(node.anchor, found);
    return found;
  }

  function build(node: Node, level: number): Sized {
    if (!isCollection(node)) {
      const value = isScalar(node) ? node.value : null;
      const plain =
        typeof value === 'string' || typeof value === 'boolean' || value === null || Number.isFinite(value);
      if (!plain) throw new Unreadable('not a value that JSON can hold. Quote it to make it text', node);
      // Long text counts for more, or a few aliases of it would fill the memory.
      return {
        value: value as Json,
        size: 1 + (typeof value === 'string' ? value.length >> 5 : 0),
        depth: 0,
      };
    }
    let [size, depth] = [1, 0];
    const take = (child: unknown): Json => {
      const part = visit(child, level + 1);
      [size, depth] = [size + part.size, Math.max(depth, part.depth + 1)];
      return size > LIMITS.values ? null : part.value;
    };
    if (isSeq(node)) return { value: node.items.map(take), size, depth };

    const fields = new Map<string, Json>();
    const written = new Map<string, Node>();
    for (const pair of node.items) {
      if (!isScalar(pair.key))
        throw new Unreadable('a key must be text. Is this a ${{ }} that needs quotes?', node);
      const [key, value] = [String(pair.key.source ?? pair.key.value), take(pair.value)];
      const first = written.get(key);
      if (first) onDouble(key, pair.key, first);
      written.set(key, pair.key);
      if (key !== '<<') fields.set(key, value);
      else
        for (const [name, field] of [value].flat().filter(isObject).flatMap(Object.entries)) {
          if (!fields.has(name)) fields.set(name, field);
        }
    }
    return { value: Object.fromEntries(fields), size, depth };
  }

  return visit(root, 0).value;
}

/** Reads YAML, and so JSON too, and remembers where everything stood. */
export function parseSource(text: string, file: string): Source {
  const lineCounter = new LineCounter();
  const document = parseYaml(text, { uniqueKeys: false }, lineCounter);
  const at = (offset = 0): Position => {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col };
  };

  function locate(path: Path): Position {
    let node: unknown = document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node)
        ? node.items.findLast(({ key }) => isScalar(key) && key.source === step)
        : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const marker = pair?.key ?? node;
      if (!isNode(marker)) break;
      offset = marker.range?.[0] ?? offset;
    }
    return at(offset);
  }

  const problems: Problem[] = document.errors.slice(0, 20).map(({ message, pos }) => ({
    file,
    ...at(pos[0]),
    message,
    ...(text.slice(text.lastIndexOf('\n', pos[0]), pos[0] + 3).includes('${{') && {
      hint: 'Put quotes around a value that holds ${{ }}.',
    }),
  }));
  // Each star of a bare schedule is an error of its own, and none of them says what is wrong.
  const bare = BARE_SCHEDULE.exec(text);
  if (bare && problems.some(({ line }) => line === at(bare.index).line)) {
    const message = `YAML cannot read a schedule that starts with ${bare[0][0]} unless it is in quotes`;
    const hint = `Write schedule: "${bare[0].trim()}"`;
    return { file, value: undefined, problems: [{ file, ...at(bare.index), message, hint }], locate };
  }
  if (problems.length > 0) return { file, value: undefined, problems, locate };

  try {
    const value = convert(document.contents, (key, node, first) => {
      const message = `duplicate key "${key}": it is already used on line ${at(first.range?.[0]).line}`;
      problems.push({ file, ...at(node.range?.[0]), message });
    });
    return { file, value, problems, locate };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return {
      file,
      value: undefined,
      problems: [{ file, ...at(error.offset), message: error.message }],
      locate,
    };
  }
}
