import type { Output, Request } from '../../../protocol/catalog.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import type { CallContext, Caller } from '../../../protocol/operation.ts';
import type { Brain } from '../brain.ts';
import type { Scope } from '../core/items.ts';
import { about, type StoredFact, updatedAt } from '../core/memory/fact.ts';
import { pack } from '../core/pack.ts';
import type { Facts, Filter } from './facts.ts';
import { both, EVERYWHERE, scopesFor, select } from './reach.ts';

/** A fact may be pages long, and a model's context is not free. */
const AGENT_TOKENS = 2000;

const LATEST_FIRST = "ORDER BY coalesce(details ->> 'updated_at', learnedAt) DESC, seq DESC";

/** What has expired is gone from the past too, whether or not it has been pruned yet. */
export function holdingAt(at: number, now = at): Filter {
  return ['trueFrom <= ? AND coalesce(trueUntil > ?, TRUE) AND coalesce(expiresAt > ?, TRUE)', at, at, now];
}

/** Notes which facts the caller's run gets, if it has one, so that `forget` can name it. */
export function noteUse<Lent extends { seq: number }>(facts: Facts, found: Lent[], { run }: Caller): Lent[] {
  return run && found.length > 0 ? facts.db.transaction(() => facts.lend(found, run)) : found;
}

function checkReach({ all }: { all: boolean }, { kind }: Caller): void {
  if (all && kind !== 'operator')
    throw new AutonomicError('forbidden', 'Only the operator may list the facts of every project');
}

export async function recall(
  { search }: Brain,
  facts: Facts,
  request: Request<'brain.recall'>,
  context: CallContext,
): Promise<Output<'brain.recall'>> {
  const { caller } = context;
  const { query, limit, as_of, max_tokens = caller.kind === 'agent' ? AGENT_TOKENS : undefined } = request;
  checkReach(request, caller);
  const scopes = request.all
    ? facts.db.all<Scope>("SELECT DISTINCT scope, scopeKey FROM items WHERE kind = 'fact'")
    : scopesFor(caller, request);
  const { hits, degraded } = await search.find(
    { text: query, kinds: ['fact'], scopes, limit, asOf: as_of },
    context,
  );
  const found = hits.map(({ item, score, passage }) => {
    const { id, ...rest } = about(item as StoredFact);
    const text = max_tokens === undefined ? item.text : passage;
    return { id, text, score: Number(score.toPrecision(4)), ...rest, seq: item.seq };
  });
  // An agent's model reads every field, and a prompt's gets a list of topics and texts.
  const render = (each: (typeof found)[number]): string =>
    caller.kind === 'agent' ? JSON.stringify(each) : `- ${each.topic}: ${each.text}\n`;
  const packed = max_tokens === undefined ? undefined : pack(found, max_tokens, render, hits[0]?.keywords);
  return {
    results: noteUse(facts, packed?.entries ?? found, caller).map(({ seq: _, ...result }) => result),
    ...(degraded && { degraded }),
    ...(packed && {
      tokens_used: packed.tokens,
      tokens_budget: max_tokens,
      truncated: packed.truncated || hits.some(({ item, passage }) => passage !== item.text),
    }),
  };
}

export function list(
  facts: Facts,
  request: Request<'brain.list'>,
  caller: Caller,
  now: number,
): Output<'brain.list'> {
  const { limit, as_of = now, history, all } = request;
  checkReach(request, caller);
  const selected = select(caller, request, all ? EVERYWHERE : undefined);
  const filter = history ? selected : both(selected, holdingAt(as_of, now));
  const found = facts.matching(filter, `${LATEST_FIRST} LIMIT ${limit + 1}`);
  const listed = noteUse(facts, found.slice(0, limit), caller).map((fact) => ({
    ...about(fact),
    fact: fact.text,
    updated_at: updatedAt(fact),
    learned_at: fact.learnedAt,
    ...(fact.trueUntil !== null && { invalid_at: fact.trueUntil }),
    ...(fact.expiresAt !== null && { expires_at: fact.expiresAt }),
  }));
  return { facts: listed, more: found.length > limit };
}
