import { admitPayload, newEvent } from '../../platform/events.ts';
import type { Host } from '../../platform/host.ts';
import { BreakerOpen } from '../../protocol/breakers.ts';
import type { Output, Request } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { type Envelope, eventName, nameOf } from '../../protocol/events.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { check, describeFaults } from '../../protocol/validation.ts';
import { announcer } from './core/record/announcements.ts';
import type { RunRow } from './journal/journal.ts';
import { loadRun } from './journal/records.ts';
import type { Runs } from './runs.ts';
import { POLL_MS } from './runtime/leases.ts';

// How events from outside a run come in: by a call, or from the bus.

/** Has the runs carried on with nobody waiting. A keeper in another process finds them in the journal. */
function leaveToKeeper(host: Host, { keeper }: Runs, woken: readonly string[]): void {
  if (host.mode === 'command' || woken.length === 0) return;
  keeper.take(woken);
  // A runner that was just letting go has missed its letter.
  keeper.expect(host.clock.now() + POLL_MS);
}

/** Carries on a run that got the event, or starts one that it triggered. Gives the run, if that took the event. */
async function handOn(
  { journal, triggers, dispatcher }: Runs,
  event: string,
  run: string,
  isKept: boolean,
): Promise<RunRow | undefined> {
  const start = await triggers.startOf(run);
  if (start) await (isKept ? dispatcher.detach(start) : dispatcher.start(start));
  else await dispatcher.wake(run);
  if (!(await journal.row(run))) return undefined;
  const { row, state, entries } = await loadRun(journal, run);
  return state.start.trigger?.event.id === event || entries.some(({ letter }) => letter === event)
    ? row
    : undefined;
}

export async function emit(
  host: Host,
  runs: Runs,
  request: Request<'spine.emit'>,
  context: CallContext,
): Promise<Output<'spine.emit'>> {
  const { journal, triggers, dispatcher } = runs;
  await triggers.folder.refresh();
  const event = newEvent(host, 'spine', request, context);
  const { caller, id: call } = context;
  const stored = await journal.emit(event, { call });
  if (stored) host.flagOutbox();
  const woken = stored ?? [];
  const receipt = { id: event.id, duplicate: !stored, runs: [] };

  const isKept = await runs.isKept();
  // What nerves publishes is only stored, as it is in a mesh. Heart speaks from within a step, which must go on.
  if (caller.organ === 'heart' || (caller.organ !== undefined && isKept)) {
    leaveToKeeper(host, runs, woken);
    return receipt;
  }
  // A step cannot wait for those who listen: its own run may be one of them.
  if (caller.run !== undefined && dispatcher.wakeFor(caller.run, woken)) return receipt;

  // With nobody up, what an earlier command triggered and did not live to start falls to this one.
  const stranded = isKept
    ? []
    : (await journal.agenda(1)).filter(({ kind, id }) => kind === 'firing' && !woken.includes(id));
  let refusal: BreakerOpen | undefined;
  const heldBack = (error: unknown): undefined => {
    if (!(error instanceof BreakerOpen)) throw error;
    refusal = error;
  };
  const [takers] = await Promise.all([
    Promise.all(woken.map((run) => handOn(runs, event.id, run, isKept).catch(heldBack))),
    ...stranded.map(({ id }) =>
      dispatcher.wake(id).catch((error) => error instanceof BreakerOpen || Promise.reject(error)),
    ),
  ]);
  return {
    ...receipt,
    ...(refusal && { held_back: `${refusal.message}. ${refusal.hint}` }),
    runs: takers.flatMap((row) => (row ? runs.summary(row, isKept) : [])),
  };
}

/** Takes an event from the bus. */
export async function consume(host: Host, runs: Runs, given: Envelope): Promise<void> {
  const { faults } = check(eventName, nameOf(given), ['schema']);
  if (faults) throw new AutonomicError('invalid_input', describeFaults(faults));
  await runs.triggers.folder.refresh();
  const { id, schema, at, payload, ...rest } = given;
  const event = { ...given, payload: admitPayload(host, payload), ...host.secrets.redact(rest) };
  // What a run of ours announced had its effect as it was committed.
  const run = announcer(event);
  if (run !== undefined && (await runs.journal.row(run))) return;
  leaveToKeeper(host, runs, (await runs.journal.emit(event, { consumed: true })) ?? []);
}
