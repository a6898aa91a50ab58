import * as z from 'zod';
import { json, jsonObject } from './any-json.ts';
import type { Failure } from './errors.ts';
import { usage } from './models.ts';
import { recipients } from './recipients.ts';
import { scanResult } from './scan.ts';

/** A child's id is its parent's with a number added, so the first part names the whole family. */
export function rootOf(run: string): string {
  return run.replace(/\..*/, '');
}

const failure: z.ZodType<Failure> = z.object({
  code: z.string(),
  message: z.string(),
  hint: z.string().optional(),
});

export const runStatus = z.enum(['running', 'waiting', 'succeeded', 'failed', 'cancelled']);
export type RunStatus = z.output<typeof runStatus>;

const nodeStatus = z.enum([...runStatus.options, 'pending', 'skipped', 'unknown']);
export type NodeStatus = z.output<typeof nodeStatus>;

const time = z.string().describe('ISO 8601');

const nodeView = z.object({
  type: z.string(),
  status: nodeStatus,
  output: json,
  error: failure.optional(),
  reason: z.string().optional().describe('Why it was skipped or cancelled, or where its result came from'),
  activity: z.string().optional().describe('What it is doing now'),
  started_at: time.optional(),
  ended_at: time.optional(),
  usage: usage.optional(),
  children: z.array(z.string()).optional().describe('The ids of its child runs'),
});
export type NodeView = z.output<typeof nodeView>;

export const waitView = z.object({
  kind: z.enum(['approval', 'unknown', 'event', 'retry', 'turn', 'blocked', 'budget']),
  node: z.string().optional().describe('As `approve` and `resolve` take it: `ship`, `ship[2]`, `child/ship`'),
  request: z.string().describe('Names this one wait, and no later one of the same node'),
  message: z.string(),
  event: z.string().optional(),
  deadline: time.optional(),
});
export type WaitView = z.output<typeof waitView>;

/** One that is blocked until a deadline goes on by itself. */
export function needsPerson({ kind, deadline }: WaitView): boolean {
  return kind === 'approval' || kind === 'unknown' || kind === 'budget' || (kind === 'blocked' && !deadline);
}

export const runSummary = z.object({
  id: z.string(),
  name: z.string(),
  status: runStatus,
  interrupted: z.literal(true).optional().describe('Its runner is gone, and `resume` will carry it on'),
  parent: z.string().optional(),
  started_at: time,
  ended_at: time.optional(),
});
export type RunSummary = z.output<typeof runSummary>;

export const runView = runSummary.extend({
  detached: z.literal(true).optional().describe('The call did not wait for it'),
  erased_at: time.optional().describe('When its large payloads were erased'),
  nodes: z.record(z.string(), nodeView),
  waits: z.array(waitView).describe('What it waits for, its child runs included'),
  notice: z.string().optional().describe('What its owner should know about those waits'),
  notify: recipients.optional().describe("The workflow's `notify:`"),
  outputs: jsonObject.optional(),
  error: failure.optional(),
  scan: scanResult.optional().describe('Of the lockfiles that it changed, if `osv_scan_enabled` is set'),
  usage: usage.optional(),
});
export type RunView = z.output<typeof runView>;

export const cause = z.object({
  id: z.string().describe('The journal entry: `RUN#N`'),
  at: time,
  node: z.string().optional(),
  kind: z.string(),
  summary: z.string(),
  detail: jsonObject.optional(),
});
export type Cause = z.output<typeof cause>;

/** Version 2 added `erased`. A snapshot without it is still written as 1. */
export const SNAPSHOT = { format: 'autonomic.snapshot', version: 2 } as const;

const erasure = z.lazy(() =>
  z.object({ at: time, remnants: jsonObject.describe('What stands in for each, by its field and hash') }),
);
export type Erasure = z.output<typeof erasure>;

const snapshotEntry = z.object({ hash: z.string(), entry: jsonObject });

export const snapshot = z.object({
  format: z.literal(SNAPSHOT.format),
  version: z.int(),
  id: z.string(),
  name: z.string(),
  status: runStatus,
  inputs: jsonObject,
  outputs: jsonObject.optional(),
  nodes: z.record(
    z.string(),
    z.object({ status: nodeStatus, input: json, output: json, decision: z.string() }),
  ),
  journal: z.array(snapshotEntry),
  payloads: z.record(z.string(), z.string()).describe('Large values as JSON text, by hash'),
  erased: erasure.optional().describe('The large values that were erased'),
  get children() {
    return z.array(snapshot);
  },
  seal: z.string().describe('The hash of everything above'),
});
export type Snapshot = z.output<typeof snapshot>;
