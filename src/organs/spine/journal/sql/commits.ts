import { forRows, get, type Parameter, run, type Script } from '../../../../platform/sql/script.ts';
import { nameOf } from '../../../../protocol/events.ts';
import { isContext } from '../chain.ts';
import type { Commit } from '../journal.ts';
import { broadcast, deliver, pass } from './mail.ts';

// Stores the commits of many runs at once. What most commits hold takes one statement for all of them.

const BIGINT = 'CAST(? AS BIGINT)';

const createRuns = forRows<{ id: string }>(
  `WITH made (place, id, name, parent, concurrency_key, started_at, fence, owner, lease_until, chain)
     AS (VALUES {(${BIGINT}, ?, ?, ?, ?, ${BIGINT}, ${BIGINT}, ?, ${BIGINT}, ?)})
   INSERT INTO runs (id, name, parent, concurrency_key, started_at, fence, owner, lease_until, chain, status, wake_at)
   SELECT id, name, parent, concurrency_key, started_at, fence, owner, lease_until, chain, 'running', 0 FROM made
   WHERE NOT EXISTS (SELECT 1 FROM pruned WHERE pruned.id = made.id) ORDER BY place
   ON CONFLICT DO NOTHING RETURNING id`,
);
const findLeases = forRows<Lease>(
  'SELECT id, n, fence, concurrency_key FROM runs WHERE id IN ({?}) AND owner IS NOT NULL',
);
const addEntries = forRows('INSERT INTO entries (run, seq, hash, body) VALUES {(?, ?, ?, ?)}');
const addUses = forRows('INSERT INTO uses (run, hash, field) VALUES {(?, ?, ?)} ON CONFLICT DO NOTHING');
const releaseRuns = forRows(
  `WITH rests (n, status, ended_at, length, hash, wake_at) AS (VALUES {(${BIGINT}, ?, ${BIGINT}, ${BIGINT}, ?, ${BIGINT})})
   UPDATE runs SET status = rests.status, ended_at = rests.ended_at, length = rests.length, hash = rests.hash,
     wake_at = rests.wake_at, owner = NULL, lease_until = NULL
   FROM rests WHERE runs.n = rests.n`,
);
const emptyInboxes = forRows('DELETE FROM inbox WHERE run IN ({?})');

/** Whether any run or trigger waits for an announcement. Mostly none does, and then none is worked out. */
const IS_HEARD = `SELECT 1 FROM listeners WHERE event > 'spine.' AND event < 'spine/'
                  UNION ALL SELECT 1 FROM triggers WHERE event > 'spine.' AND event < 'spine/' LIMIT 1`;
const IS_AWAITED =
  'SELECT 1 FROM listeners WHERE event = ?1 UNION ALL SELECT 1 FROM triggers WHERE event = ?1 LIMIT 1';

type Lease = { id: string; n: number; fence: number; concurrency_key: string | null };
/** A commit whose lease holds, with the runs that it has given a letter or a firing so far. */
type Accepted = { commit: Commit; lease: Lease; woken: string[] };

/** Gives the commits that were to make a run, and did not. */
function* create(commits: readonly Commit[]): Script<Set<Commit>> {
  const rows: Parameter[][] = [];
  const makers = new Map<string, Commit>();
  const refused = new Set<Commit>();
  for (const commit of commits) {
    if (!commit.create) continue;
    refused.add(commit);
    if (makers.has(commit.run)) continue;
    makers.set(commit.run, commit);
    const { name, parent = null, concurrencyKey = null, startedAt, lease, chain } = commit.create;
    const holder = [commit.fence, JSON.stringify(lease?.owner), lease?.until ?? null];
    const triggers = chain ? JSON.stringify(chain) : null;
    rows.push([rows.length, commit.run, name, parent, concurrencyKey, startedAt, ...holder, triggers]);
  }
  for (const { id } of yield* createRuns(rows)) {
    const maker = makers.get(id) as Commit;
    refused.delete(maker);
    if (maker.create?.chain) yield* run('DELETE FROM firings WHERE run = ?', id);
  }
  return refused;
}

