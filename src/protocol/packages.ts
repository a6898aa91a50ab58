import * as z from 'zod';
import { EXIT } from './errors.ts';
import { operation } from './operation.ts';

export const PACKAGE_NAME = /^[a-z\d][a-z\d._-]{0,63}$/;

const installedName = z.string().max(100);

const pin = z.string().describe('The commit or, without git, `sha256:` and a hash of the content');

const installed = z.lazy(() =>
  z.object({
    name: z.string(),
    source: z.string().describe('With no credentials'),
    ref: z.string().nullable().describe('What update follows. null is the default branch'),
    pin,
    path: z.string(),
    fetched_at: z.string().describe('When it was last added or updated'),
  }),
);
export type Package = z.output<typeof installed>;

const notes = z.lazy(() => z.array(z.string()).describe('What was left out, and why'));

// All are local, so that git finds the keys and credential helpers of the person who asks.
export const packageOperations = {
  'brain.package_add': operation({
    description: 'Install a package of skills, rules and agents, pinned to a commit. Nothing in it is run',
    effect: 'external',
    operatorOnly: true,
    local: true,
    positional: ['source'],
    input: () =>
      z.strictObject({
        source: z.string().min(1).max(4096).describe('owner/repo on GitHub, a git URL, a folder, or @alias'),
        ref: z.string().max(255).optional().describe('A branch, tag or commit (default: the default branch)'),
        name: z
          .string()
          .regex(PACKAGE_NAME, 'must be up to 64 lower-case letters, digits, dots, hyphens and underscores')
          .optional()
          .describe('What to call it (default: the last part of the source)'),
      }),
    output: () =>
      installed.unwrap().extend({ replaced: pin.nullable().describe('Its earlier pin, if any'), notes }),
  }),
  'brain.package_list': operation({
    description: 'List the installed packages, with their pins and folders',
    effect: 'read',
    operatorOnly: true,
    local: true,
    input: () => z.strictObject({}),
    output: () => z.object({ packages: z.array(installed) }),
  }),
  'brain.package_update': operation({
    description: 'Move packages to what their source and ref now hold. One that fails stays as it was',
    effect: 'external',
    operatorOnly: true,
    local: true,
    positional: ['name'],
    input: () => z.strictObject({ name: installedName.optional().describe('The package (default: all)') }),
    output: () =>
      z.object({
        packages: z.array(
          z.object({
            name: z.string(),
            from: pin,
            to: pin,
            notes,
            error: z
              .object({ code: z.string(), message: z.string(), hint: z.string().optional() })
              .optional(),
          }),
        ),
      }),
    exitCode: ({ packages }) => (packages.some(({ error }) => error) ? EXIT.failed : EXIT.done),
  }),
  'brain.package_remove': operation({
    description: 'Remove a package and its files',
    effect: 'write',
    operatorOnly: true,
    local: true,
    positional: ['name'],
    input: () => z.strictObject({ name: installedName.describe('The package') }),
    output: installed,
  }),
  'brain.registry_list': operation({
    description: 'List the packages that can be added as @alias',
    effect: 'read',
    operatorOnly: true,
    local: true,
    input: () => z.strictObject({}),
    output: () =>
      z.object({
        version: z.int(),
        aliases: z.record(
          z.string(),
          z.object({
            description: z.string(),
            packages: z.array(z.string()).describe('The repositories that it stands for. A bundle has none'),
            bundle: z.string().optional().describe('Set if it ships with Autonomic'),
          }),
        ),
      }),
  }),
};
