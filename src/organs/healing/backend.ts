import { scrubberOf } from '../../platform/workflow-files.ts';
import type { Agent } from '../../protocol/chat-agents.ts';
import { failureOf } from '../../protocol/errors.ts';
import type { Tags } from '../../protocol/metrics.ts';
import { addUsage, type ModelReply, type ModelRequest, type Usage } from '../../protocol/models.ts';
import type { CallContext } from '../../protocol/operation.ts';
import type { Clinic } from './clinic.ts';
import { type Hearing, type Judgement, judgementOf, judgeRequest } from './core/judging.ts';
import type { Service } from './core/stats.ts';

/** Few enough to leave a provider's rate limit to the users. */
const AT_ONCE = 4;

/** Any other error would meet the next request too, so it stops the step. */
export function isAboutOneRequest(error: unknown): boolean {
  return failureOf(error).code === 'model_rejected';
}

/** Works through the items a few at a time. After a failure it starts no more, but lets those under way finish. */
export async function eachOf<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const errors: unknown[] = [];
  const queue = items.entries();
  async function lane(): Promise<void> {
    for (const [index, item] of queue)
      if (errors.length === 0)
        await work(item).then(
          (result) => (results[index] = result),
          (error) => errors.push(error),
        );
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  if (errors.length > 0) throw errors[0];
  return results;
}

/** One step of the auditor, the refiner or the evaluator, whose model calls its run pays for. */
export class Backend {
  readonly clinic: Clinic;
  usage: Usage | undefined;
  readonly #service: Service;
  readonly #agent: string;
  readonly #context: CallContext;

  constructor(clinic: Clinic, service: Service, agent: string, context: CallContext) {
    this.clinic = clinic;
    this.#service = service;
    this.#agent = agent;
    this.#context = context;
  }

  async generate(request: Omit<ModelRequest, 'spender'>): Promise<ModelReply> {
    const { host, tallies } = this.clinic;
    const { caller, signal } = this.#context;
    const reply = await (await host.models()).generate(
      { ...request, byAnyName: true, isBackground: true, spender: caller.payers ?? { agent: caller.name } },
      signal,
    );
    this.usage = addUsage(this.usage, reply.usage);
    if (reply.usage.usd)
      tallies.add(this.#agent, 'autonomic.backend.cost', reply.usage.usd, { service: this.#service });
    return reply;
  }

  /** Some models refuse any temperature, so one is set only where the agent's own model takes it. */
  async ask(
    agent: Agent,
    question: Pick<ModelRequest, 'system' | 'messages' | 'schema'>,
  ): Promise<ModelReply> {
    const model = this.clinic.agents.settings(agent).model_id;
    const temperature = agent.temperature !== undefined && model === agent.model_id ? 0 : undefined;
    const reply = await this.generate({ ...question, model, temperature });
    return { ...reply, text: scrubberOf(this.clinic.host)(reply.text) };
  }

  async judge(hearing: Hearing): Promise<Judgement> {
    const question = judgeRequest(hearing);
    if (!question) return judgementOf(hearing);
    const answer = await this.ask(hearing.agent, question).catch((error) => {
      // A judge that is only asked about claims must not hold up the checks.
      const isNeeded = hearing.rules.some(({ check }) => check === undefined);
      if (this.#context.signal?.aborted || (isNeeded && !isAboutOneRequest(error))) throw error;
      return this.clinic.host.secrets.redact(failureOf(error).message);
    });
    return judgementOf(hearing, answer);
  }

  took(ms: number, details?: Tags): void {
    this.clinic.tallies.add(this.#agent, `autonomic.${this.#service}.latency`, ms / 1000, {}, details);
  }

  /** The step's output. Its summary is what `why` shows, and the hand-off in the logs. */
  report(summary: string): { summary: string; usage?: Usage } {
    const { caller } = this.#context;
    this.clinic.host.telemetry.log(this.#service, 'info', summary, {
      agent_id: this.#agent,
      run: caller.run ?? '',
    });
    return { summary, usage: this.usage };
  }
}
