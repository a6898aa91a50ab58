import { all, forRows, get, run, type Script } from '../../../../platform/sql/script.ts';
import { ORGANS } from '../../../../protocol/catalog.ts';
import { type Envelope, nameOf } from '../../../../protocol/events.ts';
import type { Letter, Origin } from '../journal.ts';
import { fireAll } from './triggers.ts';

// How letters and events reach runs. Each script gives the ids of the runs that got a letter or a firing.

const post = forRows<{ run: string }>(
  `WITH letters (place, run, id, body) AS (VALUES {(CAST(? AS BIGINT), ?, ?, ?)})
   INSERT INTO inbox (run, id, body) SELECT run, id, body FROM letters
   WHERE NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = letters.run AND ended_at IS NOT NULL) ORDER BY place
   ON CONFLICT DO NOTHING RETURNING run`,
);

export function* deliver(letters: readonly Letter[]): Script<string[]> {
  const rows = letters.map((letter, place) => [place, letter.to, letter.id, JSON.stringify(letter)]);
  return (yield* post(rows)).map((row) => row.run);
}

/** To the runs that wait for it, but for the one that it is about, and to the triggers that were there by `at`. */
export function* pass(
  event: Envelope,
  { about = '', at }: { about?: string; at?: number },
): Script<string[]> {
  const sql = 'SELECT run FROM listeners WHERE event = ? AND run != ?';
  const listeners = yield* all<{ run: string }>(sql, nameOf(event), about);
  const letter = { id: event.id, at: Date.parse(event.at), fact: { type: 'event.received', event } } as const;
  const reached = yield* deliver(listeners.map((listener) => ({ ...letter, to: listener.run })));
  return [...reached, ...(yield* fireAll(event, at))];
}

/** Stores the event and passes it on. Gives nothing if its id was seen before. */
export function* broadcast(event: Envelope, { call, consumed }: Origin = {}): Script<string[] | undefined> {
  const sql = `INSERT INTO events (id, body, after_entry, consumed, call, stored_at)
               VALUES (?, ?, (SELECT coalesce(max(rowid), 0) FROM entries), ?, ?, ?) ON CONFLICT DO NOTHING`;
  if ((yield* run(sql, event.id, JSON.stringify(event), consumed ? 1 : 0, call ?? null, Date.now())) === 0)
    return (yield* get('SELECT 1 FROM events WHERE id = ? AND call = ?', event.id, call ?? null))
      ? []
      : undefined;
  // An event may have lain on the bus since before a trigger was added. Only an organ's clock can be trusted on that.
  const at = consumed && Object.hasOwn(ORGANS, event.source) ? Date.parse(event.at) : undefined;
  return yield* pass(event, { at });
}
