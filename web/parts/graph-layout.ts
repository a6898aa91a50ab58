export const BOX = { width: 172, height: 54 };
const GAP = { x: 28, y: 40 };

type Node = { id: string; needs: readonly string[]; final: boolean };
export type Place = { x: number; y: number };

/** Rows from the top down: each node below all that it needs, and the `finally` nodes below the rest. */
export function layOut(nodes: readonly Node[]): {
  places: Map<string, Place>;
  width: number;
  height: number;
} {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const depths = new Map<string, number>();
  function depthOf({ id, needs, final }: Node): number {
    const above = (): Node[] => [
      ...needs.flatMap((need) => byId.get(need) ?? []),
      ...(final ? nodes.filter((node) => !node.final) : []),
    ];
    const depth = depths.get(id) ?? Math.max(-1, ...above().map(depthOf)) + 1;
    depths.set(id, depth);
    return depth;
  }
  const rows: Node[][] = [];
  for (const node of nodes) rows[depthOf(node)] = [...(rows[depthOf(node)] ?? []), node];

  const widthOf = (row: readonly Node[]): number => row.length * (BOX.width + GAP.x) - GAP.x;
  const width = Math.max(...rows.map(widthOf)) + 2 * GAP.x;
  const places = new Map<string, Place>();
  // A node near what it needs has fewer arrows to cross.
  const pull = ({ needs }: Node): number =>
    needs.reduce((sum, need) => sum + (places.get(need)?.x ?? 0), 0) / (needs.length || 1);
  for (const [depth, row] of rows.entries())
    for (const [index, { id }] of row.toSorted((a, b) => pull(a) - pull(b)).entries())
      places.set(id, {
        x: (width - widthOf(row)) / 2 + index * (BOX.width + GAP.x),
        y: depth * (BOX.height + GAP.y),
      });
  return { places, width, height: rows.length * (BOX.height + GAP.y) - GAP.y };
}

/** An arrow that skips rows runs down the gap beside its target, so that no box hides it. */
export function arrowPath(from: Place, to: Place): string {
  const [x1, y1, x2, y2] = [from.x + BOX.width / 2, from.y + BOX.height, to.x + BOX.width / 2, to.y];
  const bend = (ax: number, ay: number, bx: number, by: number): string =>
    `C${ax} ${(ay + by) / 2} ${bx} ${(ay + by) / 2} ${bx} ${by}`;
  if (y2 - y1 <= GAP.y) return `M${x1} ${y1}${bend(x1, y1, x2, y2)}`;
  const lane = to.x + (x1 < x2 ? -GAP.x / 2 : BOX.width + GAP.x / 2);
  return `M${x1} ${y1}${bend(x1, y1, lane, y1 + GAP.y)}V${y2 - GAP.y}${bend(lane, y2 - GAP.y, x2, y2)}`;
}
