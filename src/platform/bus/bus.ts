import { randomInt } from 'node:crypto';
import { connect, type NatsConnection } from '@nats-io/transport-node';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import { sleep } from '../clock.ts';
import type { Host } from '../host.ts';
import { busAddresses } from './address.ts';

export const RETRY_MS = 100;

/** Tries each server once, from a random one on, so that the processes spread over them. */
export async function connectToBus(host: Host, name: string): Promise<NatsConnection> {
  const addresses = busAddresses(host);
  const manner = { reconnect: false, noAsyncTraces: true, timeout: 3000, pingInterval: 15_000 };
  const causes: string[] = [];
  for (const address of [...addresses.splice(randomInt(addresses.length)), ...addresses]) {
    try {
      return await connect({ ...manner, ...address, name: `autonomic-${name}` });
    } catch (error) {
      causes.push(`at ${address.servers}: ${messageOf(error)}`);
    }
  }
  throw new AutonomicError('unavailable', `Cannot reach NATS ${causes.sort().join('; ')}`);
}

/**
 * One process's way to NATS. The client's own reconnecting is off: it would buffer and replay messages behind our
 * back. A lost connection ends all that depends on it, and the next one starts from what is durable.
 */
export class Bus {
  readonly #host: Host;
  readonly #name: string;
  #connection: Promise<NatsConnection> | undefined;
  #closed = false;

  constructor(host: Host, name: string) {
    this.#host = host;
    this.#name = name;
  }

  /** The connection that is open, or one attempt at a new one. */
  connection(): Promise<NatsConnection> {
    if (this.#closed) return Promise.reject(new AutonomicError('closed', 'The bus was closed'));
    if (this.#connection) return this.#connection;
    const forget = (): void => {
      this.#connection = undefined;
    };
    this.#connection = connectToBus(this.#host, this.#name);
    void this.#connection.then((nats) => nats.closed()).then(forget, forget);
    return this.#connection;
  }

  /** Does `work` on each connection, and again whenever it ends or fails, until the bus is closed. */
  async keep(what: string, work: (nats: NatsConnection) => Promise<unknown>): Promise<void> {
    while (!this.#closed) {
      const nats = await this.connection().catch(() => undefined);
      try {
        if (nats) await work(nats);
      } catch (error) {
        if (!nats?.isClosed()) this.#host.warn(`Cannot ${what} for now: ${messageOf(error)}`);
      }
      if (!this.#closed) await sleep(this.#host.clock, RETRY_MS);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#connection?.catch(() => undefined))?.close();
  }
}
