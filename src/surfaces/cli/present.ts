import type { Checkup } from '../../protocol/body.ts';
import type { OperationName } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { Cause, RunSummary, RunView } from '../../protocol/runs.ts';
import type { Audit } from '../../protocol/spine.ts';
import { formatDuration } from '../../protocol/units.ts';
import { bodyPresenters } from './present-body.ts';
import { clusterPresenters } from './present-cluster.ts';
import { eventPresenters } from './present-events.ts';
import { eyesPresenters } from './present-eyes.ts';
import { filePresenters } from './present-files.ts';
import { guardPresenters } from './present-guard.ts';
import { healingPresenters } from './present-healing.ts';
import { heartPresenters } from './present-heart.ts';
import { homeostasisPresenters } from './present-homeostasis.ts';
import { installPresenters } from './present-install.ts';
import { memoryPresenters } from './present-memory.ts';
import { mouthPresenters } from './present-mouth.ts';
import { packagePresenters } from './present-packages.ts';
import { retrievalPresenters } from './present-retrieval.ts';
import { routingPresenters } from './present-routing.ts';
import { presentRun, presentTriggers, statusLabel } from './present-run.ts';
import { sandboxPresenters } from './present-sandbox.ts';
import { scanPresenters } from './present-scan.ts';
import { upkeepPresenters } from './present-upkeep.ts';
import { upstreamPresenters } from './present-upstream.ts';
import {
  clip,
  columns,
  indent,
  inert,
  type Presenters,
  paint,
  paragraphs,
  plain,
  table,
  titled,
} from './text.ts';

// Results for people. An operation needs no entry here: without one, its result is shown as indented JSON.

const CHECK_MARKS = { ok: paint('green', '✓'), warning: paint('yellow', '!'), failed: paint('red', '✗') };

export function isRun(result: unknown): result is RunView {
  return typeof result === 'object' && result !== null && 'waits' in result;
}

function presentRuns(runs: readonly RunSummary[]): string {
  const ago = (time: string): string =>
    `${formatDuration(Math.max(1000, Date.now() - Date.parse(time))).replace(/\.\d/, '')} ago`;
  const rows = runs.map((run) => [run.id, clip(run.name, 40), statusLabel(run), ago(run.started_at)]);
  return table([['RUN', 'WORKFLOW', 'STATUS', 'STARTED'].map((heading) => paint('dim', heading)), ...rows]);
}

function presentCauses(causes: readonly Cause[]): string {
  const start = Date.parse(causes[0]?.at ?? '');
  const lead = causes.reduce((widest, { node = '' }) => Math.max(widest, node.length), 0) + 23;
  const rows = causes.map(({ at, node = '', kind, summary }) => [
    paint('dim', `+${formatDuration(Date.parse(at) - start)}`.padStart(8)),
    paint('bold', node),
    paint('cyan', kind),
    // A script or a patch would bury the chain, so only its first line is shown.
    clip(summary, Math.max(300, columns() - lead)),
  ]);
  return `Started ${causes[0]?.at}\n${table(rows)}`;
}

function presentAudit({ ok, id, entries, problems, erased_at }: Audit, verdict: string): string {
  const erased = erased_at ? ` Its large payloads were erased on ${inert(erased_at.slice(0, 10))}.` : '';
  if (ok) return `${paint('green', '✓')} Run ${inert(id)}: ${verdict} (${entries} entries).${erased}`;
  return `${paint('red', '✗')} Run ${inert(id)} does not hold up:\n${indent(inert(problems.join('\n')))}`;
}

function presentChecks({ checks }: { checks: Checkup[] }): string {
  return checks
    .map(
      ({ name, status, detail, remedy }) =>
        `${CHECK_MARKS[status]} ${paint('bold', inert(name))}: ${plain(detail)}${remedy ? `\n${indent(plain(remedy), '    ')}` : ''}`,
    )
    .join('\n');
}

const PRESENTERS: Presenters = {
  'spine.runs': ({ runs, more }) =>
    runs.length === 0
      ? 'No runs.'
      : paragraphs(presentRuns(runs), more && 'There are older runs. See them with --limit.'),
  'spine.emit': ({ id, duplicate, runs, held_back }) =>
    duplicate
      ? `The event ${inert(id)} was delivered before, so this one was dropped.`
      : held_back
        ? paragraphs(runs.length > 0 && presentRuns(runs), `The event is held back. ${plain(held_back)}`)
        : runs.length === 0
          ? 'No run took it: nothing waits for this event or is triggered by it, or the payload does not match.'
          : presentRuns(runs),
  'spine.overview': ({ counts, waits, more }) =>
    paragraphs(
      Object.entries(counts)
        .map(([status, runs]) => `${runs} ${status}`)
        .join(', '),
      titled(
        ['RUN', 'WORKFLOW', 'NODE', 'WAITS FOR'],
        waits.map(({ run, workflow, node = '', kind, message }) => [
          run,
          clip(workflow, 30),
          node,
          `${kind}: ${clip(message, 60)}`,
        ]),
      ) ||
        (!more && 'Nothing waits for a person.'),
      more && 'More may wait. See them with --limit.',
    ),
  'spine.triggers': presentTriggers,
  'spine.why': ({ causes }) => presentCauses(causes),
  'spine.validate': ({ name, nodes }) =>
    `${paint('green', '✓')} ${inert(name)} is valid (${count(nodes, 'node')}).`,
  'spine.graph': ({ mermaid }) => mermaid,
  'spine.verify': (audit) => presentAudit(audit, 'the record is unaltered'),
  'spine.replay': (audit) => presentAudit(audit as Audit, 'the same decisions follow from the same facts'),
  ...eventPresenters,
  ...eyesPresenters,
  ...memoryPresenters,
  ...mouthPresenters,
  ...bodyPresenters,
  ...clusterPresenters,
  ...upkeepPresenters,
  ...upstreamPresenters,
  ...guardPresenters,
  ...healingPresenters,
  ...heartPresenters,
  ...homeostasisPresenters,
  ...packagePresenters,
  ...filePresenters,
  ...installPresenters,
  ...retrievalPresenters,
  ...scanPresenters,
  ...routingPresenters,
  ...sandboxPresenters,
  'body.init': ({ home, created }) =>
    paragraphs(
      created.length === 0
        ? `${home} is set up already.`
        : `Created in ${home}:\n${indent(created.join('\n'))}`,
      `Next: ${paint('cyan', 'autonomic doctor')}`,
    ),
  'body.doctor': presentChecks,
  'mouth.status': (status) =>
    status.checks.length > 0 ? presentChecks(status) : 'No service is configured. See docs/messages.md.',
};

export function present(name: OperationName, result: unknown, input: unknown): string {
  if (isRun(result)) return presentRun(result);
  return PRESENTERS[name]?.(result as never, input as never) ?? JSON.stringify(result, null, 2);
}

/** Why `present` gave no text. It is for stderr, so that a pipe gets only what was found. */
export function presentNothing(name: OperationName, { event, limit }: JsonObject): string {
  if (limit === 0) return '';
  if (name === 'body.logs') return 'Nothing is logged. Only a mesh writes these logs.\n';
  if (name !== 'nerves.tail') return '';
  if (typeof event !== 'string') return 'No events.\n';
  const wider = event.endsWith('*')
    ? ` A * is one word, and a last > is all the rest: try '${event.slice(0, -1)}>'.`
    : '';
  return `No events match '${event}'.${wider}\n`;
}
