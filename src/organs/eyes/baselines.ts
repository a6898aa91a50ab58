import { folderOf, projectOf } from '../../platform/project.ts';
import { scrubberOf } from '../../platform/workflow-files.ts';
import type { HandlersOf, Output, Request } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Comparison } from '../../protocol/eyes.ts';
import type { Caller } from '../../protocol/operation.ts';
import { suggest } from '../../protocol/suggest.ts';
import { capture, nameFor } from './capture.ts';
import { compare } from './comparisons.ts';
import { decode } from './pictures.ts';
import type { Studio } from './studio.ts';

type Baseline = Output<'eyes.accept'>;
type Check = { id: string; at: number; project: string; name: string; body: string };

/** A project keeps the baselines that it had before it got a remote. */
type Keys = [now: string, byPath: string];

function keysOf(caller: Caller, given: string | undefined): Keys {
  const { key, pathKey } = projectOf(folderOf(caller, given));
  return [key, pathKey];
}

function baselineName(request: Request<'eyes.check'>): string {
  if (request.name) return request.name;
  if (request.url !== undefined && request.steps.length === 0) return nameFor(request.url, request);
  throw new AutonomicError('invalid_input', 'name: is required for html, and for a page with steps');
}

export function baselineHandlers(
  studio: Studio,
): HandlersOf<`eyes.${'check' | 'accept' | 'baselines' | 'forget'}`> {
  const { host, store, album } = studio;

  function baselinesOf(keys: Keys): Baseline[] {
    const sql =
      'SELECT name, image, accepted_at, by FROM baselines WHERE project IN (?1, ?2) ORDER BY name, project = ?1';
    const rows = store.peek()?.all<Baseline>(sql, ...keys) ?? [];
    return [...new Map(rows.map((row) => [row.name, { ...row, file: album.pathOf(row.image) }])).values()];
  }

  function waitingIn(keys: Keys): Check[] {
    return (
      store
        .peek()
        ?.all('SELECT * FROM comparisons WHERE latest AND project IN (?, ?) ORDER BY name', ...keys) ?? []
    );
  }

  function endWait(keys: Keys, name: string): number {
    const sql = 'UPDATE comparisons SET latest = 0 WHERE latest AND project IN (?, ?) AND name = ?';
    return store.peek()?.run(sql, ...keys, name) ?? 0;
  }

  function notFound(message: string, name: string, known: { name: string }[]): AutonomicError {
    const hint = suggest(
      name,
      known.map((each) => each.name),
    );
    return new AutonomicError('not_found', message, { hint: hint ?? 'See: autonomic eyes baselines' });
  }

  return {
    async 'eyes.check'(request, context) {
      const name = scrubberOf(host)(baselineName(request));
      const keys = keysOf(context.caller, request.current_working_directory);
      const report = request.report && album.target(request.report, '.html', context.caller);
      const { png, still, console_errors, failed_requests } = await capture(studio, request, context);
      if (!still) host.warn(`${name} keeps moving, so it may differ each time. Mask what moves.`);
      const baseline = baselinesOf(keys).find((each) => each.name === name);
      const before = baseline && (await decode(album.read(baseline.image), `The baseline ${name}`));
      const comparison = compare(
        studio,
        before,
        await decode(png, name),
        { name, project: keys[0], report },
        context,
      );
      endWait(keys, name);
      if (comparison.changed)
        store.open().run('UPDATE comparisons SET latest = 1 WHERE id = ?', comparison.id ?? '');
      const status = !baseline ? 'new' : comparison.changed ? 'changed' : 'same';
      return { status, ...comparison, console_errors, failed_requests };
    },

    'eyes.accept'({ check: given, current_working_directory }, { caller }) {
      const waiting = waitingIn(keysOf(caller, current_working_directory));
      const check =
        store.peek()?.get<Check>('SELECT * FROM comparisons WHERE id = ? AND project IS NOT NULL', given) ??
        waiting.find(({ name }) => name === given);
      if (!check) throw notFound(`There is no check ${given} that waits to be accepted`, given, waiting);
      const { project, name } = check;
      const image = album.keep(album.read((JSON.parse(check.body) as Comparison).after.image));
      const [accepted_at, by] = [new Date(host.clock.now()).toISOString(), caller.name];
      store.open().transaction(() => {
        store
          .open()
          .run(
            'INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, ?, ?)',
            project,
            name,
            image,
            accepted_at,
            by,
          );
        endWait([project, project], name);
      });
      return { name, image, file: album.pathOf(image), accepted_at, by };
    },

    'eyes.baselines'({ current_working_directory }, { caller }) {
      const keys = keysOf(caller, current_working_directory);
      const waiting = waitingIn(keys).map(({ name, id, at, body }) => ({
        name,
        id,
        at: new Date(at).toISOString(),
        summary: (JSON.parse(body) as Comparison).summary,
      }));
      return { baselines: baselinesOf(keys), waiting };
    },

    'eyes.forget'({ name, current_working_directory }, { caller }) {
      const keys = keysOf(caller, current_working_directory);
      const removed =
        store.peek()?.run('DELETE FROM baselines WHERE project IN (?, ?) AND name = ?', ...keys, name) ?? 0;
      if (removed + endWait(keys, name) > 0) return { name };
      throw notFound(`This project has no baseline ${name}`, name, baselinesOf(keys));
    },
  };
}
