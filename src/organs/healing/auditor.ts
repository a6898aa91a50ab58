import type { Output } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { Backend, eachOf } from './backend.ts';
import { batchOf } from './batches.ts';
import type { Clinic } from './clinic.ts';
import { type Hearing, type Judgement, rulesOf, verdictOf } from './core/judging.ts';
import type { Turn } from './turns.ts';

export async function audit(
  clinic: Clinic,
  batch: string,
  context: CallContext,
): Promise<Output<'healing.audit'>> {
  const { host, db, agents, turns, tallies } = clinic;
  const { agent: agent_id } = batchOf(clinic, batch, context.caller);
  const backend = new Backend(clinic, 'auditor', agent_id, context);
  const unsaved: (() => void)[] = [];
  const save = (): void => db.transaction(() => unsaved.splice(0).forEach((each) => void each()));

  function record(turn: Turn, judgement: Judgement, tookMs: number): void {
    if (!turns.judge(turn, judgement)) return;
    const tags = { verdict: verdictOf(judgement), version: `v${turn.version}` };
    tallies.add(agent_id, 'autonomic.audit.verdict', 1, tags, {
      reason: judgement.findings[0]?.rule ?? 'none',
    });
    if (judgement.claims)
      tallies.add(agent_id, 'autonomic.audit.hallucination', Number(judgement.claims.length > 0));
    backend.took(tookMs);
  }

  const due = turns.ofBatch(batch).filter((turn) => turn.audit === 'due');
  await eachOf(due, async (turn) => {
    const startedAt = host.clock.now();
    const agent = agents.definition(agent_id, turn.version);
    const hearing: Hearing = {
      agent,
      rules: rulesOf(agent.auditor_rules),
      conversation: turns.conversationOf(turn),
      response: turn.response,
      checked: turn.checked,
      isGrounded: agents.settings(agent).grounding && agent.immutable.knowledge !== '',
    };
    const judgement = await backend.judge(hearing);
    const tookMs = host.clock.now() - startedAt;
    unsaved.push(() => record(turn, judgement, tookMs));
    // A verdict that was paid for is saved at once. Those that cost nothing share a commit.
    if (backend.usage) save();
  }).finally(save);

  const verdicts = turns.ofBatch(batch).map((turn) => turn.audit);
  const tally = (verdict: string): number => verdicts.filter((each) => each === verdict).length;
  const unknown = tally('unknown') > 0 ? `, ${tally('unknown')} got no verdict` : '';
  return backend.report(
    `Audited ${count(verdicts.length, 'turn')} of ${agent_id}: ${tally('pass')} passed, ${tally('fail')} failed${unknown}`,
  );
}
