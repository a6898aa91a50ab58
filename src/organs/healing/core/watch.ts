import { findingOn, type Judgement, type Rule, verdictOf } from './judging.ts';

/** Shared among all that is measured. A version is looked at after every batch, so it is stricter than the usual 5%. */
const CHANCE = 0.02;
/** No one user can have a version rolled back. */
const FEWEST_CHATS = 2;
/** What is assumed of a rule before any turn is seen: five turns, of which half a one failed. */
const PRIOR = { failed: 0.5, passed: 4.5 };

export type Audit = Judgement & { chat: string };

type Tally = { failed: number; of: number; chats: number };

/** The chance of so many failures or more if nothing has changed. It is beta-binomial, as the earlier rate is not exact. */
function chanceOf({ failed, of }: Tally, before: Tally): number {
  const [a, b] = [PRIOR.failed + before.failed, PRIOR.passed + before.of - before.failed];
  let [logChance, fewer] = [0, 0];
  for (let turn = 0; turn < of; turn++) logChance += Math.log((b + turn) / (a + b + turn));
  for (let k = 0; k < failed; k++) {
    fewer += Math.exp(logChance);
    logChance += Math.log(((of - k) * (a + k)) / ((k + 1) * (b + of - k - 1)));
  }
  return 1 - fewer;
}

function tally(audits: readonly Audit[], verdict: (audit: Audit) => string | undefined): Tally {
  const failures = audits.filter((audit) => verdict(audit) === 'fail');
  const of = audits.filter((audit) => verdict(audit) !== 'unknown').length;
  return { failed: failures.length, of, chats: new Set(failures.map(({ chat }) => chat)).size };
}

/**
 * How a version's live audits are worse than those of an earlier one, beyond chance. Each rule counts by itself,
 * since the rule that was repaired would otherwise hide one that was broken.
 */
export function worsening(
  rules: readonly Rule[],
  before: readonly Audit[],
  after: readonly Audit[],
): string | undefined {
  const measures = [
    ...rules.map(({ key, text }) => ({
      what: `broke "${text}"`,
      verdict: (audit: Audit) => findingOn(audit, key)?.verdict,
    })),
    { what: 'failed their audit', verdict: verdictOf },
  ];
  for (const { what, verdict } of measures) {
    const [was, is] = [tally(before, verdict), tally(after, verdict)];
    const isHigher = was.of === 0 || is.failed / is.of > was.failed / was.of;
    if (isHigher && is.chats >= FEWEST_CHATS && chanceOf(is, was) < CHANCE / measures.length)
      return `${is.failed} of ${is.of} live turns ${what}, against ${was.failed} of ${was.of} before`;
  }
  return undefined;
}
