import { LEASE_MS } from '../../src/organs/spine/runtime/leases.ts';
import type { Simulation } from './simulation.ts';

/** What has a fault point before it and after it. `read` stands for every other request to a store. */
const STORE = ['commit', 'claim', 'renew', 'post', 'emit', 'reserve', 'settle', 'raise', 'read'];
const WORLD = ['effect', 'model'];

const around = (names) => names.flatMap((name) => [`before ${name}`, `after ${name}`]);

/** By point. An error before a request means that it did not land, and one after it that it did. */
export const FAULTS = new Map([
  ...around(STORE).map((point) => [
    point,
    ['crash', 'crash', 'freeze', 'freeze', 'error', 'stall', 'partition', 'outage'],
  ]),
  ...around(WORLD).map((point) => [point, ['crash', 'freeze', 'shutdown']]),
]);

export function pointOf(method: string): string {
  return STORE.includes(method) ? method : 'read';
}

/** Points that are reached all the time would otherwise use up a seed's faults before any run has begun. */
const WEIGHTS = { read: 0.03, commit: 0.4, claim: 0.6, emit: 2, raise: 3 };

/** Decides what goes wrong. Each seed arms some points, and has only so many faults, so that runs can end. */
export class Faults {
  /** When the last one is over. */
  endAt: number;
  readonly #sim: Simulation;
  readonly #odds = new Map<string, number>();
  readonly #cutOffUntil = new Map<object, number>();
  #outageUntil = 0;
  #left: number;

  constructor(sim: Simulation) {
    const { random } = sim;
    this.#sim = sim;
    this.#left = random.between(0, 5);
    this.endAt = sim.scheduler.now;
    const odds = random.pick([0.1, 0.25, 0.5]);
    for (const point of FAULTS.keys())
      if (random.chance(0.5)) this.#odds.set(point, odds * (WEIGHTS[point.split(' ')[1]] ?? 1));
  }

  /** Perhaps has a fault strike here, and names it. An error and a stall are for the caller to bring about. */
  reach(point: string, worker): string | undefined {
    const { random, scheduler } = this.#sim;
    if (this.#left === 0 || worker.isDead || !random.chance(this.#odds.get(point) ?? 0)) return undefined;
    const fault = random.pick(FAULTS.get(point));
    this.#left--;
    this.#sim.count(point);
    this.#sim.count(fault);
    scheduler.note?.(worker.name, `FAULT: ${fault} ${point}`);
    if (fault === 'crash') worker.exit();
    if (fault === 'shutdown') worker.shutDown();
    if (fault === 'freeze') worker.frozenUntil = scheduler.now + this.lengthMs();
    if (fault === 'partition') this.#cutOffUntil.set(worker, scheduler.now + this.lengthMs());
    if (fault === 'outage') this.#outageUntil = scheduler.now + this.lengthMs();
    return fault;
  }

  /** As often longer than a lease as not. */
  lengthMs(): number {
    const { random, scheduler } = this.#sim;
    const ms = random.between(1, 2 * LEASE_MS);
    this.endAt = Math.max(this.endAt, scheduler.now + ms);
    return ms;
  }

  isCutOff(worker): boolean {
    return this.#sim.scheduler.now < Math.max(this.#outageUntil, this.#cutOffUntil.get(worker) ?? 0);
  }
}
