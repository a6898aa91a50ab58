import type { Backend } from './backend.ts';
import { findingOn, rulesOf } from './core/judging.ts';
import { describePatch, readPatch } from './core/patch.ts';
import { refinerRequest } from './core/refining.ts';
import { dropped, MOST_ATTEMPTS, type Repair, withLatest } from './core/repair.ts';
import { baseline, sampleOf } from './trials.ts';

const UNFINISHED = 'It did not finish';

function summaryOf({ status, note = '', attempts }: Repair): string {
  const { number, base, patch, outcome, reason } = attempts.at(-1) ?? {};
  if (status !== 'running') return `No patch is needed. ${note}`;
  return outcome === 'failed' || !patch
    ? `Attempt ${number}: ${reason}`
    : `Attempt ${number} on v${base}: ${describePatch(patch).replaceAll('\n', ' ')}`;
}

/** Begins an attempt, and gives it a patch to the active version, or the reason why it has none. */
export async function refine(backend: Backend, given: Repair, call: string | undefined): Promise<string> {
  const { host, agents, turns, repairs } = backend.clinic;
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
  const [turn, rule] = [
    turns.get(repair.turn),
    rulesOf(agent.auditor_rules).find((each) => each.key === key),
  ];
  if (!turn || !rule)
    return drop(turn ? `v${attempt.base} no longer has the rule` : 'The conversation was forgotten');

  const conversation = sampleOf(backend, turn);
  let failure = { response: turn.response, reason: repair.failure_reason };
  if (turn.version !== attempt.base) {
    const now = await baseline(backend, id, agent, attempt.base, conversation);
    const finding = findingOn(now, key);
    if (!finding) return drop(`v${attempt.base} keeps the rule in that conversation`);
    failure = { response: now.response, reason: finding.reason };
  }

  const earlier = repair.attempts.slice(0, -1);
  const reply = await backend.ask(agent, refinerRequest({ agent, rule, conversation, ...failure, earlier }));
  const { patch, fault } = readPatch(reply, agent, conversation);
  backend.took(host.clock.now() - startedAt);
  return summaryOf(
    repairs.update(id, (stored) =>
      withLatest(stored, { patch, ...(fault && { outcome: 'failed', reason: fault }) }),
    ),
  );
}
