import * as z from 'zod';
import { network } from './muscle.ts';
import { operation } from './operation.ts';

/** The syscalls that a profile may allow or refuse together. */
export const syscallGroup = z.enum([
  'sockets',
  'unix_sockets',
  'ipc',
  'debugging',
  'profiling',
  'io_uring',
  'namespaces',
]);
export type SyscallGroup = z.output<typeof syscallGroup>;

const architecture = z.enum(['x64', 'arm64']);
export type Architecture = z.output<typeof architecture>;

const ruling = z.object({
  group: z.enum([...syscallGroup.options, 'system']),
  allowed: z.boolean(),
  reason: z.string(),
  calls: z.array(z.string()).describe('The calls that the group governs, some only for certain arguments'),
});
export type Ruling = z.output<typeof ruling>;

export const seccompOperations = {
  'immune.profile': operation({
    description: 'Show the seccomp profile that a command would run under',
    effect: 'read',
    positional: ['command'],
    input: () =>
      z.strictObject({
        command: z.string().describe('The shell command'),
        cwd: z.string().optional().describe('The folder it would run in (default: this one)'),
        env: z.record(z.string(), z.string()).optional().describe('Variables it would be given'),
        network: network.optional(),
        arch: architecture.optional().describe("The processor; x64 is x86-64 (default: this machine's)"),
      }),
    output: () =>
      z.object({
        arch: architecture,
        programs: z.array(z.string()).describe('What the command is found to run'),
        rulings: z.array(ruling).describe('A call in none of these groups is allowed'),
        filter: z.base64().describe('The classic BPF program, as `bwrap --seccomp` reads it'),
      }),
  }),
};
