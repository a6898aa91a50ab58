import { connect, type NatsConnection } from '@nats-io/transport-node';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import { sleep } from '../clock.ts';
import type { Host } from '../host.ts';
import { busAddress } from './address.ts';

export const RETRY_MS = 100;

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
    this.#connection = this.#connect();
    void this.#connection.then((nats) => nats.closed()).then(forget, forget);
    return this.#connection;
  }

  async #connect(): Promise<NatsConnection> {
    const address = busAddress(this.#host);
    const manner = { reconnect: false, noAsyncTraces: true, timeout: 3000, pingInterval: 15_000 };
    try {
      return await connect({ ...manner, ...address, name: `autonomic-${this.#name}` });
    } catch (error) {
      throw new AutonomicError('unavailable', `Cannot reach NATS at ${address.servers}: ${messageOf(error)}`);
    }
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
