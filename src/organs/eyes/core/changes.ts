import { count } from '../../../protocol/count.ts';
import { CHANGE_KINDS, type Comparison } from '../../../protocol/eyes.ts';
import { groupBy } from '../../../protocol/group.ts';
import { type Box, idIn, labelOf, overlaps, type Size } from '../../../protocol/pages.ts';
import type { Element } from './elements.ts';
import { match, type Placed } from './matching.ts';
import { growth, inWords, meaningChanges, movement, styleChanges } from './phrases.ts';

export type Change = Omit<Comparison['changes'][number], 'box'> & {
  /** Where it is, and where it was. */
  boxes: [Box, ...Box[]];
};

/** A shadow or an outline is drawn this far outside its element. */
const REACH = 12;

/** So many that did the same get a line each. */
const TOLD_APART = { content: 3, style: 2, size: 2, place: 1, pixels: 2 };

const grown = ({ x, y, width, height }: Box): Box => ({
  x: x - REACH,
  y: y - REACH,
  width: width + 2 * REACH,
  height: height + 2 * REACH,
});

export function touches({ boxes }: Pick<Change, 'boxes'>, region: Box): boolean {
  return boxes.some((box) => overlaps(grown(box), region));
}

/** One of many like it, or one without words, is placed by the nearest element around it that can be told. */
function nameOf(placed: Placed): string {
  const own = labelOf(placed.element, placed.content);
  const isTold = ({ isAmbiguous, content, element }: Placed): boolean =>
    !isAmbiguous && !!(content || idIn(element.tag));
  if (isTold(placed)) return own;
  let around = placed.parent;
  while (around && !isTold(around)) around = around.parent;
  return around?.parent ? `${own} in ${labelOf(around.element, around.content)}` : own;
}

function changeOf(placed: Placed, what: string, kind: Change['kind']): Change {
  const { element, twin } = placed;
  return {
    element: nameOf(twin ?? placed),
    tag: element.tag,
    what,
    boxes: twin ? [element.box, twin.element.box] : [element.box],
    kind,
  };
}

function shiftOf(placed: Placed | undefined, side: keyof Box): number {
  if (!placed) return 0;
  return placed.twin
    ? placed.element.box[side] - placed.twin.element.box[side]
    : shiftOf(placed.parent, side);
}

function isToldAbove({ parent, element, twin }: Placed): boolean {
  const named = [parent, parent?.parent, parent?.parent?.parent].find((above) => above?.element.name);
  const [name, oldName] = [named?.element.name ?? '', named?.twin?.element.name ?? ''];
  return name !== oldName && name.includes(element.text) && oldName.includes(twin?.element.text ?? '');
}

/** What only keeps its place in an element that moved has not moved, and what only follows its content has not grown. */
function alterations(after: Placed[], comings: Placed[], regions: readonly Box[]): Change[] {
  const refilled = new Set(comings);
  const stretched = new Set<Placed | undefined>();
  const found: Change[] = [];
  for (const placed of after.toReversed()) {
    const { element, twin, parent } = placed;
    if (twin) {
      const isSeen = regions.some((region) => touches({ boxes: [element.box, twin.element.box] }, region));
      const meaning = meaningChanges(twin.element, element, isToldAbove(placed));
      // A state brings its own looks.
      const looks =
        isSeen && `${element.states}` === `${twin.element.states}` ? styleChanges(twin.element, element) : [];
      if (
        element.text !== twin.element.text ||
        looks.some((phrase) => /font|letter|line|border-width/.test(phrase))
      )
        refilled.add(placed);
      const [right = 0, down = 0, wider = 0, taller = 0] = (['x', 'y', 'width', 'height'] as const).map(
        (side) => shiftOf(placed, side),
      );
      const isWider = wider !== 0 && wider !== shiftOf(parent, 'width');
      const isResized =
        isSeen && !refilled.has(placed) && (isWider || (taller !== 0 && !stretched.has(placed)));
      const isMoved =
        isSeen &&
        ((right !== 0 && right !== shiftOf(parent, 'x')) || (down !== 0 && down !== shiftOf(parent, 'y')));
      const parts = [
        meaning,
        looks,
        isResized ? [growth(wider, taller)] : [],
        isMoved ? [movement(right, down)] : [],
      ];
      const kind = CHANGE_KINDS.find((_, place) => parts[place]?.length);
      if (kind) found.push(changeOf(placed, inWords(parts.flat()), kind));
      if (isResized || isMoved || stretched.has(placed)) stretched.add(parent);
    }
    if (parent && refilled.has(placed)) refilled.add(parent);
  }
  return found.reverse();
}

/** Elements that did the same, such as all that were pushed down, make one line. */
function grouped(changes: Change[]): Change[] {
  return [...groupBy(changes, ({ what }) => [what]).values()].flatMap((same) => {
    const [first] = same;
    if (!first || same.length <= TOLD_APART[first.kind]) return same;
    const element = `${first.element} and ${count(same.length - 1, 'other')}`;
    return { ...first, element, boxes: same.flatMap(({ boxes }) => boxes) as Change['boxes'] };
  });
}

/** The smallest element that holds most of a region. */
function elementAt(region: Box, after: Placed[]): Placed | undefined {
  const area = ({ width, height }: Size): number => width * height;
  const shared = ({ x, y, width, height }: Box): number =>
    Math.max(0, Math.min(x + width, region.x + region.width) - Math.max(x, region.x)) *
    Math.max(0, Math.min(y + height, region.y + region.height) - Math.max(y, region.y));
  const holders = after.filter(({ element }) => shared(element.box) >= 0.8 * area(region));
  return holders.reverse().sort((a, b) => area(a.element.box) - area(b.element.box))[0];
}

/** What changed among the elements in the picture, causes first. A region that no change explains gets a line too. */
export function changesBetween(
  oldElements: readonly Element[],
  freshElements: readonly Element[],
  regions: readonly Box[],
  picture: Size,
): Change[] {
  const [before, after] = match(oldElements, freshElements);
  const outermost = (side: Placed[]): Placed[] =>
    side.filter(({ twin, parent }) => !twin && (!parent || parent.twin));
  const isReal = ({ element, children }: Placed): boolean =>
    !!(element.name || element.text) ||
    (children.every(({ twin }) => !twin) && regions.some((region) => overlaps(element.box, region)));
  const [gone, come] = [outermost(before).filter(isReal), outermost(after).filter(isReal)];
  const emptied = gone.flatMap(({ parent }) => parent?.twin ?? []);
  const changes = [
    ...gone.map((placed) => changeOf(placed, 'disappeared', 'content')),
    ...come.map((placed) => changeOf(placed, 'appeared', 'content')),
    ...alterations(after, [...come, ...emptied], regions),
  ].filter(({ boxes }) => boxes.some((box) => overlaps(box, { x: 0, y: 0, ...picture })));
  const unexplained = regions.filter((region) => !changes.some((change) => touches(change, region)));
  const repainted = new Set(unexplained.flatMap((region) => elementAt(region, after) ?? []));
  return grouped([
    ...changes,
    ...[...repainted].map((placed) => changeOf(placed, 'looks different', 'pixels')),
  ]).sort((a, b) => CHANGE_KINDS.indexOf(a.kind) - CHANGE_KINDS.indexOf(b.kind));
}
