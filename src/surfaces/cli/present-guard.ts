import { count } from '../../protocol/count.ts';
import type { Change, Finding, Verdict } from '../../protocol/immune.ts';
import {
  type Colour,
  clip,
  columns,
  indent,
  inert,
  type Presenters,
  paint,
  paragraphs,
  titled,
} from './text.ts';

const COLOURS: Record<Verdict, Colour> = { allow: 'green', ask: 'yellow', deny: 'red' };
const MEANINGS: Record<Verdict, string> = {
  allow: 'the guard found nothing to stop',
  ask: 'a person must approve this command',
  deny: 'this command does not run',
};
const CONTEXT_LENGTH = 30;

const label = (verdict: Verdict): string => paint(COLOURS[verdict], verdict);
const oneLine = (text: string): string => inert(text).replaceAll('\t', ' ');

/** The line on which the finding starts, cut to fit, with carets under the offending part. */
function marked(command: string, { span, verdict }: Finding): string {
  const linesBefore = command.slice(0, span.start).split('\n');
  const number = command.trimEnd().includes('\n') ? `${linesBefore.length}: ` : '';
  const context = oneLine(linesBefore.at(-1) ?? '');
  const before = context.length > CONTEXT_LENGTH ? `… ${context.slice(-CONTEXT_LENGTH)}` : context;
  const lead = number.length + before.length;
  const room = Math.max(CONTEXT_LENGTH, columns() - lead - 4);
  const offence = clip(inert(command.slice(span.start, span.end)), room);
  const rest = offence.endsWith('…') ? '' : oneLine(command.slice(span.end).split(/\r?\n/, 1)[0] ?? '');
  const after = offence.length + rest.length > room ? ' …' : rest;
  return [
    paint('dim', number) + before + paint(COLOURS[verdict], offence) + after,
    ' '.repeat(lead) + paint(COLOURS[verdict], '^'.repeat(Math.max(1, offence.length))),
  ].join('\n');
}

function presentFinding(command: string, finding: Finding): string {
  const { rule, verdict, message, hint } = finding;
  const advice = inert(hint).replace(/`[^`\n]+`/g, (safer) => paint('cyan', safer));
  return `${marked(command, finding)}\n${paint('bold', rule)} (${label(verdict)}): ${inert(message)}\nSafer: ${advice}`;
}

export function presentFindings(command: string, findings: readonly Finding[]): string {
  return indent(paragraphs(...findings.map((finding) => presentFinding(command, finding))));
}

function presentChange({ command, was, verdict, findings, seen }: Change): string {
  const latest = seen.slice(0, 1).map(({ run, node }) => `${node} of ${run}`);
  const where = `in ${count(seen.length, 'run')}, last as ${latest}`;
  const detail = presentFindings(command, findings) || indent(clip(inert(command), columns() - 2));
  return `${label(was)} → ${label(verdict)}  ${paint('dim', inert(where))}\n${detail}`;
}

export const guardPresenters: Presenters = {
  'immune.check': ({ verdict, findings }, { command }) =>
    paragraphs(`${label(verdict)}: ${MEANINGS[verdict]}`, presentFindings(command, findings)),
  'immune.blocked': ({ commands, more }) =>
    paragraphs(
      titled(
        ['WHEN (UTC)', 'VERDICT', 'BY', 'RULE', 'COMMAND'],
        commands.map(({ at, verdict, by, findings, command }) => [
          at.slice(0, 16).replace('T', ' '),
          label(verdict),
          clip(by, 20),
          clip(findings[0]?.rule ?? '', 30),
          clip(command, 60),
        ]),
      ) || 'The guard has stopped nothing.',
      more && 'There are more. See them with --limit.',
    ),
  'immune.backtest': ({ runs, commands, changes, more, unread }) =>
    paragraphs(
      ...changes.map(presentChange),
      unread
        .map(({ run, reason }) => `${paint('yellow', '!')} ${inert(`Run ${run} was left out. ${reason}`)}`)
        .join('\n'),
      commands === 0
        ? 'No past run has a command to judge.'
        : `${changes.length || 'None'} of ${count(commands, 'command')} in ${count(runs, 'run')} would get another verdict.`,
      more && 'There are older runs. Include them with --limit.',
    ),
};
