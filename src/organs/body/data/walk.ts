import { constants, type Stats } from 'node:fs';
import { lstat, open, opendir, readlink, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../../../platform/files.ts';
import { isFrame } from '../core/home-layout.ts';
import type { Member } from './archive.ts';

const CHUNK_BYTES = 1 << 16;

export interface Walk {
  skips(path: string): boolean;
  /** Something is not in the backup as it is in the home. */
  note(path: string, cause: string): void;
}

/** Exactly `size` bytes, as its heading has promised. */
async function* fileAt(file: string, name: string, { note }: Walk): AsyncGenerator<Member> {
  const handle = await open(file, constants.O_NONBLOCK | (isFrame(name) ? 0 : constants.O_NOFOLLOW));
  try {
    const before = await handle.stat();
    async function* content(): AsyncGenerator<Uint8Array> {
      for (let position = 0; position < before.size; position += CHUNK_BYTES) {
        const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, before.size - position));
        await handle.read(chunk, { position });
        yield chunk;
      }
      const after = await handle.stat();
      if (after.mtimeMs !== before.mtimeMs || after.size !== before.size)
        note(name, 'changed while it was read');
    }
    yield { ...headingOf(name, before), type: 'file', size: before.size, content: content() };
  } finally {
    await handle.close();
  }
}

function headingOf(name: string, { mode, mtime }: Stats): Pick<Member, 'name' | 'mode' | 'mtime'> {
  // The tar library takes a mode of 0 for none.
  return { name, mode: (mode & 0o777) | 0o400, mtime };
}

/** What lies at `name` below `root`, each folder before its content. Sockets and pipes hold nothing to keep. */
export async function* membersAt(root: string, name: string, walk: Walk): AsyncGenerator<Member> {
  const file = join(root, name);
  try {
    const found = await (name === '' || isFrame(name) ? stat : lstat)(file);
    if (found.isFile()) yield* fileAt(file, name, walk);
    if (found.isSymbolicLink())
      yield { ...headingOf(name, found), type: 'symlink', linkname: await readlink(file) };
    if (!found.isDirectory()) return;
    if (name !== '') yield { ...headingOf(name, found), type: 'directory' };
    for await (const child of await opendir(file))
      if (!walk.skips(join(name, child.name))) yield* membersAt(root, join(name, child.name), walk);
  } catch (error) {
    // The home is live, so what was just listed may be gone. A name that is not UTF-8 looks the same.
    if (errorCode(error) === 'ENOENT')
      walk.note(name, 'was left out, since it is gone or has no readable name');
    else if (errorCode(error) === 'EACCES' && !isFrame(name))
      walk.note(name, 'was left out, since it may not be read');
    else throw error;
  }
}
