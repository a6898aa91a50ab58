import { refusal } from '../protocol/errors.ts';
import { configFile } from './home.ts';
import type { Host } from './host.ts';
import { checkSchedule, nextTime } from './schedules.ts';

/** When `[heart.schedule]` next strikes after that time, unless it is off. Throws if its cron is faulty. */
export function nextUpkeep(host: Host, after: number): number | undefined {
  const { enabled, cron } = host.latestConfig().heart.schedule;
  if (!enabled) return undefined;
  const place = { file: configFile(host.home), path: 'heart.schedule.cron' };
  const problems = checkSchedule({ schedule: cron }).map((fault) => ({ ...fault, ...place }));
  if (problems.length > 0) throw refusal('invalid_config', problems);
  return nextTime({ schedule: cron }, after);
}
