import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { errorCode, manifest } from '../../platform/files.ts';
import {
  type OperationName,
  ORGAN_NAMES,
  ORGANS,
  type OrganName,
  operations,
  organOf,
  publicOperations,
} from '../../protocol/catalog.ts';
import { AutonomicError, EXIT } from '../../protocol/errors.ts';
import type { JsonObject } from '../../protocol/json.ts';
import { following, type Operation, VERB_GROUPS, verbsOf } from '../../protocol/operation.ts';
import { EDITORS } from '../hooks/editors.ts';
import { execute, reportError, STARTS_ORGANS } from './execute.ts';
import { flagsOf } from './flags.ts';
import { addSharedFlags, formatOf, invocationOf } from './invocation.ts';

/** These two are there to run and connect the others, and have nothing to serve alone. */
const NEVER_ALONE: readonly OrganName[] = ['body', 'nerves'];

function addFlags(command: Command): Command {
  return addSharedFlags(command).option(
    '--jsonl',
    'Read one input from each line of stdin, and print one result on each line',
  );
}

function readPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

function addPort(command: Command, organ?: OrganName): Command {
  const key = organ ? `[${organ}.server] port, else [http] port` : '[http] port';
  return command.option('--port <n>', `The port, or 0 for a free one (default: ${key})`, readPort);
}

function bindServe(command: Command, organ?: OrganName): void {
  addSharedFlags(addPort(command, organ)).action(async ({ port }) => {
    await (await import('./serve.ts')).serve({ organ, port }, invocationOf(command));
  });
}

function bindUi(command: Command): void {
  addSharedFlags(addPort(command.option('--no-open', 'Only print the link'))).action(async (flags) => {
    await (await import('./ui.ts')).ui(flags, invocationOf(command));
  });
}

/** Both speak MCP over stdio, unless `--http` or a port asks for HTTP. */
function bindServeMcp(command: Command, organ?: 'brain'): void {
  if (organ) command.option('--organs', "Offer the other organs' tools too, as serve-mcp does");
  command.option('--all', 'Offer every operation that an agent may call');
  command.option('--http', organ ? "Serve brain's operations over HTTP instead" : 'Speak Streamable HTTP');
  addSharedFlags(addPort(command, organ)).action(async ({ all, organs, http, port }) => {
    const offer = all ? 'all' : organ && !organs ? 'brain' : 'organs';
    const invocation = invocationOf(command);
    if (!http && port === undefined)
      await (await import('../mcp/stdio.ts')).serveOverStdio(offer, organ !== undefined, invocation);
    else
      await (await import('./serve.ts')).serve(
        { organ, port, mcpOnly: organ ? undefined : offer },
        invocation,
      );
  });
}

/** Gives a command its operation's input fields, as flags and as arguments. */
function bind(command: Command, name: OperationName, operation: Operation): void {
  const flags = flagsOf(operation);
  const positional = (operation.positional ?? []).flatMap((field) =>
    flags.filter((flag) => flag.field === field),
  );
  const usage = positional.map(({ field, required }) => (required ? `<${field}>` : `[${field}]`)).join(' ');
  // Optional to the parser, since a flag or a line of stdin may give them instead.
  for (const { field, description } of positional) command.argument(`[${field}]`, description);
  const rest = flags.find(({ field }) => field === operation.rest);
  if (rest) command.argument(`[${rest.field}...]`, rest.description);
  for (const flag of flags) {
    // An argument needs no flag in the help, unless repeating the flag is the way to give several fields.
    const isHidden =
      (positional.includes(flag) && !flag.isMap) ||
      flag === rest ||
      (operation.follows && flag.field in following);
    for (const option of flag.options) command.addOption(isHidden ? option.hideHelp() : option);
  }
  if (operation.follows) {
    const description = 'Keep printing what is new. With --json, one item on each line';
    command.addOption(new Option('-f, --follow', description).conflicts('jsonl'));
  }

  addFlags(command.usage(`${usage} [options]${rest ? ` [-- <${rest.field}...>]` : ''}`.trim()));
  if (STARTS_ORGANS.includes(name)) command.options.find(({ long }) => long === '--set')?.hideHelp();

  command.action(async () => {
    const given = command.optsWithGlobals();
    const input: JsonObject = {};
    for (const flag of flags) {
      const value = flag.options
        .map((option) => given[option.attributeName()])
        .find((each) => each !== undefined);
      const argument = command.args[positional.indexOf(flag)];
      if (value !== undefined || argument !== undefined)
        input[flag.field] = argument === undefined ? value : flag.read(argument, value);
      else if (flag.required && !given.jsonl) command.error(`missing ${flag.field}`);
    }
    if (rest && command.args.length > positional.length)
      input[rest.field] = command.args.slice(positional.length);
    process.exitCode = await execute(name, input, invocationOf(command), given.follow);
  });
}

