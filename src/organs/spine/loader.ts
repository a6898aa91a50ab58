import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, parse, relative, resolve } from 'node:path';
import { packageFile, readText } from '../../platform/files.ts';
import { expandTilde } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { readServer, serverFile } from '../../platform/upstream-servers.ts';
import { AutonomicError, failureOf, messageOf, type Problem, refusal } from '../../protocol/errors.ts';
import type { Functions } from '../../protocol/functions.ts';
import { isObject, type JsonObject } from '../../protocol/json.ts';
import type { Source } from '../../protocol/source.ts';
import { check, type Fault, problemIn } from '../../protocol/validation.ts';
import { LIMITS, trigger } from '../../protocol/workflow.ts';
import type { Surroundings } from './core/definition/nodes.ts';
import type { Bundle, Workflow } from './core/definition/types.ts';
import type { ToolsOf } from './core/definition/upstream.ts';
import { checkWorkflow } from './core/definition/workflow.ts';

const MOST_PROBLEMS = 200;
const MOST_REMEMBERED = 64;

interface Place extends Pick<Host, 'home' | 'functions'> {
  /** Is told of each path before it is looked at, whether or not a file is there. */
  onPath?(path: string): void;
  /** Is given the real path of each file before it is read, and throws to refuse it. */
  admit?(file: string): void;
  /** Finds more faults in each workflow that has none of its own. */
  restrict?(workflow: Workflow): Fault[];
}

/** Objects that were checked, by their JSON text. Whether one passes depends on which functions there are. */
const remembered = new WeakMap<Functions, Map<string, Promise<Bundle>>>();

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** A path, or else the name of a workflow in the home folder, or else of a built-in one. */
function findFile(reference: string, folder: string, { home, onPath }: Place): string {
  const path = resolve(folder, expandTilde(reference));
  const named = /^[\w-]+$/.test(reference)
    ? [join(home, 'workflows'), packageFile('workflows')].flatMap((place) =>
        ['yaml', 'yml', 'json'].map((ending) => join(place, `${reference}.${ending}`)),
      )
    : [];
  const found = [path, ...named].find((candidate) => {
    onPath?.(candidate);
    return isFile(candidate);
  });
  if (found) return realpathSync(found);
  throw new AutonomicError(
    'not_found',
    `There is no workflow file ${path}${named.length > 0 ? `, and no workflow named ${reference}` : ''}`,
  );
}

function textOf(definition: JsonObject, file: string): string {
  try {
    return JSON.stringify(definition) ?? 'null';
  } catch (error) {
    throw refusal('invalid_workflow', [{ file, message: `not JSON: ${messageOf(error)}` }]);
  }
}

function usesIn({ value }: Source): string[] {
  const sections = isObject(value) ? [value.nodes, value.finally].filter(isObject) : [];
  return sections
    .flatMap(Object.values)
    .flatMap((node) => (isObject(node) && typeof node.uses === 'string' ? [node.uses] : []));
}

async function scheduleFaults({ value }: Source): Promise<Fault[]> {
  const on = isObject(value) && value.on !== undefined ? check(trigger, value.on).value : undefined;
  return on?.schedule === undefined ? [] : (await import('../../platform/schedules.ts')).checkSchedule(on);
}

function upstreamTools({ home, onPath }: Place): ToolsOf {
  const known = new Map<string, ReturnType<ToolsOf>>();
  const read: ToolsOf = (server) => {
    onPath?.(serverFile(home, server));
    try {
      const hint = `Run: agent-brain mcp sync ${server}`;
      return (
        readServer(home, server).synced?.tools ?? {
          message: `the tools of ${server} are not known yet`,
          hint,
        }
      );
    } catch (error) {
      const { message, hint } = failureOf(error);
      return { message, hint };
    }
  };
  return (server) => {
    const tools = known.get(server) ?? read(server);
    known.set(server, tools);
    return tools;
  };
}

