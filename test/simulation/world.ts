import { addAbortListener } from 'node:events';
import { Fences } from '../../src/organs/muscle/fences.ts';
import { hostAway } from '../../src/protocol/cluster.ts';
import { AutonomicError } from '../../src/protocol/errors.ts';
import type { Simulation } from './simulation.ts';
import { hopsOf, tagIn, USD_PER_TOKEN } from './workflows.ts';

const QUIET_COMMAND = {
  stdout: '',
  stderr: '',
  wall_ms: 1,
  sandbox: 'seccomp',
  timed_out: false,
  truncated: false,
};
const GUARD_ASKS = {
  ...QUIET_COMMAND,
  exit_code: 126,
  verdict: 'ask',
  findings: [{ rule: 'risky', verdict: 'ask', text: 'risky', message: 'It cannot be undone' }],
};

/** What steps act on: functions, commands, a web server and a model that costs money. It tells the oracle all that it sees. */
export class World {
  readonly #sim: Simulation;
  readonly #failureOdds: number;
  readonly #slowestMs: number;
  readonly #fences = new Fences();
  readonly #listeners: Disposable[] = [];
  #serial = 0;

  constructor(sim: Simulation) {
    this.#sim = sim;
    this.#failureOdds = sim.random.pick([0, 0.1, 0.3]);
    this.#slowestMs = sim.random.pick([10, 100, 500, 500, 2500]);
  }

  /** Node keeps a combined signal for as long as it has a listener, and with it the whole simulation. */
  close(): void {
    for (const listener of this.#listeners) listener[Symbol.dispose]();
  }

  /**
   * One effect. `begin` is called as it starts, and gives what the worker hears at its end. A worker that is
   * frozen here starts it on waking, whatever has become of its lease.
   */
  #act(worker, point: 'effect' | 'model', tag: string, signal: AbortSignal, begin): Promise<unknown> {
    const { scheduler, faults, random, oracle } = this.#sim;
    return new Promise((resolve, reject) => {
      const start = () => {
        if (signal.aborted) return;
        const attempt = { failed: random.chance(this.#failureOdds), signal };
        const result = begin(attempt);
        scheduler.note?.(worker.name, `starts ${point} ${tag}${attempt.failed ? ', which will fail' : ''}`);
        oracle.started(point, tag, attempt);
        scheduler.after(random.delay(this.#slowestMs), () => {
          faults.reach(`after ${point}`, worker);
          scheduler.after(0, () => resolve(result), worker);
        });
      };
      if (signal.aborted) return reject(signal.reason);
      this.#listeners.push(addAbortListener(signal, () => reject(signal.reason)));
      faults.reach(`before ${point}`, worker);
      if (worker.isDead || worker.frozenUntil > scheduler.now) scheduler.after(0, start, worker);
      else start();
    });
  }

  async work(worker, { tag, saw = {} }, { signal }): Promise<unknown> {
    const result = await this.#act(worker, 'effect', tag, signal, ({ failed }) => {
      for (const [need, output] of Object.entries(saw))
        this.#sim.oracle.witnessed(hopsOf(tag).at(-1).run, need, output);
      return failed ? undefined : { receipt: ++this.#serial };
    });
    if (!result) throw new Error('Out of stock');
    return result;
  }

  fetch(worker, { headers, signal }: Request): Promise<unknown> {
    return this.#act(worker, 'effect', headers.get('tag'), signal, ({ failed }) => ({
      ok: !failed,
      status: failed ? 500 : 200,
      statusText: '',
      headers: new Map(),
      body: [Buffer.from(`receipt ${++this.#serial}`)],
    }));
  }

  /** The other organs, as the spine calls them. */
  async call(worker, name: string, input, context): Promise<unknown> {
    const { scheduler, random, residents, wiring } = this.#sim;
    const isUp = ({ hostName, isDead }) => hostName === context.site && !isDead;
    if (wiring === 'mesh' && context.site && !residents.some(isUp))
      throw hostAway(`The host ${context.site} is away`, 'Start it.');
    if (name === 'muscle.stop') void this.#fences.raise(input.run, context.caller, async () => 0);
    if (name === 'muscle.exec') return this.#exec(worker, input, context);
    await scheduler.sleep(random.delay(30), worker);
    const note = { id: 'f1', topic: 'shop', text: 'It closes at six', scope: 'global', source: 'operator' };
    return {
      'muscle.stop': { stopped: 0 },
      'immune.lockfiles': { lockfiles: {} },
      'brain.recall': { results: [note] },
    }[name];
  }

  async #exec(worker, { command, env }, { caller, signal }): Promise<unknown> {
    const { scheduler, random, oracle } = this.#sim;
    const tag = env.TAG ?? tagIn(command);
    if (this.#fences.isStale(caller.run, caller))
      throw new AutonomicError('fenced', 'Another runner has taken the run over');
    const isRisky = command.startsWith('risky');
    if (isRisky && !caller.approved) return scheduler.sleep(1, worker).then(() => GUARD_ASKS);
    const result = await this.#act(worker, 'effect', tag, signal, ({ failed }) => {
      if (isRisky) oracle.passedGuard(tag);
      return { ...QUIET_COMMAND, exit_code: Number(failed), stdout: `receipt ${++this.#serial}` };
    });
    if (random.chance(this.#failureOdds / 3)) throw new AutonomicError('outcome_unknown', 'muscle ended');
    return result;
  }

  /** The provider bills a call as it takes it, whether or not anyone hears the reply. */
  model(worker, { prompt, tools, toolChoice, maxOutputTokens, abortSignal }, onSent): Promise<unknown> {
    const { random, oracle } = this.#sim;
    const tag = tagIn(prompt.find(({ role }) => role === 'user').content[0].text);
    return this.#act(worker, 'model', `${tag}_${prompt.length}`, abortSignal, ({ failed }) => {
      onSent();
      if (failed && random.chance(0.7))
        return { status: 503, headers: { 'retry-after-ms': '50' }, body: 'Busy' };
      const tokens = random.between(maxOutputTokens / 2, maxOutputTokens);
      oracle.billed(tag, tokens * USD_PER_TOKEN);
      if (failed) return { status: 504, headers: {}, body: 'The proxy gave up' };

      const toolCall = () => {
        const id = `c${++this.#serial}`;
        const input = { tag: `${tag}_${id}`, command: `${random.pick(['make', 'risky'])} ${tag}_${id}` };
        return { type: 'tool-call', toolCallId: id, toolName: tools[0].name, input: JSON.stringify(input) };
      };
      const usesTools = tools && toolChoice.type === 'auto' && random.chance(0.6);
      const reply = {
        content: usesTools
          ? Array.from({ length: random.between(1, 2) }, toolCall)
          : [{ type: 'text', text: `reply ${++this.#serial}` }],
        finishReason: { unified: 'stop', raw: 'stop' },
        usage: { inputTokens: { total: 20 }, outputTokens: { total: tokens } },
      };
      return { status: 200, headers: {}, body: JSON.stringify(reply) };
    });
  }
}
