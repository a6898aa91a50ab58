import { formatLimits } from '../../../../protocol/budgets.ts';
import { count } from '../../../../protocol/count.ts';
import { nameOf } from '../../../../protocol/events.ts';
import { isObject, type Json, type JsonObject, toJson } from '../../../../protocol/json.ts';
import { formatUsage, type ModelReply } from '../../../../protocol/models.ts';
import type { CommandResult } from '../../../../protocol/muscle.ts';
import type { Cause } from '../../../../protocol/runs.ts';
import { describeScan } from '../../../../protocol/scan.ts';
import { formatDuration } from '../../../../protocol/units.ts';
import { restore } from '../engine/apply.ts';
import { isIntact } from '../engine/context.ts';
import {
  type Action,
  type Decision,
  type Entry,
  type Fact,
  isHandedOver,
  type Outcome,
  type RunStarted,
} from '../engine/entries.ts';
import { gateResult } from '../engine/schedule.ts';
import { type NodeState, nodeOf, type RunState, reachable, taskOf } from '../engine/state.ts';
import { noSuchNode } from './addressing.ts';
import { defined, describeAction, describeWait, isoTime } from './view.ts';

/** One link of the chain, before it is given its place and time. */
type Link = [kind: string, summary: string, detail?: object];

/** A run's entries, and those of its descendants, by run id. */
type Journals = ReadonlyMap<string, readonly Entry[]>;

function excerpt(value: Json): string {
  const text = JSON.stringify(value);
  return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}

function beginning({
  by,
  via,
  inputs,
  workspace,
  parent,
  fork,
  trigger,
  bundle,
  workflow,
  ceiling,
}: RunStarted): Link {
  const { name, file, on } = bundle[workflow] ?? {};
  const occasion =
    trigger && `${on?.event ? `the event ${on.event}` : 'its schedule'} ${excerpt(trigger.event.payload)}`;
  const how = parent
    ? `as a child of ${parent.run}`
    : occasion && !fork
      ? `by ${occasion}`
      : `by ${by} (${via})${fork ? `, as a fork of ${fork.of} from ${fork.from}` : ''}`;
  const given = Object.keys(inputs).length > 0 ? `, with ${excerpt(inputs)}` : '';
  return [
    'trigger',
    `${name} was started ${how}${given}${ceiling ? ", under an agent's ceiling" : ''}`,
    { by, via, inputs, workspace, ceiling, file, parent: parent?.run, fork_of: fork?.of, ...trigger },
  ];
}

function memoryLinks({ output, error, context = [] }: Outcome): Link[] {
  if (error)
    return [['memory', `went on with no context, since memory did not answer: ${error.message}`, { error }]];
  const caveat = isObject(output) && output.degraded ? ` (${output.degraded})` : '';
  const facts = context.map((fact): Link => {
    if (isIntact(fact)) return ['memory', `${fact.id}: ${excerpt(fact.text)}`, fact];
    return ['memory', `${fact.id ?? 'a fact'}: ${fact.forgotten_at ? 'forgotten' : 'erased'} since`, fact];
  });
  return [
    ['memory', `recalled ${count(facts.length, 'fact')} for the model${caveat}`, output as JsonObject],
    ...facts,
  ];
}

