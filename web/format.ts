export { count, percent } from '../src/protocol/count.ts';
export { formatDuration, formatUsd } from '../src/protocol/units.ts';

export const formatNumber = (value: number): string => value.toLocaleString('en');

export function ago(at: string | number): string {
  const minutes = Math.floor((Date.now() - new Date(at).getTime()) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export function msBetween({
  started_at,
  ended_at,
}: {
  started_at?: string;
  ended_at?: string;
}): number | undefined {
  return started_at && ended_at ? Date.parse(ended_at) - Date.parse(started_at) : undefined;
}
