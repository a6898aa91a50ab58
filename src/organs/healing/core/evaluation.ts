import { count } from '../../../protocol/count.ts';
import { clipped, type Finding, findingOn, type Judgement, type Rule } from './judging.ts';

export type Trial = Judgement & { response: string };

/** One conversation, under the current version and under the candidate. */
export type Pair = { before: Trial; after: Trial };

export type Ruling = { passed: boolean; reason: string };

export function failedBefore({ before }: Pair, { key }: Rule): boolean {
  return findingOn(before, key)?.verdict === 'fail';
}

/** Takes from each group in turn, so that no kind of conversation crowds out another. */
export function spread<Item extends { user_message: string }>(
  groups: readonly (readonly Item[])[],
  seen: string,
  most: number,
): Item[] {
  const taken = new Map<string, Item>();
  const queues = groups.map((group) => [...group]);
  const isNew = ({ user_message }: Item): boolean => user_message !== seen && !taken.has(user_message);
  while (taken.size < most && queues.some((queue) => queue.length > 0)) {
    for (const queue of queues) {
      let next = queue.shift();
      while (next && !isNew(next)) next = queue.shift();
      if (next && taken.size < most) taken.set(next.user_message, next);
    }
  }
  return [...taken.values()];
}

/** Where a verdict is missing, the doubt counts against the candidate. */
export function regressionsIn({ before, after }: Pair): Finding[] {
  return after.findings.filter(({ key }) => findingOn(before, key)?.verdict !== 'fail');
}

function describe({ rule, verdict, reason }: Finding): string {
  return `${verdict === 'fail' ? 'breaks' : 'has no verdict on'} "${rule}"${reason === rule ? '' : `: ${reason}`}`;
}

/** Why the candidate does not fix the failing conversation. The refiner has seen that one, and may hear the reply. */
export function faultOnFailure(pair: Pair, target: Rule, rubric: readonly Rule[]): string | undefined {
  const { after } = pair;
  const [fault] = [
    ...[target, ...rubric].flatMap(({ key }) => findingOn(after, key) ?? []),
    ...regressionsIn(pair),
  ];
  if (!fault) return undefined;
  const still = fault.key === target.key && fault.verdict === 'fail' ? 'still ' : '';
  return `In the failing conversation, the reply ${still}${describe(fault)}. It was: ${JSON.stringify(clipped(after.response, 300))}`;
}

/** The refiner hears this, so it names rules and counts, and quotes nothing from the conversations. */
export function ruleOnPast(pairs: readonly Pair[], target: Rule, madeUp = 0): Ruling {
  const past = count(pairs.length, 'unseen conversation') + (madeUp > 0 ? ` (${madeUp} made up)` : '');
  const regressions = pairs.flatMap(regressionsIn);
  const [first] = regressions;
  if (first) {
    const times = regressions.filter(({ key }) => key === first.key).length;
    return {
      passed: false,
      reason: `It fixes the failure, but regresses: in ${times} of ${past}, the reply now ${describe({ ...first, reason: first.rule })}`,
    };
  }
  const failing = pairs.filter((pair) => failedBefore(pair, target));
  const fixed = failing.filter(({ after }) => !findingOn(after, target.key)).length;
  const others = `${fixed} of ${count(failing.length, 'unseen failure')} of the same rule`;
  if (2 * fixed < failing.length)
    return { passed: false, reason: `It fixes the failing conversation, but only ${others}` };
  if (pairs.length === 0)
    return { passed: true, reason: 'It fixes the failure. No other conversation was tried' };
  return {
    passed: true,
    reason: `It fixes the failure${failing.length > 0 ? ` and ${others}` : ''}, and breaks nothing in ${past}`,
  };
}
