import { errors, type NatsConnection } from '@nats-io/transport-node';
import { type Bus, RETRY_MS } from '../../platform/bus/bus.ts';
import { cut, SUBJECTS } from '../../platform/bus/subjects.ts';
import { sleep } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { newId } from '../../platform/ids.ts';
import { BreakerOpen } from '../../protocol/breakers.ts';
import { OverBudget } from '../../protocol/budgets.ts';
import { operations, organOf } from '../../protocol/catalog.ts';
import { AutonomicError, failureOf, messageOf } from '../../protocol/errors.ts';
import type { CallContext } from '../../protocol/operation.ts';
import {
  type Answer,
  type Asking,
  decode,
  encode,
  fieldsOf,
  HOLD_MS,
  headerOf,
  type Telling,
} from './wire.ts';

/** A call that keeps ending its organ is not made for ever. */
const MOST_REPEATS = 10;
/** At close, the time that an aborted call has to confirm its end. */
const GRACE_MS = 500;

/** Says why to wait no longer for an organ, or nothing. `isRepeatable`: the call has had no effect that counts twice. */
export type Patience = (silence: {
  organ: string;
  silentMs: number;
  isRepeatable: boolean;
}) => AutonomicError | undefined;

interface Destination {
  name: string;
  subject: string;
  /** The organ, on its host. */
  seat: string;
  patience: Patience;
  /** It has no effect that counts twice. */
  isRepeatable: boolean;
  leaseEnd: CallContext['leaseEnd'];
}

/** One go at a call, with one process of the organ. */
interface Attempt extends Destination {
  call: string;
  instance: string;
  question: Buffer;
  /** An earlier attempt was lost with its organ. */
  isRepeat: boolean;
  /** How many of the question's parts the organ has confirmed. */
  sent: number;
  /** When the last part first went out without being turned away. From then on, the work may have begun. */
  beganAt?: number;
  isConfirmed: boolean;
  /** A request got no reply, and may yet arrive. */
  hasStrays: boolean;
  answer: Uint8Array[];
  heardAt: number;
}

function mayHaveBegun({ isRepeat, beganAt }: Attempt): boolean {
  return isRepeat || beganAt !== undefined;
}

/** The caller's end of calls to organs in other processes. See wire.ts. */
export class Calls {
  readonly #host: Host;
  readonly #bus: Bus;
  readonly #instances = new Map<string, string>();
  readonly #pending = new Set<() => void>();
  #closed = false;

  constructor(host: Host, bus: Bus) {
    this.#host = host;
    this.#bus = bus;
  }

