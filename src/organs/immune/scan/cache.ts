import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Database } from '../../../platform/database.ts';
import { homeFolder } from '../../../platform/home.ts';
import type { Host } from '../../../platform/host.ts';
import { cutoff, inBatches, type Manner } from '../../../platform/pruning.ts';
import { messageOf } from '../../../protocol/errors.ts';
import { parseJson } from '../../../protocol/json.ts';
import type { Pruned } from '../../../protocol/upkeep.ts';
import { type Advisory, advisory } from '../core/scan/advisory.ts';
import type { Hit } from './osv-client.ts';

const MIGRATIONS = [
  'CREATE TABLE records (id TEXT PRIMARY KEY, modified TEXT NOT NULL, body TEXT NOT NULL) STRICT',
  `ALTER TABLE records ADD COLUMN fetched_at INTEGER NOT NULL DEFAULT 0;
   UPDATE records SET fetched_at = unixepoch() * 1000;
   CREATE INDEX records_by_age ON records (fetched_at);`,
];

/** A record that is still wanted after this long is fetched again. */
const KEEP_DAYS = 30;

function openCache({ home }: Host): Database {
  return new Database(join(homeFolder(home, 'data', 'immune'), 'osv-cache.db'), MIGRATIONS);
}

export async function pruneCache(host: Host, manner: Manner): Promise<Pruned> {
  const tally = { what: 'cached advisories', count: 0, bytes: 0 };
  if (!existsSync(join(host.home, 'data/immune/osv-cache.db'))) return { removed: [tally], notes: [] };
  const db = openCache(host);
  try {
    const sql = 'SELECT id, octet_length(body) AS bytes FROM records WHERE fetched_at < ?';
    const expired = db.all<{ id: string; bytes: number }>(sql, cutoff(host, KEEP_DAYS));
    await inBatches(db, manner, () => {
      const record = expired.pop();
      if (!record) return false;
      tally.count++;
      tally.bytes += record.bytes;
      if (!manner.dryRun) db.run('DELETE FROM records WHERE id = ?', record.id);
      return true;
    });
    return { removed: [tally], notes: [] };
  } finally {
    db.close();
  }
}

/**
 * OSV's records, each good for as long as OSV gives the same time of change. Which records affect a package
 * is never cached, so the cache cannot hide a new advisory. A scan goes on without a cache that fails.
 */
export class RecordCache {
  readonly #host: Host;
  #database: Database | undefined;
  #isBroken = false;

  constructor(host: Host) {
    this.#host = host;
  }

  get({ id, modified = '' }: Hit): Advisory | undefined {
    const row = this.#use((database) =>
      database.get<{ body: string }>('SELECT body FROM records WHERE id = ? AND modified = ?', id, modified),
    );
    return row && advisory.safeParse(parseJson(row.body)).data;
  }

  put(fetched: readonly [Hit, Advisory][]): void {
    if (fetched.length === 0) return;
    this.#use((database) =>
      database.transaction(() => {
        for (const [{ id, modified }, record] of fetched)
          if (modified)
            database.run(
              'REPLACE INTO records VALUES (?, ?, ?, ?)',
              id,
              modified,
              JSON.stringify(record),
              this.#host.clock.now(),
            );
      }),
    );
  }

  close(): void {
    this.#database?.close();
  }

  #use<Result>(work: (database: Database) => Result): Result | undefined {
    if (this.#isBroken) return undefined;
    try {
      this.#database ??= openCache(this.#host);
      return work(this.#database);
    } catch (error) {
      this.#isBroken = true;
      this.#host.warn(`Scanning without the cache. ${messageOf(error)}`);
      return undefined;
    }
  }
}
