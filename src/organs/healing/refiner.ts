import type { Agent } from '../../protocol/chat-agents.ts';
import { canonical } from '../../protocol/json.ts';
import type { Backend } from './backend.ts';
import { findingOn, rulesOf } from './core/judging.ts';
import { describePatch, readPatch } from './core/patch.ts';
import { refinerRequest } from './core/refining.ts';
import { dropped, MOST_ATTEMPTS, type Repair, wasCutShort, withLatest } from './core/repair.ts';
import { baseline, sampleOf } from './trials.ts';
import type { Turn } from './turns.ts';

const UNFINISHED = 'It did not finish';
const OTHER_FAILURES = 5;

function summaryOf({ status, note = '', attempts }: Repair): string {
  const { number, base, patch, outcome, reason } = attempts.at(-1) ?? {};
  if (status !== 'running') return `No patch is needed. ${note}`;
  return outcome === 'failed' || !patch
    ? `Attempt ${number}: ${reason}`
    : `Attempt ${number} on v${base}: ${describePatch(patch).replaceAll('\n', ' ')}`;
}

/** The repair's own failure, unless that is forgotten or a later version has fixed it. Then another, if one stands. */
async function standingFailure(
  backend: Backend,
  repair: Repair,
  agent: Agent,
  version: number,
): Promise<{ turn: Turn; response: string; reason: string } | undefined> {
  const { turns } = backend.clinic;
  for (const turn of [
    turns.get(repair.turn) ?? [],
    turns.failures(repair.agent_id, repair.key, OTHER_FAILURES),
  ].flat()) {
    const now =
      turn.version === version && turn.judgement
        ? { ...turn.judgement, response: turn.response }
        : await baseline(backend, repair.id, agent, version, sampleOf(backend, turn));
    const finding = findingOn(now, repair.key);
    if (finding) return { turn, response: now.response, reason: finding.reason };
  }
  return undefined;
}

/** Begins an attempt, and gives it a patch to the active version, or the reason why it has none. */
export async function refine(backend: Backend, given: Repair, call: string | undefined): Promise<string> {
  const { host, agents, repairs } = backend.clinic;
  const { id, agent_id, key, run = '' } = given;
  const startedAt = host.clock.now();
  const repair = repairs.update(id, (stored) => {
    if (stored.call === call || stored.status !== 'running') return stored;
    const attempts = stored.attempts.map((each) => ({ ...each, outcome: 'failed' as const }));
    if (attempts.length >= MOST_ATTEMPTS) return { ...stored, attempts };
    const [at, base] = [new Date(startedAt).toISOString(), agents.standing(agent_id).active];
    return {
      ...stored,
      call,
      attempts: [
        ...attempts,
        { number: attempts.length + 1, at, run, base, outcome: 'open', reason: UNFINISHED },
      ],
    };
  });
  const attempt = repair.attempts.at(-1);
  if (repair.status !== 'running' || attempt?.outcome !== 'open' || attempt.patch) return summaryOf(repair);

  const drop = (note: string): string =>
    summaryOf(
      repairs.update(id, (stored) => ({ ...dropped(stored, note), attempts: stored.attempts.slice(0, -1) })),
    );
  const agent = agents.definition(agent_id, attempt.base);
  const rule = rulesOf(agent.auditor_rules).find((each) => each.key === key);
  if (!rule) return drop(`v${attempt.base} no longer has the rule`);
  const found = await standingFailure(backend, repair, agent, attempt.base);
  if (!found) return drop(`No conversation on record breaks the rule under v${attempt.base}`);
  const { turn, ...failure } = found;
  const conversation = sampleOf(backend, turn);

  const earlier = repair.attempts.slice(0, -1);
  const reply = await backend.ask(agent, refinerRequest({ agent, rule, conversation, ...failure, earlier }));
  const { patch, fault: flaw } = readPatch(reply, agent, conversation);
  const twin = earlier.find(
    (each) => patch && canonical(each.patch) === canonical(patch) && !wasCutShort(each),
  );
  const fault = flaw ?? (twin && `The patch is that of attempt ${twin.number} again`);
  backend.took(host.clock.now() - startedAt);
  return summaryOf(
    repairs.update(id, (stored) =>
      withLatest(
        { ...stored, turn: turn.id, chat_id: turn.chat },
        { patch, ...(fault && { outcome: 'failed', reason: fault }) },
      ),
    ),
  );
}
