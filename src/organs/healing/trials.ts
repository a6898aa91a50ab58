import { idFrom } from '../../platform/ids.ts';
import { findEndpoint } from '../../platform/models/endpoint.ts';
import { scrubberOf } from '../../platform/workflow-files.ts';
import type { Agent } from '../../protocol/chat-agents.ts';
import { canonical } from '../../protocol/json.ts';
import { ModelUnavailable } from '../../protocol/models.ts';
import type { Backend } from './backend.ts';
import type { Trial } from './core/evaluation.ts';
import { rulesOf } from './core/judging.ts';
import { type Conversation, chatRequest } from './core/prompt.ts';
import type { Turn } from './turns.ts';

/** A conversation to try, and what a version has answered to it already. */
export type Sample = Conversation & { id: string; answered?: Pick<Turn, 'version' | 'response'> };

export function sampleOf({ clinic }: Backend, turn: Turn): Sample {
  return {
    ...clinic.turns.conversationOf(turn),
    id: turn.id,
    answered: turn.is_external || turn.checked ? undefined : turn,
  };
}

async function answer(backend: Backend, agent: Agent, sample: Sample): Promise<string> {
  const { text, model } = await backend.generate(chatRequest(agent, sample));
  if (model === findEndpoint(agent.model_id, backend.clinic.host, true).model) return text.trim();
  throw new ModelUnavailable(`The model ${model} took the place of the agent's, so its reply shows nothing`);
}

/**
 * Has an agent answer, and judges the reply by its rules and its rubric. No turn is stored, so nothing here is
 * audited or counted as a chat, and a repair cannot set off another. A result is kept for as long as its repair lasts.
 */
export async function tryOut(
  backend: Backend,
  repair: string,
  agent: Agent,
  sample: Sample,
  { response, again = false }: { response?: string; again?: boolean } = {},
): Promise<Trial> {
  const { host, repairs } = backend.clinic;
  const id = idFrom(canonical([agent, sample.id, again]));
  const kept = repairs.trial(repair, id);
  if (kept) return kept;
  response ??= await answer(backend, agent, sample);
  const rules = rulesOf([...agent.auditor_rules, ...agent.evaluator_rubric]);
  const trial = {
    response: scrubberOf(host)(response),
    ...(await backend.judge({ agent, rules, conversation: sample, response, isGrounded: false })),
  };
  repairs.keepTrial(repair, id, trial);
  return trial;
}

/** The same for a version as it stands, whose own reply serves where there is one. */
export function baseline(
  backend: Backend,
  repair: string,
  agent: Agent,
  version: number,
  sample: Sample,
): Promise<Trial> {
  const response = sample.answered?.version === version ? sample.answered.response : undefined;
  return tryOut(backend, repair, agent, sample, { response });
}
