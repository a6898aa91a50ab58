import { divergence } from '../../src/organs/spine/core/record/replay.ts';
import { viewRun } from '../../src/organs/spine/core/record/view.ts';
import { type LoadedRun, loadRun } from '../../src/organs/spine/journal/records.ts';
import { canonical } from '../../src/protocol/json.ts';
import { type RunView, rootOf, type WaitView } from '../../src/protocol/runs.ts';
import { INVARIANTS } from './invariants.mjs';
import type { Simulation } from './simulation.ts';
import { type Hop, hopsOf } from './workflows.ts';

type Attempt = { failed: boolean; signal: AbortSignal };

/** What the world and the people know of one node in one run. */
type Facts = {
  /** By effect, each start of those that are not idempotent. */
  attempts: Map<string, Attempt[]>;
  /** How often a person has said to try again. */
  retries: number;
  /** The tasks that a person approved in time. */
  approved: Set<string>;
  isRejected?: boolean;
  hasActed?: boolean;
  /** As it was first shown to a person or handed to a later step. */
  output?: string;
  status?: string;
};

/** Sums of prices are not exact. */
const ROUNDING_USD = 1e-9;

/**
 * Checks the invariants against what the world saw and what callers were told, and the workflows as they were
 * written. It opens the journal only at the end, to hold it to that.
 */
export class Oracle {
  readonly #sim: Simulation;
  /** By run, and then by node. */
  readonly #facts = new Map<string, Map<string, Facts>>();
  /** By the id of their call. */
  readonly #answers = new Map<string, { run: string; isTaken?: boolean; vetoes?: Facts }>();
  /** By the task that they belong to. */
  readonly #children = new Map<string, Set<string>>();
  /** The runs that a caller was told of, each with its view once that is final. */
  readonly #shown = new Map<string, RunView | undefined>();
  /** The waits whose event was acknowledged before their deadline. */
  readonly #met: string[] = [];
  readonly #spent = new Map<string, number>();
  readonly #raised = new Map<string, number>();
  readonly #cancelled = new Set<string>();
  #triggers = 0;

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  #of(run: string, node: string): Facts {
    if (!this.#facts.has(run)) this.#facts.set(run, new Map());
    const nodes = this.#facts.get(run);
    if (!nodes.has(node)) nodes.set(node, { attempts: new Map(), retries: 0, approved: new Set() });
    return nodes.get(node);
  }

