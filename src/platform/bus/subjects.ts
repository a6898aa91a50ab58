import type { NatsConnection } from '@nats-io/transport-node';
import { MAIN } from '../../protocol/cluster.ts';

/** The subject schema, which docs/events.md explains. A wildcard may stand for the last part. */
export const SUBJECTS = {
  call: (operation: string, host = MAIN) =>
    host === MAIN ? `autonomic.call.${operation}` : `autonomic.worker.${host}.${operation}`,
  hosts: 'autonomic.hosts',
  event: (name: string) => `autonomic.event.${name}`,
  heartbeat: (organ: string) => `autonomic.heartbeat.${organ}`,
  cursor: (organ: string) => `autonomic.cursor.${organ}`,
  dead: (consumer: string) => `autonomic.dead.${consumer}`,
  part: (stream: Stream, part: string) => `autonomic.part.${stream}.${part}`,
};

export const STREAMS = {
  events: 'AUTONOMIC_EVENTS',
  dead: 'AUTONOMIC_DEAD',
  heartbeats: 'AUTONOMIC_HEARTBEATS',
} as const;
export type Stream = keyof typeof STREAMS;

export const HEARTBEAT = 'organ.heartbeat';

/** Headers count towards the server's limit too. */
const ROOM_FOR_HEADERS = 4096;

/** Cuts a body into pieces that the server will carry. There is at least one. */
export function cut(nats: NatsConnection, body: Buffer): Buffer[] {
  const size = (nats.info?.max_payload ?? 1 << 20) - ROOM_FOR_HEADERS;
  return Array.from({ length: Math.ceil(body.length / size) || 1 }, (_, index) =>
    body.subarray(index * size, (index + 1) * size),
  );
}
