import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { readText } from '../../platform/files.ts';
import { AutonomicError, failureOf } from '../../protocol/errors.ts';
import {
  canonical,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  parseJson,
  toJson,
} from '../../protocol/json.ts';
import { SNAPSHOT, type Snapshot, snapshot } from '../../protocol/runs.ts';
import type { Audit } from '../../protocol/spine.ts';
import { check, describeFaults } from '../../protocol/validation.ts';
import { restore } from './core/engine/apply.ts';
import type { Entry } from './core/engine/entries.ts';
import { allChildren, type NodeState, type RunState } from './core/engine/state.ts';
import { erasedError } from './core/record/remnants.ts';
import { viewNode } from './core/record/view.ts';
import { verdictOn } from './core/record/why.ts';
import { hashOf } from './journal/chain.ts';
import type { Journal } from './journal/journal.ts';
import { alterations, entriesOf, erasedAt, type RawRecord, readRecord } from './journal/records.ts';

const MAX_SNAPSHOT_BYTES = 500 << 20;

/** One run's record under examination. */
interface Exhibit {
  record: RawRecord;
  /** What is said about the run outside its chain, and has to agree with it. */
  claims: { status?: string; name?: string; inputs?: Json; nodes?: Snapshot['nodes'] };
  problems: string[];
}

function inputOf({ tasks, definition }: NodeState): Json {
  const inputs = tasks.map(({ input }) => toJson(input));
  return definition.for_each || definition.repeat ? inputs : (inputs[0] ?? null);
}

export async function exportRun(journal: Journal, id: string): Promise<Snapshot> {
  const record = await readRecord(journal, id);
  const run = restore(entriesOf(record));
  const children: Snapshot[] = [];
  for (const child of allChildren(run))
    if (await journal.row(child)) children.push(await exportRun(journal, child));
  const content = {
    ...SNAPSHOT,
    version: record.erased || children.some(({ version }) => version > 1) ? SNAPSHOT.version : 1,
    id,
    name: run.workflow.name,
    status: record.row.status,
    inputs: run.start.inputs,
    ...(run.outputs && { outputs: run.outputs }),
    nodes: mapValues(Object.fromEntries(run.nodes), (node) => ({
      status: viewNode(run, node, new Map()).status,
      input: inputOf(node),
      output: node.output,
      decision: verdictOn(node),
    })),
    journal: record.links.map(({ hash, entry }) => ({ hash, entry: entry as JsonObject })),
    payloads: Object.fromEntries(record.payloads),
    ...(record.erased && { erased: record.erased }),
    children,
  };
  return { ...content, seal: hashOf(content) };
}

function* exhibitsIn({ seal, ...content }: Snapshot): Generator<Exhibit> {
  const { id, journal, payloads, erased, children, name, status, inputs, nodes } = content;
  yield {
    record: { id, links: journal, payloads: new Map(Object.entries(payloads)), erased },
    claims: { name, status, inputs, nodes },
    problems: seal === hashOf(content) ? [] : [`the snapshot of ${id} does not match its seal`],
  };
  for (const child of children) yield* exhibitsIn(child);
}

function readSnapshot(file: string): Exhibit[] {
  const found = parseJson(readText(file, MAX_SNAPSHOT_BYTES));
  if (!isObject(found) || (found.format !== SNAPSHOT.format && !('seal' in found))) {
    throw new AutonomicError(
      'invalid_file',
      `${file} is not a snapshot${found === undefined ? ': it is not JSON' : ''}`,
      {
        hint: 'Make one with: autonomic export RUN > run.json',
      },
    );
  }
  if (typeof found.version === 'number' && found.version > SNAPSHOT.version) {
    throw new AutonomicError(
      'newer_format',
      `${file} has format ${found.version}, and this version of Autonomic reads up to ${SNAPSHOT.version}`,
      { hint: 'Upgrade Autonomic.' },
    );
  }
  const { faults } = check(snapshot, found);
  if (!faults) return [...exhibitsIn(found as Snapshot)];
  throw new AutonomicError('altered', `${file} was altered: ${describeFaults(faults.slice(0, 5))}`);
}

function contradictions({ claims, record: { id } }: Exhibit, run: RunState): string[] {
  const found: string[] = [];
  const compare = (what: string, claimed: unknown, recorded: unknown): void => {
    if (claimed !== undefined && canonical(claimed) !== canonical(recorded))
      found.push(`${what} of ${id} is not what its journal says`);
  };
  compare('the name', claims.name, run.workflow.name);
  compare('an input', claims.inputs, run.start.inputs);
  compare(
    'the status',
    claims.status === 'running' || claims.status === 'waiting' ? null : claims.status,
    run.status ?? null,
  );
  for (const [name, node] of run.nodes) {
    compare(`the output of ${name}`, claims.nodes?.[name]?.output, node.output);
    if (node.status) compare(`the status of ${name}`, claims.nodes?.[name]?.status, node.status);
  }
  return found;
}

/** Checks a stored run, or else a snapshot file, with its children. `also` may look further at a record that is whole. */
export async function audit(
  journal: Journal,
  target: string,
  cwd: string,
  also?: (entries: Entry[]) => string | undefined,
): Promise<Audit> {
  async function stored(id: string): Promise<Exhibit> {
    const record = await readRecord(journal, id);
    return { record, claims: { name: record.row.name, status: record.row.status }, problems: [] };
  }

  const file = resolve(cwd, target);
  const isFile = !(await journal.row(target)) && (existsSync(file) || /[/]|\.json$/i.test(target));
  const exhibits = isFile ? readSnapshot(file) : [await stored(target)];
  const problems: string[] = [];
  for (const exhibit of exhibits) {
    const altered = alterations(exhibit.record);
    problems.push(...exhibit.problems, ...altered.slice(0, 20));
    if (altered.length > 0) continue;
    let run: RunState;
    try {
      const entries = entriesOf(exhibit.record);
      const lostAt = erasedAt(exhibit.record);
      if (also && lostAt) throw erasedError(exhibit.record.id, lostAt, 'replayed');
      problems.push(...[also?.(entries) ?? []].flat());
      run = restore(entries);
      problems.push(...contradictions(exhibit, run));
    } catch (error) {
      // Anyone can hash, so a file's chain may be whole and hold anything.
      if (!isFile || failureOf(error).code !== 'internal') throw error;
      problems.push(`the journal of ${exhibit.record.id} is not one that a run could have left`);
      continue;
    }
    for (const child of isFile ? [] : allChildren(run)) {
      if (await journal.row(child)) exhibits.push(await stored(child));
      else if (run.status) problems.push(`the child run ${child} is missing`);
    }
  }
  const entries = exhibits.reduce((sum, { record }) => sum + record.links.length, 0);
  const erased_at = exhibits.map(({ record }) => erasedAt(record)).find(Boolean);
  const id = exhibits[0]?.record.id ?? target;
  return { ok: problems.length === 0, id, entries, problems, ...(erased_at && { erased_at }) };
}
