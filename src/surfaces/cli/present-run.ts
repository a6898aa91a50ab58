import type { Output } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import { isObject, type Json } from '../../protocol/json.ts';
import { formatUsage } from '../../protocol/models.ts';
import type { NodeStatus, NodeView, RunSummary, RunView, WaitView } from '../../protocol/runs.ts';
import { formatDuration } from '../../protocol/units.ts';
import { presentScan } from './present-scan.ts';
import {
  type Colour,
  clip,
  columns,
  indent,
  inert,
  paint,
  paragraphs,
  plain,
  quoted,
  table,
  titled,
} from './text.ts';

const LOOKS: Record<NodeStatus, [mark: string, Colour]> = {
  succeeded: ['✓', 'green'],
  failed: ['✗', 'red'],
  running: ['▸', 'cyan'],
  waiting: ['…', 'yellow'],
  unknown: ['?', 'yellow'],
  cancelled: ['×', 'dim'],
  skipped: ['-', 'dim'],
  pending: ['·', 'dim'],
};

const TAIL_LINES = 15;

export function statusLabel({ status, interrupted }: RunSummary): string {
  return interrupted ? paint('yellow', 'interrupted') : paint(LOOKS[status][1], status);
}

function elapsed({ started_at, ended_at }: Pick<NodeView, 'started_at' | 'ended_at'>): string {
  return started_at
    ? formatDuration((ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(started_at))
    : '';
}

function isAllowedFailure({ status, output }: NodeView): boolean {
  return status === 'succeeded' && isObject(output) && Boolean(output.exit_code || output.error);
}

/** The part of an output that a person most wants to see. */
function gist({ type, output }: NodeView): string {
  if (!isObject(output)) return output === null ? '' : JSON.stringify(output);
  if (isObject(output.error)) return String(output.error.message);
  if (type === 'gate') return String(output.result);
  if (type === 'approval') return `approved by ${output.by}`;
  if (typeof output.exit_code === 'number')
    return output.exit_code === 0 ? String(output.stdout ?? '') : `exit code ${output.exit_code}`;
  return typeof output.text === 'string'
    ? output.text
    : Object.keys(output).length > 0
      ? JSON.stringify(output)
      : '';
}

/** With too many nodes to fit, those around the work in hand. */
function windowOf(nodes: [string, NodeView][], room: number): [string, NodeView][] {
  const busy = nodes.findIndex(([, { status }]) => status === 'running' || status === 'waiting');
  const from = Math.max(0, Math.min(busy - 2, nodes.length - room));
  return nodes.slice(from, from + room);
}

/** The headline and a line for each node. No line is wider than the terminal, so that it can be redrawn. */
export function presentProgress(run: RunView, room = Number.POSITIVE_INFINITY): string {
  const all = Object.entries(run.nodes);
  const shown = windowOf(all, Math.min(room, all.length));
  const idWidth = Math.min(
    30,
    shown.reduce((widest, [id]) => Math.max(widest, id.length), 0),
  );
  const rows = shown.map(([id, node]) => {
    const [mark, colour] = isAllowedFailure(node) ? (['!', 'yellow'] as const) : LOOKS[node.status];
    const said =
      node.error?.message ??
      node.activity ??
      (node.status === 'skipped' ? `skipped: ${node.reason}` : node.reason) ??
      gist(node);
    const note = clip(
      [node.usage && formatUsage(node.usage), said].filter(Boolean).join(' · '),
      columns() - idWidth - 17,
    );
    return [
      `${paint(colour, mark)} ${clip(id, 30)}`,
      elapsed(node).padStart(7),
      paint(node.error ? 'red' : 'dim', note),
    ];
  });
  const name = clip(run.name, 30);
  const facts = clip(
    [`run ${run.id}`, elapsed(run), run.usage && formatUsage(run.usage)].filter(Boolean).join(' · '),
    columns() - name.length - 14,
  );
  const more = shown.length < all.length ? `\n  and ${all.length - shown.length} more` : '';
  return `${paint('bold', name)} ${statusLabel(run)}  ${paint('dim', facts)}\n${indent(table(rows))}${more}`;
}

function presentOutput([name, value]: [string, Json]): string {
  if (typeof value === 'string' && value.trim().includes('\n'))
    return `${paint('bold', `${inert(name)}:`)}\n${indent(plain(value))}`;
  return `${paint('bold', `${inert(name)}:`)} ${plain(typeof value === 'string' ? value.trim() : JSON.stringify(value))}`;
}

function commands(...lines: [label: string, command: string][]): string {
  return indent(table(lines.map(([label, command]) => [label, paint('cyan', `autonomic ${command}`)])));
}

export function presentQuestion({ node, message, deadline }: WaitView): string {
  const expiry = deadline ? ` (expires ${deadline})` : '';
  // The bar shows where the message ends, whatever it says.
  return `${paint('bold', `${node} asks for approval`)}${expiry}\n${inert(message).trimEnd().replace(/^/gm, '  │ ')}`;
}

function presentWait(id: string, wait: WaitView): string {
  const target = `${id} ${quoted(wait.node ?? '')}`;
  if (wait.kind === 'approval')
    return `${presentQuestion(wait)}\n${commands(['Yes:', `approve ${target}`], ['No:', `reject ${target}`])}`;
  const until = wait.deadline && wait.kind !== 'budget' ? ` (until ${wait.deadline})` : '';
  const heading = `${paint('bold', wait.node ?? 'The run')}: ${plain(wait.message)}${until}`;
  if (wait.kind === 'event')
    return `${heading}\n${commands(['Deliver it:', `emit ${wait.event} --payload KEY=VALUE`])}`;
  // The message has the command that raises a run's own budget, which also resumes it.
  if (wait.kind === 'turn' || wait.message.includes(' --budget ')) return heading;
  const then = wait.kind === 'budget' ? 'Then, unless serve or the mesh is up:' : 'Then:';
  if (wait.kind !== 'unknown') return `${heading}\n${commands([then, `resume ${id}`])}`;
  return `${heading}\n${commands(
    ['If it took effect:', `resolve ${target} --succeeded`],
    ['To run it again:', `resolve ${target} --retry`],
    ['To give up:', `resolve ${target} --failed`],
  )}`;
}

function printedTail(output: Json): string {
  const failed = [output].flat().findLast((item) => isObject(item) && item.exit_code !== 0 && !item.findings);
  if (!isObject(failed) || typeof failed.stderr !== 'string') return '';
  const lines = plain(`${failed.stdout}\n${failed.stderr}`).split('\n').filter(Boolean);
  return lines.length > 1
    ? `\n${paint('dim', indent(lines.slice(-TAIL_LINES).join('\n').slice(-4000), '  │ '))}`
    : '';
}

function presentFailure({ id, nodes, error }: RunView): string {
  const failed = Object.entries(nodes).filter(([, node]) => node.error);
  const causes = failed.slice(0, 5).map(([name, { error, output }]) => {
    const hint = error?.hint ? `\n${indent(plain(error.hint))}` : '';
    return `${paint('red', `${name} failed:`)} ${plain(error?.message ?? '')}${printedTail(output)}${hint}`;
  });
  const [first, node] = failed[0] ?? [];
  if (!first)
    return `${paint('red', 'Failed:')} ${plain(error?.message ?? '')}\n${commands(['See why:', `why ${id}`])}`;
  return paragraphs(
    ...causes,
    commands(
      ['See why:', `why ${id} ${first}`],
      [
        Array.isArray(node?.output) ? 'Run all its items again:' : 'Run it again:',
        `replay ${id} --from ${first}`,
      ],
    ),
  );
}

/** Where a run stands, and the next command to type. */
export function presentRun(run: RunView): string {
  const waits = run.waits.slice(0, 10).map((wait) => presentWait(run.id, wait));
  const outputs = Object.entries(run.outputs ?? {}).filter(([, value]) => value !== null && value !== '');
  return paragraphs(
    presentProgress(run),
    outputs.map(presentOutput).join('\n'),
    run.scan && `${paint('bold', 'The lockfiles that it changed:')}\n${indent(presentScan(run.scan))}`,
    run.status === 'failed' && presentFailure(run),
    run.status === 'cancelled' && `${plain(run.error?.message ?? '')}.`,
    ...waits,
    waits.length < run.waits.length &&
      `And ${run.waits.length - waits.length} more waits. --json lists them all.`,
    run.notice,
    run.detached && commands(['See how it goes:', `show ${run.id}`]),
    run.interrupted &&
      `Its runner is gone. Nothing that had finished will run again.\n${commands(['Carry on:', `resume ${run.id}`], ['Give up:', `cancel ${run.id}`])}`,
  );
}

export function presentTriggers({ folder, triggers, broken, served }: Output<'spine.triggers'>): string {
  const rows = triggers.map(({ file, event, match, schedule, timezone = 'UTC', next_at = '' }) => [
    clip(file, 40),
    clip(event ? `${event}${match ? `, if ${match}` : ''}` : `${schedule} (${timezone})`, 70),
    next_at,
  ]);
  return paragraphs(
    titled(['FILE', 'ON', 'NEXT'], rows) ||
      `No workflow in ${inert(folder)} is live. Put a file with on: there.`,
    ...triggers.map(
      ({ file, held_back }) =>
        held_back !== undefined &&
        `${inert(file)} has ${count(held_back, 'event')} held back. See: autonomic heart breakers`,
    ),
    ...broken.map(
      ({ file, problem }) => `${paint('red', `${inert(file)} is broken:`)}\n${indent(plain(problem))}`,
    ),
    !served &&
      triggers.some(({ schedule }) => schedule) &&
      `No schedule fires while nothing is up.\n${commands(['One process:', 'serve'], ['Or the mesh:', 'start'])}`,
  );
}