async function assemble(given: string | Source, cwd: string, host: Place): Promise<Bundle> {
  type Child = ReturnType<Surroundings['child']>;
  const bundle: Workflow[] = [];
  const loaded = new Map<string, Child>();
  let problems: Problem[] = [];

  async function add(source: Source, file: string | undefined, ancestors: readonly string[]): Promise<Child> {
    const children = new Map<string, Child>();
    for (const uses of new Set(usesIn(source))) {
      try {
        children.set(uses, await addFile(findFile(uses, file ? dirname(file) : cwd, host), ancestors));
      } catch (error) {
        children.set(uses, failureOf(error));
      }
    }
    const surroundings = {
      functions: [...host.functions.keys()],
      toolsOf: upstreamTools(host),
      child: (uses: string) => children.get(uses),
    };
    const checked =
      source.value === undefined
        ? undefined
        : checkWorkflow(source.value, parse(source.file).name, surroundings);
    const own = checked?.value ? host.restrict?.(checked.value) : checked?.faults;
    const faults = [...(own ?? []), ...(await scheduleFaults(source))].slice(0, MOST_PROBLEMS);
    const located = faults.map((fault) => problemIn(source, fault));
    problems = problems.concat(
      [...source.problems, ...located].sort((a, b) => (a.line ?? 0) - (b.line ?? 0)),
    );
    if (!checked?.value) return undefined;
    const workflow = { ...checked.value, file };
    return { workflow, index: bundle.push(workflow) - 1 };
  }

  async function addFile(file: string, ancestors: readonly string[]): Promise<Child> {
    const shown = relative(cwd, file).startsWith('..') ? file : relative(cwd, file);
    if (ancestors.includes(file))
      return { message: `cycle: ${shown} ends up using itself`, hint: 'For a loop, use repeat:.' };
    if (ancestors.length > LIMITS.childDepth)
      return { message: `child workflows nest more than ${LIMITS.childDepth} deep` };
    if (!loaded.has(file)) {
      host.admit?.(file);
      const { parseSource } = await import('../../protocol/source.ts');
      loaded.set(
        file,
        await add(parseSource(readText(file, LIMITS.fileBytes), shown), file, [...ancestors, file]),
      );
    }
    return loaded.get(file);
  }

  if (typeof given === 'string') await addFile(findFile(given, cwd, host), []);
  else await add(given, undefined, []);
  if (problems.length > 0) throw refusal('invalid_workflow', problems.slice(0, MOST_PROBLEMS));
  return bundle;
}

/** A program runs one object many times, and checking it costs as much as running it. So runs share its bundle. */
async function loadObject(definition: JsonObject, cwd: string, host: Place): Promise<Bundle> {
  const file = typeof definition.name === 'string' ? definition.name : 'workflow';
  const text = textOf(definition, file);
  const known = remembered.get(host.functions) ?? new Map<string, Promise<Bundle>>();
  remembered.set(host.functions, known);
  let bundle = known.get(text);
  if (bundle) return bundle;

  const source: Source = { file, value: JSON.parse(text), problems: [], locate: () => ({}) };
  bundle = assemble(source, cwd, host);
  // The files of child workflows, and the tools of upstream servers, may change from one run to the next.
  if (usesIn(source).length > 0 || text.includes('"mcp.')) return bundle;
  if (known.size >= MOST_REMEMBERED) known.clear();
  known.set(text, bundle);
  return bundle;
}

/** As `loadBundle`, for a workflow that is in no file. */
export async function loadText(text: string, cwd: string, host: Place): Promise<Bundle> {
  const { parseSource } = await import('../../protocol/source.ts');
  return assemble(parseSource(text, 'workflow'), cwd, host);
}

/** Reads a workflow and all that it uses, or throws with every problem in any of them. The workflow comes last. */
export function loadBundle(given: string | JsonObject, cwd: string, host: Place): Promise<Bundle> {
  return typeof given === 'string' ? assemble(given, cwd, host) : loadObject(given, cwd, host);
}
