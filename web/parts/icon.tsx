import type { VNode } from 'preact';

const PATHS = {
  overview: 'M3 12h4l3-8 4 16 3-8h4',
  runs: 'M4 4h6v5H4zM14 15h6v5h-6zM7 9v5a3.5 3.5 0 0 0 3.5 3.5H14',
  agents: 'M4 5h16v11h-9l-4 4v-4H4zM9 10.5h.01M15 10.5h.01',
  memory: 'M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0',
  guard: 'M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6zM9 12h6',
  dark: 'M20 14A8 8 0 1 1 10 4a7 7 0 0 0 10 10z',
  light:
    'M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M17.5 17.5 19 19M5 19l1.5-1.5M17.5 6.5 19 5',
  leave: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
};

export function Icon({ name }: { name: keyof typeof PATHS }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
