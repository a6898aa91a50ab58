import { messageOf } from '../../../../protocol/errors.ts';
import { isObject, type Json, type JsonObject } from '../../../../protocol/json.ts';
import { suggest } from '../../../../protocol/suggest.ts';
import type { Fault, Path } from '../../../../protocol/validation.ts';
import { type Reference, referencesIn } from '../expressions.ts';
import { conditionIn, expressionsIn, isTemplate, soleExpression } from '../templates.ts';
import type { Draft, Links } from './links.ts';

type Complaint = Omit<Fault, 'path'>;

/** What the expressions in one place may refer to. */
interface Sight {
  node(id: string): Complaint | undefined;
  has: readonly string[];
  /** There is no run yet. */
  eventOnly?: true;
}

const NODE_FIELDS = ['status', 'output', 'error'];
const RUN_FIELDS = ['id', 'name', 'status', 'workspace', 'started_at'];
const NEEDS_KEY: Record<string, string> = { item: 'for_each', index: 'for_each', round: 'repeat' };

/** Keys whose text is taken as it stands. */
const LITERAL = /^(call|uses|tools)$/;
const UNCHECKED = /^(description|output)$/;
const CONDITION = /^(if|match|repeat\.until)$/;

const SHELL_HINT =
  'Pass the value in env:, as in `env: { NAME: "${{ … }}" }`, and write "$NAME" in the command.';

function strings(value: Json | undefined, path: Path, found: [string, Path][] = []): [string, Path][] {
  if (typeof value === 'string') found.push([value, path]);
  else if (Array.isArray(value))
    for (const [index, item] of value.entries()) strings(item, [...path, index], found);
  else if (isObject(value)) for (const key of Object.keys(value)) strings(value[key], [...path, key], found);
  return found;
}

function unknownField(owner: string, field: string | undefined, known: string[]): Complaint | undefined {
  if (field === undefined || known.includes(field)) return undefined;
  return { message: `${owner} has no "${field}"`, hint: suggest(field, known) };
}

/** Checks every expression in a workflow: that it parses, and that what it reads will be there. */
export function checkReferences(
  workflow: JsonObject,
  drafts: ReadonlyMap<string, Draft>,
  links: Links,
): Fault[] {
  const faults: Fault[] = [];
  const inputs = isObject(workflow.inputs) ? Object.keys(workflow.inputs) : [];

  function unknownNode(id: string): Complaint {
    const ids = faults.length < 50 ? [...drafts.keys()] : [];
    const hyphenated = ids.find((known) => known.startsWith(`${id}-`));
    return {
      message: `unknown node "${id}"`,
      hint: hyphenated ? `Write nodes["${hyphenated}"].` : suggest(id, ids),
    };
  }

  function complaintAbout([variable, key, field]: Reference, sight: Sight): Complaint | undefined {
    if (sight.eventOnly && variable !== 'event')
      return { message: `a trigger sees only event, not ${variable}` };
    if (variable === 'run') return unknownField('run', key, RUN_FIELDS);
    if (variable === 'inputs') {
      const complaint = unknownField('inputs', key, inputs);
      return complaint && { ...complaint, hint: complaint.hint ?? 'Declare it under inputs:.' };
    }
    if (variable === 'nodes') {
      if (key === undefined) return { message: 'nodes must be followed by an id, as in nodes.test.output' };
      if (!drafts.has(key)) return unknownNode(key);
      return sight.node(key) ?? unknownField(`nodes.${key}`, field, NODE_FIELDS);
    }
    const needed = NEEDS_KEY[variable];
    return needed && !sight.has.includes(needed)
      ? { message: `${variable} exists only inside a node with ${needed}` }
      : undefined;
  }

  function checkText(text: string, path: Path, sight: Sight, isCondition = false): void {
    if (!isCondition && !isTemplate(text)) return;
    try {
      const references = (isCondition ? [conditionIn(text)] : expressionsIn(text)).flatMap(referencesIn);
      const complaints = references.flatMap((reference) => complaintAbout(reference, sight) ?? []);
      for (const complaint of new Map(complaints.map((c) => [c.message, c])).values())
        faults.push({ path, ...complaint });
    } catch (error) {
      faults.push({ path, message: messageOf(error), ...hyphenHint(text) });
    }
  }

  function hyphenHint(text: string): { hint?: string } {
    const id = /nodes\.(\w+-[\w-]+)/.exec(text)?.[1];
    return id && drafts.has(id) ? { hint: `Write nodes["${id}"], since - means minus.` } : {};
  }

  function checkNode({ id, path: base, raw }: Draft): void {
    if (!isObject(raw)) return;
    const node = (other: string): Complaint | undefined =>
      links.isUpstream(other, id) || (other === id && raw.repeat !== undefined)
        ? undefined
        : {
            message: `"${other}" is not upstream of "${id}"`,
            hint: other === id ? undefined : 'Add it to needs:.',
          };

    for (const [text, path] of strings(raw, [])) {
      const dotted = path.join('.');
      const isCondition = CONDITION.test(dotted);
      if (!isCondition && !isTemplate(text)) continue;
      const [key, where] = [String(path[0]), [...base, ...path]];
      if (UNCHECKED.test(key)) continue;
      const isShell =
        key === 'run' || (raw.call === 'muscle.exec' && dotted === 'with.command' && !isWhole(text));
      if (isShell && isTemplate(text)) {
        faults.push({ path: where, message: '${{ }} would turn data into shell code', hint: SHELL_HINT });
      } else if (LITERAL.test(key) && isTemplate(text)) {
        faults.push({ path: where, message: 'cannot hold ${{ }}: it is settled before the run starts' });
      } else checkText(text, where, { node, has: key === 'for_each' ? [] : Object.keys(raw) }, isCondition);
    }
  }

  for (const draft of drafts.values()) checkNode(draft);
  for (const [text, path] of strings(workflow.outputs, ['outputs']))
    checkText(text, path, { node: () => undefined, has: [] });
  for (const [text, path] of strings(workflow.concurrency, ['concurrency'])) {
    checkText(text, path, { node: () => ({ message: 'the key is settled before any node runs' }), has: [] });
  }
  if (isObject(workflow.on) && typeof workflow.on.match === 'string')
    checkText(workflow.on.match, ['on', 'match'], { node: () => undefined, has: [], eventOnly: true }, true);
  return faults;
}

/** Whether a text is one expression and nothing else. A broken one counts, and is reported as broken. */
export function isWhole(text: string): boolean {
  try {
    return soleExpression(text) !== undefined;
  } catch {
    return true;
  }
}
