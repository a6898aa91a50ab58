import {
  getNodeValue,
  type JSONVisitor,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from 'jsonc-parser';
import type { AutonomicError } from '../../../../protocol/errors.ts';
import type { Json } from '../../../../protocol/json.ts';
import { DEEPEST } from '../data.ts';
import {
  appendBlock,
  cutBlock,
  faultAt,
  lineEndingOf,
  type Path,
  type Settings,
  splice,
} from './settings.ts';

// jsonc-parser's own `modify` formats the lines beside an edit anew, which no later edit can undo.

/** What the text no longer shows, by path: null for what we made, and the space inside a table that we found empty. */
export type Origins = Record<string, string | null>;

const COMMENT_OR_COMMA = /\/\/.*|\/\*[\s\S]*?\*\/|,/g;

const endOf = (node: Node): number => node.offset + node.length;

/** Of two equal keys the last one counts, as it does for the editor. */
function childOf(node: Node | undefined, key: string | number): Node | undefined {
  if (typeof key === 'number') return node?.type === 'array' ? node.children?.[key] : undefined;
  const properties = node?.type === 'object' ? node.children : undefined;
  return properties?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];
}

function nested(path: Path, value: Json): Json {
  return path.reduceRight<Json>(
    (inner, key) => (typeof key === 'number' ? [inner] : { [key]: inner }),
    value,
  );
}

/** JSON, with comments and trailing commas allowed. */
export class JsonSettings implements Settings {
  readonly #file: string;
  readonly #origins: Origins;
  #text = '';
  #root: Node | undefined;

  /** It adds to `origins` as it edits. */
  constructor(file: string, text: string, origins: Origins) {
    this.#file = file;
    this.#origins = origins;
    this.#read(text);
  }

  get text(): string {
    return this.#text;
  }

  get(path: Path): Json | undefined {
    const node = this.#find(path);
    return node && getNodeValue(node);
  }

  fault(path: Path, message: string): AutonomicError {
    return faultAt(this.#file, this.#text, this.#find(path)?.offset ?? 0, message);
  }

  set(path: Path, value: Json): void {
    const old = this.#find(path);
    if (old) return this.#read(splice(this.#text, old.offset, endOf(old), this.#written(value, old.parent)));
    let depth = path.length;
    for (; depth >= 0 && !this.#find(path.slice(0, depth)); depth--)
      this.#origins[path.slice(0, depth).join('.')] = null;
    if (depth < 0) this.#read(appendBlock(this.#text, JSON.stringify(nested(path, value), null, 2)));
    else this.#insert(path.slice(0, depth), path[depth] ?? '', nested(path.slice(depth + 1), value));
  }

  remove(path: Path): void {
    const node = this.#find(path);
    if (!node) return;
    if (!node.parent) return this.#read(cutBlock(this.#text, node.offset, endOf(node)));
    this.#cut(node.parent.type === 'property' ? node.parent : node);

    const above = path.slice(0, -1);
    const parent = this.#find(above) as Node;
    if (this.#inside(parent).trim() !== '') return;
    const origin = this.#origins[above.join('.')];
    if (origin === null || (origin === undefined && above.length > 0)) this.remove(above);
    else this.#read(splice(this.#text, parent.offset + 1, endOf(parent) - 1, origin));
  }

  #read(text: string): void {
    const limitDepth: JSONVisitor['onArrayBegin'] = (offset, _length, _line, _column, path) => {
      if (path().length >= DEEPEST)
        throw faultAt(this.#file, text, offset, `It nests more than ${DEEPEST} levels deep`);
    };
    visit(text, { onArrayBegin: limitDepth, onObjectBegin: limitDepth });
    const errors: ParseError[] = [];
    this.#root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    this.#text = text;
    const [first] = errors;
    if (!first) return;
    const cause = printParseErrorCode(first.error).replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
    throw faultAt(this.#file, text, first.offset, `Invalid JSON: ${cause.toLowerCase()}`);
  }

  #find(path: Path): Node | undefined {
    return path.reduce(childOf, this.#root);
  }

  #inside(table: Node): string {
    return this.#text.slice(table.offset + 1, endOf(table) - 1);
  }

  /** What stands before a node on its line. */
  #lead({ offset }: Node): string {
    return this.#text.slice(this.#text.lastIndexOf('\n', offset) + 1, offset);
  }

  #indentOf(node: Node): string {
    return /^[ \t]*/.exec(this.#lead(node))?.[0] ?? '';
  }

  #step(): string {
    const first = this.#root?.children?.[0];
    return (first && this.#indentOf(first)) || '  ';
  }

  /** In the file's own style. Without an indent it takes one line. */
  #format(value: Json, indent: string | undefined): string {
    if (indent === undefined) return JSON.stringify(value);
    return JSON.stringify(value, null, this.#step()).replaceAll('\n', lineEndingOf(this.#text) + indent);
  }

  #written(value: Json, holder: Node | undefined): string {
    const sibling = holder?.type === 'array' ? holder.children?.[0] : holder;
    return this.#format(
      value,
      sibling && this.#lead(sibling).trim() === '' ? this.#lead(sibling) : undefined,
    );
  }

