import { packageFile } from '../../platform/files.ts';
import { homeFolder } from '../../platform/home.ts';
import { asOrgan } from '../../platform/operator.ts';
import { inRounds } from '../../platform/rounds.ts';
import type { Output } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import { valueAt } from '../../protocol/json.ts';
import type { RunView } from '../../protocol/runs.ts';
import type { Clinic } from './clinic.ts';
import { viewOf } from './core/repair.ts';
import { publishEvents, sendCases } from './courier.ts';
import { isNeeded, type OwedRun, obstacleTo, owedRuns, settle } from './owed-runs.ts';

/** What a run has left undone, and why. */
function leftBy({ id, name, waits: [wait], ended_at, nodes }: RunView): string[] {
  const outage = valueAt(nodes.judge?.output, ['error', 'message']);
  if (outage) return [`The auditor could not work: ${outage}`];
  if (ended_at) return [];
  return [
    `Run ${id} (${name}) waits${wait?.kind === 'approval' ? ' for approval' : `: ${wait?.message}`}. See: autonomic show ${id}`,
  ];
}

/** Has the spine carry the runs that audit and repair. */
export class Worker {
  readonly #clinic: Clinic;
  readonly #stopping = new AbortController();
  readonly #underWay = new Map<string, Promise<unknown>>();
  /** With when to look again. Until then they are the spine's to carry on. */
  #waiting = new Map<string, number>();

  constructor(clinic: Clinic) {
    this.#clinic = clinic;
  }

  /** Resolves once the run has ended or waits. */
  async #carry(owed: OwedRun): Promise<RunView> {
    const { host } = this.#clinic;
    const { run, workflow, inputs } = owed;
    const request = {
      workflow: packageFile('workflows', 'healing', `${workflow}.yaml`),
      inputs,
      cwd: homeFolder(host.home, 'data', 'healing', 'work'),
    };
    const context = { caller: asOrgan('healing', host.home), signal: this.#stopping.signal };
    let view = await host.call('spine.run', request, { ...context, id: run });
    // Nobody should be asked about a repair that was dropped meanwhile.
    if (!view.ended_at && !isNeeded(this.#clinic, owed))
      view = await host.call('spine.cancel', { run }, context);
    if (view.ended_at) settle(this.#clinic, owed, view);
    return view;
  }

  readonly #warn = (error: unknown): void => {
    if (!this.#stopping.signal.aborted) this.#clinic.host.warn(`Healing will try again: ${messageOf(error)}`);
  };

  /** Never rejects. */
  readonly publish = inRounds(() => publishEvents(this.#clinic, this.#stopping.signal).catch(this.#warn));

  readonly #sendCases = inRounds(() =>
    sendCases(this.#clinic, this.#clinic.host.clock.now(), this.#stopping.signal).then(
      (faults) => faults.forEach(this.#clinic.host.warn),
      this.#warn,
    ),
  );

  /** For a process that stays. It waits for nothing. */
  round(): void {
    const clinic = this.#clinic;
    const owed = owedRuns(clinic, {
      last: Number.MAX_SAFE_INTEGER,
      by: clinic.host.clock.now(),
      isPaced: true,
    });
    const stillWaits = (each: OwedRun): boolean =>
      (this.#waiting.get(each.run) ?? 0) > clinic.host.clock.now() && isNeeded(clinic, each);
    this.#waiting = new Map(owed.filter(stillWaits).map(({ run }) => [run, this.#waiting.get(run) ?? 0]));
    for (const each of owed) {
      const { run } = each;
      if (this.#underWay.has(run) || this.#waiting.has(run)) continue;
      const work = this.#carry(each).then(
        ({ waits: [wait] }) => this.#waiting.set(run, wait?.deadline ? Date.parse(wait.deadline) : Infinity),
        this.#warn,
      );
      this.#underWay.set(
        run,
        work.finally(() => this.#underWay.delete(run)),
      );
    }
    void this.publish();
    void this.#sendCases();
  }

  /** Works off the turns that are there now, and all that follows from them. */
  async drain(signal?: AbortSignal): Promise<Output<'healing.drain'>> {
    const clinic = this.#clinic;
    const { host, db, agents, turns, repairs } = clinic;
    const reach = { last: turns.last(), by: host.clock.now() };
    const [before, views, touched] = [
      turns.unaudited(undefined, reach.last),
      new Map<string, RunView>(),
      new Set<string>(),
    ];
    // A person who asks need not wait out the pause after an outage.
    db.run("UPDATE turns SET due_at = 0 WHERE audit = 'due' AND due_at > 0");
    for (;;) {
      for (const each of [signal, this.#stopping.signal]) each?.throwIfAborted();
      const owed = owedRuns(clinic, reach).filter(({ run }) => !views.has(run));
      if (owed.length === 0) break;
      for (const { inputs } of owed) if (inputs.repair) touched.add(inputs.repair);
      // Audits come first, so that a patch is tried on all that is known.
      const audits = owed.filter(({ workflow }) => workflow === 'audit');
      await Promise.all(
        (audits.length > 0 ? audits : owed).map(async (each) => views.set(each.run, await this.#carry(each))),
      );
    }
    await this.publish();

    const [queued, left] = [repairs.having(['queued']), turns.unaudited(undefined, reach.last)];
    const waiting = [
      ...[...views.values()].flatMap(leftBy),
      ...(left > 0 ? [`Left to audit: ${count(left, 'turn')}`] : []),
      ...queued.map(
        (repair) =>
          `The repair ${repair.id} of ${repair.agent_id} waits, as ${obstacleTo(clinic, repair) ?? 'it has just been opened'}`,
      ),
      ...(await sendCases(
        clinic,
        host.mode === 'command' ? Infinity : host.clock.now(),
        this.#stopping.signal,
      )),
    ];
    const worked = [...new Set([...touched, ...queued.map(({ id }) => id)])].flatMap(
      (id) => repairs.get(id) ?? [],
    );
    return {
      audited: before - left,
      repairs: worked.map(viewOf),
      cases: repairs.having(['escalated']).map(viewOf),
      waiting: [...new Set(waiting)],
      warnings: agents.all().flatMap(({ id, active }) => {
        const reason = turns.whyUnjudged(id, active);
        return reason ? `The audits of ${id} get no verdict on ${reason}` : [];
      }),
    };
  }

  stop(): void {
    this.#stopping.abort(new AutonomicError('closed', 'Healing is shutting down'));
  }

  /** Once every call has returned. */
  async idle(): Promise<void> {
    await Promise.all([...this.#underWay.values(), this.publish(), this.#sendCases()]);
  }
}
