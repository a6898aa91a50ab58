import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Clock, sleep } from '../../platform/clock.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import { type Envelope, type EventPage, nameOf, PAGE_BYTES } from '../../protocol/events.ts';
import { matcher } from './core/pattern.ts';

const POLL_MS = 100;
/** How many records are searched for the latest events of a name. */
const FURTHEST_BACK = 20_000;
/** After this long, a search past a cursor answers with how far it got. */
const SEARCH_MS = 5000;
const MOST_BYTES = 32 * PAGE_BYTES;

/** Gives the page past a cursor, or the one that starts about `back` records before the end. */
export type EventLog = (from: { after: string } | { back: number }) => Promise<EventPage>;

function only(pattern: string, log: EventLog): EventLog {
  const matches = matcher(pattern);
  return async (from) => {
    // The journal answers without a pause, and a long search must not hold up the process.
    await nextTurn();
    const page = await log(from);
    return { ...page, events: page.events.filter((event) => matches(nameOf(event))) };
  };
}

function newest(events: Envelope[], limit: number): Envelope[] {
  let [from, bytes] = [events.length, 0];
  while (from > 0 && events.length - from < limit && bytes < MOST_BYTES)
    bytes += JSON.stringify(events[--from]).length;
  return events.slice(from);
}

/** Logs are read forwards, so this looks ever further back until it has enough. */
async function latest(log: EventLog, limit: number, back = limit): Promise<EventPage> {
  let page = await log({ back });
  let events = newest(page.events, limit);
  // The end of a busy log may move faster than we read.
  for (let pages = back + 1; page.more && pages > 0; pages--) {
    page = await log({ after: page.cursor });
    events = newest([...events, ...page.events], limit);
  }
  const isEnough = events.length === limit || back === FURTHEST_BACK;
  return isEnough ? { ...page, events } : latest(log, limit, Math.min(back * 8, FURTHEST_BACK));
}

/** The calls of `nerves.tail`, which may wait for news until the organ closes. */
export class Tails {
  readonly #clock: Clock;
  #hasEnded = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async read(
    whole: EventLog,
    { event, limit, after, wait_ms }: Request<'nerves.tail'>,
    signal?: AbortSignal,
  ): Promise<Output<'nerves.tail'>> {
    const log = only(event, whole);
    const until = this.#clock.now() + wait_ms;
    let page = after === undefined ? await latest(log, limit) : await log({ after });
    while (page.events.length === 0 && this.#clock.now() < until + (page.more ? SEARCH_MS : 0)) {
      if (!page.more) await sleep(this.#clock, POLL_MS);
      if (this.#hasEnded || signal?.aborted) break;
      page = await log({ after: page.cursor });
    }
    return { events: page.events, cursor: page.cursor };
  }

  end(): void {
    this.#hasEnded = true;
  }
}