function stepLinks(action: Action, outcome: Outcome): Link[] {
  if (action.kind === 'recall') return memoryLinks(outcome);
  const { output, error } = outcome;
  const what = describeAction(action);
  if (action.kind === 'model' && !error) {
    const { model, usage, finish, tool_calls, regulated } = output as ModelReply;
    const did =
      finish !== 'complete'
        ? finish.replace('_', ' ')
        : tool_calls.length
          ? `asked for ${tool_calls.map(({ name }) => name).join(', ')}`
          : 'answered';
    const call: Link = ['model', `${model}: ${did} (${formatUsage(usage)})`, { model, usage, finish }];
    return regulated
      ? [['heart', regulated.map((reason) => reason.replace(/\.?$/, '.')).join(' ')], call]
      : [call];
  }
  if (action.kind === 'call' && action.name === 'mouth.send' && isObject(output) && output.channel)
    return [['message', `${output.status} to ${output.channel} ${output.url ?? output.to}`, output]];
  if (action.kind === 'call' && action.name.startsWith('healing.') && isObject(output) && output.summary) {
    const { usage } = outcome;
    return [['healing', `${output.summary}${usage ? ` (${formatUsage(usage)})` : ''}`, { usage }]];
  }
  if (action.kind !== 'run' || !isObject(output)) {
    const status = action.kind === 'http' && isObject(output) ? `gave ${output.status}` : 'succeeded';
    return [[action.kind, `${what} ${error ? `failed: ${error.message}` : status}`, { error }]];
  }
  const { verdict, findings, sandbox, exit_code, wall_ms, timed_out } = output as CommandResult;
  const reasons = (findings ?? []).map(({ rule, message }) => `; ${rule}: ${message}`).join('');
  const guard: Link = [
    'guard',
    `the guard's verdict was ${verdict} on ${what}${reasons}`,
    { command: action.command, verdict, findings },
  ];
  const ending = `${timed_out ? 'timed out' : `exit code ${exit_code}`} after ${formatDuration(wall_ms)}`;
  return findings
    ? [guard]
    : [
        guard,
        [
          'sandbox',
          `ran in sandbox ${sandbox}: ${ending}`,
          { sandbox, exit_code, wall_ms, network: action.network },
        ],
      ];
}

function factLinks(fact: Fact, before: RunState): Link[] {
  switch (fact.type) {
    case 'run.started':
      return [beginning(fact)];
    case 'step.finished': {
      const action = before.steps.get(fact.ticket)?.action;
      return action ? stepLinks(action, fact) : [];
    }
    case 'approval.decided': {
      const { approved, by, via, comment } = fact;
      return [
        [
          'approval',
          `${approved ? 'approved' : 'rejected'} by ${by} (${via})${comment ? `: ${comment}` : ''}`,
          { approved, by, via, comment, request: `${before.start.id}:${fact.ticket}` },
        ],
      ];
    }
    case 'doubt.resolved':
      return [
        [
          'resolved',
          `${fact.by} (${fact.via}) resolved it: ${fact.as}`,
          { as: fact.as, by: fact.by, via: fact.via },
        ],
      ];
    case 'event.received':
      return [['event', `received ${nameOf(fact.event)} with ${excerpt(fact.event.payload)}`, fact.event]];
    case 'scan.finished':
      return [['scan', fact.result ? describeScan(fact.result) : 'no lockfile had changed', fact.result]];
    case 'step.lost':
      return [['recovery', `the step was lost: ${fact.reason.message}`, { error: fact.reason }]];
    case 'runner.lost':
      return [['recovery', 'the runner had stopped, and a new one took over']];
    case 'budget.raised': {
      const { by, via, limits } = fact;
      return [
        ['budget', `${by} (${via}) set the run's budget to ${formatLimits(limits)}`, { by, via, limits }],
      ];
    }
    case 'cancel.requested':
      return [
        ['cancel', fact.reason ?? `cancelled by ${fact.by} (${fact.via})`, { by: fact.by, via: fact.via }],
      ];
    default:
      return [];
  }
}

/** In a few words, why a node is where it is. */
export function verdictOn(node: NodeState): string {
  const { definition, status, reason, error } = node;
  if (!status) return node.startedAt === undefined ? 'pending: its needs have not settled' : 'under way';
  if (definition.kind === 'gate' && status === 'succeeded') {
    const taken = (gateResult(node) ? definition.then : definition.else) ?? [];
    return `\`${definition.if.trim()}\` was ${gateResult(node)}${taken.length > 0 ? `, so on to ${taken.join(', ')}` : ''}`;
  }
  return reason || error ? `${status}: ${reason ?? error?.message}` : status;
}

