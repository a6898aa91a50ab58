import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32, inflateRawSync } from 'node:zlib';
import yauzl from 'yauzl';
import { errorCode } from '../../../platform/files.ts';
import { messageOf } from '../../../protocol/errors.ts';
import { groupBy } from '../../../protocol/group.ts';
import { parseJson } from '../../../protocol/json.ts';
import type { Ecosystem, Release } from '../../../protocol/scan.ts';
import { type Advisory, advisory, affects } from '../core/scan/advisory.ts';
import { ECOSYSTEMS } from '../core/scan/ecosystems.ts';
import type { Answer } from '../core/scan/findings.ts';

const MAX_RECORD_BYTES = 64 << 20;
const DOWNLOADS = 'https://storage.googleapis.com/osv-vulnerabilities';

/** The npm archive has some 200,000 small entries, and a stream for each would take most of the time. */
async function* recordsIn(file: string): AsyncIterable<Advisory> {
  const bytes = await readFile(file);
  const archive = await yauzl.fromBufferPromise(bytes);
  let isEmpty = true;
  for await (const entry of archive.eachEntry()) {
    if (!entry.fileName.endsWith('.json')) continue;
    const { fileDataStart } = await archive.readLocalFileHeaderPromise(entry, { minimal: true });
    const stored = bytes.subarray(fileDataStart, fileDataStart + entry.compressedSize);
    const content = entry.isCompressed()
      ? inflateRawSync(stored, { maxOutputLength: MAX_RECORD_BYTES })
      : stored;
    // A changed byte may leave a valid record, about another package or version.
    if (crc32(content) !== entry.crc32) throw new Error(`${entry.fileName} is damaged`);
    const { data } = advisory.safeParse(parseJson(content.toString()));
    if (!data) throw new Error(`${entry.fileName} is not an OSV record`);
    isEmpty = false;
    yield data;
  }
  if (isEmpty) throw new Error('it holds no records');
}

/** `folder` holds `ECOSYSTEM/all.zip`, as OSV publishes them. */
export async function askOffline(
  folder: string,
  releases: readonly Release[],
  signal?: AbortSignal,
): Promise<Answer> {
  const answer: Answer = { matches: [], gaps: [] };
  const lack = (message: string): void => void answer.gaps.push({ kind: 'database', message });

  async function consult(file: string, ecosystem: Ecosystem, pinned: readonly Release[]): Promise<void> {
    const byName = groupBy(pinned, ({ name }) => [name]);
    for await (const record of recordsIn(file)) {
      signal?.throwIfAborted();
      const names = new Set(
        record.affected.map((part) => ECOSYSTEMS[ecosystem].normalise(part.package?.name ?? '')),
      );
      for (const release of [...names].flatMap((name) => byName.get(name) ?? [])) {
        const isAffected = !record.withdrawn && affects(record, release);
        if (isAffected) answer.matches.push({ release, record });
        else if (isAffected === undefined)
          lack(`${record.id} may affect ${release.name} ${release.version}: its versions cannot be compared`);
      }
    }
  }

  for (const [ecosystem, pinned] of groupBy(releases, (release) => [release.ecosystem])) {
    const file = join(folder, ecosystem, 'all.zip');
    await consult(file, ecosystem, pinned).catch((error) => {
      signal?.throwIfAborted();
      lack(
        errorCode(error) === 'ENOENT'
          ? `The offline database lacks ${file}. Download ${DOWNLOADS}/${ecosystem}/all.zip`
          : `Cannot read ${file}: ${messageOf(error)}`,
      );
    });
  }
  return answer;
}
