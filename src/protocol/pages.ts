import * as z from 'zod';
import { countTokens } from './tokens.ts';

// What a page is made of, and how it is put to a reader.

export const box = z.object({ x: z.int(), y: z.int(), width: z.int(), height: z.int() });
export type Box = z.output<typeof box>;
export type Size = Pick<Box, 'width' | 'height'>;

export const pageElement = z.object({
  parent: z.int().min(-1).describe('The place in this list of the element around it, or -1'),
  role: z.string().describe('Its ARIA role or, with none, its tag'),
  name: z.string().describe('Its accessible name'),
  text: z.string().describe('Its own text, without that of the elements in it'),
  value: z.string().optional(),
  states: z.array(z.string()),
  box: box.describe('In pixels of the screenshot. It may lie outside it'),
  tag: z.string().describe('Its tag with its id, test id or first class. Others may match it too'),
});
export type PageElement = z.output<typeof pageElement>;

const [NAME_LENGTH, TEXT_LENGTH] = [40, 200];

export function overlaps(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

/** The least size that holds both. */
export function enclosing(a: Size, b: Size): Size {
  return { width: Math.max(a.width, b.width), height: Math.max(a.height, b.height) };
}

/** The id or test id in an element's `tag`, or '' if it has neither. */
export function idIn(tag: string): string {
  return /[#[].*/.exec(tag)?.[0] ?? '';
}

export function inQuotes(text: string, most = NAME_LENGTH): string {
  return `'${
    text.length > most
      ? `${text
          .slice(0, most - 1)
          .toWellFormed()
          .trimEnd()}…`
      : text
  }'`;
}

/** `content` is the text inside it, for one that has no words of its own. */
export function labelOf({ role, name, text, tag }: PageElement, content = ''): string {
  if (role === 'body' || role === 'html') return 'the page';
  if (name || text) return `${role} ${inQuotes(name || text)}`;
  if (content && !idIn(tag)) return `${role} with ${inQuotes(content)}`;
  return `${role} ${/[#[.].*/.exec(tag)?.[0] ?? ''}`.trim();
}

function lineOf({ role, name, text, value, states, box, tag }: PageElement): string {
  const words = new Set([name, text].filter(Boolean).map((each) => inQuotes(each, TEXT_LENGTH)));
  const facts = [...words, value && `= ${inQuotes(value)}`, ...states, idIn(tag)];
  return [role, ...facts, `@${box.x},${box.y} ${box.width}x${box.height}`].filter(Boolean).join(' ');
}

/**
 * A numbered line for each element that says something, in the page's order. Where not all fit, those that hold a
 * word of `about` come first, and then those in the screenshot.
 */
export function outlineOf(
  elements: readonly PageElement[],
  size: Size,
  maxTokens: number,
  about = '',
): string {
  const wanted = about.toLowerCase().match(/[\p{L}\d]{3,}/gu) ?? [];
  const lines = elements.flatMap((element, number) => {
    const { role, name, text, states, tag, parent } = element;
    const isRepeat = !name && text !== '' && elements[parent]?.name === text;
    const isPlain = !name && !text && states.length === 0 && !idIn(tag) && !/box$|^button$/.test(role);
    if (isRepeat || isPlain) return [];
    const own = `${role} ${name} ${text}`.toLowerCase();
    const hits = wanted.filter((word) => own.includes(word)).length;
    const rank = 2 * hits + Number(overlaps(element.box, { x: 0, y: 0, ...size }));
    return { number, rank, line: `[${number}] ${lineOf(element)}` };
  });
  let left = maxTokens;
  const kept = lines
    .toSorted((a, b) => b.rank - a.rank)
    .filter(({ line }) => {
      left -= left < 0 ? 0 : countTokens(line) + 1;
      return left >= 0;
    });
  const rest = lines.length - kept.length;
  const inOrder = kept.sort((a, b) => a.number - b.number).map(({ line }) => line);
  return [...inOrder, ...(rest > 0 ? [`and ${rest} more`] : [])].join('\n');
}
