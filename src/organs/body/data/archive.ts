import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { type FileHandle, mkdir, open, realpath, symlink, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { extract, type Header, pack } from 'tar-stream';
import * as z from 'zod';
import { errorCode } from '../../../platform/files.ts';
import { newerFormat } from '../../../platform/storage-errors.ts';
import { AutonomicError, messageOf } from '../../../protocol/errors.ts';
import { parseJson } from '../../../protocol/json.ts';
import { isFrame, staysInside } from '../core/home-layout.ts';

// A backup is a gzipped tar file: the label, then the home, then the manifest with a line for each of those.
// The manifest comes last and grows on the disk, so that neither end holds a list of the files in memory.

const [LABEL, HOME, MANIFEST] = ['backup.json', 'home/', 'manifest.jsonl'];
const [FORMAT, VERSION] = ['autonomic.backup', 1] as const;
const LARGEST_LABEL = 1 << 16;

const labelled = z.object({ format: z.literal(FORMAT), version: z.int() });
const label = z.object({ taken_at: z.iso.datetime(), home: z.string(), autonomic: z.string() });
export type Label = z.output<typeof label>;

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
type Heading = Pick<Header, 'name' | 'type' | 'mode'> & Partial<Pick<Header, 'size' | 'mtime' | 'linkname'>>;

/** A file, folder or link. Its `name` starts in the home. */
export type Member = Heading & { content?: Chunks };

/** Passes the content on, and then adds its line to the manifest. */
async function* listing({ name, type, mode, linkname, content = [] }: Member, manifest: FileHandle): Chunks {
  const hash = createHash('sha256');
  for await (const chunk of content) {
    hash.update(chunk);
    yield chunk;
  }
  const facts = type === 'file' ? { sha256: hash.digest('hex') } : { link: linkname || undefined };
  await manifest.appendFile(`${JSON.stringify({ name, type, mode, ...facts })}\n`);
}

/** `scratch` is a folder for the manifest. */
export async function writeArchive(
  file: string,
  scratch: string,
  about: Label,
  members: AsyncIterable<Member>,
  signal: AbortSignal,
): Promise<void> {
  const manifest = await open(join(scratch, MANIFEST), 'ax');
  const tar = pack();
  const add = ({ content: _, ...heading }: Member, chunks: Chunks): Promise<void> =>
    pipeline(chunks, tar.entry(heading) as unknown as NodeJS.WritableStream, { signal });
  const list = (member: Member): Promise<void> => add(member, listing(member, manifest));

  async function fill(): Promise<void> {
    const plain = { type: 'file', mode: 0o600 } as const;
    const words = Buffer.from(JSON.stringify({ format: FORMAT, version: VERSION, ...about }));
    await list({ ...plain, name: LABEL, size: words.length, content: [words] });
    for await (const member of members) await list({ ...member, name: HOME + member.name });
    const { size } = await manifest.stat();
    await add({ ...plain, name: MANIFEST, size }, createReadStream(join(scratch, MANIFEST)));
    tar.finalize();
  }
  const filled = fill().catch((error) => tar.destroy(error));
  try {
    const output = createWriteStream(file, { flags: 'wx', mode: 0o600, flush: true });
    await pipeline(tar as unknown as NodeJS.ReadableStream, createGzip(), output, { signal });
  } finally {
    await filled;
    await manifest.close();
  }
}

export function unsound(file: string, cause: string): AutonomicError {
  return new AutonomicError('invalid_backup', `${file} cannot be restored: ${cause}`, {
    hint: 'Nothing was changed. Try another copy of it, or an earlier backup.',
  });
}

async function* membersOf(file: string, signal: AbortSignal): AsyncGenerator<Member> {
  const tar = extract();
  // A fault reaches the reader, through the stream that it ends.
  pipeline(createReadStream(file), createGunzip(), tar as unknown as NodeJS.WritableStream, { signal }).catch(
    () => {},
  );
  for await (const entry of tar) yield { ...entry.header, content: entry as Chunks };
}

async function readLabel(file: string, first: Member | undefined, manifest: FileHandle): Promise<Label> {
  const isLabel = first?.name === LABEL && Number(first.size) <= LARGEST_LABEL;
  const written = isLabel ? parseJson(await text(Readable.from(listing(first, manifest)))) : undefined;
  const version = labelled.safeParse(written).data?.version;
  if (version !== undefined && version > VERSION) throw newerFormat(file, version, VERSION);
  const about = version === VERSION && label.safeParse(written).data;
  if (!about) throw unsound(file, 'autonomic backup did not make it');
  return about;
}

/** `folder` is a real path. Only its own folders lead anywhere, so nothing is written through a link. */
async function unpack(file: string, member: Member, folder: string, manifest: FileHandle): Promise<void> {
  const { name, type, mode, mtime = new Date(), linkname = '' } = member;
  const path = name.slice(HOME.length);
  const target = join(folder, path);
  const isPlaced = name.startsWith(HOME) && staysInside(path) && !(type === 'symlink' && isFrame(path));
  if (!isPlaced || (await realpath(dirname(target)).catch(() => '')) !== dirname(target))
    throw unsound(file, `${JSON.stringify(name)} would lie outside the home`);

  const content = Readable.from(listing(member, manifest));
  if (type === 'file') {
    await pipeline(content, createWriteStream(target, { flags: 'wx', mode: mode & 0o777, flush: true }));
    return utimes(target, mtime, mtime);
  }
  if (type === 'directory') await mkdir(target, { mode: (mode & 0o777) | 0o700 });
  else if (type === 'symlink') await symlink(linkname, target);
  else throw unsound(file, `${JSON.stringify(name)} is a ${type}, which no backup holds`);
  await content.forEach(() => {});
}

/** Throws at the first line in which what was promised and what was found differ. */
async function compare(file: string, promised: string, found: string): Promise<void> {
  const handles = await Promise.all([promised, found].map((path) => open(path)));
  const lists = handles.map((handle) => handle.readLines()[Symbol.asyncIterator]());
  try {
    for (;;) {
      const [expected, actual] = await Promise.all(lists.map(async (lines) => (await lines.next()).value));
      if (expected === undefined && actual === undefined) return;
      if (expected === actual) continue;
      const [name] = /"home\/.*?"/.exec(expected ?? actual) ?? [LABEL];
      throw unsound(file, `it was altered, and differs from its manifest at ${name}`);
    }
  } finally {
    await Promise.all(handles.map((handle) => handle.close()));
  }
}

/** Unpacks the home into `scratch`, which is a real path, and checks it against the manifest. */
export async function readArchive(
  file: string,
  scratch: string,
  signal: AbortSignal,
): Promise<{ about: Label; folder: string }> {
  const [folder, promised, found] = [join(scratch, 'home'), join(scratch, MANIFEST), join(scratch, 'found')];
  await mkdir(folder);
  const manifest = await open(found, 'ax');
  const members = membersOf(file, signal);
  try {
    const about = await readLabel(file, (await members.next()).value, manifest);
    let isListed = false;
    for await (const member of members) {
      if (member.name !== MANIFEST) await unpack(file, member, folder, manifest);
      else await pipeline(member.content ?? [], createWriteStream(promised, { flags: 'wx' }));
      isListed = member.name === MANIFEST;
    }
    if (!isListed) throw unsound(file, 'it does not end in its manifest');
    await compare(file, promised, found);
    return { about, folder };
  } catch (error) {
    signal.throwIfAborted();
    const isOurs = error instanceof AutonomicError || /^E(?!EXIST|RR_)/.test(errorCode(error) ?? '');
    throw isOurs ? error : unsound(file, `it is cut short, damaged or no backup (${messageOf(error)})`);
  } finally {
    await members.return(undefined);
    await manifest.close();
  }
}