  /** The offset of the comma between two nodes, whatever their comments hold. */
  #comma(start: number, end: number): number | undefined {
    const comma = [...this.#text.slice(start, end).matchAll(COMMENT_OR_COMMA)].find(([mark]) => mark === ',');
    return comma && start + comma.index;
  }

  #insert(path: Path, key: string | number, value: Json): void {
    const table = this.#find(path) as Node;
    const isList = typeof key === 'number';
    if (table.type !== (isList ? 'array' : 'object'))
      throw this.fault(path, `${path.join('.') || 'The file'} must be ${isList ? 'a list' : 'an object'}`);
    const item = (indent?: string): string =>
      `${isList ? '' : `${JSON.stringify(key)}: `}${this.#format(value, indent)}`;

    const text = this.#text;
    const last = table.children?.at(-1);
    const trailingComma = last && this.#comma(endOf(last), endOf(table));
    if (last && this.#lead(last).trim() !== '') {
      const end = trailingComma ? trailingComma + 1 : endOf(last);
      return this.#read(splice(text, end, end, trailingComma ? ` ${item()},` : `, ${item()}`));
    }

    // The new line goes after the comments that follow the last item, since they are about that one.
    const inside = this.#inside(table);
    const [at, close] = [table.offset + 1 + inside.trimEnd().length, endOf(table) - 1];
    const indent = last ? this.#lead(last) : this.#indentOf(table) + this.#step();
    const line = lineEndingOf(text) + indent + item(indent);
    if (inside.trim() === '') {
      this.#origins[path.join('.')] = inside;
      this.#read(splice(text, at, close, line + lineEndingOf(text) + this.#indentOf(table)));
    } else if (!last) this.#read(splice(text, at, at, line));
    else if (trailingComma) this.#read(splice(text, at, at, `${line},`));
    else this.#read(splice(splice(text, at, at, line), endOf(last), endOf(last), ','));
  }

  /** Takes out an item with the space before it, and one comma. */
  #cut(item: Node): void {
    const table = item.parent as Node;
    const siblings = table.children ?? [];
    const [previous, next] = [-1, 1].map((step) => siblings[siblings.indexOf(item) + step]);
    const gapStart = previous ? endOf(previous) : table.offset + 1;
    const gap = this.#text.slice(gapStart, item.offset).trimEnd();
    const followsLineComment = gap.match(COMMENT_OR_COMMA)?.at(-1)?.startsWith('//');
    const endsItsLine = /^,?[ \t]*\r?\n/.test(this.#text.slice(endOf(item)));
    const start = followsLineComment && !endsItsLine ? item.offset : gapStart + gap.length;

    const after = this.#comma(endOf(item), next?.offset ?? endOf(table));
    const before = after === undefined ? this.#comma(gapStart, item.offset) : undefined;
    let text = after === undefined ? this.#text : splice(this.#text, after, after + 1);
    text = splice(text, start, endOf(item));
    this.#read(before === undefined ? text : splice(text, before, before + 1));
  }
}
