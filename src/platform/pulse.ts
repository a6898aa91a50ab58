import { join } from 'node:path';
import { readRecord, writeRecord } from './run-records.ts';

// Heart's report on its pings, which body acts on and `status` shows.

export interface Pulse {
  /** The process that was pinged. */
  pid: number;
  /** Of the last ping, if that was answered. */
  latency_ms?: number;
  silent_since?: string;
  /** The pings in a row that it missed while other organs answered. */
  misses: number;
}

interface Report {
  /** A heart that is frozen or dead has no say past this time. */
  good_until: number;
  organs: Record<string, Pulse>;
}

const fileOf = (home: string): string => join(home, 'run', 'pulse.json');

export const writePulses = (home: string, report: Report): void => writeRecord(fileOf(home), report);

export function readPulse(home: string, organ: string, pid: number | null | undefined): Pulse | undefined {
  const report = readRecord<Report>(fileOf(home));
  const pulse = report && report.good_until > Date.now() ? report.organs[organ] : undefined;
  return pulse?.pid === pid ? pulse : undefined;
}
