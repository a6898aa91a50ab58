import * as z from 'zod';
import { AutonomicError } from './errors.ts';
import { operation } from './operation.ts';

// Several hosts: the main one has every organ, and each worker has those that carry runs.

export const MAIN = 'main';

/** The organs that every host has. The others are single, and live on the main host. */
export const ON_EVERY_HOST: readonly string[] = ['body', 'spine', 'muscle', 'immune'];

export const workerName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,62}$/i, 'must be letters, digits, - and _, such as worker-1')
  .refine((name) => name !== MAIN, `must not be "${MAIN}". Leave the key out on the main host`);

/** Whether a single organ does this in its caller's workspace, which must then be on the main host. */
export function needsMainWorkspace(operation: string): boolean {
  return operation.startsWith('eyes.') || operation === 'mouth.checkout';
}

/** The call had no effect, or may be repeated. A run waits, and tries again. */
export function hostAway(message: string, hint: string): AutonomicError {
  return new AutonomicError('host_away', message, { hint });
}

const presence = z.object({ name: z.string(), machine: z.string().describe('Its host name'), pid: z.int() });
export type Presence = z.output<typeof presence>;

export const hostsOperation = operation({
  description: 'List the hosts whose spine answers on the bus',
  effect: 'read',
  operatorOnly: true,
  local: true,
  command: 'hosts',
  input: () => z.strictObject({}),
  output: () => z.object({ hosts: z.array(presence) }),
});

const moved = z.object({
  store: z.string(),
  rows: z.int().describe('Copied, and then compared field by field'),
  runs: z.int().optional().describe('Whose hash chains were checked in PostgreSQL'),
  altered: z
    .array(z.string())
    .optional()
    .describe('Runs that were already damaged. They were copied as they are'),
  kept: z.string().describe('The SQLite file, which is no longer read'),
});
export type Moved = z.output<typeof moved>;

export const migrateOperation = operation({
  description:
    'Move the journal and the budget ledger from SQLite to the PostgreSQL in config.toml, and verify them',
  effect: 'write',
  operatorOnly: true,
  local: true,
  command: 'migrate',
  input: () => z.strictObject({}),
  output: () => z.object({ moved: z.array(moved) }),
});

/** An organ's part in `migrate` or, given a `folder`, in a backup of a home that uses PostgreSQL. */
export const moveOperation = operation({
  description: 'Move its shared store into PostgreSQL, or copy it from there into a folder',
  effect: 'write',
  operatorOnly: true,
  internal: true,
  local: true,
  input: () => z.strictObject({ folder: z.string().optional() }),
  output: () => z.object({ moved: z.array(moved) }),
});