  async call(
    name: string,
    input: unknown,
    { caller, signal, site, leaseEnd, id = newId() }: CallContext,
    patience: Patience,
  ): Promise<unknown> {
    const { effect, repeatable = false } = operations.get(name) ?? {};
    const [subject, seat] = [SUBJECTS.call(name, site), `${site} ${organOf(name)}`];
    const to = { name, subject, seat, patience, isRepeatable: effect === 'read' || repeatable, leaseEnd };
    const question = encode({ input, caller, id, secrets: this.#host.secrets.watched() });
    for (let repeats = 0; ; repeats++) {
      const { output, error } = await this.#unlessClosed(this.#attempt(to, question, repeats > 0, signal));
      if (!error) return output;
      const { code, hint = '', retryAfterMs = 0, renewsAt } = error;
      if (code === 'over_budget' || code === 'hibernating')
        throw new OverBudget(code, error.message, { hint, renewsAt });
      if (error.code === 'breaker_open') throw new BreakerOpen(error.message, { hint, retryAfterMs });
      if (error.code !== 'closed') throw new AutonomicError(error.code, error.message, error);
      signal?.throwIfAborted();
      if (!to.isRepeatable || repeats === MOST_REPEATS) {
        const message = `${organOf(name)} ended during the call, so the outcome of ${name} is unknown`;
        throw new AutonomicError('outcome_unknown', message, {
          hint: `See: autonomic logs ${organOf(name)}`,
        });
      }
    }
  }

  /** One request, on the way that the organ's calls take. */
  async ping(organ: string): Promise<'serving' | 'draining'> {
    const nats = await this.#bus.connection();
    const asking = { ...headerOf({ act: 'ping', call: '', instance: '' }), timeout: 5 * HOLD_MS };
    const reply = await nats.request(SUBJECTS.call(`${organ}.ping`), undefined, asking);
    return fieldsOf<Telling>(reply)?.state === 'draining' ? 'draining' : 'serving';
  }

  /** Ends the waiting. Work that was not aborted goes on in its organ. */
  close(): void {
    const giveUp = (): void => {
      this.#closed = true;
      for (const interrupt of this.#pending) interrupt();
    };
    setTimeout(giveUp, GRACE_MS).unref();
  }

  #unlessClosed(answer: Promise<Answer>): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const interrupt = (): void => reject(new AutonomicError('interrupted', 'Stopped waiting for the mesh'));
      this.#pending.add(interrupt);
      if (this.#closed) interrupt();
      answer.then(resolve, reject).finally(() => this.#pending.delete(interrupt));
    });
  }

  /** A call that was lost with its organ gives the error that an organ gives when it closes under one. */
  async #attempt(
    to: Destination,
    question: Buffer,
    isRepeat: boolean,
    signal?: AbortSignal,
  ): Promise<Answer> {
    const { clock } = this.#host;
    const attempt: Attempt = {
      ...to,
      call: newId(),
      // Any other call asks first who is there, since it cannot try one process and then the next.
      instance: (to.isRepeatable && this.#instances.get(to.seat)) || '',
      question,
      isRepeat,
      sent: 0,
      isConfirmed: false,
      hasStrays: false,
      answer: [],
      heardAt: clock.now(),
    };
    const abort = (): void => void this.#tell(attempt, 'abort', encode(failureOf(signal?.reason)));
    signal?.addEventListener('abort', abort);
    try {
      while (!this.#closed) {
        if (signal?.aborted && !mayHaveBegun(attempt))
          throw new AutonomicError(
            'never_started',
            `${messageOf(signal.reason)}, before ${to.name} reached its organ`,
          );
        if (attempt.beganAt === undefined) signal?.throwIfAborted();
        else if (signal?.aborted) abort();
        try {
          const outcome = await this.#exchange(await this.#bus.connection(), attempt);
          if (outcome === 'lost') break;
          if (outcome) return outcome;
        } catch (silence) {
          attempt.hasStrays = true;
          if (attempt.beganAt === undefined) attempt.instance = '';
          this.#bearWith(attempt, silence);
          await sleep(clock, RETRY_MS);
        }
      }
      return { error: { code: 'closed', message: 'The call was lost' } };
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  #bearWith(attempt: Attempt, silence: unknown): void {
    const { name, heardAt } = attempt;
    // No wait mends a fault of our own, such as a broken config.toml.
    if (silence instanceof AutonomicError && !/^(unavailable|closed)$/.test(silence.code)) throw silence;
    const { effect, repeatable = false } = operations.get(name) ?? {};
    const isHarmless = !mayHaveBegun(attempt) || effect === 'read';
    const silentMs = this.#host.clock.now() - heardAt;
    const verdict = attempt.patience({
      organ: organOf(name),
      silentMs,
      isRepeatable: isHarmless || repeatable,
    });
    if (!verdict) return;
    // Who is told that a host is away comes back with the same id.
    if (isHarmless || (repeatable && verdict.code === 'host_away')) throw verdict;
    throw new AutonomicError(
      'outcome_unknown',
      `${verdict.message}, so the outcome of ${name} is unknown`,
      verdict,
    );
  }

  /** One request and its reply. Throws if there is none. */
  async #exchange(nats: NatsConnection, attempt: Attempt): Promise<Answer | 'lost' | undefined> {
    const { subject, seat, call, instance, sent, beganAt, answer } = attempt;
    const now = this.#host.clock.now();
    const sends = !attempt.isConfirmed && instance !== '';
    const pieces = sends ? cut(nats, attempt.question) : [];
    if (sent === pieces.length - 1) attempt.beganAt ??= now;
    const asking: Asking = sends
      ? { act: 'send', call, instance, part: sent, parts: pieces.length }
      : { act: 'fetch', call, instance, part: answer.length };

    // A request that died with its organ is soon given up. The next waits longer, in case the organ is only slow.
    const timeout = now - attempt.heardAt < HOLD_MS ? 2 * HOLD_MS : 5 * HOLD_MS;
    const reply = await nats
      .request(subject, pieces[sent], { ...headerOf({ ...asking, leaseEnd: attempt.leaseEnd?.() }), timeout })
      .catch((error) => {
        if (error.cause instanceof errors.NoRespondersError) attempt.beganAt = beganAt;
        throw error;
      });
    const telling = fieldsOf<Telling>(reply);
    if (!telling || telling.state === 'draining') {
      attempt.beganAt = beganAt;
      throw new Error('The organ takes no calls');
    }
    attempt.heardAt = this.#host.clock.now();
    this.#instances.set(seat, telling.instance);
    switch (telling.state) {
      case 'stranger':
        // The process that was meant may have heard it too, if two hosts have been given one name.
        if ((attempt.isRepeatable ? beganAt : attempt.beganAt) !== undefined) return 'lost';
        return void Object.assign(attempt, { instance: telling.instance, sent: 0, beganAt });
      case 'next':
        return void attempt.sent++;
      case 'working':
        attempt.isConfirmed = true;
        return undefined;
      case 'answer':
        attempt.isConfirmed = true;
        if (answer.push(reply.data) !== telling.parts) return undefined;
        if (!attempt.hasStrays) void this.#tell(attempt, 'forget');
        return decode<Answer>(answer);
    }
  }

  /** Asks for no reply. If it is lost, an abort is told again, and a call is forgotten in time. */
  async #tell({ subject, call, instance }: Attempt, act: 'abort' | 'forget', body?: Buffer): Promise<void> {
    await this.#bus
      .connection()
      .then((nats) => nats.publish(subject, body, headerOf({ act, call, instance })))
      .catch(() => {});
  }
}
