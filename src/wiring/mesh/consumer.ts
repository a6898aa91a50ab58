import { AckPolicy, type JsMsg, jetstream } from '@nats-io/jetstream';
import { type NatsConnection, nanos } from '@nats-io/transport-node';
import { type Bus, RETRY_MS } from '../../platform/bus/bus.ts';
import {
  bodyOf,
  eventOf,
  manage,
  RELAYED_BY,
  store,
  type Undeliverable,
} from '../../platform/bus/streams.ts';
import { STREAMS, SUBJECTS } from '../../platform/bus/subjects.ts';
import { sleep } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { AutonomicError, EXIT, exitCodeOf, failureOf, messageOf } from '../../protocol/errors.ts';
import type { Envelope } from '../../protocol/events.ts';

const ACK_WAIT_MS = 5000;
/** Longer than body takes to replace a frozen server. */
const CATCH_UP_MS = 30_000;
const MOST_FAILURES = 5;
const FIRST_RETRY_MS = 250;
/** A message that ends its consumer's process never gets to fail. A freeze or a crash also costs a few deliveries. */
const MOST_DELIVERIES = 20;

/** Hands the bus's events to an organ, from where its durable consumer stands, until the connection ends, it stops, or an outage is over. */
export async function consume(
  host: Host,
  nats: NatsConnection,
  organ: string,
  take: (event: Envelope) => Promise<void>,
  stopping: AbortSignal,
  heeds?: RegExp,
): Promise<void> {
  async function bury(message: JsMsg, body: Buffer, reason: string): Promise<void> {
    const letter: Undeliverable = {
      version: 1,
      subject: message.subject,
      consumer: organ,
      reason: host.secrets.redact(reason),
      body: body.toString('base64'),
    };
    await store(nats, 'dead', SUBJECTS.dead(organ), Buffer.from(JSON.stringify(letter)), {
      'Nats-Msg-Id': `${organ} ${message.seq} ${message.info.timestampNanos}`,
    });
    host.warn(`A message on ${message.subject} is now a dead letter: ${reason}`);
    message.ack();
  }

  let outage: Promise<void> | undefined;

  /** To take an event twice does no harm, so that is how to learn that the database is back. */
  async function sitOut(event: Envelope): Promise<void> {
    const isAway = (error: unknown): boolean => failureOf(error).code === 'unavailable';
    do await sleep(host.clock, ACK_WAIT_MS);
    while (!stopping.aborted && !nats.isClosed() && (await take(event).then(() => false, isAway)));
  }

  /** A database that is away is no fault of the message's. Another host may reach it, so this one asks for no more. */
  async function handOver(message: JsMsg, event: Envelope): Promise<void> {
    const holding = setInterval(() => nats.isClosed() || message.working(), ACK_WAIT_MS / 3);
    try {
      if (!stopping.aborted && !nats.isClosed()) return await take(event);
    } catch (error) {
      if (failureOf(error).code !== 'unavailable') throw error;
      outage ??= sitOut(event);
      messages.stop();
    } finally {
      clearInterval(holding);
    }
    throw new AutonomicError('closed', 'It is left for the next consumer');
  }

  async function deliver(message: JsMsg, reading: Promise<Buffer>): Promise<void> {
    const deliveries = message.info.deliveryCount;
    let body: Buffer = Buffer.from(message.data);
    try {
      body = await reading;
      if (deliveries > MOST_DELIVERIES) throw new Error(`${organ} never confirmed it`);
      await handOver(message, eventOf(message.subject, body));
      message.ack();
    } catch (error) {
      const failure = failureOf(error);
      if (failure.code === 'closed') return;
      if (exitCodeOf(failure) === EXIT.invalid || deliveries >= MOST_FAILURES)
        await bury(message, body, failure.message);
      else message.nak(FIRST_RETRY_MS * 2 ** (deliveries - 1));
    }
  }

  if (stopping.aborted) return;
  const { streams, consumers } = await manage(nats);
  const info = await consumers.add(STREAMS.events, {
    durable_name: organ,
    filter_subject: SUBJECTS.event('>'),
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(ACK_WAIT_MS),
  });
  // Asked for by size, since the server drops a client that has too many bytes on their way.
  const messages = await jetstream(nats)
    .consumers.getConsumerFromInfo(info)
    .consume({ max_bytes: 4 * (nats.info?.max_payload ?? 1 << 20), abort_on_missing_resource: true });
  let reached = info.delivered.stream_seq;
  /** Most gaps are the stream's other subjects. One that reaches back past the stream's start is a loss. */
  async function mindGap(from: number): Promise<void> {
    const { first_seq } = (await streams.info(STREAMS.events)).state;
    if (from > 0 && first_seq > from + 1)
      host.warn(
        `The bus was full and dropped messages before ${organ} took them. Raise [nerves] max_stream_mb.`,
      );
  }
  const stop = (): void => messages.stop();
  stopping.addEventListener('abort', stop);
  void nats
    .closed()
    .then(stop)
    .then(() => stopping.removeEventListener('abort', stop));
  for await (const message of messages) {
    if (message.seq > reached + 2) await mindGap(reached);
    reached = Math.max(reached, message.seq);
    const isUnwanted = heeds?.test(message.subject.slice(SUBJECTS.event('').length)) === false;
    if (isUnwanted || message.headers?.get(RELAYED_BY) === organ) {
      message.ack();
      continue;
    }
    // Events are handed over in order, without waiting for each, so that they can share a commit.
    const reading = bodyOf(nats, 'events', message);
    deliver(message, reading).catch((error) => host.warn(`An event will come again: ${messageOf(error)}`));
    await reading.catch(() => {});
  }
  await outage;
}

/** See `Host.caughtUp`. */
export async function catchUp(
  { clock }: Host,
  bus: Bus,
  organ: string,
  stopping: AbortSignal,
): Promise<void> {
  const until = clock.now() + CATCH_UP_MS;
  let end: number | undefined;
  async function hasArrived(): Promise<boolean> {
    const { streams, consumers } = await manage(await bus.connection());
    end ??= (await streams.info(STREAMS.events)).state.last_seq;
    const { ack_floor, num_pending, num_ack_pending } = await consumers.info(STREAMS.events, organ);
    return ack_floor.stream_seq >= end || num_pending + num_ack_pending === 0;
  }
  // The first pause lets events that are still in an outbox reach the bus.
  do await sleep(clock, RETRY_MS);
  while (!stopping.aborted && clock.now() < until && !(await hasArrived().catch(() => false)));
}
