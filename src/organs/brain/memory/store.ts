import type { Host } from '../../../platform/host.ts';
import { idFrom, newId } from '../../../platform/ids.ts';
import { folderOf, type Project, projectOf } from '../../../platform/project.ts';
import { scrubberOf } from '../../../platform/workflow-files.ts';
import type { Output, Request } from '../../../protocol/catalog.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import type { CallContext, Caller } from '../../../protocol/operation.ts';
import { type Fact, holdsAt, isExpired, type StoredFact } from '../core/memory/fact.ts';
import { scopesOf } from '../scopes.ts';
import type { Facts } from './facts.ts';
import { nearest } from './reach.ts';

/** Gives a function that makes a fact fit to keep, and tells whether a secret had to go. */
export function cleaner(host: Host): (fact: Fact) => { fact: Fact; redacted: boolean } {
  const scrub = scrubberOf(host);
  return (fact) => {
    let redacted = false;
    function clean(given: string): string {
      // SQLite would end the text at a NUL.
      const text = given.toWellFormed().replaceAll('\0', '\ufffd');
      const scrubbed = scrub(text);
      redacted ||= scrubbed !== text;
      return scrubbed;
    }
    const { id, topic, text, source, details } = fact;
    const words = { id: clean(id), topic: clean(topic.trim()), text: clean(text), source: clean(source) };
    const apply_when = details.apply_when?.map(clean);
    return {
      fact: { ...fact, ...words, details: { ...details, ...(apply_when && { apply_when }) } },
      redacted,
    };
  };
}

function sourceOf({ kind, name, run }: Caller): string {
  return run === undefined ? `${kind}:${name}` : `run:${run}`;
}

/** Once a project has a remote, what it learned under its path moves there, so that new facts supersede it. */
function adopt(facts: Facts, { key, pathKey }: Project): void {
  if (key === pathKey) return;
  const earlier = [
    ...facts.where("scope = 'project' AND scopeKey = ? ORDER BY seq", pathKey),
    ...facts.where(
      "scope = 'package' AND scopeKey > ?1 || '#' AND scopeKey < ?1 || '$' ORDER BY seq",
      pathKey,
    ),
  ];
  for (const fact of earlier) {
    const moved = { ...fact, scopeKey: key + fact.scopeKey.slice(pathKey.length) };
    if (facts.named(moved, moved.id)) continue;
    facts.erase(fact);
    facts.add(moved);
    const sql = 'UPDATE OR REPLACE fact_uses SET scopeKey = ? WHERE scope = ? AND scopeKey = ? AND id = ?';
    facts.db.run(sql, moved.scopeKey, fact.scope, fact.scopeKey, fact.id);
  }
}

/** A fact that is known already, and stated again, takes what is now said about it. */
function keep(facts: Facts, fact: Fact): { kept: StoredFact; isNew: boolean } {
  const repeated = facts.named(fact, fact.id);
  if (repeated) return { kept: repeated, isNew: true };
  const { text, trueFrom, learnedAt, confidence, expiresAt, details } = fact;
  const twin = facts.twinsOf(fact).find((each) => holdsAt(each, trueFrom) && !isExpired(each, learnedAt));
  if (!twin) return { kept: facts.add(fact), isNew: true };
  const restated = {
    ...twin,
    text,
    confidence,
    expiresAt,
    details: { ...twin.details, ...details, updated_at: learnedAt },
  };
  if (text === twin.text) return { kept: facts.amend(restated), isNew: false };
  // It may be a correction, as of -v to -V.
  facts.erase(twin);
  return { kept: facts.add(restated), isNew: false };
}

export function store(
  host: Host,
  facts: Facts,
  request: Request<'brain.store'>,
  { caller, id }: CallContext,
): Output<'brain.store'> {
  const { topic = '', confidence, polarity, apply_when, valid_from, invalid_at, ttl } = request;
  if (invalid_at !== undefined && valid_from !== undefined && invalid_at <= valid_from)
    throw new AutonomicError('invalid_input', 'invalid_at: must be later than valid_from');
  const folder = folderOf(caller, request.current_working_directory);
  const clean = cleaner(host);

  return facts.db.transaction(() => {
    // Read under the lock, so that of two processes the later writer has the newer fact.
    const now = host.clock.now();
    const { fact, redacted } = clean({
      kind: 'fact',
      ...nearest(scopesOf(folder), request.scope),
      id: id === undefined ? newId() : idFrom(id),
      topic,
      text: request.fact,
      source: sourceOf(caller),
      confidence,
      trueFrom: valid_from ?? Math.min(now, (invalid_at ?? Infinity) - 1),
      trueUntil: null,
      learnedAt: now,
      expiresAt: ttl === undefined ? null : now + ttl,
      details: {
        ...(polarity && { polarity }),
        ...(apply_when && { apply_when }),
        ...(invalid_at !== undefined && { invalid_at }),
      },
    });
    adopt(facts, projectOf(folder));
    const { kept, isNew } = keep(facts, fact);
    if (caller.run) facts.lend([kept], caller.run);
    const { before, after } = facts.neighboursOf(kept);
    return {
      id: kept.id,
      stored: isNew,
      deduplicated: !isNew,
      ...(isNew && before?.trueUntil === kept.trueFrom && { superseded: before.id }),
      ...(after && { superseded_by: after.id }),
      ...(redacted && { redacted }),
    };
  });
}
