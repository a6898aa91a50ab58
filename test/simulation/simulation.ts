import { configSchema } from '../../src/platform/config-schema.ts';
import { Bus, MISHAPS } from './bus.ts';
import { FAULTS, Faults } from './faults.ts';
import { memoryJournal } from './memory-journal.ts';
import { memoryLedger } from './memory-ledger.ts';
import { Oracle } from './oracle.ts';
import { People } from './people.ts';
import { Random } from './random.ts';
import { Scheduler } from './scheduler.ts';
import { standInFor } from './stand-ins.ts';
import { Worker } from './worker.ts';
import { USD_PER_TOKEN, Workflows } from './workflows.ts';
import { World } from './world.ts';

const CONFIG = configSchema.parse({
  models: {
    default: {
      provider: 'openai-compatible',
      base_url: 'http://model.invalid',
      model: 'simulated',
      usd_per_million_input: 0,
      usd_per_million_output: USD_PER_TOKEN * 1e6,
    },
  },
});

/** How long after the last fault a run that is not at rest counts as stuck. */
const PATIENCE_MS = 180_000;

const WAITS = ['approval', 'unknown', 'event', 'retry', 'child', 'turn', 'scan', 'blocked', 'budget'];

/** All that enough seeds must come across. */
export const EXPECTED = [
  ...FAULTS.keys(),
  ...new Set([...FAULTS.values()].flat()),
  ...MISHAPS,
  ...WAITS.map((kind) => `wait for ${kind}`),
  ...['succeeded', 'failed', 'cancelled', 'waiting'].map((status) => `run ${status}`),
];

/** One seed's home: two or three workers, the store that they share, and all that happens to them. */
export class Simulation {
  readonly random: Random;
  readonly scheduler: Scheduler;
  readonly workflows: Workflows;
  readonly wiring: 'serve' | 'mesh';
  readonly storeLatencyMs: number;
  readonly journal;
  readonly ledger = memoryLedger();
  readonly oracle = new Oracle(this);
  readonly faults: Faults;
  readonly bus: Bus;
  readonly world: World;
  readonly people: People;
  /** All that ever ran, by pid from 1. */
  readonly processes: Worker[] = [];
  /** Those that stay up, each replaced a while after it ends. */
  readonly residents: Worker[] = [];
  config;
  /** The first invariant that broke. */
  failure: { invariant: string; detail: string } | undefined;
  readonly #tally: Record<string, number>;

  constructor(seed: number, tally: Record<string, number>, trace?: string[]) {
    const random = new Random(seed);
    this.#tally = tally;
    this.random = random;
    this.scheduler = new Scheduler(random, trace);
    this.workflows = new Workflows(random);
    this.wiring = random.pick(['serve', 'mesh']);
    this.storeLatencyMs = random.pick([2, 10, 60]);
    this.config = {
      ...CONFIG,
      heart: { ...CONFIG.heart, total_usd: random.chance(0.3) ? random.between(10, 50) / 100 : undefined },
      immune: { ...CONFIG.immune, osv_scan_enabled: random.chance(0.15) },
    };
    const { triggered, bundles, written } = this.workflows;
    for (const definition of written.values()) trace?.push(JSON.stringify(definition));
    this.journal = memoryJournal(triggered ? [bundles.get(triggered)] : []);
    this.faults = new Faults(this);
    this.bus = new Bus(this);
    this.world = new World(this);
    this.people = new People(this);
    // On its own machine a dead worker is seen to be dead. From another, its lease has to run out.
    for (const [place, machine] of [...random.pick(['aa', 'ab', 'aab', 'abc'])].entries())
      this.#keepUp(place, machine);
  }

  #keepUp(place: number, machine: string): void {
    const worker = new Worker(this, machine, this.wiring);
    this.residents[place] = worker;
    worker.onExit(() => this.scheduler.after(this.random.delay(2000), () => this.#keepUp(place, machine)));
  }

  count(what: string): void {
    this.#tally[what] = (this.#tally[what] ?? 0) + 1;
  }

  fail(invariant: string, detail: string): void {
    if (!this.failure) this.scheduler.note?.('oracle', `BROKEN: ${detail}`);
    this.failure ??= { invariant, detail };
    this.scheduler.stop();
  }

  /** A frozen worker or a stalled request may yet do harm, so the end waits for them. */
  async #stopAtRest(): Promise<void> {
    const { scheduler, people, bus, journal, faults } = this;
    const isAtRest = async () =>
      people.areIdle &&
      bus.isIdle &&
      people.unexcused().length === 0 &&
      faults.endAt + 200 < scheduler.now &&
      !(await journal.agenda(1)).some(({ kind }) => kind === 'firing');
    do await scheduler.sleep(250);
    while (scheduler.now < faults.endAt + PATIENCE_MS && !(await isAtRest()));
    scheduler.stop();
  }

  async run(): Promise<Simulation['failure']> {
    const onThrow = (error) => this.oracle.threw(error);
    standInFor(this);
    process.on('uncaughtException', onThrow);
    void this.#stopAtRest();
    await this.scheduler.run();
    this.world.close();
    process.off('uncaughtException', onThrow);
    if (!this.failure) await this.oracle.audit();
    return this.failure;
  }
}