function decisionLink(decision: Decision, run: RunState): Link | undefined {
  switch (decision.type) {
    case 'task.started':
      if (decision.input.kind !== 'prompt') return undefined;
      return [
        'context',
        `the model was given ${excerpt(decision.input.prompt)}`,
        { system: decision.input.system, prompt: decision.input.prompt },
      ];
    case 'wait.opened': {
      const { wait, task } = decision;
      if (isHandedOver(wait)) return undefined;
      // Every run with a key has this wait, whether or not another is ahead of it.
      if (wait.kind === 'turn')
        return ['wait', `asked for its turn with the concurrency key "${wait.key}"`, wait];
      const text = describeWait(wait, task === undefined ? undefined : taskOf(run, task));
      return ['wait', wait.kind === 'approval' ? `asked: ${text}` : text, wait];
    }
    case 'event.emitted':
      return [
        'message',
        `emitted ${decision.event} with ${excerpt(decision.payload)}`,
        { id: decision.id, payload: decision.payload },
      ];
    case 'node.settled': {
      const node = nodeOf(run, decision.node);
      return [
        node.definition.kind === 'gate' ? 'gate' : 'outcome',
        verdictOn(node),
        { status: node.status, error: node.error },
      ];
    }
    case 'run.settled':
      return [
        'outcome',
        `the run ${decision.status === 'cancelled' ? 'was cancelled' : decision.status}${decision.status === 'failed' ? `: ${decision.error?.message}` : ''}`,
      ];
    default:
      return undefined;
  }
}

function chainOf(id: string, journals: Journals, only: string | undefined, prefix: string): Cause[] {
  const entries = journals.get(id) ?? [];
  if (entries.length === 0) return [];
  const run = restore(entries);
  const target = only === undefined ? undefined : run.nodes.get(only);
  if (only !== undefined && !target) throw noSuchNode(id, only, [...run.nodes.keys()]);
  const main = (): NodeState[] => [...run.nodes.values()].filter((node) => !node.definition.final);
  const needs = (node: NodeState): NodeState[] =>
    (node === target && node.definition.final ? main() : []).concat(
      node.definition.needs.map((need) => nodeOf(run, need)),
    );
  const relevant = target && reachable(target, needs);

  const causes: Cause[] = [];
  const nodeOfPart = (part: { node?: string; task?: string }): string | undefined =>
    part.node ?? (part.task && taskOf(run, part.task).node.definition.id);
  restore(entries, ({ seq, at, fact, decisions }, before) => {
    const add = (about: { node?: string; task?: string }, link: Link | undefined): boolean => {
      const node = nodeOfPart(about);
      if (!link || (relevant && node && !relevant.has(nodeOf(run, node)))) return false;
      const [kind, summary, detail] = link;
      const name = about.task ?? node;
      const label = name === undefined ? prefix.slice(0, -1) || undefined : prefix + name;
      causes.push(
        defined({
          id: `${id}#${seq}`,
          at: isoTime(at),
          node: label,
          kind,
          summary,
          detail: detail && (toJson(detail) as JsonObject),
        }),
      );
      return true;
    };
    const answered =
      'ticket' in fact
        ? (before.steps.get(fact.ticket) ?? before.waits.get(fact.ticket))?.task?.id
        : undefined;
    const receiver =
      fact.type === 'event.received'
        ? decisions.find((decision) => decision.type === 'task.settled')?.task
        : undefined;
    for (const link of factLinks(fact, before)) add({ task: answered ?? receiver }, link);
    for (const decision of decisions) {
      if (target && decision.type === 'run.settled') continue;
      const added = add(decision as { node?: string; task?: string }, decisionLink(decision, run));
      if (added && decision.type === 'wait.opened' && decision.wait.kind === 'child') {
        for (const inner of chainOf(decision.wait.run, journals, undefined, `${prefix}${decision.task}/`))
          causes.push(inner);
      }
    }
  });
  return causes;
}

/** What happened in a run and its children, in order. With a node, only what led to it. */
export function explain(id: string, journals: Journals, node?: string): Cause[] {
  return chainOf(id, journals, node?.replace(/[[#/].*/, ''), '');
}
