import { newId } from '../../platform/ids.ts';
import { asOrgan } from '../../platform/operator.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { RunView } from '../../protocol/runs.ts';
import { openBatch, type Reach } from './batches.ts';
import type { Clinic } from './clinic.ts';
import { concluded, type Repair } from './core/repair.ts';
import { triage } from './triage.ts';

// A run is on record from before it starts until it is seen to have ended. So after a crash at any point, any
// process can take it up, and none can start it twice.

export type OwedRun = { run: string; workflow: 'audit' | 'heal'; inputs: JsonObject & { repair?: string } };

/** Why a queued repair cannot start. An agent has one repair at a time, so each starts from the one before. */
export function obstacleTo({ agents, repairs }: Clinic, { agent_id }: Repair): string | undefined {
  const { pinned, watched, share } = agents.standing(agent_id);
  if (pinned) return `the agent is pinned: autonomic healing unpin ${agent_id}`;
  if (share !== null) return `v${watched} is still a canary`;
  return repairs.having(['running'], agent_id).length > 0 ? 'another is under way' : undefined;
}

/** Gives a run to the turns and the repairs that can have one, and lists all runs that are owed. */
export function owedRuns(clinic: Clinic, reach: Reach): OwedRun[] {
  const { db, agents, repairs } = clinic;
  const owe = ({ run, workflow, inputs }: OwedRun, firstTurn = 0): unknown =>
    db.run('INSERT INTO owed_runs VALUES (?, ?, ?, ?)', run, workflow, JSON.stringify(inputs), firstTurn);

  for (const { id: agent_id } of agents.all())
    openBatch(clinic, agent_id, reach, (run, firstTurn) =>
      owe({ run, workflow: 'audit', inputs: { agent_id } }, firstTurn),
    );

  for (const queued of repairs.having(['queued'])) {
    if (obstacleTo(clinic, queued)) continue;
    repairs.update(queued.id, (repair) => {
      if (repair.status !== 'queued' || obstacleTo(clinic, repair)) return repair;
      const { id, agent_id, rule, chat_id, audit_run } = repair;
      const run = newId();
      owe({ run, workflow: 'heal', inputs: { agent_id, rule, chat_id, audit_run, repair: id } });
      return { ...repair, status: 'running', run };
    });
  }
  return db
    .all<OwedRun & { inputs: string }>('SELECT * FROM owed_runs WHERE first_turn <= ?', reach.last)
    .map((row) => ({ ...row, inputs: JSON.parse(row.inputs) }));
}

/** Whether its batch or its repair still depends on it. */
export function isNeeded({ db, repairs }: Clinic, { run, inputs: { repair } }: OwedRun): boolean {
  if (repair === undefined)
    return db.get('SELECT 1 FROM batches WHERE id = ? AND summary IS NULL', run) !== undefined;
  const stored = repairs.get(repair);
  return stored?.run === run && stored.status === 'running';
}

/** For a run that has ended. If its last node failed, this does that node's work. */
export function settle(clinic: Clinic, owed: OwedRun, { status, error }: RunView): void {
  const { host, db, repairs } = clinic;
  const { run, inputs } = owed;
  const ending = { cancelled: status === 'cancelled', refusal: error?.message ?? '' };
  if (isNeeded(clinic, owed)) {
    if (inputs.repair === undefined) triage(clinic, run, asOrgan('healing', host.home, run));
    else repairs.update(inputs.repair, (repair) => (repair.run === run ? concluded(repair, ending) : repair));
  }
  db.run('DELETE FROM owed_runs WHERE run = ?', run);
}
