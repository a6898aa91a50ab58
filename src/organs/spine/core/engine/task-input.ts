import { SECRET_REFERENCE } from '../../../../protocol/credentials.ts';
import { AutonomicError } from '../../../../protocol/errors.ts';
import { isObject, type Json, type JsonObject } from '../../../../protocol/json.ts';
import { describeFaults } from '../../../../protocol/validation.ts';
import { resolveInputs } from '../definition/inputs.ts';
import type { NodeOf } from '../definition/types.ts';
import type { Scope } from '../expressions.ts';
import { isTemplate, render, renderText } from '../templates.ts';
import type { Shell, TaskInput, Variables } from './entries.ts';
import { type NodeState, nodeOf, prospect, type RunState } from './state.ts';

/** What expressions see: those of the run as a whole, or those of a node's task at `index`. */
export function scopeOf(run: RunState, own?: NodeState, index = 0): Scope {
  const { id, inputs, workspace, trigger } = run.start;
  return {
    inputs,
    event: trigger ? trigger.event.payload : {},
    run() {
      const status = run.unsettled.main > 0 ? 'running' : prospect(run);
      return {
        id,
        name: run.workflow.name,
        status,
        workspace,
        started_at: new Date(run.startedAt).toISOString(),
      };
    },
    item: own?.items?.[index],
    index,
    round: index + 1,
    node(name) {
      const node = nodeOf(run, name);
      // A node that repeats sees its own latest round.
      const {
        status = 'pending',
        output = null,
        error = null,
      } = (node === own ? node.tasks.findLast((task) => task.status) : node) ?? {};
      return { status, output, error };
    },
  };
}

/** Only what the file itself says can name a secret: a value that merely reads `env:NAME` stays text. */
function variables(written: Record<string, string | number | boolean> | undefined, scope: Scope): Variables {
  const result: Variables = { values: {}, secrets: {} };
  for (const [name, value] of Object.entries(written ?? {})) {
    const text = String(value);
    if (SECRET_REFERENCE.test(text)) result.secrets[name] = text;
    else result.values[name] = renderText(text, scope);
  }
  return result;
}

/** Data may name the hosts, if the file says so, but never open the whole network. */
function hostsIn(template: string, scope: Scope): string[] {
  const hosts = render(template, scope);
  if (Array.isArray(hosts) && hosts.every((host) => typeof host === 'string')) return hosts;
  throw new AutonomicError(
    'expression',
    `network: must give a list of hosts, but gave ${JSON.stringify(hosts).slice(0, 60)}`,
  );
}

function shellOf(node: NodeOf<'run'> | NodeOf<'prompt'>, scope: Scope): Shell {
  const { cwd, workspace, readable, sandbox, network } = node;
  // A folder elsewhere is writable only because the file names it. Data cannot move the boundary through cwd.
  const elsewhere =
    cwd !== undefined && !isTemplate(cwd) && /^(\/|~|\.\.(\/|$))/.test(cwd) && workspace === undefined;
  return {
    env: variables(node.env, scope),
    cwd: elsewhere || cwd === undefined ? undefined : renderText(cwd, scope),
    workspace: elsewhere ? cwd : workspace && renderText(workspace, scope),
    readable: readable?.map((folder) => renderText(folder, scope)),
    sandbox,
    network: typeof network === 'string' ? hostsIn(network, scope) : network,
  };
}

/** A value at the very start is the base of the URL. Any other is one component, and cannot reshape it. */
function quoteForUrl(value: string, before: string): string {
  if (before === '') return value;
  if (/^\.\.?$/.test(value) && !before.includes('?'))
    throw new AutonomicError('expression', `"${value}" cannot be part of a URL's path`);
  return encodeURIComponent(value);
}

function fields(written: Json | undefined, scope: Scope): JsonObject {
  const value = render(written ?? {}, scope);
  if (isObject(value)) return value;
  throw new AutonomicError(
    'expression',
    `with: must give a map of keys, but gave ${JSON.stringify(value).slice(0, 60)}`,
  );
}

/** Fills in a node's expressions for its task at `index`. Throws if one cannot be evaluated. */
export function taskInput(run: RunState, state: NodeState, index: number): TaskInput {
  const node = state.definition;
  const scope = scopeOf(run, state, index);
  switch (node.kind) {
    case 'run':
      return { kind: 'run', command: node.run, ...shellOf(node, scope) };
    case 'call':
      return { kind: 'call', name: node.call, input: render(node.with ?? {}, scope) };
    case 'http': {
      const { method = 'GET', url, headers, body } = node.http;
      return {
        kind: 'http',
        method,
        url: renderText(url, scope, quoteForUrl),
        headers: variables(headers, scope),
        body: body === undefined ? undefined : render(body, scope),
      };
    }
    case 'prompt':
      return {
        kind: 'prompt',
        model: renderText(node.model, scope),
        system: node.system && renderText(node.system, scope),
        prompt: renderText(node.prompt, scope),
        ...(node.context?.query && { query: renderText(node.context.query, scope) }),
        shell: shellOf(node, scope),
      };
    case 'gate':
      return { kind: 'gate', if: node.if };
    case 'approval':
      return { kind: 'approval', message: renderText(node.message ?? `Approve ${node.id}?`, scope) };
    case 'event':
      return { kind: 'event', emit: node.emit, payload: fields(node.with, scope), wait: node.wait };
    case 'workflow': {
      const { value: inputs, faults } = resolveInputs(
        run.start.bundle[node.child]?.inputs ?? {},
        fields(node.with, scope),
      );
      if (faults)
        throw new AutonomicError(
          'expression',
          `The inputs for ${node.uses} do not fit: ${describeFaults(faults)}`,
        );
      return { kind: 'workflow', inputs };
    }
  }
}
