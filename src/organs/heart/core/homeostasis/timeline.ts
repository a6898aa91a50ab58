import type { Output } from '../../../../protocol/catalog.ts';
import type { Thresholds } from '../../../../protocol/homeostasis.ts';
import { type Event, fold } from './fold.ts';
import { profileOf } from './profile.ts';
import { initialState } from './state.ts';
import { passTime } from './time.ts';

type Timeline = Output<'heart.simulate'>;

/** An event of a file, with its date as it was written there. */
export type Line = Event & { atMs: number; at: number | string };

/** What a new agent would make of these events. Their dates are its clock. */
export function timeline(lines: readonly Line[], thresholds: Thresholds): Timeline {
  const state = initialState();
  const seen = new Set<string>();
  const { steps, changes }: Timeline = { steps: [], changes: [] };
  for (const line of lines) {
    const { key, at, atMs, facts } = line;
    const isDoubled = key !== undefined && seen.has(key);
    const dropped = facts.length === 0 ? 'ignored' : isDoubled ? 'duplicate' : undefined;
    const note = dropped ?? (atMs < state.nowMs ? 'late' : undefined);
    if (key !== undefined && !dropped) seen.add(key);
    changes.push(...(dropped ? passTime(state, atMs, thresholds) : fold(state, line, atMs, thresholds)));
    steps.push({ at, profile: profileOf(state, thresholds), ...(note && { note }) });
  }
  return { steps, changes };
}
