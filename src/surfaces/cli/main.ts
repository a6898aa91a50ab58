import { readFileSync } from 'node:fs';
import { Command, CommanderError, Option } from 'commander';
import { errorCode, packageFile } from '../../platform/files.ts';
import { type OperationName, ORGANS, operations } from '../../protocol/catalog.ts';
import { AutonomicError, EXIT } from '../../protocol/errors.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { Operation } from '../../protocol/operation.ts';
import { EDITORS } from '../hooks/editors.ts';
import { execute, type Format, reportError } from './execute.ts';
import { flagsOf } from './flags.ts';

function formatOf({ json, jsonl }: { json?: boolean; jsonl?: boolean }): Format {
  return jsonl ? 'jsonl' : json ? 'json' : 'text';
}

function addFormats(command: Command): Command {
  return command
    .option('--json', 'Print one JSON document, and nothing else')
    .addOption(
      new Option('--jsonl', 'Read one input from each line of stdin, and print one result on each line'),
    );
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
  for (const flag of flags)
    for (const option of flag.options)
      command.addOption(positional.includes(flag) ? option.hideHelp() : option);

  addFormats(command.usage(`${usage} [options]`.trim())).action(async () => {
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
    process.exitCode = await execute(name, input, formatOf(given));
  });
}

/** Every command but `hook` is derived from an operation. Only one that the words name is worked out in full. */
function buildProgram(words: readonly string[], onError: (command: Command) => void): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
  const program = addFormats(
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
  function addOperation(parent: Command, word: string, name: string, operation: Operation): void {
    const command = add(parent, word, operation.description);
    if (words.includes(word)) bind(command, name as OperationName, operation);
  }

  program.exitOverride();
  for (const [name, operation] of operations)
    if (operation.command) addOperation(program, operation.command, name, operation);
  add(program, 'hook', "Guard an editor's shell tool: its JSON on stdin, the answer on stdout")
    .argument('<host>', [...EDITORS.keys()].join(', '))
    .action(async (host: string) => {
      process.exitCode = (await import('../hooks/hook.ts')).hook(host);
    });
  program.commandsGroup('Organs, each with all its operations:');
  for (const [organ, { summary }] of Object.entries(ORGANS)) {
    const group = add(program, organ, summary);
    for (const [name, operation] of operations) {
      if (name.startsWith(`${organ}.`))
        addOperation(group, name.slice(organ.length + 1).replaceAll('_', '-'), name, operation);
    }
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
    const format = formatOf({ json: words.includes('--json'), jsonl: words.includes('--jsonl') });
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
