import { BUDGETS_CHANGED, type Limits, type RunBudget } from '../../../../protocol/budgets.ts';
import type { Failure } from '../../../../protocol/errors.ts';
import type { Envelope } from '../../../../protocol/events.ts';
import type { Json, JsonObject } from '../../../../protocol/json.ts';
import type { Message, Usage } from '../../../../protocol/models.ts';
import type { SandboxKind } from '../../../../protocol/muscle.ts';
import type { ScanResult } from '../../../../protocol/scan.ts';
import type { Bundle } from '../definition/types.ts';

// The vocabulary of the journal. These shapes are stored, so a change needs a new JOURNAL_VERSION.
//
// A node runs as one task, or as one for each item or round. A task does one thing at a time: a step,
// which is an effect that a runner performs, or a wait. Each step and wait takes the run's next ticket,
// and a fact names the ticket it answers, so a late or doubled fact finds nothing to answer.

export const JOURNAL_VERSION = 7;

/** Values by name, and beside them the names that stand for a secret, still as `env:NAME`. */
export type Variables = { values: Record<string, string>; secrets: Record<string, string> };

export type Shell = {
  env: Variables;
  cwd?: string;
  workspace?: string;
  readable?: string[];
  sandbox?: SandboxKind;
  network?: boolean | string[];
};

export type Action =
  | ({ kind: 'run'; command: string } & Shell)
  | { kind: 'call'; name: string; input: Json }
  | { kind: 'http'; method: string; url: string; headers: Variables; body?: Json }
  /** The request follows from the task's input and conversation, which the journal holds already. */
  | { kind: 'model'; answer_now: boolean }
  /** A prompt's look into memory, before its first call to the model. Since version 5. */
  | { kind: 'recall' };

/** A node with its expressions filled in. */
export type TaskInput =
  | Exclude<Action, { kind: 'model' | 'recall' }>
  | { kind: 'prompt'; model: string; system?: string; prompt: string; query?: string; shell: Shell }
  | { kind: 'gate'; if: string }
  | { kind: 'approval'; message: string }
  | { kind: 'event'; emit?: string; payload: JsonObject; wait?: string }
  | { kind: 'workflow'; inputs: JsonObject };

export type Wait =
  | { kind: 'approval'; message: string }
  /** A crash left the outcome of a step in doubt: that of its runner, unless a `reason` says otherwise. */
  | { kind: 'unknown'; reason?: Failure }
  | { kind: 'event'; event: string }
  | { kind: 'retry'; after: Failure }
  | { kind: 'child'; run: string }
  /** An older run has the concurrency key. */
  | { kind: 'turn'; key: string }
  /** Every node has settled, and the lockfiles that the run changed are being scanned. */
  | { kind: 'scan' }
  /** This runner could not start the step, and another may. */
  | { kind: 'blocked'; reason: Failure }
  /** The step cannot be paid for. */
  | { kind: 'budget'; reason: Failure };

/** Why a step is `blocked` that wants for nothing but a runner: a spine that stays up will start it by itself. */
export const HANDED_OVER = { code: 'handed_over', message: 'Left for the next runner to start' };

export function isHandedOver(wait: Wait): boolean {
  return wait.kind === 'blocked' && wait.reason.code === HANDED_OVER.code;
}

/** The event that ends a wait or, for a budget, makes it worth trying again. */
export function awaitedEvent(wait: Wait): string | undefined {
  if (wait.kind === 'budget')
    return wait.reason.code === 'hibernating' ? 'heart.mode.changed' : BUDGETS_CHANGED;
  return wait.kind === 'event' ? wait.event : undefined;
}

type Person = { by: string; via: string };

export type Recalled = { id: string; topic: string; text: string; scope: string; source: string };

export type Outcome = {
  output?: Json;
  /** What a prompt recalled. Each fact is stored apart, and reads as a remnant once it is erased. */
  context?: (Recalled | JsonObject)[];
  /** What a child run or, since version 7, a metered operation spent. */
  usage?: Usage;
  error?: Failure;
  /** Trying again would only fail again. */
  final?: true;
  retry_after_ms?: number;
};

export type Ending = 'succeeded' | 'failed' | 'cancelled';

