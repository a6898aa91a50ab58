import { count } from '../../../protocol/count.ts';
import { type Box, labelOf, overlaps, type Size } from '../../../protocol/pages.ts';
import type { Element } from './elements.ts';
import { match, type Placed } from './matching.ts';
import { growth, inWords, meaningChanges, movement, styleChanges } from './phrases.ts';

export interface Change {
  element: string;
  selector: string;
  what: string;
  /** Where it is, and where it was. */
  boxes: [Box, ...Box[]];
}

/** Ranks, so that a cause comes before what follows from it: meaning, looks, size, place. */
const [MEANING, SIZE, PLACE] = [0, 2, 3];
type Ranked = Change & { rank: number };

/** A shadow or an outline is drawn this far outside its element. */
const REACH = 12;

const grown = ({ x, y, width, height }: Box): Box => ({
  x: x - REACH,
  y: y - REACH,
  width: width + 2 * REACH,
  height: height + 2 * REACH,
});

export function touches({ boxes }: Pick<Change, 'boxes'>, region: Box): boolean {
  return boxes.some((box) => overlaps(grown(box), region));
}

function changeOf({ element, content, twin }: Placed, what: string, rank: number): Ranked {
  const known = twin ?? { element, content };
  return {
    element: labelOf(known.element, known.content),
    selector: element.selector,
    what,
    boxes: twin ? [element.box, twin.element.box] : [element.box],
    rank,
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
function alterations(after: Placed[], comings: Placed[], regions: readonly Box[]): Ranked[] {
  const refilled = new Set(comings);
  const stretched = new Set<Placed | undefined>();
  const found: Ranked[] = [];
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
      const rank = parts.findIndex((part) => part.length > 0);
      if (rank >= 0) found.push(changeOf(placed, inWords(parts.flat()), rank));
      if (isResized || isMoved || stretched.has(placed)) stretched.add(parent);
    }
    if (parent && refilled.has(placed)) refilled.add(parent);
  }
  return found.reverse();
}

/** Elements that did the same, such as all that were pushed down, make one line. */
function grouped(changes: Ranked[]): Ranked[] {
  const byDeed = new Map<string, Ranked[]>();
  for (const change of changes) if (!byDeed.get(change.what)?.push(change)) byDeed.set(change.what, [change]);
  return [...byDeed.values()].flatMap((same) => {
    const [first] = same;
    if (!first || same.length <= (first.rank === MEANING ? 3 : first.rank === PLACE ? 1 : 2)) return same;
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
    ...gone.map((placed) => changeOf(placed, 'disappeared', MEANING)),
    ...come.map((placed) => changeOf(placed, 'appeared', MEANING)),
    ...alterations(after, [...come, ...emptied], regions),
  ].filter(({ boxes }) => boxes.some((box) => overlaps(box, { x: 0, y: 0, ...picture })));
  const unexplained = regions.filter((region) => !changes.some((change) => touches(change, region)));
  const repainted = new Set(unexplained.flatMap((region) => elementAt(region, after) ?? []));
  return grouped([
    ...changes,
    ...[...repainted].map((placed) => changeOf(placed, 'looks different', SIZE)),
  ]).sort((a, b) => a.rank - b.rank);
}
