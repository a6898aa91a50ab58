import { createHash } from 'node:crypto';
import { type JetStreamManager, jetstream, jetstreamManager, type StoredMsg } from '@nats-io/jetstream';
import { headers, type MsgHdrs, type NatsConnection } from '@nats-io/transport-node';
import { AutonomicError } from '../../protocol/errors.ts';
import { type Envelope, envelope, nameOf } from '../../protocol/events.ts';
import { parseJson } from '../../protocol/json.ts';
import { check, describeFaults } from '../../protocol/validation.ts';
import { type Clock, sleep } from '../clock.ts';
import { newId } from '../ids.ts';
import { cut, STREAMS, type Stream, SUBJECTS } from './subjects.ts';

// Writing to and reading from JetStream, for messages of any size.

/** `ID COUNT`: the body was too large for one message, and lies in that many parts before this one. */
const PARTS = 'Autonomic-Parts';
/** The organ whose outbox an event came from. It need not be told of that event. */
export const RELAYED_BY = 'Autonomic-Relay';

type Received = { subject: string; data: Uint8Array; headers?: MsgHdrs };

/** Asks the server nothing, so it is cheap. */
export function manage(nats: NatsConnection): Promise<JetStreamManager> {
  return jetstreamManager(nats, { checkAPI: false, timeout: 4000 });
}

const ELECTION_MS = 20_000;

/** For a start. A cluster that has just lost or regained a server refuses all work until it has elected its leaders. */
export async function onceElected<Result>(
  clock: Clock,
  nats: NatsConnection,
  work: () => Promise<Result>,
): Promise<Result> {
  for (const until = clock.now() + ELECTION_MS; ; await sleep(clock, ELECTION_MS / 40)) {
    try {
      return await work();
    } catch (error) {
      if (!nats.info?.cluster || clock.now() > until) throw error;
    }
  }
}

export async function store(
  nats: NatsConnection,
  stream: Stream,
  subject: string,
  body: Buffer,
  fields: Record<string, string> = {},
): Promise<void> {
  const [js, pieces, header] = [jetstream(nats), cut(nats, body), headers()];
  for (const [name, value] of Object.entries(fields)) header.set(name, value);
  if (pieces.length > 1) {
    const id = newId();
    for (const [index, piece] of pieces.entries())
      await js.publish(SUBJECTS.part(stream, `${id}.${index}`), piece);
    header.set(PARTS, `${id} ${pieces.length}`);
  }
  await js.publish(subject, pieces.length > 1 ? undefined : body, { headers: header });
}

export function storeEvent(nats: NatsConnection, event: Envelope, organ: string): Promise<void> {
  return store(nats, 'events', SUBJECTS.event(nameOf(event)), Buffer.from(JSON.stringify(event)), {
    // An id is any text, and a header is not.
    'Nats-Msg-Id': createHash('sha256').update(event.id).digest('base64url'),
    [RELAYED_BY]: organ,
  });
}

/** The last message of a subject or, given a place in the stream, the first from there on. */
export async function find(
  nats: NatsConnection,
  stream: Stream,
  subject: string,
  from?: number,
): Promise<(StoredMsg & Received) | undefined> {
  const { streams } = await manage(nats);
  const query = from === undefined ? { last_by_subj: subject } : { seq: from, next_by_subj: subject };
  const message = await streams.getMessage(STREAMS[stream], query);
  return message ? Object.assign(message, { headers: message.header }) : undefined;
}

/** A message's body, put together from its parts. */
export async function bodyOf(nats: NatsConnection, stream: Stream, message: Received): Promise<Buffer> {
  const [, id, count] = /^(\w+) (\d+)$/.exec(message.headers?.get(PARTS) ?? '') ?? [];
  const pieces = [message.data];
  for (let index = 0; index < Number(count); index++) {
    const part = await find(nats, stream, SUBJECTS.part(stream, `${id}.${index}`));
    if (!part) throw new AutonomicError('invalid_message', `Part ${index + 1} of ${count} is missing`);
    pieces.push(part.data);
  }
  return Buffer.concat(pieces);
}

/** Anyone with the credentials can publish, so what comes off the bus is checked. */
export function eventOf(subject: string, body: Buffer): Envelope {
  const written = parseJson(body.toString());
  if (written === undefined) throw new AutonomicError('invalid_message', 'It is not JSON');
  const { value, faults } = check(envelope, written);
  if (faults) throw new AutonomicError('invalid_message', `It is no envelope: ${describeFaults(faults)}`);
  if (subject === SUBJECTS.event(nameOf(value)) || subject === SUBJECTS.heartbeat(value.source)) return value;
  throw new AutonomicError('invalid_message', `Its schema, ${value.schema}, does not go with its subject`);
}

/** What the dead-letter stream holds. `body` is the original's, in base64. */
export type Undeliverable = { version: 1; subject: string; consumer: string; reason: string; body: string };
