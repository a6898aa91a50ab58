import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { either } from '../../platform/clock.ts';
import { admitData } from '../../platform/events.ts';
import { packageFile } from '../../platform/files.ts';
import { expandTilde, homeFolder } from '../../platform/home.ts';
import type { Host, Organ } from '../../platform/host.ts';
import { usesPostgres } from '../../platform/hosts.ts';
import type { Handlers, Request } from '../../protocol/catalog.ts';
import { AutonomicError, invariant } from '../../protocol/errors.ts';
import type { JsonObject } from '../../protocol/json.ts';
import { type CallContext, type Caller, isUnvouched } from '../../protocol/operation.ts';
import { type RunView, rootOf } from '../../protocol/runs.ts';
import { checkVisible, RUNS_SEARCHED, submit, visibleAmong } from './agent-runs.ts';
import type { Workflow } from './core/definition/types.ts';
import { allChildren } from './core/engine/state.ts';
import { findWait } from './core/record/addressing.ts';
import { toMermaid } from './core/record/mermaid.ts';
import { describeErasure, ERASED, erasedError } from './core/record/remnants.ts';
import { divergence } from './core/record/replay.ts';
import { defined } from './core/record/view.ts';
import { explain } from './core/record/why.ts';
import { consume, emit } from './intake.ts';
import { openJournal } from './journal/open.ts';
import { loadFamily, loadRun } from './journal/records.ts';
import { loadBundle } from './loader.ts';
import { readEvents } from './outbox.ts';
import { inspect, Overview } from './overview.ts';
import { pastCommands } from './past-commands.ts';
import { Runs } from './runs.ts';
import { forkStart, newStart, ownWorkspace } from './runtime/starts.ts';
import { audit, exportRun } from './snapshots.ts';

const RESOLUTIONS = ['retry', 'succeeded', 'failed'] as const;

function folder(given: string | undefined, caller: Caller): string {
  const path = resolve(caller.cwd, expandTilde(given ?? '.'));
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new AutonomicError('not_found', `There is no folder ${path}`);
}

function repositoryAround(start: string): string {
  for (let path = start; ; path = dirname(path)) {
    if (existsSync(join(path, '.git'))) return path;
    if (path === dirname(path)) throw new AutonomicError('not_found', `${start} is not in a git repository`);
  }
}

/** The run, and its node, that last wrote a GitHub comment. */
async function authorOf(host: Host, url: string, caller: Caller): Promise<Request<'spine.why'>> {
  const { messages } = await host.call('mouth.outbox', { url, limit: 1 }, { caller });
  const { run, node } = messages[0] ?? {};
  if (run) return { run: rootOf(run), node: run === rootOf(run) ? node : undefined };
  throw new AutonomicError('not_found', `No run of this home wrote ${url}`, {
    hint: 'Give the link to the comment itself, which ends in #issuecomment-NUMBER.',
  });
}

