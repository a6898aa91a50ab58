import { failureOf } from '../../../../protocol/errors.ts';
import { nameOf } from '../../../../protocol/events.ts';
import { renderText } from '../templates.ts';
import { applyFact } from './apply.ts';
import { awaitedEvent, type Decision, type Fact, type Wait } from './entries.ts';
import { isRefusal } from './failures.ts';
import { enter, schedule, settleRun } from './schedule.ts';
import type { OpenStep, OpenWait, RunState } from './state.ts';
import { scopeOf } from './task-input.ts';
import {
  attempt,
  onBlocked,
  onDeadline,
  onDecided,
  onEvent,
  onLost,
  onOutcome,
  onResolved,
} from './tasks.ts';
import { Turn } from './turn.ts';

type Answer = Extract<Fact, { ticket: number }>;

/** What a fact may answer. A stray fact can never stand in for an approval. */
const ANSWERS: Record<Answer['type'], readonly (Wait['kind'] | 'step')[]> = {
  'step.finished': ['step'],
  'step.blocked': ['step'],
  'step.lost': ['step'],
  'approval.decided': ['approval'],
  'doubt.resolved': ['unknown'],
  'child.settled': ['child'],
  'scan.finished': ['scan'],
  'wait.lifted': ['turn', 'blocked', 'budget'],
  'deadline.reached': ['approval', 'event', 'child', 'retry', 'blocked', 'budget'],
};

function answered(run: RunState, fact: Answer, at: number): OpenStep | OpenWait | undefined {
  const wait = run.waits.get(fact.ticket);
  if (fact.type === 'deadline.reached' && at < (wait?.deadline ?? Number.POSITIVE_INFINITY)) return undefined;
  return ANSWERS[fact.type].includes(wait?.wait.kind ?? 'step')
    ? (wait ?? run.steps.get(fact.ticket))
    : undefined;
}

function onAnswer(turn: Turn, fact: Answer, open: OpenStep | OpenWait): void {
  const { task, stopped } = open;
  if (fact.type === 'scan.finished') settleRun(turn);
  else if (!task) enter(turn, 'main');
  else if (fact.type === 'step.finished') onOutcome(turn, task, fact);
  else if (fact.type === 'step.blocked') onBlocked(turn, task, fact);
  else if (fact.type === 'step.lost') onLost(turn, task, fact.reason);
  else if (fact.type === 'approval.decided') onDecided(turn, task, fact);
  else if (fact.type === 'doubt.resolved') onResolved(turn, task, fact);
  else if (fact.type === 'deadline.reached') onDeadline(turn, task, open as OpenWait);
  else if (fact.type === 'wait.lifted') attempt(turn, task);
  else if (!fact.error || isRefusal(fact.error)) onOutcome(turn, task, fact);
  // A child that somebody cancelled by hand is not started again.
  else
    onOutcome(
      turn,
      task,
      stopped ? { error: stopped } : { ...fact, ...(fact.error.code === 'cancelled' && { final: true }) },
    );
}

function begin(turn: Turn): void {
  const { run } = turn;
  const key = run.workflow.concurrency?.key;
  if (key === undefined) return enter(turn, 'main');
  try {
    turn.decide({
      type: 'wait.opened',
      ticket: 1,
      wait: { kind: 'turn', key: renderText(key, scopeOf(run)) },
    });
  } catch (error) {
    turn.decide({ type: 'run.settled', status: 'failed', error: failureOf(error) });
  }
}

/** Steps and children are told to stop, and waited for. Other waits just end. */
function cancel(turn: Turn): void {
  const { steps, waits, cancelled } = turn.run;
  const why = { code: 'cancelled', message: `The run was ${cancelled}` };
  for (const { ticket } of steps.values()) turn.decide({ type: 'stop.ordered', ticket, why });
  for (const { ticket, task, wait, stopped } of [...waits.values()]) {
    if (!task) enter(turn, 'main');
    else if (wait.kind !== 'child') turn.cancel(task);
    else if (!stopped) turn.decide({ type: 'stop.ordered', ticket, why });
  }
}

/** Nodes under `finally` cannot be cancelled, except those that wait for a budget. */
function giveUpOnBudget(turn: Turn, fact: Fact): boolean {
  for (const { task, wait } of [...turn.run.waits.values()]) {
    if (!task || wait.kind !== 'budget') continue;
    applyFact(turn.run, fact, turn.at);
    turn.fail(task, wait.reason);
  }
  return turn.decisions.length > 0;
}

/** False if the fact has no bearing on the run, which is then untouched. */
function react(turn: Turn, fact: Fact): boolean {
  const { run } = turn;
  switch (fact.type) {
    case 'run.started':
      begin(turn);
      return true;
    case 'runner.lost':
      for (const { task } of [...run.steps.values()]) onLost(turn, task);
      return turn.decisions.length > 0;
    case 'event.received':
      for (const { task, wait } of [...run.waits.values()]) {
        if (!task || awaitedEvent(wait) !== nameOf(fact.event)) continue;
        if (wait.kind === 'budget') attempt(turn, task);
        else onEvent(turn, task, fact.event);
      }
      return turn.decisions.length > 0;
    case 'budget.raised':
      applyFact(run, fact, turn.at);
      for (const { task, wait } of [...run.waits.values()])
        if (task && wait.kind === 'budget') attempt(turn, task);
      return true;
    case 'cancel.requested':
      if (run.unsettled.main === 0) return giveUpOnBudget(turn, fact);
      if (run.cancelled !== undefined) return false;
      applyFact(run, fact, turn.at);
      cancel(turn);
      return true;
    default: {
      const open = answered(run, fact, turn.at);
      if (!open) return false;
      applyFact(run, fact, turn.at);
      onAnswer(turn, fact, open);
      return true;
    }
  }
}

/**
 * The whole engine: a fact and its time go in, and decisions come out. It reads no clock and does no I/O,
 * so the same facts always give the same decisions. `run` moves on in place, because copying it would
 * make each step cost as much as the workflow is long.
 *
 * Gives `undefined`, and changes nothing, for a fact that is late, doubled or meant for someone else.
 */
export function advance(run: RunState, fact: Fact, at: number): Decision[] | undefined {
  const turn = new Turn(run, at);
  if (run.status || !react(turn, fact)) return undefined;
  schedule(turn);
  return turn.decisions;
}
