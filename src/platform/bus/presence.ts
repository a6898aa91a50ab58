import { hostname } from 'node:os';
import type { NatsConnection } from '@nats-io/transport-node';
import type { Presence } from '../../protocol/cluster.ts';
import { SUBJECTS } from './subjects.ts';

const ROLL_CALL_MS = 500;

/** `installation` is the id of the host's database. */
type Answer = Presence & { installation?: string };

/** Until the connection ends. */
export function answerRollCall(nats: NatsConnection, name: string, installation?: string): Promise<unknown> {
  const presence: Answer = { name, machine: hostname(), pid: process.pid, installation };
  nats.subscribe(SUBJECTS.hosts, {
    callback: (error, message) => void (error ?? message.respond(JSON.stringify(presence))),
  });
  return nats.closed();
}

/** The hosts whose spine answers now. */
export async function callRoll(nats: NatsConnection): Promise<Answer[]> {
  const hosts: Answer[] = [];
  try {
    for await (const reply of await nats.requestMany(SUBJECTS.hosts, '', { maxWait: ROLL_CALL_MS }))
      hosts.push(reply.json());
  } catch (error) {
    if ((error as Error).name !== 'NoResponders') throw error;
  }
  return hosts.sort((a, b) => a.name.localeCompare(b.name));
}
