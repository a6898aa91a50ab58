import { homedir } from 'node:os';
import type { Msg, NatsConnection, Subscription } from '@nats-io/transport-node';
import { cut, SUBJECTS } from '../../platform/bus/subjects.ts';
import { sleep, within } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { hostName, isWorker } from '../../platform/hosts.ts';
import { newId } from '../../platform/ids.ts';
import { awaitLease } from '../../platform/lease.ts';
import { operator } from '../../platform/operator.ts';
import type { BreakerOpen } from '../../protocol/breakers.ts';
import type { OverBudget } from '../../protocol/budgets.ts';
import { type OperationName, ORGAN_NAMES, type OrganName } from '../../protocol/catalog.ts';
import { ON_EVERY_HOST } from '../../protocol/cluster.ts';
import { AutonomicError, type Failure, failureOf, messageOf } from '../../protocol/errors.ts';
import { parseJson } from '../../protocol/json.ts';
import type { CallContext } from '../../protocol/operation.ts';
import {
  ABANDONED_MS,
  type Answer,
  type Asking,
  decode,
  encode,
  fieldsOf,
  HOLD_MS,
  headerOf,
  type Question,
  type Telling,
} from './wire.ts';

const COLLECTION_MS = 1000;
const SWEEPS = 4;

interface Exchange {
  question: Uint8Array[];
  halt: AbortController;
  /** In parts. Set once the work has begun. */
  answer?: Promise<Buffer[]>;
  /** Sweeps since the caller last asked. Counted, since the clock also runs while this process is frozen. */
  neglect: number;
  leaseEnd?: number;
}

/** An organ's end of calls from other processes. See wire.ts. */
export class Answers {
  readonly #host: Host;
  readonly #organ: OrganName;
  /** The names that it answers to, newest first. Each lapses before a call that began under it is swept away. */
  #instances = [newId()];
  readonly #exchanges = new Map<string, Exchange>();
  #subscriptions: Subscription[] = [];
  #draining = false;

  constructor(host: Host, organ: OrganName) {
    this.#host = host;
    this.#organ = organ;
  }

