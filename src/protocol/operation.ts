import * as z from 'zod';
import type { Spender } from './budgets.ts';
import type { ExitCode, Failure } from './errors.ts';
import type { SpanLink } from './metrics.ts';

/** The one definition of an operation. Its command, its `call:` and its reference page derive from this. */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  description: string;
  input: Input;
  output: Output;
  /** `read` changes nothing, so it is safe to repeat. `write` changes our data. `external` reaches beyond it. */
  effect: 'read' | 'write' | 'external';
  /** Never for a workflow's `call:` or a model's tool. */
  operatorOnly?: true;
  /** For the operator and their workflows, and never for a model. */
  notForAgents?: true;
  /** One organ's workflow or surface needs it. It has no command, route, tool or reference entry, and may change. */
  internal?: true;
  /** It calls models on the account of `Caller.payers`, and its output's `usage` counts as its run's. */
  metered?: true;
  /** Called again with the same `CallContext.id`, it has its effect only once. So a call that was lost is repeated. */
  repeatable?: true;
  /** A workflow's node always calls it with the same id, and so is `idempotent` unless it says otherwise. */
  keyed?: true;
  /** It runs in the process that calls it, also while a mesh is up. */
  local?: true;
  /**
   * The output field that lists what is new. Such an operation takes the `following` fields and gives a `cursor`,
   * and its command has `--follow`.
   */
  follows?: string;
  /** A short top-level command, beside `<organ> <verb>`. */
  command?: string;
  /** Its name among the MCP tools that every agent is given. Without one, only `serve-mcp --all` has it. */
  tool?: string;
  /** Input fields that a command line may give without their flag, in order. */
  positional?: readonly string[];
  /** The list field that takes the words after those, as they are. Words after `--` are never flags. */
  rest?: string;
  exitCode?(output: z.output<Output>): ExitCode;
  /** Why this output fails a workflow's node, if it does. */
  failure?(output: z.output<Output>): Failure | undefined;
  /** What a model is given in place of the output, and the ids of the images that go with that over MCP. */
  brief?(output: z.output<Output>): { said: object; images: string[] };
}

/** A schema takes time to build, and a command needs only its own. So one may be given as a function. */
type Deferred<Schema> = Schema | (() => Schema);

export function operation<Input extends z.ZodObject, Output extends z.ZodType>({
  input,
  output,
  ...rest
}: Omit<Operation<Input, Output>, 'input' | 'output'> & {
  input: Deferred<Input>;
  output: Deferred<Output>;
}): Operation<Input, Output> {
  return {
    ...rest,
    get input() {
      if (typeof input === 'function') input = input();
      return input;
    },
    get output() {
      if (typeof output === 'function') output = output();
      return output;
    },
  };
}

/** Verbs that start with one of these words are its subcommands: `brain.mcp_add` is `brain mcp add`. */
export const VERB_GROUPS: Readonly<Record<string, string>> = {
  mcp: 'Upstream MCP servers',
  package: 'Packages of skills, rules and agents',
  registry: 'The packages that have a short name',
};

/** The words of an operation's command that follow its organ's name. */
export function verbsOf(operation: string): [verb: string] | [group: string, verb: string] {
  const verb = operation.slice(operation.indexOf('.') + 1).replaceAll('_', '-');
  const group = Object.keys(VERB_GROUPS).find((word) => verb.startsWith(`${word}-`));
  return group ? [group, verb.slice(group.length + 1)] : [verb];
}

export function isOpenTo(
  { kind }: Pick<Caller, 'kind'>,
  { operatorOnly, notForAgents, internal }: Operation,
): boolean {
  return kind === 'operator' || (!operatorOnly && (kind === 'workflow' || !(notForAgents || internal)));
}

export const following = {
  after: z.string().max(1000).optional().describe('Only what came after this cursor, from an earlier answer'),
  wait_ms: z.int().min(0).max(60_000).default(0).describe('If there is nothing new, wait this long for it'),
};

/** Who makes a call. The surface or organ that makes it fills this in; no input can. */
export interface Caller {
  /**
   * The ceiling. An `operator` may do anything. A `workflow` was written by the operator, but may not
   * decide for them. An `agent` is a model, and gets no more than the configuration allows.
   */
  kind: 'operator' | 'workflow' | 'agent';
  name: string;
  via: 'cli' | 'terminal' | 'library' | 'http' | 'bus' | 'workflow' | 'mcp' | 'hook' | 'slack' | 'console';
  /** The organ that makes the call on its own account. It is the source of an event that the call emits. */
  organ?: string;
  /**
   * Where the caller's relative paths start. For a workflow or an agent, also its workspace, with no exception:
   * an MCP server that was started in no project gives each call the one that `current_working_directory` names.
   */
  cwd: string;
  /** The run on whose behalf the call is made. */
  run?: string;
  /** The lease of the runner that makes the call. A later runner of the same run has a higher one. */
  fence?: number;
  /** Its task, if the operation is `keyed`. */
  node?: string;
  /** Who pays, if the operation is `metered`. */
  payers?: Spender;
  /** In a mesh, the span that the call is made in. */
  span?: SpanLink;
  /** A person saw exactly this input and agreed to it, which answers the guard's `ask`. */
  approved?: boolean;
}

/** An agent that no workflow of the operator's has put to work, such as an editor's, or a run that one started. */
export function isUnvouched({ kind, via }: Caller): boolean {
  return kind === 'agent' && via !== 'workflow';
}

/** A surface names each call, and can abort it. */
export type SurfaceContext = Required<Pick<CallContext, 'caller' | 'signal' | 'id'>>;

export interface CallContext {
  caller: Caller;
  signal?: AbortSignal;
  /** The name of the host that holds the caller's workspace. Default: this one. */
  site?: string;
  /** Names this one call, and stays the same when it is repeated. What it creates may take it as its own id. */
  id?: string;
  /** For a step of a run: when its runner's lease ends, as last heard. From then on, another may have the run. */
  leaseEnd?(): number;
}
