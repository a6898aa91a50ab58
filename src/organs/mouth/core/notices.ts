import { type Envelope, nameOf } from '../../../protocol/events.ts';
import { plain } from '../../../protocol/inert.ts';
import { isObject, valueAt } from '../../../protocol/json.ts';
import { needsPerson, type RunView, type WaitView } from '../../../protocol/runs.ts';
import { quote } from '../../../protocol/shell.ts';
import { branch, leaf, type Node, paragraph } from './text/tree.ts';

/** Something that a person should hear once. */
export interface Notice {
  /** The same whenever it is found again. */
  id: string;
  headline: string;
  detail: string;
  command: string;
  /** When it happened, unless it is still so. */
  at?: string;
  isApproval?: boolean;
}

const LONGEST_DETAIL = 2000;

/** The events after which there may be something to say. A request that expires completes its node. */
export const HEEDED =
  /^(spine\.(wait\.opened|approval\.decided|(node|run)\.completed)|heart\.breaker\.opened|body\.organ\.crash_loop|healing\.(case\.opened|verdicts\.missing))$/;

const NEEDS: Partial<Record<WaitView['kind'], string>> = {
  approval: 'waits for approval',
  unknown: 'has a step whose outcome is unknown',
  budget: 'has stalled on a budget',
  blocked: 'cannot go on',
};

/** Whether the run that an event announces may need a person now. */
export function callsForPerson(event: Envelope): boolean {
  const field = (key: string): string => String(valueAt(event.payload, [key]));
  const name = nameOf(event);
  if (name === 'spine.run.completed') return field('status') === 'failed';
  return name === 'spine.wait.opened' && Object.hasOwn(NEEDS, field('kind'));
}

function ofWait({ id, name }: RunView, { kind, node = '', request, message }: WaitView): Notice[] {
  // A stall is tried again and again, and a list may ask for each of its items.
  const occasion =
    kind === 'unknown' ? request : `${id} ${kind === 'approval' ? node.replace(/\[\d+\]/g, '') : ''}`;
  return [
    {
      id: `${kind} ${occasion}`,
      headline: `${name} ${NEEDS[kind]}`,
      detail: `${node}: ${message}`,
      command: `autonomic show ${id}`,
      isApproval: kind === 'approval',
    },
  ];
}

export function noticesOfRun(view: RunView): Notice[] {
  const { id, name, status, error, ended_at, waits } = view;
  if (status !== 'failed') return waits.filter(needsPerson).flatMap((wait) => ofWait(view, wait));
  // Whoever rejects a request has ended the run on purpose, and a case has a notice of its own.
  if (error?.code === 'rejected' || error?.code === 'escalated') return [];
  const detail = [error?.message, error?.hint].filter(Boolean).join('\n');
  return [
    { id: `failed ${id}`, headline: `${name} failed`, detail, command: `autonomic why ${id}`, at: ended_at },
  ];
}

export function noticeOfEvent(event: Envelope): Notice | undefined {
  const { id, at, source, payload } = event;
  if (!isObject(payload)) return undefined;
  if (source === 'heart' && nameOf(event) === 'heart.breaker.opened') {
    const headline = `The breaker ${payload.breaker} has opened`;
    return { id, at, headline, detail: `${payload.cause}`, command: 'autonomic heart breakers' };
  }
  if (source === 'healing' && nameOf(event) === 'healing.case.opened') {
    const headline = `The agent ${payload.agent_id} could not be repaired`;
    return { id, at, headline, detail: `${payload.description}`, command: 'autonomic healing cases' };
  }
  if (source === 'healing' && nameOf(event) === 'healing.verdicts.missing') {
    const headline = `The audits of the agent ${payload.agent_id} get no verdict`;
    const command = `autonomic healing turns ${quote(`${payload.agent_id}`)}`;
    return { id, at, headline, detail: `${payload.reason}`, command };
  }
  if (source !== 'body' || nameOf(event) !== 'body.organ.crash_loop') return undefined;
  const detail = `${valueAt(payload, ['last_error', 'message']) ?? 'It gave no cause.'}`;
  const command = `autonomic logs ${quote(`${payload.organ}`)}`;
  return { id, at, headline: `The organ ${payload.organ} keeps crashing`, detail, command };
}

/** No text of a run's is read as Markdown. */
export function nodesOf({ headline, detail, command }: Notice, scrub: (text: string) => string): Node[] {
  const clean = scrub(plain(detail));
  const cut = clean.length > LONGEST_DETAIL ? `${clean.slice(0, LONGEST_DETAIL).toWellFormed()}…` : clean;
  return [
    paragraph(`Autonomic: ${scrub(headline)}`),
    leaf('fence', cut),
    branch('paragraph', leaf('text', 'See: '), leaf('code', command)),
  ];
}