function* append(accepted: readonly Accepted[]): Script<void> {
  const [entries, uses]: [Parameter[][], Parameter[][]] = [[], []];
  const payloads = new Map<string, string>();
  for (const { commit, lease } of accepted) {
    for (const { seq, hash, body } of commit.entries) entries.push([lease.n, seq, hash, body]);
    for (const { hash, field, text } of commit.payloads) {
      uses.push([lease.n, hash, field]);
      // SQLite leaves stale copies of rows behind when it moves them between pages, but never moves what overflows
      // a page. So a recalled fact is pushed there with spaces, and deleting it overwrites its only copy.
      payloads.set(hash, isContext(field) ? ' '.repeat(4096) + text : text);
    }
  }
  yield* addEntries(entries);
  yield* addUses(uses);
  for (const payload of payloads)
    yield* run('INSERT INTO payloads VALUES (?, ?) ON CONFLICT DO NOTHING', ...payload);
}

function* release(accepted: readonly Accepted[]): Script<void> {
  const [rests, ended]: [Parameter[][], Parameter[][]] = [[], []];
  for (const { commit, lease } of accepted) {
    if (!commit.release) continue;
    const { status, endedAt = null, tip, wakeAt = null } = commit.release;
    rests.push([lease.n, status, endedAt, tip.length, tip.hash, wakeAt]);
    if (endedAt !== null) ended.push([commit.run]);
  }
  yield* releaseRuns(rests);
  yield* emptyInboxes(ended);
}

function* tidy({ run: id, taken, listening }: Commit): Script<void> {
  for (const letter of taken) yield* run('DELETE FROM inbox WHERE run = ? AND id = ?', id, letter);
  if (listening) yield* run('DELETE FROM listeners WHERE run = ?', id);
  for (const event of listening ?? [])
    yield* run('INSERT INTO listeners VALUES (?, ?) ON CONFLICT DO NOTHING', event, id);
}

/** `awaited` notes which names of announcements are waited for. Without it, none is. */
function* send({ commit, lease, woken }: Accepted, awaited?: Map<string, boolean>): Script<void> {
  const letters = [...commit.letters];
  const at = commit.release?.endedAt;
  if (at !== undefined && lease.concurrency_key !== null) {
    const sql = 'SELECT id FROM runs WHERE concurrency_key = ? AND ended_at IS NULL ORDER BY n LIMIT 1';
    const next = yield* get<{ id: string }>(sql, lease.concurrency_key);
    if (next) letters.unshift({ id: `${commit.run}:ended`, to: next.id, at });
  }
  const note = (runs: string[] = []): void => runs.forEach((id) => void woken.push(id));
  note(yield* deliver(letters));
  for (const event of commit.events) note(yield* broadcast(event));
  if (!awaited) return;
  for (const event of commit.announce?.() ?? []) {
    const name = nameOf(event);
    if (!awaited.has(name)) awaited.set(name, (yield* get(IS_AWAITED, name)) !== undefined);
    if (awaited.get(name)) note(yield* pass(event, { about: commit.run }));
  }
}

/** See `Journal.commit`. Gives the result of each commit that was stored. */
export function* storeAll(commits: readonly Commit[]): Script<Map<Commit, string[]>> {
  const refused = yield* create(commits);
  const leases = new Map<string, Lease>();
  for (const lease of yield* findLeases(commits.map((commit) => [commit.run]))) leases.set(lease.id, lease);
  const accepted: Accepted[] = [];
  const results = new Map<Commit, string[]>();
  for (const commit of commits) {
    const [lease, woken] = [leases.get(commit.run), []];
    if (lease?.fence !== commit.fence || refused.has(commit)) continue;
    accepted.push({ commit, lease, woken });
    results.set(commit, woken);
  }

  yield* append(accepted);
  for (const { commit } of accepted) if (commit.taken.length > 0 || commit.listening) yield* tidy(commit);
  yield* release(accepted);
  const awaited = (yield* get(IS_HEARD)) ? new Map<string, boolean>() : undefined;
  for (const each of accepted) {
    const { letters, events } = each.commit;
    if (awaited || letters.length + events.length > 0 || each.lease.concurrency_key !== null)
      yield* send(each, awaited);
  }
  return results;
}
