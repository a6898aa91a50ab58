import { BUDGETS_CHANGED } from '../../src/protocol/budgets.ts';
import { type RunView, rootOf, type WaitView } from '../../src/protocol/runs.ts';
import type { Simulation } from './simulation.ts';
import { TRIGGER, tagIn } from './workflows.ts';

type Watched = { view?: RunView; hasNews: boolean; isLooking: boolean };

/**
 * The operators. They know only what `show` tells them, and answer each wait once, so an answer that gets lost
 * leaves a run waiting. They never `resume` a run that a crash interrupted: the workers must see to that.
 */
export class People {
  readonly #sim: Simulation;
  readonly #roots = new Map<string, Watched>();
  readonly #seen = new Set<string>();
  /** The requests that they have chosen never to answer. */
  readonly #ignored = new Set<string>();
  readonly #neglectOdds: number;
  #errands = 0;
  #calls = 0;

  constructor(sim: Simulation) {
    const { random, workflows, oracle } = sim;
    this.#sim = sim;
    this.#neglectOdds = random.chance(0.1) ? 0.3 : 0;
    for (let count = random.pick([1, 1, 1, 2, workflows.hasQueue ? 3 : 1]); count > 0; count--) {
      const [id, workflow] = [`r${count}`, random.pick(workflows.roots)];
      const start = (detach) => this.#call('spine.run', { workflow, inputs: {}, detach }, id);
      // A command refuses to detach a run while no worker is up.
      this.#soon(500, async () => (await start(random.chance(0.6))).error && start(false));
      if (random.chance(0.15)) this.#soon(2000, () => this.#cancel(id));
      if (random.chance(0.1)) this.#soon(2000, () => this.#call('spine.resume', { run: id }));
    }
    for (let count = workflows.triggered ? random.between(1, 2) : 0; count > 0; count--)
      this.#soon(1000, () => this.#publish(TRIGGER, {}).then(() => oracle.triggered()));
  }

  /** A run has changed, so its tree is worth another look. */
  notice(run: string): void {
    const id = rootOf(run);
    const watched = this.#roots.get(id) ?? { hasNews: true, isLooking: false };
    this.#roots.set(id, watched);
    watched.hasNews = true;
    if (watched.isLooking) return;
    watched.isLooking = true;
    this.#errand(this.#sim.random.between(100, 600), () => this.#look(id, watched));
  }

  /** Whether they have nothing under way. */
  get areIdle(): boolean {
    return this.#errands === 0;
  }

  /** The runs that have not ended, but for those that wait for what nobody means to give, or queue behind such. */
  unexcused(): RunView[] {
    const open = [...this.#roots.values()].flatMap(({ view }) => (view && !view.ended_at ? view : []));
    const isIgnored = ({ request, deadline }: WaitView) => this.#ignored.has(request) && !deadline;
    const isAnyIgnored = open.some(({ waits }) => waits.some(isIgnored));
    const isExcused = (wait: WaitView) =>
      wait.message && (isIgnored(wait) || (wait.kind === 'turn' && !wait.deadline && isAnyIgnored));
    return open.filter(({ status, waits }) => status !== 'waiting' || !waits[0] || !waits.every(isExcused));
  }

  #errand(afterMs: number, work: () => Promise<unknown>): void {
    this.#errands++;
    this.#sim.scheduler.after(afterMs, () => work().then(() => this.#errands--));
  }

  #soon(withinMs: number, work: () => Promise<unknown>): void {
    this.#errand(this.#sim.random.delay(withinMs), work);
  }

  #call(name: string, input: object, id = `call${++this.#calls}`) {
    return this.#sim.bus.call(name, input, id);
  }

  #publish(event: string, payload: object): Promise<void> {
    return this.#sim.bus.publish(event, payload, `event${++this.#calls}`);
  }

  async #look(run: string, watched: Watched): Promise<void> {
    const { random, scheduler } = this.#sim;
    watched.hasNews = false;
    const { output: view } = await this.#call('spine.show', { run });
    Object.assign(watched, { view, isLooking: false });
    if (watched.hasNews) this.notice(run);
    for (const wait of view?.waits ?? []) {
      if (this.#seen.has(wait.request) || wait.kind === 'retry' || wait.kind === 'turn') continue;
      this.#seen.add(wait.request);
      if (random.chance(wait.deadline ? 0.1 : this.#neglectOdds)) this.#ignored.add(wait.request);
      else if (wait.deadline && random.chance(0.3)) {
        const atTheLastMoment = Date.parse(wait.deadline) - scheduler.now - random.delay(150);
        this.#errand(atTheLastMoment, () => this.#answer(run, wait));
      } else this.#soon(500, () => this.#answer(run, wait));
    }
  }

  async #answer(run: string, wait: WaitView): Promise<unknown> {
    const { random, oracle } = this.#sim;
    switch (wait.kind) {
      case 'approval':
        // Now and then two people answer at once.
        if (random.chance(0.15)) this.#soon(20, () => this.#decide(run, wait));
        return this.#decide(run, wait);
      case 'unknown': {
        const [id, as] = [`call${++this.#calls}`, random.pick(['retry', 'retry', 'succeeded', 'failed'])];
        oracle.resolving(id, wait, as);
        return this.#call('spine.resolve', { run, node: wait.node, request: wait.request, [as]: true }, id);
      }
      case 'event':
        if (random.chance(0.2)) this.#soon(20, () => this.#publish(wait.event, { real: false }));
        await this.#publish(wait.event, { real: true });
        return oracle.published(wait);
      case 'budget':
        return this.#pay(wait);
      default:
        // `resume` does not lift the wait while a runner has the run, so they may have to come back.
        await this.#call('spine.resume', { run: wait.request.split(':')[0] });
        this.#seen.delete(wait.request);
        return this.notice(run);
    }
  }

  async #cancel(run: string): Promise<void> {
    if ((await this.#call('spine.cancel', { run })).output) this.#sim.oracle.cancelled(run);
  }

  #decide(run: string, wait: WaitView): Promise<unknown> {
    const [id, approves] = [`call${++this.#calls}`, this.#sim.random.chance(0.7)];
    const input = { run, node: wait.node, request: wait.request };
    this.#sim.oracle.deciding(id, wait, tagIn(wait.message), approves);
    return this.#call(approves ? 'spine.approve' : 'spine.reject', input, id);
  }

  /** They do as the hint says, and add a little. */
  #pay({ message }: WaitView): Promise<unknown> {
    const sim = this.#sim;
    const more = sim.random.between(0, 50) / 100;
    const [, run, unit, enough] = /resume (\S+) --budget (\w+)=([\d.]+)/.exec(message) ?? [];
    if (run) {
      const budget = { [unit]: Number(enough) + more };
      sim.oracle.raising(run, budget);
      return this.#call('spine.resume', { run, budget });
    }
    const { heart } = sim.config;
    sim.config = { ...sim.config, heart: { ...heart, total_usd: heart.total_usd + 0.1 + more } };
    return this.#publish(BUDGETS_CHANGED, {});
  }
}
