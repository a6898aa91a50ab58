import { Cron } from 'croner';
import { messageOf } from '../protocol/errors.ts';
import type { Fault } from '../protocol/validation.ts';
import type { Trigger } from '../protocol/workflow.ts';

/** Not the machine's zone, on which the processes that share a home need not agree. */
const DEFAULT_ZONE = 'UTC';

/** The first time of the schedule that is later than `after`. */
export function nextTime(
  { schedule = '', timezone = DEFAULT_ZONE }: Trigger,
  after: number,
): number | undefined {
  return new Cron(schedule, { timezone }).nextRun(new Date(after))?.getTime();
}

/** Of the times from `first` until `now`, the last. It halves the span, since a year has many minutes. */
export function lastTime(on: Trigger, first: number, now: number): number {
  let [last, bound] = [first, now];
  while (bound - last >= 1000) {
    const middle = Math.floor((last + bound) / 2);
    const next = nextTime(on, middle);
    if (next !== undefined && next <= bound) last = next;
    else bound = middle;
  }
  return last;
}

export function checkSchedule(on: Trigger): Fault[] {
  const fault = (key: keyof Trigger, message: string, hint: string): Fault[] => [
    { path: ['on', key], message, hint },
  ];
  const fields = 'Write minute, hour, day, month and weekday, as in "0 3 * * *".';
  try {
    new Intl.DateTimeFormat('en', { timeZone: on.timezone });
  } catch {
    return fault(
      'timezone',
      `unknown time zone "${on.timezone}"`,
      'Use an IANA name, such as Europe/Berlin.',
    );
  }
  // Croner would also take a date, or a year as a seventh field.
  if (!/^\s*(@\w+|[^\s:]+(\s+[^\s:]+){4,5})\s*$/.test(on.schedule ?? ''))
    return fault('schedule', 'not a cron schedule', fields);
  try {
    return nextTime(on, 0) === undefined ? fault('schedule', 'that day never comes', fields) : [];
  } catch (error) {
    return fault('schedule', messageOf(error).replace(/^Cron\w+: |\.$/g, ''), fields);
  }
}
