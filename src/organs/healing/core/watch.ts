import { findingOn, type Judgement, type Rule, verdictOf } from './judging.ts';

/** A version is looked at after every batch, so one look must be stricter than the usual 5%. */
const CHANCE = 0.02;
const FEWEST_FAILURES = 2;

type Tally = { failed: number; of: number };

/** The chance of so many failures or more, if each turn fails at this rate. */
function chanceOf({ failed, of }: Tally, rate: number): number {
  let [logWays, fewer] = [0, 0];
  for (let k = 0; k < failed; k++) {
    fewer += Math.exp(logWays + k * Math.log(rate) + (of - k) * Math.log(1 - rate));
    logWays += Math.log((of - k) / (k + 1));
  }
  return 1 - fewer;
}

function tally(verdicts: readonly (string | undefined)[]): Tally {
  const known = verdicts.filter((verdict) => verdict !== 'unknown');
  return { failed: known.filter((verdict) => verdict === 'fail').length, of: known.length };
}

/**
 * How a version's live audits are worse than those of the one that it was made from, beyond chance. Each rule
 * counts by itself, since the rule that was repaired would otherwise hide one that was broken.
 */
export function worsening(
  rules: readonly Rule[],
  before: readonly Judgement[],
  after: readonly Judgement[],
): string | undefined {
  const measures = [
    ...rules.map(({ key, text }) => ({
      what: `broke "${text}"`,
      verdict: (turn: Judgement) => findingOn(turn, key)?.verdict,
    })),
    { what: 'failed their audit', verdict: verdictOf },
  ];
  for (const { what, verdict } of measures) {
    const [was, is] = [tally(before.map(verdict)), tally(after.map(verdict))];
    // Half a failure is added, so that a short clean record does not make any failure a surprise.
    const rate = (was.failed + 0.5) / (was.of + 1);
    if (is.failed >= FEWEST_FAILURES && chanceOf(is, rate) < CHANCE)
      return `${is.failed} of ${is.of} live turns ${what}, against ${was.failed} of ${was.of} before`;
  }
  return undefined;
}
