import type { NatsConnection } from '@nats-io/transport-node';
import { find, manage, store, storeEvent } from '../../platform/bus/streams.ts';
import { STREAMS, SUBJECTS } from '../../platform/bus/subjects.ts';
import type { Clock } from '../../platform/clock.ts';
import type { Organ } from '../../platform/host.ts';
import { ORGANS } from '../../protocol/catalog.ts';

type Outbox = NonNullable<Organ<never>['outbox']>;

const BATCH = 256;
/** Events that come this close together share a batch. */
const GATHER_MS = 10;
/** Another process, such as a program that uses the library, may add to an outbox without telling us. */
const POLL_MS = 1000;
/** The stream drops its oldest messages, so the mark of a quiet organ is written again now and then. */
const REFRESH_MS = 600_000;

/** The last batch that reached the bus: the cursors around it, and the id of its first event. */
type Mark = { version: 1; from?: string; to: string; first: string };

/**
 * Copies an organ's outbox to the bus. How far it has got is noted in the stream itself, behind the events. JetStream
 * acknowledges before it flushes, and so whatever it loses takes the note along, and is sent again.
 */
export class Relay {
  readonly #clock: Clock;
  readonly #organ: string;
  readonly #outbox: Outbox;
  /** How far the outbox is on the bus, as of this connection. */
  #sent: string | undefined;
  #hasNews = false;
  #finishing = false;
  #ring: (() => void) | undefined;
  #pass: Promise<void> | undefined;

  constructor(clock: Clock, organ: string, outbox: Outbox) {
    this.#clock = clock;
    this.#organ = organ;
    this.#outbox = outbox;
  }

  nudge(): void {
    this.#hasNews = true;
    this.#ring?.();
  }

  /** Until the connection ends, or `finish`. */
  async run(nats: NatsConnection): Promise<void> {
    if (this.#finishing) return;
    this.#pass = this.#relay(nats).finally(() => (this.#sent = undefined));
    await this.#pass;
  }

  /** Sends what is left, if the bus is there. If not, the next process does. */
  async finish(): Promise<void> {
    this.#finishing = true;
    this.nudge();
    await this.#pass?.catch(() => {});
  }

  /** See `Host.taken`. Until an organ has taken an event, the outbox is what makes up for a bus that loses it. */
  async taken(nats: NatsConnection): Promise<string | undefined> {
    const sent = this.#sent;
    const all = await (await manage(nats)).consumers.list(STREAMS.events).next();
    const readers = all.filter(({ name }) => Object.hasOwn(ORGANS, name));
    if (sent === undefined || readers.length === 0) return undefined;
    const behind = readers.filter(({ num_pending, num_ack_pending }) => num_pending + num_ack_pending > 0);
    if (behind.length === 0) return sent;
    const floor = Math.min(...behind.map(({ ack_floor }) => ack_floor.stream_seq));
    const firstOpen = await find(nats, 'events', SUBJECTS.cursor(this.#organ), floor + 1);
    return firstOpen ? firstOpen.json<Mark>().from : sent;
  }

  async #relay(nats: NatsConnection): Promise<void> {
    const subject = SUBJECTS.cursor(this.#organ);
    let mark = await this.#ifOurs((await find(nats, 'events', subject))?.json<Mark>());
    let [cursor, markedAt] = [mark?.to, 0];
    while (!nats.isClosed()) {
      const isLast = this.#finishing;
      this.#hasNews = false;
      const page = await this.#outbox(cursor, BATCH);
      await Promise.all(page.events.map((event) => storeEvent(nats, event, this.#organ)));
      const [first] = page.events;
      if (first) mark = { version: 1, from: cursor, to: page.cursor, first: first.id };
      if (mark && (first || this.#clock.now() - markedAt > REFRESH_MS)) {
        await store(nats, 'events', subject, Buffer.from(JSON.stringify(mark)));
        markedAt = this.#clock.now();
      }
      cursor = page.cursor;
      this.#sent = cursor;
      if (isLast) return;
      if (!page.more) await this.#rest();
    }
  }

  /** The bus may outlive an outbox, as when a home is restored from a backup or pruned. Then what it holds is sent again. */
  async #ifOurs(mark: Mark | undefined): Promise<Mark | undefined> {
    const page = mark && (await this.#outbox(mark.from, BATCH).catch(() => undefined));
    return page?.events.some(({ id }) => id === mark?.first) ? mark : undefined;
  }

  #rest(): Promise<void> {
    return new Promise((resolve) => {
      const wakeIn = (ms: number): (() => void) => this.#clock.at(this.#clock.now() + ms, resolve);
      const disarm = wakeIn(POLL_MS);
      this.#ring = () => {
        this.#ring = undefined;
        disarm();
        wakeIn(GATHER_MS);
      };
      if (this.#hasNews) this.#ring();
    });
  }
}
