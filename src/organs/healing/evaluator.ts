import type { Agent } from '../../protocol/chat-agents.ts';
import { count } from '../../protocol/count.ts';
import { type Backend, eachOf, isAboutOneRequest } from './backend.ts';
import {
  failedBefore,
  faultOnFailure,
  type Pair,
  type Ruling,
  regressionsIn,
  ruleOnPast,
  spread,
} from './core/evaluation.ts';
import { rulesOf } from './core/judging.ts';
import { type Patch, patched } from './core/patch.ts';
import { readVariations, STOCK_MESSAGES, variationsRequest } from './core/refining.ts';
import { type Repair, withLatest } from './core/repair.ts';
import { baseline, type Sample, sampleOf, tryOut } from './trials.ts';
import type { Turn } from './turns.ts';

/** Many users say the same, so more turns are read than are needed. */
const OVERDRAW = 10;

/** Failures of this rule that the refiner did not see, sound turns, and failures of each other rule. */
function pastOf(backend: Backend, agent: Agent, seen: Turn, key: string, most: number): Sample[] {
  const { turns } = backend.clinic;
  const failures = (rule: string): Turn[] =>
    turns.failures(seen.agent, rule, OVERDRAW * most, rule === key ? seen : undefined);
  const others = rulesOf(agent.auditor_rules).filter((rule) => rule.key !== key);
  const ofOtherRules = spread(
    others.map((rule) => failures(rule.key)),
    seen.user_message,
    most,
  );
  const groups = [failures(key), turns.sound(seen.agent, OVERDRAW * most), ofOtherRules];
  return spread(groups, seen.user_message, most).map((turn) => sampleOf(backend, turn));
}

function reworded(seen: Sample, messages: readonly string[]): Sample[] {
  return messages
    .filter((message) => message !== seen.user_message)
    .map((user_message) => ({
      ...seen,
      user_message,
      id: `${seen.id} ${user_message}`,
      answered: undefined,
    }));
}

async function variationsOf(
  backend: Backend,
  { id, variations }: Repair,
  agent: Agent,
  seen: Sample,
): Promise<Sample[]> {
  const messages = variations ?? readVariations(await backend.ask(agent, variationsRequest(seen)), seen);
  if (!variations) backend.clinic.repairs.update(id, (stored) => ({ ...stored, variations: messages }));
  return reworded(seen, messages);
}

async function rule(backend: Backend, repair: Repair, base: number, patch: Patch): Promise<Ruling> {
  const { agents, turns } = backend.clinic;
  const agent = agents.definition(repair.agent_id, base);
  const candidate = patched(agent, patch);
  const [turn, target] = [
    turns.get(repair.turn),
    rulesOf(agent.auditor_rules).find(({ key }) => key === repair.key),
  ];
  if (!turn || !target) return { passed: false, reason: 'The conversation was forgotten' };

  async function compare(sample: Sample): Promise<Pair> {
    const before = await baseline(backend, repair.id, agent, base, sample);
    const after = await tryOut(backend, repair.id, candidate, sample);
    // A model that samples breaks any rule now and then, so a regression must show twice.
    const isInDoubt = agent.temperature !== 0 && regressionsIn({ before, after }).length > 0;
    return {
      before,
      after: isInDoubt ? await tryOut(backend, repair.id, candidate, sample, { again: true }) : after,
    };
  }

  const seen = sampleOf(backend, turn);
  const own = await compare(seen);
  const fault = faultOnFailure(own, target, rulesOf(agent.evaluator_rubric));
  if (fault) return { passed: false, reason: fault };

  // One that the model refuses, as too long for instance, says nothing of the patch.
  const compareAll = async (samples: Sample[]): Promise<Pair[]> =>
    (
      await eachOf(samples, (sample) =>
        compare(sample).catch((error) => (isAboutOneRequest(error) ? [] : Promise.reject(error))),
      )
    ).flat();
  const showsFailure = (pairs: Pair[]): boolean => pairs.some((pair) => failedBefore(pair, target));
  const most = agents.settings(agent).past_conversations;
  const past = pastOf(backend, agent, turn, target.key, most);
  const pairs = await compareAll(past);
  const real = pairs.length;
  if (most > 0 && ruleOnPast(pairs, target).passed && !showsFailure(pairs))
    pairs.push(...(await compareAll(await variationsOf(backend, repair, agent, seen))));
  if (!showsFailure([own, ...pairs]))
    return {
      passed: false,
      reason: `v${base} does not break the rule when it is tried here, so no patch can be shown to help`,
    };
  if (most > 0 && pairs.length === 0) pairs.push(...(await compareAll(reworded(seen, STOCK_MESSAGES))));
  if (most > 0 && pairs.length === 0)
    return { passed: false, reason: 'It fixes the failure, but the model refused every other conversation' };
  const { passed, reason } = ruleOnPast(pairs, target, pairs.length - real);
  const refused =
    past.length > real ? `. The model refused ${count(past.length - real, 'past conversation')}` : '';
  return { passed, reason: reason + refused };
}

/** Settles the latest attempt, if that is open. */
export async function evaluate(backend: Backend, repair: Repair): Promise<Repair> {
  const { host, repairs } = backend.clinic;
  const { outcome, base = 0, patch, number } = repair.attempts.at(-1) ?? {};
  if (repair.status !== 'running' || outcome !== 'open' || !patch) return repair;
  const startedAt = host.clock.now();
  const { passed, reason } = await rule(backend, repair, base, patch);
  backend.took(host.clock.now() - startedAt, { candidate_id: `${repair.id}-${number}` });
  return repairs.update(repair.id, (stored) =>
    withLatest(stored, { outcome: passed ? 'passed' : 'failed', reason }),
  );
}
