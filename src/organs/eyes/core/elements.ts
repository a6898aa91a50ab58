import * as z from 'zod';
import { type Box, idIn, overlaps, type PageElement, pageElement } from '../../../protocol/pages.ts';

// Joins Chromium's layout tree and its accessibility tree into one list of elements.

export const snapshotSchema = z.object({
  version: z.literal(1),
  errors: z.array(z.string()),
  elements: z
    .array(pageElement.extend({ style: z.record(z.string(), z.string()) }))
    .refine((elements) => elements.every(({ parent }, place) => parent < place)),
});
export type Snapshot = z.output<typeof snapshotSchema>;
export type Element = Snapshot['elements'][number];

/** Styles serve comparisons alone. */
export const withoutStyle = ({ style: _, ...element }: Element): PageElement => element;

/** The marks that a capture leaves on the element that it takes, and on those that it covers. */
export const [TAKEN, MASKED] = ['data-autonomic-taken', 'data-autonomic-masked'];

const MOST_ELEMENTS = 10_000;
const LONGEST_TEXT = 2000;

/** These are inherited, so they are kept only where there is text to show them. */
const TEXT_STYLES =
  'color font-family font-size font-weight font-style text-align text-decoration-line letter-spacing line-height'.split(
    ' ',
  );

/** Each with the value that draws nothing, which is left out. */
const PAINT: Record<string, string> = {
  'background-color': 'rgba(0, 0, 0, 0)',
  'background-image': 'none',
  'border-width': '0px',
  'border-radius': '0px',
  'box-shadow': 'none',
  'outline-style': 'none',
  opacity: '1',
  filter: 'none',
  transform: 'none',
  fill: 'rgb(0, 0, 0)',
  stroke: 'none',
};

export const STYLES = [...TEXT_STYLES, ...Object.keys(PAINT), 'border-color', 'border-style', 'visibility'];

const STATES = 'disabled checked pressed selected expanded required readonly invalid focused busy'.split(' ');
const NO_ROLE = /^(generic|none|presentation|[A-Z].*)?$/;
const DRAWN = /^(body|img|svg|canvas|video|iframe|object|embed|input|textarea|select|progress|meter)$/;
const [ELEMENT_NODE, TEXT_NODE] = [1, 3];

/** What `DOMSnapshot.captureSnapshot` gives. Texts are places in `strings`. */
export interface LayoutTree {
  strings: string[];
  documents: {
    nodes: Partial<Record<'parentIndex' | 'nodeType' | 'nodeName' | 'backendNodeId', number[]>> & {
      attributes?: number[][];
    };
    layout: { nodeIndex: number[]; styles: number[][]; bounds: number[][]; text: number[] };
  }[];
}

type Valued = { value?: unknown; relatedNodes?: { backendDOMNodeId: number }[] };

/** From `Accessibility.getFullAXTree`. */
export interface AccessibleNode {
  backendDOMNodeId?: number;
  role?: Valued;
  name?: Valued;
  value?: Valued;
  properties?: { name: string; value: Valued }[];
}

interface Node {
  parent: Node | undefined;
  tag: string;
  attributes: Map<string, string>;
  accessible: AccessibleNode;
  box?: Box;
  style: Record<string, string>;
  text: string;
  isCovered: boolean;
  isTaken: boolean;
  /** Its name is made of text that a mask is there to leave out. */
  holdsMask?: boolean;
  /** Its place in the list, or that of the nearest element around it that is listed. */
  place: number;
}

const tidy = (text: unknown): string =>
  String(text ?? '')
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, LONGEST_TEXT)
    .toWellFormed();

/** Colours in hex and addresses without their server, which differs between two copies of an app. */
function shortened(value: string): string {
  const hex = (part: string): string => Number(part).toString(16).padStart(2, '0');
  return value
    .slice(0, 300)
    .replace(/rgb\((\d+), (\d+), (\d+)\)/g, (_, red, green, blue) => `#${hex(red)}${hex(green)}${hex(blue)}`)
    .replace(/https?:\/\/[^/]+/g, '');
}

