import type { NatsConnection } from '@nats-io/transport-node';
import { bodyOf, find, manage, store, type Undeliverable } from '../../platform/bus/streams.ts';
import { STREAMS, SUBJECTS } from '../../platform/bus/subjects.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { DeadLetter } from '../../protocol/nerves.ts';

const SHOWN_BYTES = 500;

type Stored = Undeliverable & { number: number; at: string };

async function* stored(nats: NatsConnection, from: number): AsyncGenerator<Stored> {
  const next = (place: number): ReturnType<typeof find> => find(nats, 'dead', SUBJECTS.dead('*'), place);
  for (let message = await next(from); message; message = await next(message.seq + 1)) {
    const letter: Undeliverable = JSON.parse(`${await bodyOf(nats, 'dead', message)}`);
    if (letter.version > 1)
      throw new AutonomicError('newer_format', `Dead letter ${message.seq} was stored by a newer Autonomic`);
    yield { ...letter, number: message.seq, at: message.time.toISOString() };
  }
}

export async function listDeadLetters(
  nats: NatsConnection,
  limit: number,
): Promise<Output<'nerves.dead_letters'>> {
  const letters: DeadLetter[] = [];
  for await (const { number, at, subject, consumer, reason, body } of stored(nats, 1)) {
    const event = subject.slice(SUBJECTS.event('').length);
    const message = Buffer.from(body, 'base64').toString('utf8', 0, SHOWN_BYTES);
    if (letters.push({ number, at, event, consumer, reason, message }) === limit) break;
  }
  const { streams } = await manage(nats);
  const { subjects = {} } = (await streams.info(STREAMS.dead, { subjects_filter: SUBJECTS.dead('*') })).state;
  return { letters, total: Object.values(subjects).reduce((sum, count) => sum + count, 0) };
}

/** Takes the chosen letters off the list, each once `first` is done with it. Gives their numbers. */
async function remove(
  nats: NatsConnection,
  { number, all }: Request<'nerves.resend'>,
  first?: (letter: Stored) => Promise<void>,
): Promise<number[]> {
  if (all === (number !== undefined))
    throw new AutonomicError('invalid_input', "Give either a dead letter's number or --all");
  const { streams } = await manage(nats);
  // One that fails again comes back with a higher number, and must not be sent round for ever.
  const last = number ?? (await streams.info(STREAMS.dead)).state.last_seq;
  const removed: number[] = [];
  for await (const letter of stored(nats, number ?? 1)) {
    if (letter.number > last) break;
    await first?.(letter);
    await streams.deleteMessage(STREAMS.dead, letter.number, false);
    removed.push(letter.number);
  }
  if (all || removed.length > 0) return removed;
  throw new AutonomicError('not_found', `There is no dead letter ${number}`, {
    hint: 'See: autonomic nerves dead-letters',
  });
}

/** Every consumer gets it again, and those that took it the first time drop it by its id. */
export function resend(nats: NatsConnection, choice: Request<'nerves.resend'>): Promise<number[]> {
  return remove(nats, choice, ({ subject, body }) =>
    store(nats, 'events', subject, Buffer.from(body, 'base64')),
  );
}

export function discard(nats: NatsConnection, choice: Request<'nerves.discard'>): Promise<number[]> {
  return remove(nats, choice);
}
