import { join } from 'node:path';
import { idFrom, newId } from '../../platform/ids.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import type { Comparison } from '../../protocol/eyes.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { enclosing } from '../../protocol/pages.ts';
import { writeWhole } from './album.ts';
import { findingsOf, NO_BASELINE } from './core/findings.ts';
import { findDifferences } from './core/pixels.ts';
import { regionsOf, shadesOf } from './core/regions.ts';
import { reportOf } from './core/report.ts';
import { checkSize, decode, type Picture } from './pictures.ts';
import { differencePng } from './png.ts';
import type { Studio } from './studio.ts';

interface Subject {
  name: string;
  /** For a check. */
  project?: string;
  /** The path that the report was asked at. */
  report?: string;
}

/** What changed is kept, with its pictures and a report. So is anything that a run compared, for its page. */
export function compare(
  { host, store, album }: Studio,
  before: Picture | undefined,
  after: Picture,
  { name, project, report: asked }: Subject,
  { caller, id: call }: CallContext,
): Comparison {
  if (before) checkSize(enclosing(before, after), 'A picture that holds both images');
  const differences = before && findDifferences(before, after);
  const findings = before && differences ? findingsOf(before, after, regionsOf(differences)) : NO_BASELINE;
  const isKept = findings.changed || caller.run !== undefined || asked !== undefined;
  const sideOf = ({ png, width, height }: Picture): Comparison['after'] => ({
    image: isKept ? album.keep(png) : album.idOf(png),
    width,
    height,
  });
  const comparison: Comparison = {
    name,
    ...findings,
    before: before ? sideOf(before) : null,
    after: sideOf(after),
  };
  if (!isKept) return comparison;

  const id = call && project === undefined ? idFrom(call) : newId();
  comparison.id = id;
  if (differences && findings.changed_pixels > 0)
    comparison.difference = album.keep(differencePng(shadesOf(differences, after), differences));
  if (findings.changed || asked) {
    const html = reportOf(comparison, (image) => album.read(image).toString('base64'));
    comparison.report = writeWhole(asked ?? join(album.folder('reports'), `${id}.html`), html);
  }
  const sql =
    'INSERT OR REPLACE INTO comparisons (id, at, run, project, name, body) VALUES (?, ?, ?, ?, ?, ?)';
  store
    .open()
    .run(sql, id, host.clock.now(), caller.run ?? null, project ?? null, name, JSON.stringify(comparison));
  return comparison;
}

export async function diff(
  studio: Studio,
  request: Request<'eyes.diff'>,
  context: CallContext,
): Promise<Comparison> {
  const { album } = studio;
  const report = request.report && album.target(request.report, '.html', context.caller);
  const load = async (given: string): Promise<Picture> => decode(album.find(given, context.caller), given);
  const [before, after] = await Promise.all([load(request.before), load(request.after)]);
  const { name = `${request.before} → ${request.after}` } = request;
  return compare(studio, before, after, { name, report }, context);
}

const OF_RUN = `SELECT c.project, c.latest, c.body, b.image AS accepted FROM comparisons c LEFT JOIN baselines b USING (project, name)
                WHERE c.run >= ?1 AND c.run < ?1 || '/' ORDER BY c.rowid LIMIT 1000`;

/** The id of a child run is its parent's, a dot and a number. */
export function comparisonsOf({ store }: Studio, run: string): Output<'eyes.comparisons'> {
  type Row = { project: string | null; latest: number; body: string; accepted: string | null };
  const comparisons = (store.peek()?.all<Row>(OF_RUN, run) ?? []).map(
    ({ project, latest, body, accepted }) => {
      const comparison: Comparison = JSON.parse(body);
      if (project === null || !comparison.changed) return comparison;
      return {
        ...comparison,
        acceptance: accepted === comparison.after.image ? 'accepted' : latest ? 'waiting' : 'superseded',
      } as const;
    },
  );
  return { comparisons };
}
