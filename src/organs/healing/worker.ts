import { packageFile } from '../../platform/files.ts';
import { homeFolder } from '../../platform/home.ts';
import { newId } from '../../platform/ids.ts';
import { asOrgan } from '../../platform/operator.ts';
import { inRounds } from '../../platform/rounds.ts';
import type { Output } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { RunView } from '../../protocol/runs.ts';
import { openBatches, type Reach } from './batches.ts';
import type { Clinic } from './clinic.ts';
import { concluded, type Repair, viewOf } from './core/repair.ts';
import { publishEvents, sendCases } from './courier.ts';
import { triage } from './triage.ts';

/** A run that is owed. If it has ended and is still owed, its last node failed, and `settle` stands in for that. */
type Job = { run: string; workflow: 'audit' | 'heal'; inputs: JsonObject; settle(view: RunView): void };

/** Starts the runs that audit and repair. A run's id is stored first, so that any process can take it up, once. */
export class Worker {
  readonly #clinic: Clinic;
  readonly #stopping = new AbortController();
  /** Runs that were started here. One that has come to wait is the spine's to carry on. */
  readonly #started = new Map<string, Promise<unknown>>();

  constructor(clinic: Clinic) {
    this.#clinic = clinic;
  }

  /** Why a queued repair cannot start. An agent has one repair at a time, so each starts from the one before. */
  #obstacle({ agent_id }: Repair): string | undefined {
    const { agents, repairs } = this.#clinic;
    const { pinned, watched, share } = agents.standing(agent_id);
    if (pinned) return `the agent is pinned: autonomic healing unpin ${agent_id}`;
    if (share !== null) return `v${watched} is still a canary`;
    return repairs.having(['running'], agent_id).length > 0 ? 'another is under way' : undefined;
  }

  #jobs(reach: Reach): Job[] {
    const clinic = this.#clinic;
    const { host, repairs } = clinic;
    const batches = openBatches(clinic, reach);
    for (const queued of repairs.having(['queued'])) {
      if (this.#obstacle(queued)) continue;
      repairs.update(queued.id, (repair) =>
        repair.status !== 'queued' || this.#obstacle(repair)
          ? repair
          : { ...repair, status: 'running', run: newId() },
      );
    }
    return [
      ...batches.map(
        ({ id, agent }): Job => ({
          run: id,
          workflow: 'audit',
          inputs: { agent_id: agent },
          settle: () => triage(clinic, id, asOrgan('healing', host.home, id)),
        }),
      ),
      ...repairs.having(['running']).map(
        ({ id, run = '', agent_id, chat_id, rule, failure_reason, audit_run }): Job => ({
          run,
          workflow: 'heal',
          inputs: {
            agent_id,
            rule,
            chat_id,
            ...(failure_reason !== rule && { failure_reason }),
            audit_run,
            repair: id,
          },
          settle({ status, error }) {
            const ending = { cancelled: status === 'cancelled', refusal: error?.message ?? '' };
            repairs.update(id, (repair) => (repair.run === run ? concluded(repair, ending) : repair));
          },
        }),
      ),
    ];
  }

  /** Resolves once the run has ended or waits. */
  async #carry({ run, workflow, inputs, settle }: Job): Promise<RunView> {
    const { host } = this.#clinic;
    const request = {
      workflow: packageFile('workflows', 'healing', `${workflow}.yaml`),
      inputs,
      cwd: homeFolder(host.home, 'data', 'healing', 'work'),
    };
    const view = await host.call('spine.run', request, {
      caller: asOrgan('healing', host.home),
      id: run,
      signal: this.#stopping.signal,
    });
    if (view.ended_at) settle(view);
    return view;
  }

  #warn = (error: unknown): void => {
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
    const jobs = this.#jobs({ last: Number.MAX_SAFE_INTEGER, by: this.#clinic.host.clock.now() });
    const owed = new Set(jobs.map(({ run }) => run));
    for (const run of this.#started.keys()) if (!owed.has(run)) this.#started.delete(run);
    for (const job of jobs.filter(({ run }) => !this.#started.has(run))) {
      const forget = (error: unknown): void => {
        this.#started.delete(job.run);
        this.#warn(error);
      };
      this.#started.set(job.run, this.#carry(job).catch(forget));
    }
    void this.publish();
    void this.#sendCases();
  }

  /** Works off the turns that are there now, and all that follows from them. */
  async drain(signal?: AbortSignal): Promise<Output<'healing.drain'>> {
    const { host, db, agents, turns, repairs } = this.#clinic;
    const last = db.get<{ n: number }>('SELECT coalesce(max(n), 0) AS n FROM turns')?.n ?? 0;
    const unaudited = (): number =>
      db.get<{ turns: number }>("SELECT count(*) AS turns FROM turns WHERE audit = 'due' AND n <= ?", last)
        ?.turns ?? 0;
    const [before, views, touched] = [unaudited(), new Map<string, RunView>(), new Set<string>()];
    // A person who asks need not wait out the pause after an outage.
    db.run("UPDATE turns SET due_at = 0 WHERE audit = 'due' AND due_at > 0");
    const reach = { last, by: host.clock.now() };
    for (;;) {
      signal?.throwIfAborted();
      if (this.#stopping.signal.aborted) throw this.#stopping.signal.reason;
      // Audits come first, so that a patch is tried on all that is known.
      const jobs = this.#jobs(reach).filter(({ run }) => !views.has(run));
      const audits = jobs.filter(({ workflow }) => workflow === 'audit');
      if (jobs.length === 0) break;
      for (const { inputs } of jobs) if (inputs.repair) touched.add(`${inputs.repair}`);
      await Promise.all(
        (audits.length > 0 ? audits : jobs).map(async (job) => views.set(job.run, await this.#carry(job))),
      );
    }
    await this.publish();

    const queued = repairs.having(['queued']);
    const waiting = [
      ...[...views.values()].flatMap(({ id, name, waits, ended_at, nodes }) => {
        const outage =
          name === 'audit' &&
          (nodes.judge?.output as { error?: { message: string } } | undefined)?.error?.message;
        if (outage) return `The auditor could not work: ${outage}`;
        return ended_at
          ? []
          : `Run ${id} (${name}) waits${waits[0] ? ` for ${waits[0].kind === 'approval' ? 'approval' : `this: ${waits[0].message}`}` : ''}. See: autonomic show ${id}`;
      }),
      ...(unaudited() > 0
        ? agents
            .all()
            .flatMap(({ id }) =>
              turns.unaudited(id) > 0 ? `${id} has ${count(turns.unaudited(id), 'turn')} left to audit` : [],
            )
        : []),
      ...queued.map(
        (repair) => `The repair ${repair.id} of ${repair.agent_id} waits, as ${this.#obstacle(repair)}`,
      ),
      ...(await sendCases(
        this.#clinic,
        host.mode === 'command' ? Infinity : host.clock.now(),
        this.#stopping.signal,
      )),
    ];
    const worked = [...new Set([...touched, ...queued.map(({ id }) => id)])].flatMap(
      (id) => repairs.get(id) ?? [],
    );
    return {
      audited: before - unaudited(),
      repairs: worked.map(viewOf),
      cases: repairs.having(['escalated']).map(viewOf),
      waiting,
    };
  }

  stop(): void {
    this.#stopping.abort(new AutonomicError('closed', 'Healing is shutting down'));
  }

  /** Once every call has returned. */
  async idle(): Promise<void> {
    await Promise.all([...this.#started.values(), this.publish(), this.#sendCases()]);
  }
}
