import { resolve } from 'node:path';
import { readText } from '../../platform/files.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import { AutonomicError, messageOf, refusal } from '../../protocol/errors.ts';
import { type Thresholds, withThresholds } from '../../protocol/homeostasis.ts';
import { readJsonLines } from '../../protocol/json-lines.ts';
import { type Checked, describeFaults } from '../../protocol/validation.ts';
import { IN_SECONDS, isInSeconds, readEvent } from './core/homeostasis/events.ts';
import { type Line, timeline } from './core/homeostasis/timeline.ts';

const MOST_BYTES = 64 << 20;
/** Each gives a profile, and the answer must fit in memory. */
const MOST_LINES = 250_000;

function readLine(text: string): Checked<Line> {
  let json: Line;
  try {
    json = JSON.parse(text);
  } catch (error) {
    const hint = 'Write one event on each line';
    return { faults: [{ path: [], message: `not JSON: ${messageOf(error)}`, hint }] };
  }
  const { value, faults } = readEvent(json);
  if (faults) return { faults };
  if (value.atMs === undefined) return { faults: [{ path: ['at'], message: 'is required' }] };
  return { value: { ...value, atMs: value.atMs, at: json.at } };
}

function readLines(file: string, cwd: string): Line[] {
  const content = readText(resolve(cwd, file), MOST_BYTES);
  const lines = readJsonLines(content, { file, most: MOST_LINES, items: 'events' }, readLine);
  // A file may count from 0, and then passes through such numbers.
  if (lines.length > 0 && lines.every(isInSeconds))
    throw refusal('invalid_input', [{ file, path: 'at', message: IN_SECONDS }]);
  return lines;
}

export function simulate(
  { file, ...given }: Request<'heart.simulate'>,
  configured: Thresholds,
  cwd: string,
): Output<'heart.simulate'> {
  const { thresholds, faults } = withThresholds(configured, given);
  if (faults.length > 0) throw new AutonomicError('invalid_input', describeFaults(faults));
  return timeline(readLines(file, cwd), thresholds);
}
