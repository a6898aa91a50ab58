import { type Command, InvalidArgumentError } from 'commander';
import { idleKeys, loadConfig, readOverrides } from '../../platform/config.ts';
import { findHome } from '../../platform/home.ts';
import { Secrets } from '../../platform/secrets.ts';
import type { Options } from '../../wiring/hosting.ts';
import { inert } from './text.ts';

export type Format = 'text' | 'json' | 'jsonl';

/** What the flags that all commands share ask for. */
export interface Invocation {
  format: Format;
  standalone: boolean;
  options: Options;
}

export function formatOf({ json, jsonl }: { json?: boolean; jsonl?: boolean }): Format {
  return jsonl ? 'jsonl' : json ? 'json' : 'text';
}

export function addSharedFlags(command: Command): Command {
  return command
    .option('--json', 'Print one JSON document, and nothing else')
    .option('--home <dir>', 'The home folder (default: AUTONOMIC_HOME, else ~/.autonomic)', (folder) => {
      // An unset variable in a script must not lead to the real home.
      if (folder === '') throw new InvalidArgumentError('It is empty.');
      return folder;
    })
    .option(
      '--set <key=value>',
      'Override a key of config.toml, as often as needed. Implies --standalone',
      (setting, earlier: string[] = []) => [...earlier, setting],
    )
    .option('--standalone', 'Work in this process, even if a mesh is up');
}

function settingsOf(command: Command | null): string[] {
  return command ? [...settingsOf(command.parent), ...(command.opts().set ?? [])] : [];
}

function warn(message: string): void {
  process.stderr.write(`warning: ${inert(message)}\n`);
}

export function invocationOf(command: Command): Invocation {
  const { home, standalone = false, ...formats } = command.optsWithGlobals();
  const format = formatOf(formats);
  const settings = settingsOf(command);
  if (settings.length === 0) return { format, standalone, options: { home, warn } };

  const overrides = readOverrides(settings);
  // Checked now, since a command that never reads the config would let a misspelt key pass.
  loadConfig(findHome(home), new Secrets({}), overrides);
  for (const key of idleKeys(overrides)) warn(`${key} has no effect in this version`);
  return { format, standalone: true, options: { home, overrides, warn } };
}
