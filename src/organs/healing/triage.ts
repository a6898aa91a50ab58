import { newId } from '../../platform/ids.ts';
import { count } from '../../protocol/count.ts';
import type { Caller } from '../../protocol/operation.ts';
import { DAY_MS } from '../../protocol/upkeep.ts';
import { batchOf, closeBatch } from './batches.ts';
import type { Clinic } from './clinic.ts';
import { type Finding, rulesOf, verdictOf } from './core/judging.ts';
import { type Repair, setBack } from './core/repair.ts';
import { worsening } from './core/watch.ts';
import { promote, rollBack } from './releases.ts';
import type { Turn } from './turns.ts';

/** The most audits of each version that a comparison reads. */
const COMPARED_TURNS = 1000;

function rollBackIfWorse(clinic: Clinic, agent_id: string): string | undefined {
  const { agents, turns } = clinic;
  const { watched, trusted } = agents.standing(agent_id);
  if (watched === null || trusted === null) return undefined;
  const [before = [], after = []] = [trusted, watched].map((version) =>
    turns.audits(agent_id, version, COMPARED_TURNS),
  );
  const worse = worsening(rulesOf(agents.definition(agent_id, watched).auditor_rules), before, after);
  if (!worse) return undefined;
  const fate = (repair: Repair): Repair =>
    setBack(repair, `Deployed as v${repair.attempts.at(-1)?.version}, and rolled back: ${worse}`);
  rollBack(clinic, agent_id, trusted, fate, worse);
  return `Rolled back v${watched} to v${trusted}: ${worse}`;
}

function promoteIfProven(clinic: Clinic, agent_id: string): string | undefined {
  const { agents, turns } = clinic;
  const { watched } = agents.standing(agent_id);
  if (watched === null) return undefined;
  const judged = turns
    .audits(agent_id, watched, COMPARED_TURNS)
    .filter((audit) => verdictOf(audit) !== 'unknown').length;
  if (judged < agents.settings(agents.definition(agent_id, watched)).watch_turns) return undefined;
  promote(clinic, agent_id);
  return `v${watched} stays, as its ${count(judged, 'live turn')} were no worse`;
}

/** Without verdicts nothing is repaired, and nothing else would say so. A person hears of it once a day. */
function reportUnjudged({ host, agents, turns, outbox }: Clinic, agent_id: string): string | undefined {
  const reason = turns.whyUnjudged(agent_id, agents.standing(agent_id).active);
  if (reason === undefined) return undefined;
  const day = Math.floor(host.clock.now() / DAY_MS);
  outbox.add('healing.verdicts.missing', `${agent_id} ${day}`, { agent_id, reason });
  return `Audits get no verdict on ${reason}`;
}

/** Counts a failure towards the one repair of its rule. Gives that repair if the failure has set it going. */
function attend(
  { host, agents, repairs }: Clinic,
  turn: Turn,
  { key, rule, reason }: Finding,
  audit_run: string,
): Repair | undefined {
  const { active, watched } = agents.standing(turn.agent);
  const failure = {
    turn: turn.id,
    chat_id: turn.chat,
    failure_reason: reason,
    audit_run,
    variations: undefined,
  };
  const known = repairs.latestOf(turn.agent, key);
  const counted = known && { ...known, failures: known.failures + 1 };
  if (counted && ['queued', 'running', 'escalated'].includes(counted.status))
    return void repairs.save(counted);
  const isOfThePast =
    (turn.version > active && turn.version !== watched) ||
    agents.version(turn.agent, turn.version).rolled_back;
  if (isOfThePast) return undefined;

  const { version: fixedIn, at = '' } = (counted?.status === 'deployed' && counted.attempts.at(-1)) || {};
  if (counted && fixedIn !== undefined && fixedIn <= (watched ?? active)) {
    // A late audit of an earlier version, or the other side of a canary, tells nothing new.
    if (turn.version < fixedIn) return void repairs.save(counted);
    // Were this a new repair, one that never quite holds would be deployed again and again, and never be a case.
    if (fixedIn === watched || host.clock.now() - Date.parse(at) < DAY_MS)
      return repairs.save(
        setBack({ ...counted, ...failure }, `Deployed as v${fixedIn}, and the rule was broken again`),
      );
  }
  if (
    turn.version > active ||
    !rulesOf(agents.definition(turn.agent).auditor_rules).some((each) => each.key === key)
  )
    return undefined;
  const opened_at = new Date(host.clock.now()).toISOString();
  return repairs.save({
    id: newId(),
    agent_id: turn.agent,
    key,
    rule,
    ...failure,
    failures: 1,
    status: 'queued',
    opened_at,
    attempts: [],
  });
}

/** Acts on a batch's verdicts, all at once or not at all, and says what it did. */
export function triage(clinic: Clinic, batch: string, caller: Caller): string {
  const { host, db, turns } = clinic;
  return db.transaction(() => {
    const { agent, summary: earlier } = batchOf(clinic, batch, caller);
    if (earlier !== null) return earlier;
    const all = turns.ofBatch(batch);
    const rollback = rollBackIfWorse(clinic, agent);
    const started = all.flatMap((turn) =>
      (turn.judgement?.findings ?? []).flatMap(
        (finding) => (finding.verdict === 'fail' && attend(clinic, turn, finding, batch)) || [],
      ),
    );
    const left = all.filter(({ audit }) => audit === 'due').length;
    const news = [
      rollback ?? promoteIfProven(clinic, agent),
      ...started.map(
        ({ id, rule, status }) =>
          `${status === 'escalated' ? 'Opened the case' : 'Handed to the refiner as repair'} ${id}: "${rule}"`,
      ),
      reportUnjudged(clinic, agent),
      left > 0 && `${count(left, 'turn')} will be audited later`,
    ].filter(Boolean);
    const summary = news.join('. ') || 'Nothing new to act on';
    closeBatch(clinic, batch, summary);
    if (news.length > 0) host.telemetry.log('auditor', 'warning', summary, { agent_id: agent, run: batch });
    return summary;
  });
}
