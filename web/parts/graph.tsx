import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Output } from '../../src/protocol/catalog.ts';
import type { RunView } from '../../src/protocol/runs.ts';
import { formatNumber, formatUsd } from '../format.ts';
import { setQuery } from '../route.ts';
import { arrowPath, BOX, layOut } from './graph-layout.ts';
import { toneOf } from './text.tsx';

const MOST_DRAWN = 300;

export type NodePlan = Output<'spine.inspect'>['nodes'][number];

export function Graph({
  plan,
  run,
  selected,
}: {
  plan: readonly NodePlan[];
  run: RunView;
  selected?: string;
}): VNode {
  const statusOf = (id: string): string => run.nodes[id]?.status ?? 'pending';
  const isTooLarge = plan.length > MOST_DRAWN;
  const layout = useMemo(() => (isTooLarge ? undefined : layOut(plan)), [plan, isTooLarge]);

  function box({ id, kind, final }: NodePlan): VNode {
    const { x, y } = layout?.places.get(id) ?? {};
    const usd = run.nodes[id]?.usage?.usd;
    return (
      <button
        key={id}
        type="button"
        class={`node ${toneOf(statusOf(id))}`}
        style={{ left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` }}
        title={id}
        aria-pressed={id === selected}
        onClick={() => setQuery({ node: id === selected ? undefined : id })}
      >
        <strong>{id}</strong>
        <span>
          {statusOf(id)} · {usd ? formatUsd(usd) : final ? 'finally' : kind}
        </span>
      </button>
    );
  }

  if (!layout) {
    const isDull = ({ id }: NodePlan): number =>
      Number(['succeeded', 'pending', 'skipped'].includes(statusOf(id)));
    return (
      <div class="padded">
        <p class="muted">
          {formatNumber(plan.length)} nodes are too many to draw. These are {MOST_DRAWN}, with any that run,
          wait or failed first.
        </p>
        <div class="row unplaced">
          {plan
            .toSorted((a, b) => isDull(a) - isDull(b))
            .slice(0, MOST_DRAWN)
            .map(box)}
        </div>
      </div>
    );
  }
  const { places, width, height } = layout;
  const arrows = plan.flatMap(({ id, needs }) =>
    needs.map((need) => {
      const [from, to] = [places.get(need), places.get(id)];
      return from && to && <path key={`${need} ${id}`} class={statusOf(id)} d={arrowPath(from, to)} />;
    }),
  );
  return (
    <div class="scrolls canvas">
      <div class="graph" style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          {arrows}
        </svg>
        {plan.map(box)}
      </div>
    </div>
  );
}
