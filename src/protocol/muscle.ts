import * as z from 'zod';
import { EXIT, type Failure } from './errors.ts';
import { finding, verdict } from './immune.ts';
import { operation } from './operation.ts';
import { formatDuration } from './units.ts';

export const sandboxKind = z.enum(['none', 'seccomp', 'firecracker']);
export type SandboxKind = z.output<typeof sandboxKind>;

/** A name, `*.` and a name, or an address, with or without a port. */
export const HOST_PATTERN = /^((?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-fA-F:]+\])(?::(\d{1,5}))?$/;

export const allowedHost = z
  .string()
  .regex(HOST_PATTERN, 'is not a host, such as example.com, *.example.com or 127.0.0.1:8080');

export const network = z
  .union([z.boolean(), z.array(allowedHost)])
  .describe('Whether the command may use the network, or the only hosts that it may reach (default: no)');

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, 'is not the name of an environment variable');

/** The exit code of a command that the guard kept from running. */
export const REFUSED_EXIT_CODE = 126;

const refusal = z.object({
  message: z.string(),
  setting: z.string().describe('The input, or the key of config.toml, that lifts it'),
  hint: z.string(),
});
export type Refusal = z.output<typeof refusal>;

const commandResult = z.object({
  exit_code: z.int(),
  stdout: z.string(),
  stderr: z.string(),
  wall_ms: z.number(),
  sandbox: sandboxKind,
  timed_out: z.boolean(),
  truncated: z.boolean(),
  verdict: verdict.describe("The guard's verdict"),
  findings: z.array(finding).optional().describe('Why the guard refused. Present only if nothing ran'),
  refusals: z.array(refusal).optional().describe('What the sandbox refused the command, if anything'),
});
export type CommandResult = z.output<typeof commandResult>;

export function commandFailure({
  exit_code,
  timed_out,
  findings,
  stderr,
  stdout,
  wall_ms,
}: CommandResult): Failure | undefined {
  const gravest = findings?.find(({ verdict }) => verdict === 'deny') ?? findings?.[0];
  if (gravest)
    return {
      code: 'denied',
      message: `The guard refused \`${gravest.text}\` (${gravest.rule}): ${gravest.message}`,
      hint: gravest.hint,
    };
  if (timed_out)
    return { code: 'timeout', message: `The command timed out after ${formatDuration(wall_ms)}` };
  if (exit_code === 0) return undefined;
  const lastLine = (stderr.trim() || stdout.trim()).slice(-300).split('\n').at(-1)?.toWellFormed();
  return {
    code: 'exit_code',
    message: `The command exited with code ${exit_code}${lastLine ? `: ${lastLine}` : ''}`,
  };
}

export const muscleOperations = {
  'muscle.exec': operation({
    description: 'Run a shell command, guarded and sandboxed',
    effect: 'external',
    tool: 'muscle_execute_bash',
    positional: ['command'],
    input: () =>
      z.strictObject({
        command: z.string().describe('The shell command, run by bash'),
        cwd: z.string().optional().describe('The folder to run in (default: this one)'),
        workspace: z.string().optional().describe('The folder it may change, which holds cwd (default: cwd)'),
        readable: z
          .array(z.string())
          .optional()
          .describe("Folders to keep in sight although they lie under /tmp, or in a run's workspace"),
        env: z.record(variableName, z.string()).optional().describe('Variables to add to its environment'),
        sandbox: sandboxKind.optional().describe('The sandbox (default: muscle.default_sandbox)'),
        network: network.optional(),
        timeout_ms: z.int().positive().optional().describe('When to end it (default: muscle.timeout_secs)'),
      }),
    output: commandResult,
    exitCode: (result) => (result.exit_code === 0 ? EXIT.done : EXIT.failed),
    failure: commandFailure,
  }),
  'muscle.stop': operation({
    description: 'End the commands of a run whose runner is gone, and wait until they are dead',
    effect: 'external',
    operatorOnly: true,
    repeatable: true,
    positional: ['run'],
    input: () => z.strictObject({ run: z.string().describe('The id of the run') }),
    output: () => z.object({ stopped: z.int() }),
  }),
};
