import { AckPolicy, type JsMsg, jetstream, jetstreamManager } from '@nats-io/jetstream';
import { type NatsConnection, nanos } from '@nats-io/transport-node';
import { bodyOf, eventOf, RELAYED_BY, store, type Undeliverable } from '../../platform/bus/streams.ts';
import { STREAMS, SUBJECTS } from '../../platform/bus/subjects.ts';
import type { Host } from '../../platform/host.ts';
import { EXIT, exitCodeOf, failureOf, messageOf } from '../../protocol/errors.ts';
import type { Envelope } from '../../protocol/events.ts';

const ACK_WAIT_MS = 5000;
const MOST_FAILURES = 5;
const FIRST_RETRY_MS = 250;
/** A message that ends its consumer's process never gets to fail. A freeze or a crash also costs a few deliveries. */
const MOST_DELIVERIES = 20;

/** Hands the bus's events to an organ, from where its durable consumer stands, until the connection ends or it stops. */
export async function consume(
  host: Host,
  nats: NatsConnection,
  organ: string,
  take: (event: Envelope) => Promise<void>,
  stopping: AbortSignal,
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

  async function deliver(message: JsMsg, reading: Promise<Buffer>): Promise<void> {
    const deliveries = message.info.deliveryCount;
    let body: Buffer = Buffer.from(message.data);
    try {
      body = await reading;
      if (deliveries > MOST_DELIVERIES) throw new Error(`${organ} never confirmed it`);
      await take(eventOf(message.subject, body));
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
  const { consumers } = await jetstreamManager(nats, { checkAPI: false });
  const info = await consumers.add(STREAMS.events, {
    durable_name: organ,
    filter_subject: SUBJECTS.event('>'),
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(ACK_WAIT_MS),
  });
  const messages = await jetstream(nats)
    .consumers.getConsumerFromInfo(info)
    .consume({ max_messages: 200, abort_on_missing_resource: true });
  const stop = (): void => messages.stop();
  stopping.addEventListener('abort', stop);
  void nats
    .closed()
    .then(stop)
    .then(() => stopping.removeEventListener('abort', stop));
  for await (const message of messages) {
    if (message.headers?.get(RELAYED_BY) === organ) {
      message.ack();
      continue;
    }
    // Events are handed over in order, without waiting for each, so that they can share a commit.
    const reading = bodyOf(nats, 'events', message);
    deliver(message, reading).catch((error) => host.warn(`An event will come again: ${messageOf(error)}`));
    await reading.catch(() => {});
  }
}
