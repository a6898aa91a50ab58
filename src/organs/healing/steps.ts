import type { HandlersOf } from '../../protocol/catalog.ts';
import { AutonomicError, failureOf } from '../../protocol/errors.ts';
import type { healingSteps } from '../../protocol/healing-steps.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { audit } from './auditor.ts';
import { Backend } from './backend.ts';
import type { Clinic } from './clinic.ts';
import { describePatch } from './core/patch.ts';
import { CUT_SHORT, concluded, MOST_ATTEMPTS, type Repair, wasCutShort, withLatest } from './core/repair.ts';
import { evaluate } from './evaluator.ts';
import { refine } from './refiner.ts';
import { deploy } from './releases.ts';
import { triage } from './triage.ts';

const OUTAGES = ['model_unavailable', 'timeout', 'breaker_open'];
const FAULTY_SETTINGS = ['model_not_configured', 'model_not_found', 'model_unauthorized', 'model_not_called'];
const PATIENCE_MS = 3_600_000;

const ENDINGS: Record<Repair['status'], string> = {
  deployed: 'The repair is live, and its audits are watched',
  escalated: 'A case is open, and a person is called',
  queued: 'Nothing was deployed, and the repair has another go',
  running: 'The repair has another go',
  closed: 'Its case is closed',
  dropped: 'The repair was dropped',
};

/** The nodes of the workflows in workflows/healing. After a crash, each takes up its work where it was. */
export function stepHandlers(clinic: Clinic): HandlersOf<keyof typeof healingSteps> {
  const { host, db, agents, repairs } = clinic;

  /** If the step fails for good, its last error is what the attempt has to say for itself. */
  async function attempt<Result>(
    service: 'refiner' | 'evaluator',
    id: string,
    context: CallContext,
    work: (backend: Backend, repair: Repair) => Promise<Result>,
  ): Promise<Result> {
    const repair = repairs.owned(id, context.caller);
    return work(new Backend(clinic, service, repair.agent_id, context), repair).catch((error) => {
      const { code, message } = host.secrets.redact(failureOf(error));
      const reason = `The ${service} ${CUT_SHORT}: ${message}`;
      const { attempts } = repairs.update(id, (stored) =>
        stored.attempts.at(-1)?.outcome === 'open' ? withLatest(stored, { reason }) : stored,
      );
      const [before, latest] = [repair.attempts.at(-1), attempts.at(-1)];
      // The first failure in an outage is simply tried again.
      const isOutage = OUTAGES.includes(code) && before?.outcome === 'open' && wasCutShort(before);
      // Neither is a fault of the patch, and so neither costs an attempt for a while.
      const mayWait = (isOutage || FAULTY_SETTINGS.includes(code)) && latest?.outcome === 'open';
      throw mayWait && host.clock.now() - Date.parse(latest.at) < PATIENCE_MS
        ? new AutonomicError('postponed', reason)
        : error;
    });
  }

  return {
    'healing.audit': (request, context) =>
      audit(clinic, request.audit, context).catch((error) => {
        // Its run succeeds, so nothing else would say so. A drain does.
        if (host.mode !== 'command' && !context.signal?.aborted)
          host.warn(`Turns wait for their audit: ${failureOf(error).message}`);
        throw error;
      }),
    'healing.triage': (request, { caller }) => ({ summary: triage(clinic, request.audit, caller) }),

    'healing.refine': (request, context) =>
      attempt('refiner', request.repair, context, async (backend, repair) =>
        backend.report(await refine(backend, repair, context.id)),
      ),

    'healing.evaluate': (request, context) =>
      attempt('evaluator', request.repair, context, async (backend, repair) => {
        const { status, attempts, agent_id, rule } = await evaluate(backend, repair);
        const { outcome, reason, patch } = attempts.at(-1) ?? {};
        const passed = status === 'running' && outcome === 'passed';
        const summary =
          status === 'running' ? `${passed ? 'Accepted' : 'Rejected'}. ${reason}` : 'There is nothing to try';
        return {
          ...backend.report(summary),
          passed,
          again: status === 'running' && !passed && attempts.length < MOST_ATTEMPTS,
          needs_approval: agents.settings(agents.definition(agent_id)).approval,
          proposal:
            passed && patch
              ? `Deploy this change to the prompt of ${agent_id}? ${reason}.\nThe rule: ${rule}\n\n${describePatch(patch)}`
              : '',
        };
      }),

    'healing.deploy'(request, { caller }) {
      const summary = db.transaction(() => deploy(clinic, repairs.owned(request.repair, caller)));
      host.telemetry.log('evaluator', 'info', summary, {
        agent_id: repairs.get(request.repair)?.agent_id ?? '',
        run: caller.run ?? '',
      });
      return { summary };
    },

    'healing.conclude'({ repair, ...ending }, { caller }) {
      const { status, note, run } = repairs.update(repair, (stored) =>
        stored.run === caller.run ? concluded(stored, ending) : stored,
      );
      const summary = [ENDINGS[status], note].filter(Boolean).join('. ');
      if (status !== 'escalated' || run !== caller.run) return { summary };
      throw new AutonomicError('escalated', summary, { hint: 'See: autonomic healing cases' });
    },
  };
}
