import { newId } from '../../platform/ids.ts';
import { percent } from '../../protocol/count.ts';
import { UNWATCHED, type Version } from './agents.ts';
import type { Clinic } from './clinic.ts';
import { dropped, type Repair, withLatest } from './core/repair.ts';

// Changes of the versions in use. Each is part of its caller's transaction.

/** Makes a repair's patch a version, unless the agent has changed since it was tried. Says what it did. */
export function deploy({ agents, repairs, tallies, outbox }: Clinic, repair: Repair): string {
  const { id, agent_id, rule, run } = repair;
  const { outcome, base, patch, version: earlier } = repair.attempts.at(-1) ?? {};
  if (earlier !== undefined) return `Deployed v${earlier}`;
  const standing = agents.standing(agent_id);
  if (repair.status !== 'running' || outcome !== 'passed' || !patch)
    return 'Nothing was deployed, as no patch stands';
  if (standing.pinned || standing.active !== base)
    return `Nothing was deployed, as ${agent_id} has been ${standing.pinned ? 'pinned' : 'changed'} since`;

  const version = agents.addPatched(agent_id, base, patch, {
    by: 'healing',
    reason: `Repairs "${rule}"`,
    repair: id,
    run,
  });
  const { canary } = agents.settings(agents.definition(agent_id));
  // A version that is still watched is not proven by the next one, so both go if that does worse.
  agents.save({
    ...standing,
    watched: version,
    trusted: standing.trusted ?? base,
    ...(canary < 1 ? { share: canary } : { active: version }),
  });
  repairs.save({ ...withLatest(repair, { outcome: 'deployed', version }), status: 'deployed' });
  tallies.add(agent_id, 'autonomic.deployments.success', 1);
  outbox.add('healing.version.deployed', `${agent_id} ${version}`, {
    agent_id,
    version,
    share: canary,
    rule,
    repair: id,
  });
  return `Deployed v${version}${canary < 1 ? ` to ${percent(canary)} of chats` : ''}`;
}

/** Ends the watch, and gives a canary all the chats. */
export function promote({ agents, outbox }: Clinic, agent_id: string): void {
  const standing = agents.standing(agent_id);
  const version = standing.watched ?? standing.active;
  agents.save({ ...standing, active: version, ...UNWATCHED });
  if (standing.share !== null)
    outbox.add('healing.version.promoted', `${agent_id} ${version}`, { agent_id, version });
}

/** Serves `to` in place of the newest version in use. `fate` says what becomes of each repair that is undone. */
export function rollBack(
  clinic: Clinic,
  agent_id: string,
  to: number,
  fate: (repair: Repair) => Repair,
  reason: string,
): void {
  const { agents, turns, repairs, tallies, outbox } = clinic;
  const standing = agents.standing(agent_id);
  const from = standing.watched ?? standing.active;
  const undone: Version[] = [];
  for (let at: number | null = from; at !== null && at > to; at = agents.version(agent_id, at).base)
    undone.push(agents.version(agent_id, at));
  agents.markRolledBack(agent_id, to, false);
  agents.save({ ...standing, active: to, ...UNWATCHED });

  const makers = new Set(undone.map(({ repair }) => repair));
  for (const repair of repairs.having(['queued', 'running', 'escalated'], agent_id)) {
    const cause = undone.find(({ version }) => version === turns.get(repair.turn)?.version);
    if (cause && !makers.has(repair.id))
      repairs.save(dropped(repair, `v${cause.version}, which broke the rule, was rolled back`));
  }
  for (const { version, repair } of undone) {
    agents.markRolledBack(agent_id, version, true);
    const maker = repairs.get(repair ?? '');
    if (maker?.status === 'deployed') repairs.save(fate(maker));
  }
  tallies.add(agent_id, 'autonomic.deployments.rollback', 1);
  outbox.add('healing.version.rolled_back', newId(), { agent_id, from, to, reason });
}
