import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configFile, homeFolder } from '../../platform/home.ts';
import { failureOf } from '../../protocol/errors.ts';

const FOLDERS = ['data', 'logs', 'run', 'skills', 'workflows'];

const CONFIG = `# Autonomic works without any of this. After a change, try it with: autonomic doctor
# Write a secret as "env:NAME". It is then read from the environment, and never stored.

# The model that prompt nodes use unless they name another.
# [models.default]
# provider = "anthropic"            # or openai, google, vertex, openai-compatible
# model = "claude-sonnet-4-5"
# api_key = "env:ANTHROPIC_API_KEY"

# A model on this machine, from Ollama or llama.cpp. A node picks it with model: local.
# [models.local]
# provider = "openai-compatible"
# base_url = "http://127.0.0.1:11434/v1"
# model = "qwen3"
# usd_per_million_input = 0
# usd_per_million_output = 0

# What all model calls together may cost. Also: monthly_usd, run_usd, daily_tokens and more.
# [heart]
# daily_usd = 5

# [muscle]
# default_sandbox = "seccomp"       # or none, which isolates nothing
# timeout_secs = 1800               # for a command with no timeout of its own
# memory_mb = 8192                  # for all the processes of a command
# max_processes = 2048
# writable = ["~/.m2/repository"]   # folders that every command may change, besides its workspace
# allow_syscalls = ["debugging"]    # see: autonomic immune profile COMMAND

# The mesh, which autonomic start runs.
# [body]
# start_timeout_secs = 30           # for all organs to be ready
# drain_timeout_secs = 30           # for an organ to finish its work when it is stopped

# [nerves]
# nats_port = 4222                  # the bus, on loopback. Without this, any free port

# [http]
# port = 7420                       # the API of the mesh and of autonomic serve. 0 picks a free port

# Who hears when a run fails or needs a person. For GitHub and Slack, begin with: autonomic enable pr_review
# [mouth.notifications]
# email = "ops@example.com"
#
# [mouth.email]
# host = "smtp.example.com"
# from = "autonomic@example.com"
# user = "autonomic"
# password = "env:SMTP_PASSWORD"

# How chat agents are repaired. An agent's file may set the same keys under "healing".
# [healing]
# approval = true                   # a person approves each repair
# canary = 0.1                      # the share of chats that get it first

# Screenshots, and the model that answers questions about them.
# [eyes]
# allowed_hosts = ["localhost", "127.0.0.1", "fonts.gstatic.com"]   # all that a page may reach
# llava_model = "~/models/MODEL.gguf"                               # or model = "default"

# Where traces, metrics and logs go.
# [telemetry]
# otlp_endpoint = "http://127.0.0.1:4318"

# A rule of your own for the command guard. See what it would have stopped with: autonomic immune backtest
# [immune.rules.no-production]
# match = ["kubectl --context=prod*"]
# verdict = "deny"                  # or ask
`;

const RETENTION = `[heart.retention]
runs_days = 90                      # a run that has ended, with its workspace
payloads_days = 30                  # its large inputs and outputs, and the content of events
`;

/** A home that has a history already is not put under a retention that nobody chose. */
function retentionFor(home: string): string {
  const isNew = readdirSync(join(home, 'data')).length === 0;
  const heading =
    '# How long things are kept. Without these keys, for ever.\n# serve and the mesh clean up each night. See what would go with: autonomic heart gc --dry-run';
  return `\n${heading}\n${isNew ? RETENTION : RETENTION.replace(/^(?=.)/gm, '# ')}`;
}

/** Returns what it made. */
export function initHome(home: string): string[] {
  const folders = FOLDERS.filter((name) => !existsSync(join(home, name)));
  for (const name of folders) homeFolder(home, name);
  const created = folders.map((name) => `${name}/`);
  if (existsSync(configFile(home))) return created;
  try {
    writeFileSync(configFile(home), CONFIG + retentionFor(home), { flag: 'wx', mode: 0o600 });
  } catch (error) {
    // The next init would take what is left of it for the user's own.
    if (failureOf(error).code === 'disk_full') rmSync(configFile(home), { force: true });
    throw error;
  }
  return ['config.toml', ...created];
}