/** Every command but `hook` and the servers is derived from an operation. Only one that the words name is worked out in full. */
export function buildProgram(words: readonly string[], onError: (command: Command) => void): Command {
  const { version, description } = manifest();
  const program = addFlags(
    new Command('autonomic').description(description).version(version).enablePositionalOptions(),
  );
  program
    .configureOutput({ outputError: () => {} })
    .configureHelp({ subcommandTerm: (command) => command.name() });

  function add(parent: Command, word: string, summary: string): Command {
    const command = parent.command(word).description(summary);
    return command.exitOverride((error) => {
      onError(command);
      throw error;
    });
  }
  function subgroup(parent: Command, word: string): Command {
    const added = parent.commands.find((command) => command.name() === word);
    return added ?? add(parent, word, VERB_GROUPS[word] ?? '');
  }
  function addOperation(parent: Command, word: string, name: string, operation: Operation): void {
    const command = add(parent, word, operation.description);
    if (words.includes(word)) bind(command, name as OperationName, operation);
  }

  program.exitOverride();
  for (const [name, operation] of operations)
    if (operation.command) addOperation(program, operation.command, name, operation);
  bindServe(add(program, 'serve', 'Stay up as one process, with the HTTP API, triggers and timers'));
  bindUi(add(program, 'ui', 'Open the Ops Center in a browser, signed in'));
  bindServeMcp(add(program, 'serve-mcp', "Offer the organs' tools to an agent, by MCP over stdio"));
  add(program, 'hook', "Answer an editor's hook: its JSON on stdin, the answer on stdout")
    .argument('<host>', [...EDITORS.keys()].join(', '))
    .action(async (host: string) => {
      const { home, set } = program.opts();
      if (home || set) program.error('hook takes neither --home nor --set. It reads AUTONOMIC_HOME');
      process.exitCode = await (await import('../hooks/hook.ts')).hook(host);
    });
  program.command('supervised <organ>', { hidden: true }).action(async (organ: OrganName) => {
    await (await import('../supervised/background.ts')).runSupervised(organ);
  });
  program.command('shared-brain', { hidden: true }).action(async () => {
    await (await import('../mcp/shared/process.ts')).runShared();
  });
  program.commandsGroup('Organs, each with all its operations:');
  for (const organ of ORGAN_NAMES) {
    const group = add(program, organ, ORGANS[organ].summary);
    if (words.includes(organ)) addFlags(group.version(version));
    for (const [name, operation] of publicOperations) {
      if (organOf(name) !== organ) continue;
      const [first, second] = verbsOf(name);
      addOperation(second ? subgroup(group, first) : group, second ?? first, name, operation);
    }
    if (organ === 'brain')
      bindServeMcp(add(group, 'serve', "Offer brain's tools to an editor, by MCP over stdio"), organ);
    else if (!NEVER_ALONE.includes(organ) && !operations.has(`${organ}.serve`))
      bindServe(add(group, 'serve', "Serve only this organ's operations over HTTP, with no bus"), organ);
  }
  return program;
}

export async function main(words: readonly string[]): Promise<void> {
  // A reader such as `head` may leave early, which is no reason to abandon a run.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => {
      if (errorCode(error) !== 'EPIPE' && errorCode(error) !== 'EIO') throw error;
    });
  }
  let hint = 'See: autonomic --help';
  try {
    const program = buildProgram(words, (command) => {
      const path = [command.parent?.parent, command.parent, command]
        .flatMap((part) => part?.name() ?? [])
        .join(' ');
      hint = `Usage: ${path} ${command.usage()}\nSee: ${path} --help`;
    });
    await program.parseAsync(words.length > 0 ? words : ['--help'], { from: 'user' });
  } catch (error) {
    const ours = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
    const format = formatOf({ json: ours.includes('--json'), jsonl: ours.includes('--jsonl') });
    if (!(error instanceof CommanderError)) process.exitCode = reportError(error, format);
    else if (error.code === 'commander.help' && format === 'text')
      process.exitCode = error.exitCode && EXIT.invalid;
    else if (error.exitCode !== 0) {
      const message =
        error.code === 'commander.help'
          ? 'missing command'
          : error.message.replace(/^error: /, '').replace('\n', ' ');
      process.exitCode = reportError(new AutonomicError('invalid_input', message, { hint }), format);
    }
  }
}
