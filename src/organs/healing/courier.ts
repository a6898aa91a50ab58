import { asOrgan } from '../../platform/operator.ts';
import { failureOf } from '../../protocol/errors.ts';
import type { Clinic } from './clinic.ts';
import { DATADOG_CASE, type Letter } from './outbox.ts';

/** Longer than a look for a case and its making can take together. */
const DATADOG_CLAIM_MS = 30_000;

/** The events that mouth tells a person of. */
const NOTICED = ['healing.case.opened', 'healing.verdicts.missing'];

/** Publishes the events in the outbox. One that is published twice counts once. */
export async function publishEvents({ host, outbox }: Clinic, signal: AbortSignal): Promise<void> {
  const context = { caller: asOrgan('healing', host.home), signal };
  const letters = outbox.due(Infinity).filter(({ name }) => name !== DATADOG_CASE);
  for (const letter of letters) {
    await host.call(
      'nerves.publish',
      { event: letter.name, id: letter.id, payload: letter.payload },
      context,
    );
    // Without a bus, mouth may not be following the events.
    if (!host.bus && NOTICED.includes(letter.name)) await host.call('mouth.flush', {}, context);
    outbox.remove(letter);
  }
}

async function sendCase(
  { host, repairs, outbox }: Clinic,
  letter: Letter,
  signal: AbortSignal,
): Promise<void> {
  const { case: id, agent_id, rule, description } = letter.payload as Record<string, string>;
  const { openCase } = await import('../../platform/datadog/cases.ts');
  const report = {
    mark: `${id}`,
    title: `${agent_id} could not be repaired: ${rule}`,
    description: `${description}`,
  };
  const datadog_case = await openCase(host, report, { mayExist: letter.tries > 0, signal });
  repairs.update(`${id}`, (repair) => ({ ...repair, datadog_case }));
  outbox.remove(letter);
}

/** Opens the cases that are due at Datadog. Gives what kept any from it. */
export async function sendCases(clinic: Clinic, by: number, signal: AbortSignal): Promise<string[]> {
  const faults: string[] = [];
  for (const letter of clinic.outbox.due(by)) {
    if (letter.name !== DATADOG_CASE || !clinic.outbox.claim(letter, DATADOG_CLAIM_MS)) continue;
    await sendCase(clinic, letter, signal).catch((error) =>
      faults.push(
        `The case ${letter.payload.case} has yet to reach Datadog: ${clinic.host.secrets.redact(failureOf(error).message)}`,
      ),
    );
  }
  return faults;
}
