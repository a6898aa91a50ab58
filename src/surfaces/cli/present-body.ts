import {
  describeServe,
  type LogLine,
  type MeshStatus,
  type OrganStatus,
  type Serve,
  STALE_CONFIG,
} from '../../protocol/body.ts';
import { type Colour, indent, type Presenters, paint, paragraphs, plain, table } from './text.ts';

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

export const bodyPresenters: Presenters = {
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
