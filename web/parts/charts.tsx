import type { VNode } from 'preact';

export function Meter({ label, share }: { label: string; share: number }): VNode {
  return (
    <div class={`meter ${share >= 1 ? 'bad' : share >= 0.8 ? 'warn' : 'busy'}`} role="img" aria-label={label}>
      <div style={{ width: `${Math.min(100, 100 * share)}%` }} />
    </div>
  );
}

/** A bar for each day, stacked from the bottom up. */
export type Bar = { day: string; title: string; parts: [tone: string, value: number][] };

const dayName = (day = ''): string =>
  new Date(day).toLocaleDateString('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function Bars({
  label,
  bars,
  scale,
}: {
  label: string;
  bars: readonly Bar[];
  scale: (value: number) => string;
}): VNode {
  const tallest = Math.max(...bars.map(({ parts }) => parts.reduce((sum, [, value]) => sum + value, 0)));
  return (
    <figure class="bars" aria-label={label}>
      <span class="muted">{tallest > 0 && `Highest day: ${scale(tallest)}`}</span>
      <div class="plot">
        {bars.map(({ day, title, parts }) => (
          <div
            key={day}
            role="img"
            aria-label={`${dayName(day)}: ${title}`}
            title={`${dayName(day)}: ${title}`}
          >
            {parts.map(
              ([tone, value]) =>
                value > 0 && (
                  <div key={tone} class={tone} style={{ height: `${(100 * value) / tallest}%` }} />
                ),
            )}
          </div>
        ))}
      </div>
      <figcaption class="row apart muted">
        <span>{dayName(bars[0]?.day)}</span>
        <span>{label}</span>
        <span>Today</span>
      </figcaption>
    </figure>
  );
}
