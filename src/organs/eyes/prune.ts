import { existsSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { eventCutoff } from '../../platform/pruning.ts';
import type { Pruned, Pruning } from '../../protocol/upkeep.ts';
import type { Studio } from './studio.ts';

const NEEDED = `SELECT image FROM baselines UNION SELECT value FROM comparisons,
                  json_each(json_extract(body, '$.before.image', '$.after.image', '$.difference')) WHERE at > ?`;

export async function prune({ host, store, album }: Studio, request: Pruning): Promise<Pruned> {
  const [db, before] = [store.peek(), eventCutoff(host, request)];
  const needed = new Set(db?.all<{ image: string }>(NEEDED, before).map(({ image }) => `${image}.png`));
  const old = db?.get<{ count: number }>('SELECT count(*) AS count FROM comparisons WHERE at <= ?', before);
  if (!request.dry_run) db?.run('DELETE FROM comparisons WHERE at <= ?', before);
  const removed: Pruned['removed'] = old ? [{ what: 'comparisons', count: old.count }] : [];
  for (const what of ['images', 'reports'] as const) {
    if (!existsSync(album.folder(what))) continue;
    const tally = { what, count: 0, bytes: 0 };
    for (const name of await readdir(album.folder(what))) {
      const path = join(album.folder(what), name);
      const found = needed.has(name) ? undefined : await stat(path).catch(() => undefined);
      if (!found || Math.floor(found.mtimeMs) > before) continue;
      if (!request.dry_run) await rm(path, { force: true });
      tally.count++;
      tally.bytes += found.size;
    }
    removed.push(tally);
  }
  return { removed, notes: [] };
}
