import { parseYaml } from '../../../../protocol/yaml.ts';

export interface Document {
  /** Each field as it was written. Keys are in lower case, without `-` and `_`. */
  fields: Map<string, string>;
  body: string;
}

const FENCED = /^\s*---[ \t]*\n(?:([\s\S]*?)\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const FIELD = /^["']?([\w-]+)["']?[ \t]*:([\s\S]*)/;

/**
 * Editors take much that is not YAML, such as `globs: *.ts` and `description: Use when: it rains`. So fields are
 * parted first and read one by one, and a fault in one spoils no other.
 */
export function readDocument(written: string): Document {
  const text = written.replace(/\r\n?/g, '\n');
  const [fenced = '', head = ''] = FENCED.exec(text) ?? [];
  const fields = new Map<string, string>();
  for (const entry of head.replace(/^#.*\n?/gm, '').split(/\n(?=["']?[\w-]+["']?[ \t]*:)/)) {
    const [, key, value = ''] = FIELD.exec(entry.trim()) ?? [];
    if (key) fields.set(key.toLowerCase().replace(/[-_]/g, ''), value.trim());
  }
  return { fields, body: text.slice(fenced.length) };
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** A field as prose, in which `#` and `:` are just characters. */
export function proseOf(field = ''): string {
  if (!/^["'>|]/.test(field)) return oneLine(field);
  const { errors, contents } = parseYaml(field, { schema: 'failsafe' });
  const value = errors.length === 0 ? contents?.toJSON() : undefined;
  return oneLine(typeof value === 'string' ? value : field.replace(/^(["'])([\s\S]*)\1$/, '$2'));
}

/** A field that is a name or a switch, and may have a comment after it. */
export function wordOf(field = ''): string {
  return proseOf(field.replace(/\s#.*/, ''));
}

export function isOn(field: string | undefined): boolean {
  return /^(true|yes|on)$/i.test(wordOf(field));
}

/** A list in either of YAML's forms, or as text with commas. Those within braces belong to a glob. */
export function listOf(field = ''): string[] {
  const bare = field
    .replace(/(^|\s)#.*/g, '')
    .trim()
    .replace(/^\[([\s\S]*)\]$/, '$1')
    .replace(/["']|^[ \t]*- /gm, '');
  const entries = bare.match(/(?:\{[^{}]*\}|[^,\n])+/g) ?? [];
  return entries.map((entry) => entry.trim()).filter((entry) => !/^(null|~|)$/.test(entry));
}
