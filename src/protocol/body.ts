import * as z from 'zod';
import { EXIT } from './errors.ts';
import { following, operation } from './operation.ts';

export const checkup = z.object({
  name: z.string(),
  status: z.enum(['ok', 'warning', 'failed']),
  detail: z.string(),
  remedy: z.string().optional(),
});
export type Checkup = z.output<typeof checkup>;

const organStatus = z.object({
  name: z.string(),
  state: z.enum([
    'healthy',
    'starting',
    'restarting',
    'crash_loop',
    'unhealthy',
    'unresponsive',
    'stopping',
    'stopped',
  ]),
  pid: z.int().nullable(),
  restarts: z.int(),
  ping: z
    .lazy(() => z.object({ latency_ms: z.number().optional(), silent_since: z.string().optional() }))
    .optional()
    .describe("What came of heart's last ping, while heart is there to say"),
  last_error: z.object({ code: z.string(), message: z.string(), hint: z.string().optional() }).optional(),
});
export type OrganStatus = z.output<typeof organStatus>;

const serve = z.object({ pid: z.int(), url: z.string() });
export type Serve = z.output<typeof serve>;

export const describeServe = ({ pid, url }: Serve): string =>
  `autonomic serve holds this home, as process ${pid} at ${url}`;

export const STALE_CONFIG = 'config.toml has changed; run autonomic restart';

const meshStatus = z.object({
  state: z.enum(['healthy', 'degraded', 'unsupervised', 'stopped']),
  url: z.string().nullable().describe('Where the HTTP API is'),
  organs: z.array(organStatus),
  stale_config: z.boolean().describe('config.toml has changed since an organ read it'),
  serve: serve.optional().describe('The `autonomic serve` that holds the home in place of a mesh'),
});
export type MeshStatus = z.output<typeof meshStatus>;

const meshChange = meshStatus.extend({ was_running: z.boolean() });

const logLine = z.object({
  at: z.string(),
  organ: z.string(),
  level: z.enum(['info', 'warning', 'error']),
  message: z.string(),
});
export type LogLine = z.output<typeof logLine>;

const organ = z.string().max(100).optional().describe('Only this organ');

const unfinished = z.lazy(() =>
  z.object({
    runs: z
      .array(z.object({ id: z.string(), name: z.string(), status: z.string() }))
      .describe('The first 100'),
    run_count: z.int(),
    triggered: z.int().describe('Runs that a trigger had fired, and that had not begun'),
    messages: z.int().describe('Messages that were queued'),
  }),
);
export type Unfinished = z.output<typeof unfinished>;

export const bodyOperations = {
  'body.init': operation({
    description: 'Create the home folder and a commented config.toml. What is there already is kept',
    effect: 'write',
    operatorOnly: true,
    local: true,
    command: 'init',
    input: () => z.strictObject({}),
    output: () => z.object({ home: z.string(), created: z.array(z.string()) }),
  }),
  'body.doctor': operation({
    description: 'Try each requirement, and name the remedy for any that is not met',
    effect: 'external',
    operatorOnly: true,
    local: true,
    command: 'doctor',
    input: () => z.strictObject({}),
    output: () => z.object({ ok: z.boolean(), checks: z.array(checkup) }),
    exitCode: (result) => (result.ok ? EXIT.done : EXIT.failed),
  }),
  'body.backup': operation({
    description: 'Write the home to one file, also while serve or a mesh is working in it',
    effect: 'external',
    operatorOnly: true,
    local: true,
    command: 'backup',
    positional: ['file'],
    input: () =>
      z.strictObject({
        file: z.string().min(1).describe('The archive to write, such as home.tar.gz'),
        replace: z.boolean().default(false).describe('Take the place of a file of that name'),
      }),
    output: () =>
      z.object({
        file: z.string(),
        bytes: z.int(),
        taken_at: z.string(),
        stores: z.array(z.string()).describe('The databases that it holds'),
        left_out: z.array(z.string()).describe('What no backup holds'),
        notes: z.array(z.string()).describe('Files that changed meanwhile, or could not be read'),
      }),
  }),
  'body.restore': operation({
    description: 'Check a backup, and make it the content of a home that is not in use',
    effect: 'write',
    operatorOnly: true,
    local: true,
    command: 'restore',
    positional: ['file'],
    input: () =>
      z.strictObject({
        file: z.string().min(1).describe('An archive that backup wrote'),
        replace: z
          .boolean()
          .default(false)
          .describe('If the home is not empty, move what it holds to replaced/ in it'),
      }),
    output: () =>
      z.object({
        home: z.string(),
        taken_at: z.string(),
        replaced: z.string().optional().describe('Where the earlier content is'),
        unfinished: unfinished.describe('Work that the original may have done since. The runs are on hold'),
        notes: z.array(z.string()),
      }),
  }),
  'body.datadog': operation({
    description: 'Create or update the dashboard, the monitors and the SLO in Datadog',
    effect: 'external',
    operatorOnly: true,
    local: true,
    command: 'datadog',
    input: () => z.strictObject({}),
    output: () =>
      z.object({
        made: z.array(z.object({ kind: z.string(), name: z.string(), id: z.string(), created: z.boolean() })),
        url: z.string().describe("The dashboard's"),
      }),
  }),
  'body.start': operation({
    description: 'Start the mesh, a supervised process for each organ, and wait until it is ready',
    effect: 'external',
    operatorOnly: true,
    local: true,
    command: 'start',
    input: () =>
      z.strictObject({
        foreground: z
          .boolean()
          .default(false)
          .describe('Stay as its supervisor and show its logs, until Ctrl-C or SIGTERM'),
      }),
    output: meshChange,
  }),
  'body.stop': operation({
    description: 'Let the work under way finish, and end every process of the mesh',
    effect: 'external',
    operatorOnly: true,
    local: true,
    command: 'stop',
    input: () => z.strictObject({}),
    output: meshChange,
  }),
  'body.restart': operation({
    description: 'Restart the mesh or one organ, and wait until it is ready',
    effect: 'external',
    operatorOnly: true,
    local: true,
    command: 'restart',
    positional: ['organ'],
    input: () => z.strictObject({ organ }),
    output: meshStatus,
  }),
  'body.status': operation({
    description: 'Show the state of each organ of the mesh',
    effect: 'read',
    operatorOnly: true,
    local: true,
    command: 'status',
    input: () => z.strictObject({}),
    output: meshStatus,
  }),
  'body.logs': operation({
    description: 'Show the latest lines that the mesh logged',
    effect: 'read',
    operatorOnly: true,
    local: true,
    command: 'logs',
    positional: ['organ'],
    follows: 'lines',
    input: () =>
      z.strictObject({
        organ,
        limit: z.int().min(0).max(10_000).default(100).describe('How many of the latest to show'),
        ...following,
      }),
    output: () =>
      z.object({
        lines: z.array(logLine),
        cursor: z.string().describe('Give it as `after` to get the lines that follow'),
      }),
  }),
};