function handlersFor(host: Host, runs: () => Runs): Handlers<'spine'> {
  const overview = new Overview(host);

  async function definitionOf(workflow: string | JsonObject, caller: Caller): Promise<Workflow> {
    const definition = (await loadBundle(workflow, caller.cwd, host)).at(-1);
    invariant(definition, 'a bundle holds its workflow');
    return definition;
  }

  function decide(
    approved: boolean,
    request: Request<'spine.approve'>,
    { caller: { name: by, via }, id }: CallContext,
  ): Promise<RunView> {
    return runs().answer(request.run, id, async () => {
      const { run, ticket } = findWait(await runs().settledView(request.run), 'approval', request);
      await runs().journal.liftHold(run);
      const comment = host.secrets.redact(request.comment);
      return { run, fact: { type: 'approval.decided', ticket, approved, by, via, comment } };
    });
  }

  return {
    'spine.run': ({ workflow, inputs, cwd, detach }, { caller, id: call }) =>
      runs().start(
        call,
        async (id) => {
          const bundle = await loadBundle(workflow, caller.cwd, host);
          return newStart(host, id, bundle, inputs, folder(cwd, caller), caller);
        },
        detach,
      ),

    'spine.submit': (request, context) => submit(host, runs(), request, context),

    'spine.review': ({ cwd, model, ...options }, { caller, id: call }) =>
      runs().start(call, async (id) => {
        const names = Object.keys(host.config().models);
        const chosen = model ?? (names.includes('default') ? 'default' : (names[0] ?? ''));
        const scan = host.config().immune.osv_scan_enabled;
        const inputs = defined({ ...options, model: chosen, scan }) as JsonObject;
        const repository = repositoryAround(folder(cwd, caller));
        const bundle = await loadBundle(packageFile('workflows', 'review.yaml'), caller.cwd, host);
        return newStart(host, id, bundle, inputs, repository, caller);
      }),

    async 'spine.resume'({ run, budget = {} }, { caller: { name: by, via } }) {
      await runs().journal.liftHold(run);
      return Object.keys(budget).length > 0
        ? runs().raise(run, { type: 'budget.raised', limits: budget, by, via })
        : runs().resume(run);
    },

    'spine.approve': (request, context) => decide(true, request, context),
    'spine.reject': (request, context) => decide(false, request, context),

    async 'spine.resolve'(request, { caller: { name: by, via }, id }) {
      const [as, other] = RESOLUTIONS.filter((choice) => request[choice]);
      if (!as || other)
        throw new AutonomicError('invalid_input', 'Give exactly one of --retry, --succeeded and --failed');
      if (request.output !== undefined && as !== 'succeeded')
        throw new AutonomicError('invalid_input', '--output goes with --succeeded');
      return runs().answer(request.run, id, async () => {
        // Straight after a crash, nobody has yet noted which outcomes are unknown.
        const seen = await runs().settledView(request.run);
        const { run, ticket } = findWait(
          seen.interrupted ? await runs().resume(request.run) : seen,
          'unknown',
          request,
        );
        await runs().journal.liftHold(run);
        const output =
          request.output === undefined ? undefined : admitData('The output', request.output, host.secrets);
        return { run, fact: { type: 'doubt.resolved', ticket, as, output, by, via } };
      });
    },

    async 'spine.cancel'({ run }, { caller: { name: by, via } }) {
      await runs().view(run);
      await runs().tell(run, { type: 'cancel.requested', by, via });
      // Only now, so that of a restored run nothing but its `finally` can start.
      if (run === rootOf(run) && (await runs().journal.liftHold(run))) await runs().resume(run);
      const view = await runs().outcome(run);
      if (view.status !== 'succeeded' && view.status !== 'failed') return view;
      throw new AutonomicError(
        'ended',
        `Run ${run} has already ${view.status}, so there is nothing to cancel`,
      );
    },

    'spine.emit': (request, context) => emit(host, runs(), request, context),

    'spine.events': ({ after, back, limit }) =>
      readEvents(runs().journal, { after, back, limit, consumed: true }),

    async 'spine.runs'(filter, { caller }) {
      const { journal } = runs();
      const limit = filter.limit + 1;
      const rows = isUnvouched(caller)
        ? await visibleAmong(journal, await journal.list({ ...filter, limit: RUNS_SEARCHED }), limit, caller)
        : await journal.list({ ...filter, limit });
      const isKept = await runs().keeper.isAnyUp();
      return {
        runs: rows.slice(0, filter.limit).map((row) => runs().summary(row, isKept)),
        more: rows.length > filter.limit,
      };
    },

    'spine.overview': ({ limit }) => overview.read(runs(), limit),
    'spine.inspect': ({ run }) => inspect(runs(), run),

    'spine.triggers': async () => ({
      ...(await runs().triggers.list()),
      served: await runs().keeper.isAnyUp(),
    }),

    async 'spine.show'({ run }, { caller }) {
      await checkVisible(runs().journal, run, caller);
      return caller.kind === 'operator' && !(await runs().keeper.isAnyUp())
        ? runs().settledView(run)
        : runs().view(run);
    },

    async 'spine.why'(request, { caller }) {
      const { run, node } = request.run.includes('://') ? await authorOf(host, request.run, caller) : request;
      await checkVisible(runs().journal, run, caller);
      const root = await loadRun(runs().journal, run);
      const family = (await loadFamily(runs().journal, root.state, allChildren)).set(run, root);
      const causes = explain(run, new Map([...family].map(([id, { entries }]) => [id, entries])), node);
      const at = [...family.values()].find(({ erasedAt }) => erasedAt)?.erasedAt;
      if (at)
        causes.push({ id: `${run}#${root.tip.length}`, at, kind: 'erased', summary: describeErasure(at) });
      return { id: run, causes };
    },

    'spine.commands': ({ limit }) => pastCommands(runs().journal, limit),

    async 'spine.validate'({ workflow }, { caller }) {
      const { name, nodes } = await definitionOf(workflow, caller);
      return { valid: true, name, nodes: nodes.length };
    },

    async 'spine.graph'({ workflow }, { caller }) {
      if (typeof workflow !== 'string' || !(await runs().journal.row(workflow)))
        return { mermaid: toMermaid(await definitionOf(workflow, caller)) };
      const [{ state }, { nodes }] = [await loadRun(runs().journal, workflow), await runs().view(workflow)];
      return { mermaid: toMermaid(state.workflow, (id) => nodes[id]?.status) };
    },

    'spine.export': ({ run }) => exportRun(runs().journal, run),
    'spine.verify': ({ run }, { caller }) => audit(runs().journal, run, caller.cwd),

    async 'spine.replay'({ run, from }, { caller, id: call }) {
      if (from === undefined) return audit(runs().journal, run, caller.cwd, divergence);
      return runs().start(call, async (id) => {
        const { state, erasedAt } = await loadRun(runs().journal, run);
        const start = forkStart(host, id, state, from, caller);
        if (erasedAt && JSON.stringify([start.inputs, start.trigger, start.fork]).includes(ERASED))
          throw erasedError(run, erasedAt, `forked from ${from}, which needs what is gone`);
        return start;
      });
    },

    'spine.erase_context': async (request) =>
      (await import('./forget.ts')).eraseContext(host, runs().journal, request),

    'spine.move': async ({ folder }) => (await import('./journal/move.ts')).moveJournal(host, folder),

    'spine.make_workspace'({ run }) {
      homeFolder(ownWorkspace(run, host.home));
      return {};
    },

    async 'spine.prune'(request, { signal }) {
      const { journal, dispatcher } = runs();
      const ending = either(signal, dispatcher.ending);
      return (await import('./prune.ts')).prune(host, journal, request, ending);
    },
  };
}

export function createOrgan(host: Host): Organ<'spine'> {
  // Reading the configuration is also what tells us which secrets to keep out of the journal.
  host.config();
  let opened: Runs | undefined;
  const runs = (): Runs => (opened ??= new Runs(host, openJournal(host)));
  return {
    handlers: handlersFor(host, runs),
    outbox: async (after, limit) => readEvents(runs().journal, { after, limit, consumed: false }),
    consume: async (event) => consume(host, runs(), event),
    start: async () => runs().keeper.start(),
    // A restart would not bring a database server back, and would lose the results in hand.
    health: async () => void (usesPostgres(host) || (await opened?.journal.keepers())),
    drain: async () => runs().end('handOver'),
    close: async () => opened?.end('interrupt'),
    dispose: async () => opened?.journal.close(),
  };
}
