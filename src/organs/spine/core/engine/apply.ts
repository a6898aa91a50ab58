import { invariant } from '../../../../protocol/errors.ts';
import type { Json } from '../../../../protocol/json.ts';
import { addUsage, type ModelReply, type Usage } from '../../../../protocol/models.ts';
import type { Action, Decision, Entry, Fact } from './entries.ts';
import { initialState, type NodeState, nodeOf, type RunState, type Task, taskId, taskOf } from './state.ts';

// Bookkeeping only: nothing here chooses or evaluates. So a stored run always opens as it was,
// even under a version that would have decided otherwise.

function closeTicket(run: RunState, ticket: number | undefined): Task | undefined {
  if (ticket === undefined) return undefined;
  const task = (run.steps.get(ticket) ?? run.waits.get(ticket))?.task;
  run.steps.delete(ticket);
  run.waits.delete(ticket);
  if (task) task.ticket = undefined;
  return task;
}

function takeTicket(run: RunState, task: Task | undefined, ticket: number): void {
  closeTicket(run, task?.ticket);
  run.lastTicket = ticket;
  if (task) task.ticket = ticket;
}

function charge(run: RunState, { node }: Task, usage: Usage | undefined): void {
  if (!usage) return;
  node.usage = addUsage(node.usage, usage);
  run.usage = addUsage(run.usage, usage);
}

function countWork(run: RunState, fact: Extract<Fact, { ticket: number }>, at: number): void {
  const step = run.steps.get(fact.ticket);
  const before = (step ?? run.waits.get(fact.ticket))?.workedBefore ?? 0;
  const tookMs = step ? at - step.startedAt : fact.type === 'child.settled' ? (fact.worked_ms ?? 0) : 0;
  run.workedMs = Math.max(run.workedMs, before + tookMs);
}

export function applyFact(run: RunState, fact: Fact, at: number): void {
  if (fact.type === 'cancel.requested') run.cancelled = fact.reason ?? `cancelled by ${fact.by}`;
  if (fact.type === 'budget.raised') run.raised = { ...run.raised, ...fact.limits };
  if (fact.type === 'scan.finished') run.scan = fact.result;
  // A child whose time is up must still be waited for.
  if (
    !('ticket' in fact) ||
    (fact.type === 'deadline.reached' && run.waits.get(fact.ticket)?.wait.kind === 'child')
  )
    return;
  countWork(run, fact, at);
  const task = closeTicket(run, fact.ticket);
  if (!task) return;

  if (fact.type === 'approval.decided') task.approved = fact.approved;
  if (fact.type === 'child.settled' || fact.type === 'step.finished') {
    charge(run, task, fact.usage);
    task.output = fact.output ?? null;
  }
  if (fact.type === 'step.finished' && fact.context) task.context = fact.context;
  if (fact.type === 'step.finished' && task.action?.kind === 'model' && !fact.error) {
    const reply = fact.output as ModelReply;
    task.conversation.push({ role: 'assistant', reply });
    charge(run, task, reply.usage);
  }
}

function outputOf(node: NodeState): Json {
  if (node.items) return node.items.map((_, index) => node.tasks[index]?.output ?? null);
  return node.tasks.at(-1)?.output ?? null;
}

export function applyDecision(run: RunState, decision: Decision, at: number): void {
  switch (decision.type) {
    case 'node.expanded':
      Object.assign(nodeOf(run, decision.node), { items: decision.items, startedAt: at });
      break;
    case 'task.started': {
      const { input } = decision;
      const node = nodeOf(run, decision.node);
      const index = node.tasks.length;
      const id = taskId(node.definition, index);
      const task: Task = {
        id,
        node,
        index,
        input,
        failures: 0,
        approved: false,
        output: null,
        conversation: [],
      };
      if (input.kind === 'prompt') task.conversation.push({ role: 'user', text: input.prompt });
      run.tasks.set(id, task);
      node.tasks.push(task);
      node.active++;
      node.startedAt ??= at;
      break;
    }
    case 'step.started': {
      const { ticket, action } = decision;
      const task = taskOf(run, decision.task);
      if (action) Object.assign(task, { action, failures: 0, approved: false });
      task.action ??= task.input as Action;
      takeTicket(run, task, ticket);
      run.steps.set(ticket, { ticket, task, action: task.action, startedAt: at, workedBefore: run.workedMs });
      break;
    }
    case 'wait.opened': {
      const { ticket, wait, deadline } = decision;
      const task = decision.task === undefined ? undefined : taskOf(run, decision.task);
      takeTicket(run, task, ticket);
      run.waits.set(ticket, { ticket, task, wait, deadline, workedBefore: run.workedMs });
      // A call that a breaker refused was not made.
      if (task && wait.kind === 'retry' && wait.after.code !== 'breaker_open') task.failures++;
      if (wait.kind === 'child') {
        task?.node.children.push(wait.run);
        run.childCount++;
      }
      break;
    }
    case 'stop.ordered': {
      const open = run.steps.get(decision.ticket) ?? run.waits.get(decision.ticket);
      invariant(open, 'only an open ticket is stopped');
      Object.assign(open, { stopped: decision.why, deadline: undefined });
      break;
    }
    case 'message.added':
      taskOf(run, decision.task).conversation.push(decision.message);
      break;
    case 'task.settled': {
      const task = taskOf(run, decision.task);
      invariant(!task.status, `${task.id} settles once`);
      closeTicket(run, task.ticket);
      task.status = decision.status;
      task.error = decision.error;
      if (decision.output !== undefined) task.output = decision.output;
      task.node.active--;
      if (decision.status !== 'succeeded') task.node.letdown ??= task;
      break;
    }
    case 'node.settled': {
      const { status, error, reason, veto = false } = decision;
      const node = nodeOf(run, decision.node);
      invariant(!node.status && node.active === 0, `${decision.node} settles once, after its tasks`);
      const output = decision.kept ? (run.start.fork?.kept[decision.node] ?? null) : outputOf(node);
      Object.assign(node, { status, error, reason, veto, output, endedAt: at });
      for (const dependent of node.dependents) dependent.unmet--;
      run.unsettled[node.definition.final ? 'final' : 'main']--;
      // A refusal outranks other failures, so that a parent run hears of it.
      if (status === 'failed' && (!run.culprit || (veto && !run.culprit.veto))) run.culprit = node;
      break;
    }
    case 'run.settled':
      Object.assign(run, {
        status: decision.status,
        outputs: decision.outputs,
        error: decision.error,
        endedAt: at,
      });
      run.waits.clear();
      break;
    case 'event.emitted':
      break;
  }
}

/** The state that a journal describes. `visit` sees each entry with the state just before it. */
export function restore(
  entries: readonly Entry[],
  visit?: (entry: Entry, before: RunState) => void,
): RunState {
  const [first] = entries;
  invariant(first?.fact.type === 'run.started', 'a journal opens with run.started');
  const run = initialState(first.fact, first.at);
  for (const entry of entries) {
    visit?.(entry, run);
    applyFact(run, entry.fact, entry.at);
    for (const decision of entry.decisions) applyDecision(run, decision, entry.at);
  }
  return run;
}
