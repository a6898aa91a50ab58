import { crc32, deflateRawSync } from 'node:zlib';
import { httpServer, json } from './http-server.ts';

const ECOSYSTEMS = ['npm', 'PyPI', 'Go', 'crates.io'];

/** An OSV record for one package, all of whose versions before `fixed` are affected. */
export function record(id, name, { ecosystem = 'npm', fixed = undefined, ...fields } = {}) {
  const events = [{ introduced: '0' }, ...(fixed ? [{ fixed }] : [])];
  return {
    id,
    modified: '2025-01-01T00:00:00Z',
    summary: `A flaw in ${name}`,
    affected: [{ package: { ecosystem, name }, ranges: [{ type: 'ECOSYSTEM', events }] }],
    ...fields,
  };
}

/** Knows only the records that `record` makes, and shares no code with the product's matching. */
function isHit({ affected: [part], withdrawn }, { package: { ecosystem, name }, version }) {
  const fixed = part.ranges[0].events[1]?.fixed;
  const isBefore = !fixed || version.localeCompare(fixed, 'en', { numeric: true }) < 0;
  return !withdrawn && part.package.ecosystem === ecosystem && part.package.name === name && isBefore;
}

function isSound({ package: { ecosystem, name, ...extra } = {}, version, page_token, ...more }) {
  const hasStrays = Object.keys({ ...extra, ...more }).length > 0;
  const isOurToken = page_token === undefined || page_token.startsWith(`${name}@${version}:`);
  return ECOSYSTEMS.includes(ecosystem) && name && version && isOurToken && !hasStrays;
}

/** OSV's API on loopback. `intercept` may answer a request first; 'hang' never answers. */
export async function fakeOsv(
  records,
  { pageSize = 1000, intercept = (_request, _index) => undefined } = {},
) {
  function page(query) {
    const hits = records.filter((each) => isHit(each, query)).map(({ id, modified }) => ({ id, modified }));
    const token = (from) => ({ next_page_token: `${query.package.name}@${query.version}:${from}` });
    // As the real one may, it opens a long answer with a page that holds nothing but a token.
    if (hits.length > pageSize && !query.page_token) return token(0);
    const from = Number(query.page_token?.split(':').at(-1) ?? 0);
    const end = from + pageSize;
    return { ...(hits.length > 0 && { vulns: hits.slice(from, end) }), ...(end < hits.length && token(end)) };
  }

  function answer({ method, url, body }) {
    if (method === 'POST' && url === '/v1/querybatch') {
      const { queries } = JSON.parse(body);
      return queries.length > 0 && queries.length <= 1000 && queries.every(isSound)
        ? json(200, { results: queries.map(page) })
        : json(400, { code: 3, message: 'Invalid query.' });
    }
    const found = method === 'GET' && records.find(({ id }) => url === `/v1/vulns/${id}`);
    return found ? json(200, found) : json(404, { code: 5, message: 'Bug not found.' });
  }

  const { url, requests } = await httpServer((request, index) => {
    const reply = intercept(request, index) ?? answer(request);
    return reply === 'hang' ? undefined : reply;
  });
  return { url, requests, config: `[immune]\nosv_url = "${url}"\n` };
}

/** An `all.zip` of these records. */
export function osvArchive(records) {
  const numbers = (...fields) =>
    Buffer.concat(
      fields.map(([value, bytes]) => {
        const field = Buffer.alloc(bytes);
        field.writeUIntLE(value, 0, bytes);
        return field;
      }),
    );
  const [files, directory] = [[], []];
  let offset = 0;
  for (const each of records) {
    const [name, content] = [Buffer.from(`${each.id}.json`), Buffer.from(JSON.stringify(each))];
    const packed = deflateRawSync(content);
    const header = Buffer.concat([
      numbers([20, 2], [0, 2], [8, 2], [0, 4], [crc32(content), 4]),
      numbers([packed.length, 4], [content.length, 4], [name.length, 2], [0, 2]),
    ]);
    files.push(Buffer.concat([numbers([0x04034b50, 4]), header, name, packed]));
    directory.push(numbers([0x02014b50, 4], [20, 2]), header, numbers([0, 6], [0, 4], [offset, 4]), name);
    offset += files.at(-1).length;
  }
  const index = Buffer.concat(directory);
  const count = [records.length, 2];
  const end = numbers([0x06054b50, 4], [0, 4], count, count, [index.length, 4], [offset, 4], [0, 2]);
  return Buffer.concat([...files, index, end]);
}
