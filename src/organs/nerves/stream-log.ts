import type { NatsConnection } from '@nats-io/transport-node';
import { bodyOf, eventOf, find, manage } from '../../platform/bus/streams.ts';
import { HEARTBEAT, STREAMS, SUBJECTS } from '../../platform/bus/subjects.ts';
import { AutonomicError, failureOf } from '../../protocol/errors.ts';
import { type Envelope, PAGE_BYTES } from '../../protocol/events.ts';
import type { EventLog } from './tail.ts';

const PAGE_EVENTS = 500;

function placeOf(cursor: string): number {
  const place = /^bus-(\d+)$/.exec(cursor)?.[1];
  if (place) return Number(place);
  throw new AutonomicError('invalid_input', 'after: is no cursor of the bus. Leave it out to get one');
}

/** The events on the bus that have a name like `pattern`. Heartbeats would bury the rest, so only their name finds them. */
export function streamLog(nats: NatsConnection, pattern: string): EventLog {
  const [stream, subject] =
    pattern === HEARTBEAT || /^organ\.[*>]$/.test(pattern)
      ? (['heartbeats', SUBJECTS.heartbeat('*')] as const)
      : (['events', SUBJECTS.event(pattern)] as const);

  return async (from) => {
    const { streams } = await manage(nats);
    const end = (await streams.info(STREAMS[stream])).state.last_seq;
    const given = 'after' in from ? placeOf(from.after) : Math.max(0, end - from.back);
    // A cursor past the end is from before the stream was lost.
    let place = given > end ? 0 : given;
    const events: Envelope[] = [];
    for (let bytes = 0; place < end && events.length < PAGE_EVENTS && bytes < PAGE_BYTES; ) {
      const message = await find(nats, stream, subject, place + 1);
      place = message?.seq ?? end;
      if (!message) break;
      try {
        const body = await bodyOf(nats, stream, message);
        bytes += body.length;
        events.push(eventOf(message.subject, body));
      } catch (error) {
        // It is among the dead letters.
        if (failureOf(error).code !== 'invalid_message') throw error;
      }
    }
    return { events, cursor: `bus-${place}`, more: place < end };
  };
}