  /** Until the connection ends. */
  async serve(nats: NatsConnection, onServing: () => void): Promise<void> {
    // While the bus was down, callers could not ask.
    for (const exchange of this.#exchanges.values()) exchange.neglect = 0;
    const sweeper = setInterval(() => this.#sweep(), ABANDONED_MS / SWEEPS);
    try {
      this.#subscriptions = this.#organs().map((organ) =>
        nats.subscribe(SUBJECTS.call(`${organ}.*`, hostName(this.#host)), {
          callback: (error, message) =>
            void (error ? Promise.reject(error) : this.#take(nats, message)).catch((fault) => {
              if (!nats.isClosed()) this.#host.warn(`Could not answer a request: ${messageOf(fault)}`);
            }),
        }),
      );
      nats.flush().then(onServing, () => {});
      await nats.closed();
    } finally {
      clearInterval(sweeper);
    }
  }

  /** A worker has no brain to read its workspaces' files. Such calls are `local`, so its spine stands in. */
  #organs(): string[] {
    const isStandIn = this.#organ === 'spine' && isWorker(this.#host);
    return [this.#organ, ...(isStandIn ? ORGAN_NAMES.filter((name) => !ON_EVERY_HOST.includes(name)) : [])];
  }

  /** New calls wait for the organ's next process. */
  drain(): void {
    this.#draining = true;
  }

  /** Gives callers a moment to fetch the last answers. */
  async collected(): Promise<void> {
    const { clock } = this.#host;
    const until = clock.now() + COLLECTION_MS;
    while (this.#exchanges.size > 0 && clock.now() < until) await sleep(clock, 10);
    // A question that is on its way is turned down. With no reply, its caller could not tell that it never began.
    await within(
      clock,
      COLLECTION_MS,
      Promise.allSettled(this.#subscriptions.map(async (each) => each.drain())),
    );
  }

  #sweep(): void {
    this.#instances = [newId(), ...this.#instances].slice(0, SWEEPS);
    for (const [call, exchange] of this.#exchanges) {
      if (exchange.neglect++ < SWEEPS) continue;
      exchange.halt.abort(new AutonomicError('interrupted', 'Its caller has gone'));
      this.#exchanges.delete(call);
    }
  }

  async #take(nats: NatsConnection, message: Msg): Promise<unknown> {
    const name = message.subject.slice(SUBJECTS.call('', hostName(this.#host)).length) as OperationName;
    const asking = fieldsOf<Asking>(message);
    if (!asking) return this.#takePlain(nats, name, message);
    const { act, call, instance, part = 0, parts, leaseEnd } = asking;
    const tell = (state: Telling['state'], body?: Buffer, count?: number): boolean =>
      message.respond(body, headerOf({ state, instance: this.#instances[0] as string, parts: count }));

    if (act === 'ping') return tell(this.#draining ? 'draining' : 'answer');
    if (act === 'forget') return this.#exchanges.delete(call);
    if (act === 'send' && part === 0 && !this.#exchanges.has(call) && this.#instances.includes(instance)) {
      if (this.#draining) return tell('draining');
      this.#exchanges.set(call, { question: [], halt: new AbortController(), neglect: 0 });
    }
    const exchange = this.#exchanges.get(call);
    if (!exchange) return tell(this.#draining && instance === '' ? 'draining' : 'stranger');
    exchange.neglect = 0;
    if (leaseEnd) exchange.leaseEnd = Math.max(leaseEnd, exchange.leaseEnd ?? 0);
    if (act === 'abort') {
      const { code, message: reason } = decode<Failure>([message.data]);
      return exchange.halt.abort(new AutonomicError(code, reason));
    }
    if (act === 'send' && !exchange.answer) {
      exchange.question[part] = message.data;
      if (part + 1 !== parts) return tell('next');
      const question = decode<Question>(exchange.question.splice(0));
      exchange.answer = this.#work(name, question, {
        signal: exchange.halt.signal,
        leaseEnd: leaseEnd ? () => exchange.leaseEnd ?? 0 : undefined,
      }).then((answer) => cut(nats, encode(answer)));
    }
    if (!exchange.answer) return tell('stranger');
    const answer = await within(this.#host.clock, HOLD_MS, exchange.answer);
    return answer ? tell('answer', answer[act === 'send' ? 0 : part], answer.length) : tell('working');
  }

  /** For any NATS client: the input in one request, and the result or the error in one reply. */
  async #takePlain(nats: NatsConnection, name: OperationName, message: Msg): Promise<void> {
    const caller = { ...operator('bus'), cwd: homedir() };
    const input = parseJson(message.string() || '{}');
    const { output, error } = await this.#work(name, { input, caller, id: newId(), secrets: [] });
    const [reply, more] = cut(nats, Buffer.from(JSON.stringify(error ? { error } : output)));
    const tooLarge = {
      code: 'too_large',
      message: 'The result does not fit in one message. Use the HTTP API',
    };
    message.respond(more ? encode({ error: tooLarge }) : reply);
  }

  async #work(
    name: OperationName,
    { input, caller, id, secrets }: Question,
    { signal, leaseEnd }: Pick<CallContext, 'signal' | 'leaseEnd'> = {},
  ): Promise<Answer> {
    try {
      await awaitLease(this.#host.clock, { signal, leaseEnd });
      signal?.throwIfAborted();
      for (const variable of secrets) this.#host.secrets.watch(variable);
      return { output: await this.#host.call(name, input as never, { caller, id, signal, leaseEnd }) };
    } catch (thrown) {
      // That a call of the organ's own never started says nothing about this one.
      const error = failureOf(thrown).code === 'never_started' ? signal?.reason : thrown;
      const { problems, retryAfterMs, renewsAt } = error as BreakerOpen & OverBudget;
      return { error: { ...failureOf(error), problems, retryAfterMs, renewsAt } };
    }
  }
}
