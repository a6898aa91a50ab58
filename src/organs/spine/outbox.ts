import { AutonomicError } from '../../protocol/errors.ts';
import { type Envelope, type EventPage, PAGE_BYTES } from '../../protocol/events.ts';
import { parseJson } from '../../protocol/json.ts';
import { announcements } from './core/record/announcements.ts';
import { unpack } from './journal/chain.ts';
import type { FeedItem, Journal, Position } from './journal/journal.ts';
import { isPacked } from './journal/records.ts';

/** One entry may make thousands of events. `given` counts those of the next entry that earlier pages held. */
type Cursor = Position & { given: number };

interface Query {
  after: string | undefined;
  /** With no cursor, how many records before the end to start. Default: at the first. */
  back?: number;
  limit: number;
  /** Whether to give the events that came from the bus, too. */
  consumed: boolean;
}

export function parseCursor(text: string, end: Position): Cursor {
  const [entry = Number.NaN, event = 0, given = 0] =
    /^(\d+)-(\d+)-(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (entry <= end.entry && event <= end.event) return { entry, event, given };
  throw new AutonomicError(
    'invalid_input',
    `after: ${JSON.stringify(text.slice(0, 60))} is not a cursor of this journal`,
    {
      hint: 'Give the cursor of an earlier answer, or none.',
    },
  );
}

async function announced(
  journal: Journal,
  { run, workflow, body }: Extract<FeedItem, { body: string }>,
): Promise<Envelope[]> {
  const entry = parseJson(body);
  // A damaged entry is for `verify` to report. It must not hold up the events of every other run.
  if (!isPacked(entry)) return [];
  // Of the fields that are stored apart, only a wait has a say in an announcement.
  const waits = new Map<string, string | undefined>();
  for (const { refs } of entry.decisions)
    if (refs?.wait) waits.set(refs.wait, await journal.payload(refs.wait));
  return announcements(
    { run, workflow },
    unpack(entry, (hash) => parseJson(waits.get(hash) ?? '{}') ?? {}),
  );
}

/** The events that follow from the journal's entries, and those that it stores, in the order of their commits. */
export async function readEvents(
  journal: Journal,
  { after, back, limit, consumed }: Query,
): Promise<EventPage> {
  const end = await journal.feed.position(0);
  let cursor: Cursor = { entry: 0, event: 0, given: 0 };
  if (after !== undefined) cursor = parseCursor(after, end);
  else if (back !== undefined) cursor = { ...(await journal.feed.position(back)), given: 0 };

  const events: Envelope[] = [];
  let bytes = 0;
  const add = (event: Envelope | undefined): boolean => {
    if (!event) return true;
    bytes += Buffer.byteLength(JSON.stringify(event));
    return (events.length === 0 || (events.length < limit && bytes <= PAGE_BYTES)) && events.push(event) > 0;
  };
  const hasMore = (): boolean => cursor.entry < end.entry || cursor.event < end.event;

  for (const item of hasMore() ? await journal.feed.read(cursor, limit) : []) {
    if ('body' in item) {
      // The entry that the cursor stood in may have been pruned since.
      if (item.next.entry > cursor.entry + 1) cursor = { ...cursor, entry: item.next.entry - 1, given: 0 };
      const refused = (await announced(journal, item)).findIndex(
        (event, index) => index >= cursor.given && !add(event),
      );
      cursor = refused < 0 ? { ...item.next, given: 0 } : { ...cursor, given: refused };
      if (refused >= 0) break;
    } else if ((item.consumed && !consumed) || add(await item.read())) cursor = { ...cursor, ...item.next };
    else break;
  }
  return { events, cursor: `${cursor.entry}-${cursor.event}-${cursor.given}`, more: hasMore() };
}
