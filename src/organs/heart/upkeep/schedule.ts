import { join } from 'node:path';
import { homeFolder } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { readRecord, writeRecord } from '../../../platform/run-records.ts';
import { nextUpkeep } from '../../../platform/upkeep-schedule.ts';

/** Knows when the next clean-up is due, across restarts and edits of config.toml. */
export class Schedule {
  readonly #host: Host;
  readonly #file: string;
  /** When the last one ran, or else when this home first kept a schedule. */
  #lastAt: number;
  #plan: { settings: object; at?: number } | undefined;

  /** Throws if the cron is faulty. */
  constructor(host: Host) {
    this.#host = host;
    this.#file = join(homeFolder(host.home, 'data', 'heart'), 'upkeep.json');
    this.#lastAt = readRecord<{ last_at: number }>(this.#file)?.last_at ?? Infinity;
    if (this.#lastAt > host.clock.now()) this.markDone();
    this.isDue();
  }

  /** However many times have passed, one run makes up for them. A faulty edit throws once, and stops the schedule. */
  isDue(): boolean {
    const settings = this.#host.latestConfig().heart.schedule;
    if (this.#plan?.settings !== settings) {
      this.#plan = { settings };
      this.#plan.at = nextUpkeep(this.#host, this.#lastAt);
    }
    return this.#plan.at !== undefined && this.#plan.at <= this.#host.clock.now();
  }

  markDone(): void {
    this.#lastAt = this.#host.clock.now();
    this.#plan = undefined;
    writeRecord(this.#file, { last_at: this.#lastAt });
  }
}
