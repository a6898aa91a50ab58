import { failureOf } from '../../src/protocol/errors.ts';
import { firstEvent } from '../../src/protocol/events.ts';
import type { Simulation } from './simulation.ts';
import { Worker } from './worker.ts';

/** After these a caller cannot tell what became of its call, and makes it again under the same id. */
const IN_DOUBT = ['storage', 'closed'];

export const MISHAPS = ['message lost', 'reply lost', 'message doubled'];

/** Carries calls and events to whichever worker is up: late, out of order, twice, or only at a later try. */
export class Bus {
  readonly #sim: Simulation;
  readonly #mishapOdds: number;
  readonly #latencyMs: number;
  /** The events that no worker has confirmed. */
  readonly #unconfirmed = new Set<Promise<unknown>>();

  constructor(sim: Simulation) {
    this.#sim = sim;
    this.#mishapOdds = sim.random.pick([0, 0.1, 0.25]);
    this.#latencyMs = sim.random.pick([5, 50, 400]);
  }

  get isIdle(): boolean {
    return this.#unconfirmed.size === 0;
  }

  /** Gives `{ output }` or `{ error }`. The oracle hears of every reply that a worker gives, also to a double. */
  call(name: string, input: object, id: string, organ?: string): Promise<{ output?; error? }> {
    const { scheduler, oracle } = this.#sim;
    const isLoud = name !== 'spine.show';
    return this.#send(async (worker) => {
      if (isLoud) scheduler.note?.(worker.name, `is called (${id}): ${name} ${JSON.stringify(input)}`);
      const output = await worker.call(name, input, id, organ);
      if (worker.isDead) return undefined;
      if (isLoud) scheduler.note?.(worker.name, `answers ${id}: ${output.status ?? 'stored'}`);
      oracle.answered(id, output);
      return output;
    }, isLoud);
  }

  /** Resolves once the event is acknowledged. In a mesh the bus does that, before any worker has it. */
  async publish(event: string, payload: object, id: string): Promise<void> {
    const { scheduler, wiring, random } = this.#sim;
    // What nerves publishes is acknowledged once it is stored, and what a person emits once runs have taken it.
    const organ = random.pick(['nerves', undefined]);
    if (wiring !== 'mesh') return void (await this.call('spine.emit', { event, payload, id }, id, organ));
    scheduler.note?.('bus', `takes the event ${id}: ${event} ${JSON.stringify(payload)}`);
    const envelope = firstEvent(event, id, 'nerves', scheduler.now, payload);
    const delivery = this.#send((worker) => worker.consume(envelope));
    this.#unconfirmed.add(delivery);
    void delivery.then(() => this.#unconfirmed.delete(delivery));
  }

  /** See `Host.caughtUp`. */
  async caughtUp(worker: Worker): Promise<void> {
    const { scheduler } = this.#sim;
    await scheduler.sleep(20, worker);
    await Promise.all(this.#unconfirmed);
    await scheduler.sleep(0, worker);
  }

  #befalls(mishap: string): boolean {
    if (!this.#sim.random.chance(this.#mishapOdds)) return false;
    this.#sim.count(mishap);
    return true;
  }

  async #send(handle: (worker: Worker) => Promise<unknown>, matters = true): Promise<{ output?; error? }> {
    const { scheduler, random } = this.#sim;
    const befalls = (mishap) => matters && this.#befalls(mishap);
    for (;;) {
      if (befalls('message doubled')) void this.#deliver(handle);
      const reply = befalls('message lost') ? undefined : await this.#deliver(handle);
      const isHeard = reply && !IN_DOUBT.includes(reply.error?.code) && !befalls('reply lost');
      await scheduler.sleep(isHeard ? 0 : random.between(20, 300));
      if (isHeard) return reply;
    }
  }

  /** Gives nothing if no worker is up, or the one that took it dies. */
  async #deliver(handle: (worker: Worker) => Promise<unknown>): Promise<{ output?; error? } | undefined> {
    const sim = this.#sim;
    const { scheduler, random } = sim;
    await scheduler.sleep(random.delay(this.#latencyMs));
    // With no mesh, a call may also be a command, in a process of its own.
    const command = sim.wiring === 'serve' && random.chance(0.3) && new Worker(sim, 'a', 'command');
    const worker = command || random.pick(sim.residents);
    if (worker.isDead || worker.isLeaving) return undefined;
    const reply = await new Promise((resolve) => {
      const forget = worker.onExit(() => resolve(undefined));
      const answer = (reply) => {
        if (worker.isDead) return;
        forget();
        resolve(reply);
      };
      const refuse = (thrown) => {
        const error = failureOf(thrown);
        scheduler.note?.(worker.name, `refuses: ${error.message}`);
        if (error.code === 'internal') sim.oracle.threw(thrown);
        answer({ error });
      };
      scheduler.after(0, () => handle(worker).then((output) => answer({ output }), refuse), worker);
    });
    if (command) command.exit();
    return reply;
  }
}