/** Who pays for a run's steps. `runs` are outermost first, each with the time that it has used, if that binds. */
export type Payers = { agent: string; workflow: string; runs: (RunBudget & { worked_ms?: number })[] };

export type RunStarted = Person & {
  type: 'run.started';
  version: number;
  id: string;
  bundle: Bundle;
  /** The index of this run's workflow in the bundle. */
  workflow: number;
  inputs: JsonObject;
  workspace: string;
  /** Where that is, if several hosts share the journal. Default: on the main one. Since version 7. */
  host?: { name: string; home: string };
  /** An agent wrote the workflow, so every step has an agent for its caller. Since version 5. */
  ceiling?: 'agent';
  /** That agent's workspace, which the run's need not be. */
  submittedIn?: string;
  /** The hashes of the workspace's lockfiles, by path. Absent if changes to them are not to be scanned. */
  lockfiles?: Record<string, string>;
  parent?: { run: string; task: string; ticket: number };
  /** Those who pay for its parent, as they stood when it began. */
  outer?: Payers;
  /** How often a prompt may repeat itself. Absent before version 4, where nothing stops it but `max_steps`. */
  max_repeats?: number;
  /** `chain` names the live files whose runs set this one off, each the next, and last its own. */
  trigger?: { event: Envelope; chain: string[] };
  fork?: { of: string; from: string; kept: JsonObject };
};

/** Something that happened outside the core. */
export type Fact =
  | RunStarted
  | ({ type: 'step.finished'; ticket: number } & Outcome)
  /** `until`: when it is worth trying again. */
  | { type: 'step.blocked'; ticket: number; reason: Failure; until?: number }
  /** The organ that did this step died under it, or the run's time ran out. */
  | { type: 'step.lost'; ticket: number; reason: Failure }
  /** Every step that was under way died with its runner. */
  | { type: 'runner.lost' }
  | ({ type: 'approval.decided'; ticket: number; approved: boolean; comment?: string } & Person)
  | ({ type: 'doubt.resolved'; ticket: number; as: 'retry' | 'succeeded' | 'failed'; output?: Json } & Person)
  | { type: 'event.received'; event: Envelope }
  | { type: 'deadline.reached'; ticket: number }
  | { type: 'wait.lifted'; ticket: number }
  | ({ type: 'child.settled'; ticket: number; worked_ms?: number } & Outcome)
  /** With no `result`, no lockfile had changed. */
  | { type: 'scan.finished'; ticket: number; result?: ScanResult }
  | ({ type: 'budget.raised'; limits: Limits } & Person)
  | ({ type: 'cancel.requested'; reason?: string } & Person);

/** What the core made of a fact. */
export type Decision =
  | { type: 'node.expanded'; node: string; items: Json[] }
  | { type: 'task.started'; node: string; input: TaskInput }
  /** With an `action`, a new step of a prompt. Without, the task's input, or the same step again. */
  | { type: 'step.started'; task: string; ticket: number; action?: Action }
  | { type: 'wait.opened'; task?: string; ticket: number; wait: Wait; deadline?: number }
  /** The step or child run must end. Its task settles once it has. */
  | { type: 'stop.ordered'; ticket: number; why: Failure }
  | { type: 'message.added'; task: string; message: Exclude<Message, { role: 'assistant' }> }
  | { type: 'event.emitted'; task: string; id: string; event: string; payload: JsonObject }
  /** Without an `output`, the task has that of its last step. */
  | { type: 'task.settled'; task: string; status: Ending; output?: Json; error?: Failure }
  | {
      type: 'node.settled';
      node: string;
      status: Ending | 'skipped';
      error?: Failure;
      reason?: string;
      /** Nothing downstream may run, whatever its `join`. */
      veto?: true;
      /** It has the output that it had in the run that this one was forked from. */
      kept?: true;
    }
  | { type: 'run.settled'; status: Ending; outputs?: JsonObject; error?: Failure };

export type Entry = {
  seq: number;
  at: number;
  /** The id of the letter that brought the fact, if it came from outside the runner. */
  letter?: string;
  fact: Fact;
  decisions: Decision[];
};