function nodesOf(
  { strings, documents: [document] }: LayoutTree,
  accessibles: AccessibleNode[],
  picture: Box,
): Node[] {
  if (!document) return [];
  const {
    parentIndex = [],
    nodeType = [],
    nodeName = [],
    backendNodeId = [],
    attributes = [],
  } = document.nodes;
  const string = (place = -1): string => strings[place] ?? '';
  const byNode = new Map(accessibles.map((each) => [each.backendDOMNodeId, each]));
  const nodes: Node[] = [];
  for (const [index, above] of parentIndex.entries()) {
    const parent = nodes[above];
    const pairs = (attributes[index] ?? []).map((place) => string(place));
    const own = new Map(pairs.flatMap((key, at) => (at % 2 ? [] : [[key, pairs[at + 1] ?? ''] as const])));
    nodes.push({
      parent,
      tag: string(nodeName[index]).toLowerCase(),
      attributes: own,
      accessible: byNode.get(backendNodeId[index]) ?? {},
      style: {},
      text: '',
      isCovered: !!parent && (parent.isCovered || parent.attributes.has(MASKED)),
      isTaken: own.has(TAKEN) || !!parent?.isTaken,
      place: -1,
    });
    if (own.has(MASKED))
      for (let node = nodes.at(-1); node && !node.holdsMask; node = node.parent) node.holdsMask = true;
  }
  const secretive = new Set(
    backendNodeId.filter((_, index) => nodes[index]?.holdsMask || nodes[index]?.isCovered),
  );
  for (const node of nodes) {
    const labels = node.accessible.properties?.find(({ name }) => name === 'labelledby')?.value.relatedNodes;
    node.holdsMask ||= labels?.some((label) => secretive.has(label.backendDOMNodeId));
  }
  const { nodeIndex, styles, bounds, text } = document.layout;
  for (const [entry, index] of nodeIndex.entries()) {
    const node = nodes[index];
    const writer = nodeType[index] === TEXT_NODE ? node?.parent : node;
    if (writer) writer.text += string(text[entry]);
    if (!node || node.box || nodeType[index] !== ELEMENT_NODE) continue;
    const [x = 0, y = 0, width = 0, height = 0] = bounds[entry]?.map(Math.round) ?? [];
    node.box = { x: x - picture.x, y: y - picture.y, width, height };
    node.style = Object.fromEntries(STYLES.map((name, at) => [name, string(styles[entry]?.[at])]));
  }
  return nodes;
}

function tagWithMark({ tag, attributes }: Node): string {
  const [id, testId] = [attributes.get('id'), attributes.get('data-testid')];
  const [firstClass] = /[\w-]+/.exec(attributes.get('class') ?? '') ?? [];
  if (testId) return `${tag}[data-testid=${JSON.stringify(tidy(testId))}]`;
  // An id with other marks in it was most likely made up by a framework, and differs next time.
  if (id && /^[a-z][\w-]{0,99}$/i.test(id)) return `${tag}#${id}`;
  return firstClass ? `${tag}.${firstClass.slice(0, 100)}` : tag;
}

function statesOf({ accessible, attributes, style }: Node): string[] {
  const states = (accessible.properties ?? []).flatMap(({ name, value: { value } }) => {
    if (!STATES.includes(name) || !value || value === 'false') return [];
    return value === 'mixed' ? `partly ${name}` : name;
  });
  return [
    ...states,
    ...(style.opacity === '0' ? ['invisible'] : []),
    ...(attributes.has(MASKED) ? ['masked'] : []),
  ];
}

/** Nothing for a node that only lays others out. */
function elementOf(node: Node): Omit<Element, 'parent'> | undefined {
  const { tag, box, style, attributes, accessible } = node;
  if (!box || node.isCovered || style.visibility !== 'visible' || tag === '::marker') return undefined;
  const isMasked = attributes.has(MASKED);
  const text = isMasked ? '' : tidy(node.text);
  const value =
    isMasked || attributes.get('type')?.toLowerCase() === 'password' ? '' : tidy(accessible.value?.value);
  const role = tidy(accessible.role?.value);
  const marked = tagWithMark(node);
  const painted = Object.keys(PAINT).filter((name) => style[name] !== PAINT[name]);
  const isNotable = text || painted.length > 0 || !NO_ROLE.test(role) || DRAWN.test(tag) || idIn(marked);
  if (!isNotable || (tag !== 'body' && box.width * box.height === 0)) return undefined;
  const kept = [
    ...painted,
    ...(painted.includes('border-width') ? ['border-color', 'border-style'] : []),
    ...(text || /^(input|textarea|select)$/.test(tag) ? TEXT_STYLES : []),
  ];
  const source = attributes.get('src');
  return {
    role: NO_ROLE.test(role) ? tag : role,
    name: node.holdsMask ? '' : tidy(accessible.name?.value),
    text,
    ...(value && { value }),
    states: statesOf(node),
    box,
    tag: marked,
    style: Object.fromEntries([
      ...kept.map((name) => [name, shortened(style[name] ?? '')]),
      ...(source ? [['source', shortened(source)]] : []),
    ]),
  };
}

/** `picture` is the part of the document that the screenshot shows. A page of too many keeps those in sight. */
export function elementsOf(tree: LayoutTree, accessibles: AccessibleNode[], picture: Box): Element[] {
  const nodes = nodesOf(tree, accessibles, picture);
  const isPart = nodes.some(({ isTaken }) => isTaken);
  const found = nodes.map((node) => (isPart && !node.isTaken ? undefined : elementOf(node)));
  const isCrowded = found.filter(Boolean).length > MOST_ELEMENTS;
  const elements: Element[] = [];
  for (const [index, node] of nodes.entries()) {
    const [element, parent] = [found[index], node.parent?.place ?? -1];
    const isListed =
      element &&
      elements.length < MOST_ELEMENTS &&
      (!isCrowded || overlaps(element.box, { ...picture, x: 0, y: 0 }));
    node.place = isListed ? elements.push({ parent, ...element }) - 1 : parent;
  }
  return elements;
}
