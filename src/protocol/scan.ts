import * as z from 'zod';
import { jsonObject } from './any-json.ts';
import { count } from './count.ts';
import { EXIT } from './errors.ts';
import { operation } from './operation.ts';
import { pruneOperation } from './upkeep.ts';

const ecosystem = z.enum(['npm', 'PyPI', 'crates.io', 'Go']);
export type Ecosystem = z.output<typeof ecosystem>;

const release = z.object({ ecosystem, name: z.string(), version: z.string() });
export type Release = z.output<typeof release>;

const place = z.object({ file: z.string(), line: z.int().optional() });
export type Place = z.output<typeof place>;

/** Gravest first. */
export const severity = z.enum(['critical', 'high', 'medium', 'low', 'unknown']);
export type Severity = z.output<typeof severity>;

const vulnerability = z.object({
  id: z.string(),
  aliases: z.array(z.string()),
  package: release,
  severity,
  score: z.number().optional().describe('The CVSS base score'),
  summary: z.string(),
  fixed: z.string().nullable().describe('The nearest later version without it, if one is known'),
  url: z.string(),
  locations: z.array(place),
});
export type Vulnerability = z.output<typeof vulnerability>;

const gap = place.partial().extend({
  kind: z.enum(['unreadable', 'unpinned', 'unsupported', 'no_lockfile', 'database']),
  message: z.string(),
});
/** Something that could not be checked. */
export type Gap = z.output<typeof gap>;

const coverage = {
  files: z.array(z.string()).describe('The files that were read'),
  gaps: z.array(gap).describe('What could not be checked, and why'),
};

export const scanResult = z.object({
  status: z.enum(['clean', 'vulnerable', 'unknown']),
  findings: z.array(vulnerability).describe('Gravest first'),
  package_count: z.int(),
  ...coverage,
});
export type ScanResult = z.output<typeof scanResult>;

export function describeGap({ file, line, message }: Gap): string {
  return file === undefined ? message : `${file}${line ? `:${line}` : ''}: ${message}`;
}

export function describeScan({ status, findings, package_count, files }: ScanResult): string {
  const scope = `${count(package_count, 'package')} from ${count(files.length, 'file')}`;
  if (status === 'unknown') return `unknown: could not tell for ${scope}`;
  return `${status}: ${status === 'clean' ? 'no findings' : count(findings.length, 'finding')} in ${scope}`;
}

const path = z.string().default('.').describe("A lockfile, or a project's folder");

export const scanOperations = {
  'immune.prune': pruneOperation('the advisories that were cached over 30 days ago'),
  'immune.lockfiles': operation({
    description: "List a project's lockfiles, each with a hash of its content",
    effect: 'read',
    positional: ['path'],
    input: () => z.strictObject({ path }),
    output: () => z.object({ lockfiles: z.record(z.string(), z.string()).describe('SHA-256 by path') }),
  }),
  'immune.deps': operation({
    description: 'List the packages that a lockfile or a project pins',
    effect: 'read',
    positional: ['path'],
    input: () => z.strictObject({ path }),
    output: () => z.object({ packages: z.array(release), ...coverage }),
    // A version range leaves a scan in doubt, but its file was read to the end.
    exitCode: ({ gaps }) => (gaps.every(({ kind }) => kind === 'unpinned') ? EXIT.done : EXIT.unknown),
  }),
  'immune.scan': operation({
    description: 'Check the packages of a lockfile or a project for known vulnerabilities',
    effect: 'read',
    tool: 'immune_scan_manifest',
    positional: ['path'],
    input: () =>
      z.strictObject({
        path,
        only: z.array(z.string()).min(1).optional().describe('Only this lockfile of the folder'),
        database: z.string().optional().describe('The folder of an offline copy of OSV'),
        sarif: z.boolean().optional().describe('Give the result as SARIF 2.1.0'),
      }),
    output: () => scanResult.extend({ sarif: jsonObject.optional() }),
    exitCode: ({ status }) => ({ clean: EXIT.done, vulnerable: EXIT.failed, unknown: EXIT.unknown })[status],
  }),
};

/** Keys under `[immune]` in config.toml. */
export const scanSettings = {
  osv_scan_enabled: z.boolean().optional(),
  osv_url: z.url({ protocol: /^(https?|env)$/, error: 'must start with http:// or https://' }).optional(),
  osv_database: z.string().min(1).optional(),
};
