import { LedgerBudgets } from '../../src/organs/heart/budgets.ts';
import { consume } from '../../src/organs/spine/intake.ts';
import { handlersFor } from '../../src/organs/spine/operations.ts';
import { Runs } from '../../src/organs/spine/runs.ts';
import { within } from '../../src/platform/clock.ts';
import { createGateway } from '../../src/platform/models/gateway.ts';
import { Secrets } from '../../src/platform/secrets.ts';
import { MAIN } from '../../src/protocol/cluster.ts';
import type { Process } from './scheduler.ts';
import type { Simulation } from './simulation.ts';
import { connect } from './store.ts';

const OPERATOR = { kind: 'operator', name: 'operator', via: 'cli', cwd: '/' };

/** Breakers and homeostasis are advice, which fails open, and here it is absent. */
const ADVICE = {
  breakers: { admit: async () => {}, report: async () => {} },
  advisor: { profile: async () => undefined, observe: async () => {} },
};

/** One process, with the real spine, budgets and model gateway in it. */
export class Worker implements Process {
  readonly name: string;
  readonly id: { space: string; pid: number; born: string };
  readonly hostName: string;
  isDead = false;
  isLeaving = false;
  frozenUntil = 0;
  readonly #sim: Simulation;
  readonly #host;
  readonly #onExit = new Set<() => void>();
  #runs: Runs;
  #handlers;
  #own;

  constructor(sim: Simulation, machine: string, mode: 'command' | 'serve' | 'mesh') {
    const { scheduler, world } = sim;
    const pid = sim.processes.push(this);
    this.name = `${machine}${pid}`;
    this.id = { space: machine, pid, born: '' };
    this.hostName = machine === 'a' ? MAIN : machine;
    this.#sim = sim;
    this.#host = {
      home: '/simulated',
      mode,
      clock: { now: () => scheduler.now, at: (timeMs, callback) => scheduler.at(timeMs, callback, this) },
      secrets: new Secrets({}),
      functions: new Map([['work', (input, context) => world.work(this, input, context)]]),
      telemetry: { isOn: false },
      config: () => this.#config(),
      latestConfig: () => this.#config(),
      governor: async () => governor,
      models: async () => gateway,
      call: (name, input, context) => world.call(this, name, input, context),
      caughtUp: mode === 'mesh' ? () => sim.bus.caughtUp(this) : undefined,
      flagOutbox() {},
      warn: (message) => {
        scheduler.note?.(this.name, `warns: ${message}`);
        sim.oracle.complained(message);
      },
    };
    const governor = { ...ADVICE, budgets: new LedgerBudgets(this.#host, connect(sim, this, sim.ledger)) };
    const gateway = createGateway({ ...this.#host, telemetry: undefined });
    scheduler.after(0, () => this.#start(), this);
  }

  /** The same object until the operator edits it. Only a mesh has several hosts. */
  #config() {
    const { config, wiring } = this.#sim;
    if (wiring !== 'mesh') return config;
    if (this.#own?.heart !== config.heart) {
      const body = { ...config.body, worker: this.hostName === MAIN ? undefined : this.hostName };
      this.#own = { ...config, body, database: { url: 'postgres://store.invalid' } };
    }
    return this.#own;
  }

  #start(): void {
    const { mode } = this.#host;
    this.#sim.scheduler.note?.(this.name, `starts (${mode})`);
    this.#runs = new Runs(this.#host, connect(this.#sim, this, this.#sim.journal));
    this.#handlers = handlersFor(this.#host, () => this.#runs);
    if (mode !== 'command') this.#runs.keeper.start().catch(() => this.exit());
  }

  async call(name: string, input: object, id: string, organ?: string): Promise<unknown> {
    return this.#handlers[name](input, { caller: { ...OPERATOR, organ }, id });
  }

  consume(event): Promise<void> {
    return consume(this.#host, this.#runs, event);
  }

  /** Gives a function that calls it off. */
  onExit(listener: () => void): () => void {
    this.#onExit.add(listener);
    return () => this.#onExit.delete(listener);
  }

  /** At once, with no last word. */
  exit(): void {
    this.isDead = true;
    for (const listener of this.#onExit) this.#sim.scheduler.after(0, listener);
    this.#onExit.clear();
  }

  /** As on SIGTERM: it hands its runs over, and after a while cuts that short. A command is only ever killed. */
  shutDown(): void {
    const { scheduler, random } = this.#sim;
    if (this.#host.mode === 'command') return this.exit();
    this.isLeaving = true;
    const leave = async () => {
      await within(this.#host.clock, random.delay(500), this.#runs.end('handOver'));
      await this.#runs.end('interrupt');
      this.exit();
    };
    scheduler.after(0, leave, this);
  }
}
