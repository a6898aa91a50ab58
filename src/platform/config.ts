import { statSync } from 'node:fs';
import { parse } from 'smol-toml';
import { AutonomicError, messageOf, refusal } from '../protocol/errors.ts';
import { canonical, isObject, type JsonObject } from '../protocol/json.ts';
import { type Checked, check } from '../protocol/validation.ts';
import { type Config, configSchema, IDLE_KEYS } from './config-schema.ts';
import { configFile } from './home.ts';
import type { Host } from './host.ts';
import { type Secrets, secretName } from './secrets.ts';
import { readSettings } from './settings-file.ts';

const SECRET_KEY =
  /(_key|_token|_secret|_webhook|\.password)$|^telemetry\.otlp_headers\..*(auth|key|token|team|secret)/i;

function* settings(value: unknown, path: string[] = []): Generator<[string, unknown]> {
  if (!isObject(value)) yield [path.join('.'), value];
  else for (const [key, field] of Object.entries(value)) yield* settings(field, [...path, key]);
}

function merge(under: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const earlier = under[key];
    return [key, isObject(earlier) && isObject(value) ? merge(earlier, value) : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

function parseLine(line: string): JsonObject | undefined {
  try {
    return line.includes('\n') ? undefined : (parse(line) as JsonObject);
  } catch {
    return undefined;
  }
}

/** A value that is not TOML is text, which spares quotes inside the shell's quotes. */
function readSetting(setting: string): JsonObject {
  const [, key, value] = /^([^=#]+)=(.*)$/s.exec(setting) ?? [];
  const table = key && (parseLine(setting) ?? parseLine(`${key}=${JSON.stringify(value)}`));
  if (table) return table;
  // The setting is not quoted, as it may hold a secret.
  throw new AutonomicError('invalid_input', '--set takes KEY=VALUE, such as muscle.timeout_secs=60');
}

/** The keys that `--set` gives, in the shape of the file. */
export function readOverrides(settings: readonly string[]): JsonObject {
  const overrides = settings.map(readSetting).reduce(merge, {});
  if (!isObject(overrides.immune) || !('rules' in overrides.immune)) return overrides;
  throw new AutonomicError('invalid_input', '--set cannot change immune.rules', {
    hint: 'The guard reads its rules from config.toml. To try others, give another --home.',
  });
}

/** A fault that the file alone does not have is the flags'. */
function checkOverridden(written: JsonObject, overrides: JsonObject): Checked<Config> {
  const checked = check(configSchema, merge(written, overrides));
  if (!checked.faults) return checked;
  const inFile = check(configSchema, written).faults?.map(canonical);
  const problems = checked.faults
    .filter((fault) => !inFile?.includes(canonical(fault)))
    .map((fault) => ({ file: '--set', ...fault, path: fault.path.join('.') }));
  if (problems.length > 0) throw refusal('invalid_input', problems);
  return checked;
}

/** A home without a config file has the defaults. Secrets stay as `env:NAME` until they are used. */
export function loadConfig(home: string, secrets: Secrets, overrides: JsonObject = {}): Config {
  const config = readSettings(configFile(home), (written) => checkOverridden(written, overrides));
  for (const [key, value] of settings(config)) {
    if (typeof value !== 'string') continue;
    const name = secretName(value);
    if (name !== undefined) secrets.watch(name);
    else if (SECRET_KEY.test(key)) secrets.hide(value, key);
  }
  return config;
}

/** Reads the file again whenever it has changed. */
export function followConfig(host: () => Host, overrides?: JsonObject): () => Config {
  let [config, readAt]: [Config?, string?] = [];
  return () => {
    const { home, secrets, warn } = host();
    const file = statSync(configFile(home), { throwIfNoEntry: false });
    const stamp = `${file?.ino} ${file?.ctimeMs} ${file?.size}`;
    config ??= host().config();
    if (stamp === readAt) return config;
    readAt = stamp;
    try {
      // An editor may empty or remove the file for a moment as it saves, which must lift no budget.
      if (file?.size) config = loadConfig(home, secrets, overrides);
    } catch (error) {
      warn(`The earlier budgets still hold. ${messageOf(error)}`);
    }
    return config;
  };
}

/** The keys that are set but have no effect in this version. */
export function idleKeys(config: Config | JsonObject): string[] {
  return [...settings(config)].filter((setting) => IDLE_KEYS.test(setting.join('='))).map(([key]) => key);
}
