import * as z from 'zod';
import { capKeys } from '../protocol/budgets.ts';
import { healingSettings } from '../protocol/chat-agents.ts';
import { workerName } from '../protocol/cluster.ts';
import { TIERS, thresholdSettings } from '../protocol/homeostasis.ts';
import { LOOPBACK } from '../protocol/hosts.ts';
import { policySettings } from '../protocol/immune.ts';
import { SIGNALS } from '../protocol/metrics.ts';
import { microvmSettings } from '../protocol/microvm.ts';
import { mouthSettings } from '../protocol/mouth.ts';
import { allowedHost, type SandboxKind, sandboxKind } from '../protocol/muscle.ts';
import { scanSettings } from '../protocol/scan.ts';
import { syscallGroup } from '../protocol/seccomp.ts';
import { days } from '../protocol/upkeep.ts';

const text = z.string().optional();
const flag = z.boolean().optional();
const count = z.int().positive();
const port = z.int().min(0).max(65_535).optional();
const hostName = z
  .string()
  .regex(/^([\w.-]+|\[[\da-f:]+\])$/i, 'must be a name with no scheme or port, such as agents.example.com');
const webAddress = z.url({ protocol: /^https?$/, error: 'must start with http:// or https://' });
const usd = z.number().nonnegative().optional();

function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  return z.strictObject(shape).prefault({} as never);
}

const server = z.strictObject({ port }).optional();

const capsByName = z.record(z.string(), z.strictObject(capKeys)).default({});

const model = z
  .strictObject({
    provider: z.enum(['openai-compatible', 'anthropic', 'openai', 'google', 'vertex']),
    model: z.string().min(1),
    base_url: z.url({ protocol: /^(https?|env)$/, error: 'must start with http:// or https://' }).optional(),
    api_key: text,
    project: text,
    location: text,
    json_schema: flag,
    fallback: text,
    tier: z.enum(TIERS).optional(),
    context_window: count.optional(),
    usd_per_million_input: usd,
    usd_per_million_output: usd,
    usd_per_million_cache_read: usd,
    usd_per_million_cache_write: usd,
  })
  .refine(
    (entry) => entry.provider !== 'openai-compatible' || entry.base_url !== undefined,
    'an openai-compatible model needs a base_url',
  )
  .refine(
    (entry) =>
      ('usd_per_million_input' in entry && 'usd_per_million_output' in entry) ||
      !Object.keys(entry).some((key) => key.startsWith('usd_')),
    'a price needs both usd_per_million_input and usd_per_million_output',
  );
export type ModelConfig = z.output<typeof model>;

const models = z.record(z.string(), model).superRefine((all, context) => {
  for (const [name, { fallback }] of Object.entries(all)) {
    if (fallback === undefined || (fallback !== name && Object.hasOwn(all, fallback))) continue;
    context.addIssue({
      code: 'custom',
      path: [name, 'fallback'],
      message: 'must name another [models.*] entry',
    });
  }
});

const tables = z.strictObject({
  models: models.default({}),
  database: table({ url: text, installation: text }),
  spine: table({ server }),
  muscle: table({
    default_sandbox: sandboxKind.optional(),
    timeout_secs: count.default(1800),
    memory_mb: count.default(8192),
    max_processes: count.default(2048),
    writable: z.array(z.string().regex(/^~?\//, 'must start with / or ~/')).default([]),
    allow_syscalls: z.array(syscallGroup).default([]),
    ...microvmSettings,
    server,
  }),
  immune: table({
    sandbox_default: sandboxKind.optional(),
    sandbox: table({ backend: text, seccomp: flag, network_blackhole: flag }),
    ...policySettings,
    ...scanSettings,
    server,
  }),
  body: table({
    log_level: text,
    worker: workerName.optional(),
    start_timeout_secs: count.default(30),
    drain_timeout_secs: count.default(30),
    backoff_secs: z.number().min(0.1).default(1),
    max_backoff_secs: z.number().min(0.1).default(60),
    server,
  }),
  logging: table({ level: text }),
  http: table({
    port: port.default(7420),
    host: z.string().min(1).default('127.0.0.1'),
    allowed_hosts: z.array(hostName).default([]),
  }),
  brain: table({
    embedding_model: text,
    knowledge_graph_path: text,
    max_context_tokens: count.optional(),
    server,
  }),
  heart: table({
    ...capKeys,
    workflows: capsByName,
    agents: capsByName,
    breakers: table({
      failures: count.default(5),
      cooldown_secs: z.number().positive().max(86_400).default(30),
    }),
    homeostasis: thresholdSettings,
    max_repeats: z.int().min(2).default(4),
    ping_secs: z.number().min(1).max(60).default(10),
    schedule: table({ enabled: flag.default(true), cron: z.string().default('0 0 3 * * *') }),
    retention: table({
      runs_days: days.optional(),
      payloads_days: days.optional(),
      charges_days: days.min(31).default(400),
      min_confidence: z.number().min(0).max(1).default(0.3),
    }),
    token_budget: table({ enabled: flag, ceiling: count.optional() }),
    server,
  }),
  nerves: table({
    nats_port: port,
    nats_http_port: port,
    max_stream_mb: z.int().min(64).default(1024),
    nats: table({
      url: text,
      store_dir: text,
      embedded: flag,
      replicas: z.int().min(1).max(5).optional(),
      ca_file: text,
      cert_file: text,
      key_file: text,
      creds_file: text,
    }),
    server,
  }),
  healing: table({ ...healingSettings, server }),
  telemetry: table({
    otlp_endpoint: webAddress.optional(),
    otlp_signals: z.array(z.enum(SIGNALS)).default([...SIGNALS]),
    otlp_headers: z.record(z.string(), z.string()).default({}),
  }),
  datadog: table({
    api_key: text,
    app_key: text,
    site: hostName.default('datadoghq.com'),
    case_project_id: text,
    // Datadog's own type "Standard".
    case_type_id: z.string().default('00000000-0000-0000-0000-000000000001'),
    api_url: webAddress.optional(),
    logs_url: webAddress.optional(),
  }),
  eyes: table({
    allowed_hosts: z.array(allowedHost).default(LOOPBACK),
    chromium: text,
    chromium_sandbox: flag,
    model: text,
    llava_model: text,
    llava_projector: text,
    server,
  }),
  mouth: table({ ...mouthSettings, server }),
});

export const configSchema = tables.refine(({ body, database }) => body.worker === undefined || database.url, {
  path: ['body', 'worker'],
  error: 'a worker needs [database] url, as on the main host',
});
export type Config = z.output<typeof configSchema>;

/** Each `key=value` that is accepted, so that an existing file loads, but that this version does not act on. */
export const IDLE_KEYS = /^nerves\.server\.|^immune\.sandbox\.(?!\w+=(true|subprocess|firecracker)$)/;

export function configuredSandbox({ muscle, immune }: Config): SandboxKind {
  const ofBackend = immune.sandbox.backend === 'firecracker' ? 'firecracker' : 'seccomp';
  return muscle.default_sandbox ?? immune.sandbox_default ?? ofBackend;
}
