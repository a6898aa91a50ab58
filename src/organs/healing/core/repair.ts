import type { Attempt, RepairView } from '../../../protocol/healing-views.ts';

export const MOST_ATTEMPTS = 3;

export interface Repair extends RepairView {
  /** The key of its rule. */
  key: string;
  /** The id of the failing turn. */
  turn: string;
  /** The call that began the latest attempt, so that a repeat of it begins no other. */
  call?: string;
  variations?: string[];
}

export function viewOf({ key, turn, call, variations, ...view }: Repair): RepairView {
  return view;
}

export const CUT_SHORT = 'could not work';

/** An error ended it, and not a verdict on its patch. */
export function wasCutShort({ reason }: Attempt): boolean {
  return reason.includes(` ${CUT_SHORT}: `);
}

export function withLatest(repair: Repair, change: Partial<Attempt>): Repair {
  const { attempts } = repair;
  return {
    ...repair,
    attempts: attempts.map((each) => (each === attempts.at(-1) ? { ...each, ...change } : each)),
  };
}

/** The latest attempt has failed, after its run or with it. The repair has another go, or becomes a case. */
export function setBack(repair: Repair, reason: string): Repair {
  const status = repair.attempts.length < MOST_ATTEMPTS ? 'queued' : 'escalated';
  return { ...withLatest(repair, { outcome: 'failed', reason }), status };
}

export function dropped(repair: Repair, note: string): Repair {
  return { ...repair, status: repair.status === 'escalated' ? 'closed' : 'dropped', note };
}

/** What becomes of a repair whose run has ended without a new version. `refusal` says why it did. */
export function concluded(
  repair: Repair,
  { cancelled, refusal }: { cancelled: boolean; refusal: string },
): Repair {
  if (repair.status !== 'running') return repair;
  const latest = repair.attempts.at(-1);
  if (cancelled) return dropped(repair, 'Its run was cancelled');
  // To queue it again would only fail in the same way, and for ever.
  if (!latest || latest.run !== repair.run) return { ...repair, status: 'escalated', note: refusal };
  // The agent changed while the patch was tried, which is no fault of the patch.
  if (latest.outcome === 'passed' && !refusal)
    return { ...repair, status: 'queued', attempts: repair.attempts.slice(0, -1) };
  return setBack(repair, latest.outcome === 'passed' ? refusal : latest.reason);
}

export function describeCase({
  agent_id,
  chat_id,
  rule,
  failure_reason,
  attempts,
  note,
}: RepairView): string {
  return [
    `Agent: ${agent_id}`,
    `Chat: ${chat_id}`,
    `Rule: ${rule}`,
    ...(failure_reason === rule ? [] : [`Reason: ${failure_reason}`]),
    ...attempts.map(({ number, reason }) => `Attempt ${number}: ${reason}`),
    ...(note ? [note] : []),
  ].join('\n');
}
