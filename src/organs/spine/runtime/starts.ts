import { join } from 'node:path';
import { admitData } from '../../../platform/events.ts';
import type { Host } from '../../../platform/host.ts';
import { idFrom, newId } from '../../../platform/ids.ts';
import { type Secrets, secretName } from '../../../platform/secrets.ts';
import { SECRET_REFERENCE } from '../../../protocol/credentials.ts';
import { AutonomicError, invariant } from '../../../protocol/errors.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import type { Caller } from '../../../protocol/operation.ts';
import { describeFaults } from '../../../protocol/validation.ts';
import { resolveInputs } from '../core/definition/inputs.ts';
import type { Bundle } from '../core/definition/types.ts';
import { JOURNAL_VERSION, type RunStarted } from '../core/engine/entries.ts';
import { payersOf } from '../core/engine/payers.ts';
import type { OpenWait, RunState } from '../core/engine/state.ts';
import { forkOf } from '../core/record/replay.ts';
import type { Firing } from '../journal/journal.ts';
import { placeHere } from './placement.ts';

// The first fact of a run, for each way in which one can begin.

function firstFact(max_repeats: number | undefined): Pick<RunStarted, 'type' | 'version' | 'max_repeats'> {
  return { type: 'run.started', version: JOURNAL_VERSION, max_repeats };
}

/** Who makes a run's calls. */
export function callerOf({ id, workspace, ceiling }: RunStarted, name: string): Caller {
  const standing = ceiling
    ? ({ kind: 'agent', via: 'mcp' } as const)
    : ({ kind: 'workflow', via: 'workflow' } as const);
  return { ...standing, name, cwd: workspace, run: id };
}

/** Has every secret that the workflows name redacted from now on, in whichever node it turns up. */
export function watchSecrets(bundle: Bundle, secrets: Secrets): void {
  for (const node of bundle.flatMap(({ nodes }) => nodes)) {
    const variables = node.kind === 'http' ? node.http.headers : 'env' in node ? node.env : undefined;
    for (const value of Object.values(variables ?? {})) {
      const name = secretName(SECRET_REFERENCE.exec(String(value))?.[2] ?? '');
      if (name) secrets.watch(name);
    }
  }
}

export function ownWorkspace(id: string, home: string): string {
  return join(home, 'data', 'spine', 'workspaces', id);
}

function workspaceOf(id: string, bundle: Bundle, workflow: number, inherited: string, home: string): string {
  return bundle[workflow]?.workspace === 'fresh' ? ownWorkspace(id, home) : inherited;
}

/** A run takes the id of the call that starts it, unless that would not do in a path or beside a child's number. */
export function runIdFor(call: string | undefined): string {
  if (call === undefined) return newId();
  return /^[A-Za-z0-9][\w-]{0,63}$/.test(call) ? call : idFrom(call);
}

export function newStart(
  host: Host,
  id: string,
  bundle: Bundle,
  given: JsonObject,
  cwd: string,
  { name, via }: { name: string; via: string },
): RunStarted {
  const workflow = bundle.length - 1;
  watchSecrets(bundle, host.secrets);
  const { value: inputs, faults } = resolveInputs(
    bundle[workflow]?.inputs ?? {},
    admitData('The inputs', given, host.secrets),
  );
  if (faults) {
    const named = faults.map((fault) => ({ ...fault, path: ['inputs', ...fault.path] }));
    throw new AutonomicError('invalid_input', describeFaults(named), {
      hint: via === 'library' || via === 'mcp' ? undefined : 'Give inputs as --input NAME=VALUE.',
    });
  }
  const workspace = workspaceOf(id, bundle, workflow, cwd, host.home);
  return {
    ...firstFact(host.latestConfig().heart.max_repeats),
    id,
    by: name,
    via,
    bundle: host.secrets.redact(bundle),
    workflow,
    inputs,
    workspace,
    host: placeHere(host),
  };
}

export function triggeredStart(
  host: Host,
  id: string,
  { file, bundle, event }: Firing,
  before: string[],
): RunStarted {
  const via = bundle.at(-1)?.on?.event === undefined ? 'schedule' : 'event';
  return {
    ...newStart(host, id, bundle, {}, ownWorkspace(id, host.home), { name: 'trigger', via }),
    trigger: { event: { ...event, payload: host.secrets.redact(event.payload) }, chain: [...before, file] },
    lockfiles: host.config().immune.osv_scan_enabled ? {} : undefined,
  };
}

/** Always the same for one wait, so that a child is made once however often its parent crashes. */
export function childStart(run: RunState, open: OpenWait, home: string): RunStarted {
  const [{ start }, { ticket, task, wait }] = [run, open];
  const node = task?.node.definition;
  invariant(
    wait.kind === 'child' && node?.kind === 'workflow' && task?.input.kind === 'workflow',
    'a child has a workflow node',
  );
  const { by, via, bundle, ceiling, host } = start;
  const workspace = workspaceOf(wait.run, bundle, node.child, start.workspace, host?.home ?? home);
  const parent = { run: start.id, task: task.id, ticket };
  return {
    ...firstFact(start.max_repeats),
    id: wait.run,
    by,
    via,
    bundle,
    workflow: node.child,
    inputs: task.input.inputs,
    workspace,
    host,
    ceiling,
    // A workspace that it shares is scanned by its parent.
    lockfiles: start.lockfiles && workspace !== start.workspace ? {} : undefined,
    parent,
    outer: payersOf(run, open),
  };
}

/** A fork works in the same folder, where the nodes that it keeps have left their files. */
export function forkStart(
  host: Host,
  id: string,
  original: RunState,
  from: string,
  { name, via }: Caller,
): RunStarted {
  const { bundle, workflow, inputs, workspace, ceiling, trigger } = original.start;
  watchSecrets(bundle, host.secrets);
  return {
    ...firstFact(host.latestConfig().heart.max_repeats),
    id,
    by: name,
    via,
    bundle,
    workflow,
    inputs,
    workspace,
    host: original.start.host,
    ceiling,
    trigger,
    fork: forkOf(original, from),
  };
}