  #fail(invariant: keyof typeof INVARIANTS, detail: string): void {
    this.#sim.fail(INVARIANTS[invariant], detail);
  }

  // What people do, and are told.

  triggered(): void {
    this.#triggers++;
  }

  deciding(call: string, wait: WaitView, tag: string, approves: boolean): void {
    const { run, node, task } = hopsOf(tag).at(-1);
    const facts = this.#of(run, node);
    // The deadline that is shown for a child's request may be that of the child as a whole.
    const isLate = run === rootOf(run) && Date.parse(wait.deadline) < this.#sim.scheduler.now;
    if (approves && !isLate) facts.approved.add(task);
    const isVeto = !approves && this.#sim.workflows.nodes.get(node).type === 'approval';
    this.#answers.set(call, { run, vetoes: isVeto ? facts : undefined });
  }

  resolving(call: string, { request, node }: WaitView, as: string): void {
    const [run] = request.split(':');
    if (as === 'retry') this.#of(run, node.match(/n\d+/g).at(-1)).retries++;
    this.#answers.set(call, { run });
  }

  cancelled(run: string): void {
    this.#cancelled.add(run);
  }

  raising(run: string, { usd = 0 }): void {
    this.#raised.set(run, Math.max(usd, this.#raised.get(run) ?? 0));
  }

  published({ request, deadline }: WaitView): void {
    if (this.#sim.scheduler.now < Date.parse(deadline)) this.#met.push(request);
  }

  answered(call: string, view: RunView): void {
    const answer = this.#answers.get(call);
    if (answer) answer.isTaken = true;
    if (answer?.vetoes) answer.vetoes.isRejected = true;
    if (!view.nodes) return;
    this.#compare(view);
    if (!this.#shown.get(view.id)) this.#shown.set(view.id, view.ended_at ? view : undefined);
  }

  /** What was once shown as settled stays as it was. */
  #compare({ id, nodes }: RunView, isLast = false): void {
    for (const [node, { status, output }] of Object.entries(nodes)) {
      const facts = this.#of(id, node);
      if (!['succeeded', 'failed', 'skipped', 'cancelled'].includes(status)) {
        // A reply may be older than the one before it.
        if (isLast && facts.output) this.#fail('kept', `${node} of ${id} had settled, and is now ${status}`);
        continue;
      }
      facts.status ??= status;
      if (facts.status !== status)
        this.#fail('kept', `${node} of ${id} was ${facts.status}, and is now ${status}`);
      this.witnessed(id, node, output);
      if (status === 'succeeded' && !this.#isApproved(id, node))
        this.#fail('approved', `${node} of ${id} succeeded with no approval`);
    }
  }

  // What the world sees.

  witnessed(run: string, node: string, output: unknown): void {
    const [facts, text] = [this.#of(run, node), canonical(output)];
    facts.output ??= text;
    if (facts.output !== text)
      this.#fail('kept', `${node} of ${run} gave ${facts.output}, and now gives ${text}`);
  }

  started(kind: 'effect' | 'model', tag: string, attempt: Attempt): void {
    const hops = hopsOf(tag);
    for (const [depth, hop] of hops.entries()) {
      this.#of(hop.run, hop.node).hasActed = true;
      const missing = this.#missingApproval(hop.run, hop.node);
      if (missing) this.#fail('approved', `${tag} started, but nobody had approved ${missing} of ${hop.run}`);
      if (depth > 0) this.#countChild(hops[depth - 1], hop.run);
    }
    this.#countStart(kind, hops.at(-1), attempt);
  }

  passedGuard(tag: string): void {
    const { run, node, task } = hopsOf(tag).at(-1);
    if (!this.#of(run, node).approved.has(task))
      this.#fail('approved', `the guard asks about the command ${tag}, which ran with no approval`);
  }

  billed(tag: string, usd: number): void {
    const { workflows, config } = this.#sim;
    const charge = (payer: string, limit = Infinity): void => {
      const spent = (this.#spent.get(payer) ?? 0) + usd;
      this.#spent.set(payer, spent);
      if (spent > limit + ROUNDING_USD)
        this.#fail('budget', `${payer} was billed $${spent.toFixed(3)}, and may spend $${limit.toFixed(3)}`);
    };
    charge('the home', config.heart.total_usd);
    for (const { run, node } of hopsOf(tag)) {
      const written = [...workflows.written.values()].find(
        (each) => each.nodes[node] ?? each.finally?.[node],
      );
      charge(run, Math.max(written.budget?.usd ?? Infinity, this.#raised.get(run) ?? 0));
    }
  }

  /** Each start after the first needs a person's word, or a failure that the node's `retry` covers. */
  #countStart(kind: 'effect' | 'model', { run, node, task }: Hop, attempt: Attempt): void {
    const written = this.#sim.workflows.nodes.get(node);
    const isTool = kind === 'effect' && written.type === 'prompt';
    if ((isTool ? written.tools[0] : written).idempotent) return;
    const { attempts, retries } = this.#of(run, node);
    attempts.set(task, [...(attempts.get(task) ?? []), attempt]);
    // A model call that gave no reply is made again whenever its run goes on.
    const covered = kind === 'model' ? Infinity : isTool ? 0 : (written.retry?.max ?? 0);
    const hasFailed = ({ failed, signal }: Attempt) =>
      failed ||
      (signal.aborted &&
        (kind === 'model' ? signal.reason.code !== 'interrupted' : signal.reason.code === 'timeout'));
    const earlier = attempts.get(task).slice(0, -1);
    const failures = Math.min(covered, attempts.get(task).filter(hasFailed).length);
    if (earlier.length > failures + retries)
      this.#fail(
        'once',
        `${node} of ${run} started ${earlier.length + 1} times, after ${failures} failures to retry and ${retries} orders to`,
      );
  }

  #countChild({ run, node, task }: Hop, child: string): void {
    const key = `${run}:${node}:${task}`;
    const children = (this.#children.get(key) ?? new Set()).add(child);
    this.#children.set(key, children);
    if (children.size > 1 + (this.#sim.workflows.nodes.get(node).retry?.max ?? 0))
      this.#fail('once', `${key} has the child runs ${[...children].join(' and ')}`);
  }

  /** True of any node but an approval that lacks a yes for one of its tasks. */
  #isApproved(run: string, node: string): boolean {
    const { type, for_each, repeat } = this.#sim.workflows.nodes.get(node);
    return (
      type !== 'approval' || this.#of(run, node).approved.size >= (for_each?.items.length ?? (repeat ? 2 : 1))
    );
  }

  /** An approval that stands between the start of the run and this node. */
  #missingApproval(run: string, node: string): string | undefined {
    const { needs, join } = this.#sim.workflows.nodes.get(node);
    const missing = needs.map((need) =>
      this.#isApproved(run, need) ? this.#missingApproval(run, need) : need,
    );
    return join === 'any' && !missing.every(Boolean) ? undefined : missing.find(Boolean);
  }

  #rejectionAbove(run: string, node: string): string | undefined {
    const { needs } = this.#sim.workflows.nodes.get(node);
    return needs
      .map((need) => (this.#of(run, need).isRejected ? need : this.#rejectionAbove(run, need)))
      .find(Boolean);
  }

  // What the workers say.

  threw(error): void {
    this.#fail('sound', error?.stack ?? String(error));
  }

  /** Any warning that no fault accounts for is a sign of a bug. */
  complained(warning: string): void {
    if (!/connection to the store broke|shutting down|no context.*(Timed out|is away)/.test(warning))
      this.#fail('sound', warning);
  }

  /** Once all is at rest, or has had ample time to be. */
  async audit(): Promise<void> {
    const { journal, people, workflows } = this.#sim;
    const runs = new Map<string, LoadedRun>();
    for (const { id } of await journal.list({ children: true, limit: Infinity }))
      await loadRun(journal, id).then(
        (run) => runs.set(id, run),
        (error) => this.#fail('replay', `${id} cannot be read: ${error.message}`),
      );
    for (const id of this.#shown.keys()) if (!runs.has(id)) this.#fail('kept', `the run ${id} is gone`);
    for (const [id, run] of runs) this.#auditRun(id, run, runs);

    for (const [call, { run, isTaken }] of this.#answers)
      if (isTaken && !runs.get(run)?.entries.some(({ letter }) => letter === call))
        this.#fail('kept', `the answer ${call} was acknowledged, and ${run} never took it`);
    for (const request of this.#met) {
      const [run, ticket] = request.split(':');
      if (
        runs
          .get(run)
          ?.entries.some(({ fact }) => fact.type === 'deadline.reached' && fact.ticket === Number(ticket))
      )
        this.#fail('kept', `the wait ${request} timed out, although its event was acknowledged in time`);
    }
    for (const { id, status, waits } of people.unexcused())
      this.#fail('ends', `${id} is still ${status}: ${JSON.stringify(waits)}`);
    if (!people.areIdle) this.#fail('ends', 'a call never returned');
    const made = [...runs.values()].filter(({ row }) => row.name === workflows.triggered).length;
    if (made !== this.#triggers)
      this.#fail(made < this.#triggers ? 'kept' : 'once', `${this.#triggers} events triggered ${made} runs`);
  }

  #auditRun(id: string, { entries, state, row }: LoadedRun, runs: Map<string, LoadedRun>): void {
    const [view, live] = [viewRun(state, runs), this.#shown.get(id)];
    this.#compare(view, true);
    for (const [node, { hasActed }] of this.#facts.get(id)) {
      const rejected = (hasActed || view.nodes[node].started_at) && this.#rejectionAbove(id, node);
      if (rejected) this.#fail('approved', `${node} of ${id} ran, although ${rejected} was rejected`);
    }
    // A cancel has no hold on a run that has only its `finally` or its scan left.
    const hasEpilogue = this.#sim.workflows.written.get(view.name).finally || state.start.lockfiles;
    // It may still wait for the `finally` of a child.
    const isCancelled = state.status ? state.status === 'cancelled' : state.cancelled !== undefined;
    if (this.#cancelled.has(id) && !isCancelled && !hasEpilogue)
      this.#fail('kept', `${id} is ${view.status}, although its cancel was acknowledged`);
    const difference = divergence(entries);
    if (difference) this.#fail('replay', difference);
    if (live && canonical({ ...live, detached: undefined }) !== canonical(view))
      this.#fail('replay', `${id} ended as ${canonical(live)}, and its record gives ${canonical(view)}`);
    if (!state.status && runs.get(row.parent)?.state.status)
      this.#fail('ends', `${id} has outlived its parent`);
    for (const { decisions } of entries)
      for (const { wait } of decisions) if (wait) this.#sim.count(`wait for ${wait.kind}`);
    this.#sim.count(`run ${view.status}`);
  }
}
