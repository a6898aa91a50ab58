import * as z from 'zod';
import { operations, publicOperations } from '../../../../protocol/catalog.ts';
import { isObject, type Json, type JsonObject } from '../../../../protocol/json.ts';
import type { Operation } from '../../../../protocol/operation.ts';
import { suggest } from '../../../../protocol/suggest.ts';
import { type UpstreamTool, upstreamToolOf } from '../../../../protocol/upstream.ts';
import { check, type Fault, type Path } from '../../../../protocol/validation.ts';
import { type NodeKind, nodeId, nodeSchemas } from '../../../../protocol/workflow.ts';
import { checkInputNames } from './inputs.ts';
import type { Draft } from './links.ts';
import { isWhole } from './references.ts';
import type { NodeDefinition, Tool, Workflow, Written } from './types.ts';
import { exposedName, findTool, type ToolsOf } from './upstream.ts';

/** What a workflow may refer to outside itself. */
export interface Surroundings {
  functions: readonly string[];
  toolsOf: ToolsOf;
  /** The child that `uses` names, and its place in the bundle. If it is faulty, it reports that itself. */
  child(uses: string): { index: number; workflow: Workflow } | { message: string; hint?: string } | undefined;
}

type Report = (path: Path, message: string, hint?: string) => void;
type Parsed = { [Kind in NodeKind]: Written<Kind> & { kind: Kind } }[NodeKind];

const TYPES = ['tool', 'prompt', 'gate', 'approval', 'event', 'workflow'];
const TOOL_KEYS = ['run', 'call', 'http'] as const;
const MODEL_RETRY = { max: 3, backoff: 1000, max_backoff: 60_000 };

const SHELL: Omit<Tool, 'name' | 'idempotent'> = {
  description: 'Run a bash command in the workspace. Gives its exit code and what it printed.',
  input: { type: 'object', required: ['command'], properties: { command: { type: 'string' } } },
};

function kindOf(raw: JsonObject, report: Report): NodeKind | undefined {
  const { type } = raw;
  if (typeof type !== 'string' || !TYPES.includes(type)) {
    const message = type === undefined ? 'is required' : `unknown type ${JSON.stringify(type)}`;
    return void report(['type'], message, suggest(typeof type === 'string' ? type : '', TYPES));
  }
  if (type !== 'tool') return type as NodeKind;
  const [key, second] = TOOL_KEYS.filter((candidate) => candidate in raw);
  if (key && !second) return key;
  report(second ? [second] : [], 'a tool node has exactly one of run, call and http');
  const known = [...new Set(TOOL_KEYS.flatMap((kind) => Object.keys(nodeSchemas[kind].shape)))];
  for (const name of Object.keys(raw))
    if (!known.includes(name)) report([name], 'unknown key', suggest(name, known));
  return undefined;
}

/** A program's function keeps its name, also when a later version brings an operation that has it too. */
function operationNamed(name: string, { functions }: Surroundings): Operation | undefined {
  return functions.includes(name) ? undefined : operations.get(name);
}

function isSafeToRepeat(operation: Operation | undefined): boolean {
  return operation?.effect === 'read' || operation?.keyed === true;
}

/** Gives the definition of an upstream tool. */
function checkCallable(
  name: string,
  path: Path,
  { functions, toolsOf }: Surroundings,
  report: Report,
): UpstreamTool | undefined {
  if (functions.includes(name)) return undefined;
  if (operations.get(name)?.operatorOnly)
    report(path, `${name} is for the operator alone, never for a workflow`);
  if (operations.has(name)) return undefined;
  const upstream = upstreamToolOf(name);
  const found = upstream && findTool(upstream, toolsOf);
  if (found) return 'message' in found ? void report(path, found.message, found.hint) : found;
  const callable = [...publicOperations]
    .filter(([, operation]) => !operation.operatorOnly)
    .map(([known]) => known);
  return void report(
    path,
    `no operation or registered function is named "${name}"`,
    suggest(name, [...functions, ...callable]),
  );
}

function checkOperationInput(
  name: string,
  operation: Operation | undefined,
  given: Json,
  report: Report,
): void {
  const shape: Record<string, z.ZodType> | undefined = operation?.input.shape;
  if (!shape || !isObject(given)) return;
  for (const key of Object.keys(given)) {
    if (!Object.hasOwn(shape, key))
      report(['with', key], `${name} has no such input`, suggest(key, Object.keys(shape)));
  }
  for (const [key, field] of Object.entries(shape)) {
    if (!(key in given) && !field.safeParse(undefined).success)
      report(['with', key], `${name} requires this input`);
  }
}

