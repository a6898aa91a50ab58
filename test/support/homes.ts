import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { meshProject } from './mesh.ts';
import { ROOT } from './project.ts';

const FOLDER = join(ROOT, 'test/fixtures/homes');

/** Each is a backup of a home that one release has filled. See scripts/make-home-fixture.mjs. */
export const HOMES = readdirSync(FOLDER).map((name) => join(FOLDER, name));

/** One that has something in every store. */
export const FULL_HOME = join(FOLDER, '0.1.0.tar.gz');

/** A project whose home is that of a backup. */
export async function restoredProject(archive, files = {}) {
  const place = meshProject(files);
  const app = await place.open();
  await app.call('body.restore', { file: archive, replace: true });
  return { ...place, app };
}

/** The hash of each file below a folder, but for those that come and go with a process. */
export function hashesIn(folder) {
  const hashes = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)))
    .map((path) => [path, readFileSync(join(folder, path))])
    .filter(([path, bytes]) => bytes.length > 0 && !/^(run|logs)\/|-shm$/.test(path))
    .map(([path, bytes]) => [path, createHash('sha256').update(bytes).digest('hex')]);
  return Object.fromEntries(hashes);
}
