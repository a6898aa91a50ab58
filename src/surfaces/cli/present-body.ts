import {
  describeServe,
  type LogLine,
  type MeshStatus,
  type OrganStatus,
  type Serve,
  STALE_CONFIG,
  type Unfinished,
} from '../../protocol/body.ts';
import { count } from '../../protocol/count.ts';
import {
  type Colour,
  clip,
  indent,
  type Presenters,
  paint,
  paragraphs,
  plain,
  table,
  titled,
} from './text.ts';

const STATE_COLOURS: Partial<Record<OrganStatus['state'], Colour>> = {
  healthy: 'green',
  crash_loop: 'red',
  unhealthy: 'red',
  unresponsive: 'red',
  stopped: 'dim',
};
const LEVEL_COLOURS = { info: 'dim', warning: 'yellow', error: 'red' } as const;

function presentError({ name, state, last_error }: OrganStatus): string | undefined {
  if (!last_error) return undefined;
  const hint = state !== 'healthy' && last_error.hint ? `\n${last_error.hint}` : '';
  return `Last error of ${paint('bold', name)}:\n${indent(plain(last_error.message + hint))}`;
}

function presentPing({ ping }: OrganStatus): string {
  if (ping?.silent_since) return paint('red', `silent since ${plain(ping.silent_since)}`);
  return ping ? `${ping.latency_ms} ms` : '-';
}

function presentServe(serve: Serve): string {
  return `The mesh is not running, but ${plain(describeServe(serve))}\nEnd that with: ${paint('cyan', `kill ${serve.pid}`)}`;
}

export function presentStatus({ state, url, organs, stale_config, serve }: MeshStatus): string {
  if (serve) return presentServe(serve);
  const start = paint('cyan', 'autonomic start');
  if (state === 'stopped') return `The mesh is not running. Start it with: ${start}`;
  const rows = organs.map((organ) => [
    organ.name,
    paint(STATE_COLOURS[organ.state] ?? 'yellow', organ.state.replace('_', ' ')),
    String(organ.pid ?? '-'),
    String(organ.restarts),
    presentPing(organ),
  ]);
  return paragraphs(
    table([['ORGAN', 'STATE', 'PID', 'RESTARTS', 'PING'].map((heading) => paint('dim', heading)), ...rows]),
    ...organs.map(presentError),
    state === 'unsupervised' && `Nothing supervises the organs. Replace body with: ${start}`,
    stale_config && paint('yellow', STALE_CONFIG),
    url !== null && `HTTP API: ${url}`,
  );
}

/** The further lines of a message are indented, so that none can pass for an entry. */
export function presentLogs(lines: readonly LogLine[]): string {
  return lines
    .map(({ at, organ, level, message }) =>
      [
        paint('dim', at),
        paint('bold', organ.padEnd(7)),
        paint(LEVEL_COLOURS[level], level.padEnd(7)),
        plain(message).replaceAll('\n', '\n    '),
      ].join(' '),
    )
    .join('\n');
}

function presentUnfinished({ runs, run_count, triggered, messages }: Unfinished): string | false {
  const work = Object.entries({
    'unfinished run': run_count,
    'triggered run': triggered,
    'queued message': messages,
  })
    .filter(([, number]) => number > 0)
    .map(([noun, number]) => count(number, noun));
  return (
    work.length > 0 &&
    paragraphs(
      paint('yellow', `The backup has ${work.join(', ')}. The original may have done that work since.`),
      titled(
        ['RUN', 'WORKFLOW', 'STATUS'],
        runs.map(({ id, name, status }) => [plain(id), clip(name, 40), plain(status)]),
      ),
      run_count + triggered > 0 &&
        `No step of those runs starts until you resume, approve or resolve the run.
End each that the original went on with: ${paint('cyan', 'autonomic cancel RUN')}`,
      messages > 0 &&
        'The messages are sent once serve or the mesh is up, even if the original has sent them.',
    )
  );
}

export const bodyPresenters: Presenters = {
  'body.backup': ({ file, bytes, stores, left_out, notes }) =>
    paragraphs(
      `Wrote ${plain(file)} (${(bytes / 1e6).toFixed(bytes < 1e6 ? 3 : 1)} MB), with ${count(stores.length, 'database')} and the home's files.`,
      `Left out:\n${indent(left_out.join('\n'))}`,
      paint('yellow', plain(notes.join('\n'))),
    ),
  'body.restore': ({ home, taken_at, replaced, unfinished, notes }) =>
    paragraphs(
      `Restored ${plain(home)} as it was at ${taken_at}.${replaced ? `\nWhat it held is in ${plain(replaced)}` : ''}`,
      plain(notes.join('\n')),
      presentUnfinished(unfinished),
      'Spending since then is not counted. Under serve or the mesh, a schedule that has come due since then fires once.',
    ),
  'body.start': (status) =>
    paragraphs(status.was_running && 'The mesh is running already.', presentStatus(status)),
  'body.datadog': ({ made, url }) =>
    paragraphs(
      table(made.map(({ created, kind, name }) => [created ? 'Created' : 'Updated', kind, name])),
      paint('cyan', plain(url)),
    ),
  'body.restart': presentStatus,
  'body.status': presentStatus,
  'body.stop': ({ was_running, serve }) =>
    serve ? presentServe(serve) : was_running ? 'The mesh is stopped.' : 'The mesh was not running.',
  'body.logs': ({ lines }) => presentLogs(lines),
};
