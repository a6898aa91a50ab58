import { checkWorkflow } from '../../src/organs/spine/core/definition/workflow.ts';
import type { Random } from './random.ts';

// Random workflows. Each task shows a tag to the world, in its input, prompt or question, by which the oracle
// knows it without the journal. A tag has a hop for each run from the outermost in: `/r1:n4:0/r1.1:n0:2`.

export type Hop = { run: string; node: string; task: string };

export function tagIn(text: string): string {
  return /(\/[\w.]+:n\d+:\w+)+/.exec(text)[0];
}

export function hopsOf(tag: string): Hop[] {
  return tag
    .split('/')
    .slice(1)
    .map((hop) => {
      const [run, node, task] = hop.split(':');
      return { run, node, task };
    });
}

export const TRIGGER = 'order.placed';
/** A reply costs up to $0.10. */
export const USD_PER_TOKEN = 0.001;
const MAX_TOKENS = 100;

const KINDS = [
  'call',
  'call',
  'run',
  'http',
  'prompt',
  'prompt',
  'gate',
  'approval',
  'approval',
  'event',
  'workflow',
];

/** One seed's workflows, as they are written and as the real checker passes them. */
export class Workflows {
  /** By id, which no two share. */
  readonly nodes = new Map();
  readonly bundles = new Map();
  readonly written = new Map();
  /** The names of those that people start. */
  readonly roots: string[];
  readonly triggered: string | undefined;
  readonly #random: Random;
  /** Each seed favours a few kinds of node, so that they meet each other more often than in an even mix. */
  readonly #kinds: string[];
  readonly #checked = [];

  constructor(random: Random) {
    this.#random = random;
    this.#kinds = Array.from({ length: random.between(2, 6) }, () => random.pick(KINDS));
    this.roots = [this.#workflow(0, random.between(2, 4))];
    if (random.chance(0.15)) this.roots.push(this.#workflow(0, 2));
    if (random.chance(0.15)) this.triggered = this.#workflow(1, 2, { on: { event: TRIGGER } });
  }

  get hasQueue(): boolean {
    return this.written.get(this.roots[0]).concurrency !== undefined;
  }

  #maybe(probability: number, fields: object): object | undefined {
    return this.#random.chance(probability) ? fields : undefined;
  }

  #duration(leastMs: number, mostMs: number): string {
    return `${this.#random.between(leastMs, mostMs)}ms`;
  }

  #workflow(depth: number, size: number, more = {}): string {
    const random = this.#random;
    const nodes = this.#section(depth, size);
    const last = random.chance(0.2) ? { finally: this.#section(2, 1) } : undefined;
    const name = `w${this.written.size}`;
    const key = depth === 0 || random.chance(0.1) ? 'deploy' : name;
    const definition = {
      name,
      inputs: { via: { type: 'string', default: '' } },
      nodes,
      ...last,
      ...this.#maybe(0.2, { concurrency: { key, mode: random.pick(['queue', 'queue', 'cancel']) } }),
      ...this.#maybe(0.5, {
        budget: { usd: random.between(5, 30) / 100, ...this.#maybe(0.15, { minutes: 0.005 }) },
      }),
      ...more,
    };
    const { value, faults } = checkWorkflow(definition, name, {
      functions: ['work'],
      toolsOf: () => [],
      child: (uses) => ({ index: Number(uses.slice(1)), workflow: this.#checked[uses.slice(1)] }),
    });
    if (faults)
      throw new Error(`The generator wrote a faulty workflow: ${JSON.stringify([faults, definition])}`);
    this.#checked.push(value);
    this.written.set(name, definition);
    this.bundles.set(name, [...this.#checked]);
    return name;
  }

  #section(depth: number, size: number): object {
    const random = this.#random;
    const section = {};
    for (let count = 0; count < size; count++) {
      const id = `n${this.nodes.size}`;
      const needs = Object.keys(section).filter(() => random.chance(0.6));
      const node = { needs, ...(needs.length > 1 && this.#maybe(0.6, { join: 'any' })) };
      this.nodes.set(id, node);
      let task = '0';
      if (random.chance(0.15)) {
        node.for_each = { items: [1, 2, 3].slice(random.between(0, 1)), concurrency: random.between(1, 3) };
        task = '${{ index }}';
      } else if (random.chance(0.08)) {
        node.repeat = { until: 'round == 2', max: random.pick([1, 2, 2, 2]) };
        task = '${{ round }}';
      }
      const kind = random.pick(this.#kinds);
      const tag = `\${{ inputs.via }}/\${{ run.id }}:${id}:${task}`;
      Object.assign(node, this.#body(kind === 'workflow' && depth > 1 ? 'call' : kind, id, tag, depth));
      for (const need of needs) section[need][random.pick(['then', 'else'])]?.push(id);
      section[id] = node;
    }
    return section;
  }

  #body(kind: string, id: string, tag: string, depth: number): object {
    const random = this.#random;
    if (kind === 'gate')
      return { type: 'gate', if: random.pick(['true', 'true', 'false', '1 / 0 == 0']), then: [], else: [] };
    if (kind === 'approval')
      return { type: 'approval', message: tag, ...this.#maybe(0.4, { timeout: this.#duration(100, 1500) }) };

    const fallible = {
      ...this.#maybe(0.3, { retry: { max: random.between(1, 2), backoff: this.#duration(10, 400) } }),
      ...this.#maybe(0.2, { allow_failure: true }),
      ...this.#maybe(0.25, { timeout: this.#duration(50, 1200) }),
    };
    const tool = { type: 'tool', ...fallible, idempotent: random.chance(0.4) };
    switch (kind) {
      case 'call': {
        const saw = this.nodes.get(id).needs.map((need) => [need, `\${{ nodes.${need}.output }}`]);
        return { ...tool, call: 'work', with: { tag, saw: Object.fromEntries(saw) } };
      }
      case 'run':
        return { ...tool, run: random.pick(['make', 'risky']), env: { TAG: tag } };
      case 'http':
        return { ...tool, http: { url: 'http://shop.invalid/orders', method: 'POST', headers: { tag } } };
      case 'prompt':
        return {
          type: 'prompt',
          ...fallible,
          prompt: tag,
          max_tokens: MAX_TOKENS,
          timeout: this.#duration(150, 1000),
          idempotent: random.chance(0.8),
          ...this.#maybe(0.1, { context: true }),
          ...this.#maybe(0.4, {
            tools: [{ call: random.pick(['work', 'shell', 'shell']), idempotent: random.chance(0.3) }],
            max_steps: 2,
          }),
        };
      case 'event':
        return {
          type: 'event',
          ...fallible,
          ...this.#maybe(0.4, { timeout: this.#duration(200, 1200) }),
          ...random.pick([
            { wait: `ping.${id}` },
            { wait: `ping.${id}`, match: 'event.real' },
            { wait: 'ping.any' },
            { emit: 'ping.any' },
            { emit: 'ping.any', wait: 'ping.any' },
          ]),
        };
      default:
        return {
          type: 'workflow',
          ...fallible,
          uses: this.#workflow(depth + (random.chance(0.8) ? 2 : 1), random.between(1, 2)),
          with: { via: tag },
        };
    }
  }
}