function resolveTools(node: Written<'prompt'>, surroundings: Surroundings, report: Report): Tool[] {
  const names = new Set<string>();
  return (node.tools ?? []).map(({ call, description, input, idempotent }, index): Tool => {
    const upstream = surroundings.functions.includes(call) ? undefined : upstreamToolOf(call);
    // Providers take only these characters in a tool's name.
    const name = upstream ? exposedName(upstream) : call.replace(/[^\w-]/g, '_').slice(0, 64);
    if (names.has(name)) report(['tools', index], `the tool ${name} is listed twice`);
    names.add(name);
    if (call === 'shell' || call === 'muscle.exec') {
      return {
        ...SHELL,
        name,
        description: description ?? SHELL.description,
        idempotent: idempotent ?? false,
      };
    }
    const offered = checkCallable(call, ['tools', index], surroundings, report);
    const operation = operationNamed(call, surroundings);
    return {
      name,
      call,
      description: description ?? operation?.description ?? (offered?.description || call),
      input:
        input ??
        offered?.schema ??
        (operation ? (z.toJSONSchema(operation.input, { io: 'input' }) as JsonObject) : { type: 'object' }),
      idempotent: idempotent ?? isSafeToRepeat(operation),
    };
  });
}

function resolveChild(node: Written<'workflow'>, surroundings: Surroundings, report: Report): number {
  const child = surroundings.child(node.uses);
  if (child && 'message' in child) report(['uses'], child.message, child.hint);
  if (!child || 'message' in child) return -1;
  const given = node.with ?? {};
  const faults = isObject(given) ? checkInputNames(child.workflow.inputs ?? {}, Object.keys(given)) : [];
  for (const { path, message, hint } of faults) report(['with', ...path], message, hint);
  return child.index;
}

/** The rules that a schema cannot state, and the defaults that depend on more than one key. */
function resolve(node: Parsed, surroundings: Surroundings, report: Report): object {
  if (node.for_each && node.repeat)
    report(['repeat'], 'a node has for_each or repeat, not both', 'Put one in a child workflow.');
  if (typeof node.for_each?.items === 'string' && !isWhole(node.for_each.items)) {
    report(['for_each'], 'must be a list, or one ${{ }} that gives a list');
  }
  switch (node.kind) {
    case 'run':
      return { idempotent: node.idempotent ?? false };
    case 'call': {
      const operation = operationNamed(node.call, surroundings);
      checkCallable(node.call, ['call'], surroundings, report);
      checkOperationInput(node.call, operation, node.with ?? {}, report);
      return { idempotent: node.idempotent ?? isSafeToRepeat(operation) };
    }
    case 'http': {
      const method = node.http.method?.toUpperCase() ?? (node.http.body === undefined ? 'GET' : 'POST');
      const reads = method === 'GET' || method === 'HEAD';
      if (reads && node.http.body !== undefined) report(['http', 'body'], `a ${method} request has no body`);
      return { http: { ...node.http, method }, idempotent: node.idempotent ?? reads };
    }
    case 'prompt':
      return {
        idempotent: node.idempotent ?? true,
        retry: node.retry ?? MODEL_RETRY,
        tools: resolveTools(node, surroundings, report),
      };
    case 'event':
      if (!node.emit && !node.wait) report([], 'an event node has emit, wait or both');
      if (!node.emit && node.with) report(['with'], 'is the payload of emit, which this node lacks');
      if (!node.wait && node.match) report(['match'], 'applies to wait, which this node lacks');
      return {};
    case 'workflow':
      return { child: resolveChild(node, surroundings, report) };
    default:
      return {};
  }
}

/** Adds the node's faults to `faults`. What it returns counts only if the whole workflow has none. */
export function checkNode(
  draft: Draft,
  needs: string[],
  surroundings: Surroundings,
  faults: Fault[],
): NodeDefinition | undefined {
  const { id, raw, final } = draft;
  const report: Report = (path, message, hint) =>
    void faults.push({ path: [...draft.path, ...path], message, hint });
  faults.push(...(check(nodeId, id, draft.path).faults ?? []));
  if (!isObject(raw)) return void report([], 'must be a map of keys, starting with type:');
  const kind = kindOf(raw, report);
  if (!kind) return undefined;

  const checked = check(nodeSchemas[kind], raw, draft.path);
  if (checked.faults) return void faults.push(...checked.faults);
  const node = { ...checked.value, kind } as Parsed;
  return {
    id,
    ...node,
    needs,
    ...(final && { final }),
    ...resolve(node, surroundings, report),
  } as NodeDefinition;
}
