import { idFrom, newId } from '../../platform/ids.ts';
import { scrubberOf } from '../../platform/workflow-files.ts';
import type { HandlersOf, Output, Request } from '../../protocol/catalog.ts';
import type { Agent } from '../../protocol/chat-agents.ts';
import { AutonomicError, failureOf } from '../../protocol/errors.ts';
import { mapValues } from '../../protocol/json.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { lotOf } from './agents.ts';
import type { Clinic } from './clinic.ts';
import { runCheck } from './core/checks.ts';
import { rulesOf } from './core/judging.ts';
import { chatRequest, systemPrompt } from './core/prompt.ts';
import type { NewTurn } from './turns.ts';

type Served = Omit<NewTurn, 'agent' | 'at' | 'audit' | 'breach'>;

/** Stores a turn for its audit, and counts it. Nothing if it was stored before. */
function keep(
  { host, agents, turns, tallies, outbox }: Clinic,
  agent: Agent,
  served: Served,
): NewTurn | undefined {
  const { agent_id, economics } = agent;
  const { id, chat, version, cost, latency_ms } = served;
  const { active, watched } = agents.standing(agent_id);
  const scrub = scrubberOf(host);
  const turn: NewTurn = {
    ...served,
    user_message: scrub(served.user_message),
    response: scrub(served.response),
    variables: mapValues(served.variables, scrub),
    agent: agent_id,
    at: host.clock.now(),
    audit: version === watched || lotOf(id) < agents.settings(agent).audit_sample ? 'due' : 'skipped',
    breach: Number(cost !== null && cost > economics.budget_per_message),
  };
  if (turn.user_message !== served.user_message || turn.response !== served.response)
    turn.checked = Object.fromEntries(
      rulesOf(agent.auditor_rules).flatMap(({ check }) => {
        const holds = check && runCheck(check, served);
        return typeof holds === 'boolean' ? [[check, holds]] : [];
      }),
    );
  if (!turns.add(turn)) return undefined;

  const tags = { version: `v${version}` };
  tallies.add(agent_id, 'autonomic.chat.count', 1, tags);
  tallies.level(agent_id, active);
  if (latency_ms !== null) tallies.add(agent_id, 'autonomic.agent.latency', latency_ms);
  if (cost !== null) tallies.add(agent_id, 'autonomic.agent.cost', cost, tags);
  if (cost !== null && turn.breach) {
    tallies.add(agent_id, 'autonomic.budget.breach', 1, {}, { chat_id: chat });
    tallies.add(agent_id, 'autonomic.budget.breach.amount', cost, {}, { chat_id: chat });
    outbox.add('healing.budget.breached', id, {
      agent_id,
      chat_id: chat,
      version,
      cost,
      limit: economics.budget_per_message,
    });
  }
  return turn;
}

function answerOf({
  response,
  chat,
  version,
  latency_ms,
  cost,
  breach,
  is_cut_off = false,
}: NewTurn): Output<'healing.chat'> {
  const meta = {
    agent_version: `v${version}`,
    latency_ms: latency_ms ?? 0,
    cost,
    budget_breach: breach === 1,
    cut_off: is_cut_off,
  };
  return { response, chat_id: chat, meta };
}

async function chat(
  clinic: Clinic,
  request: Required<Request<'healing.chat'>>,
  id: string,
  signal?: AbortSignal,
): Promise<Output<'healing.chat'>> {
  const { host, db, agents, turns, tallies } = clinic;
  const { agent_id, chat_id, user_message, variables } = request;
  const answered = turns.get(id);
  if (answered) return answerOf(answered);

  const startedAt = host.clock.now();
  const version = agents.versionFor(agents.standing(agent_id), chat_id);
  const agent = agents.definition(agent_id, version);
  const question = chatRequest(agent, { history: turns.history(agent_id, chat_id), user_message, variables });
  function fail(error: unknown): never {
    // A user who has left is no error of the agent's.
    if (!signal?.aborted) tallies.add(agent_id, 'autonomic.chat.errors', 1, { code: failureOf(error).code });
    throw error;
  }
  const { text, finish, usage, model } = await (await host.models())
    .generate({ ...question, byAnyName: true, spender: { agent: agent_id }, conversation: chat_id }, signal)
    .catch(fail);
  if (finish === 'refused')
    fail(new AutonomicError('reply_refused', "The provider's filter withheld the reply"));
  if (usage.usd === null)
    host.warn(
      usage.input_tokens === 0
        ? `The server of ${model} counts no tokens, so budget_per_message cannot be checked.`
        : `The model ${model} has no known price, so budget_per_message cannot be checked. Give it usd_per_million_input and usd_per_million_output.`,
    );

  const latency_ms = host.clock.now() - startedAt;
  const served = {
    id,
    chat: chat_id,
    version,
    user_message,
    response: text.trim(),
    variables,
    latency_ms,
    cost: usage.usd,
    is_cut_off: finish === 'cut_off',
  };
  const turn = db.transaction(() => {
    tallies.add(agent_id, 'autonomic.agent.tokens.input', usage.input_tokens);
    tallies.add(agent_id, 'autonomic.agent.tokens.output', usage.output_tokens);
    return keep(clinic, agent, served) ?? (turns.get(id) as NewTurn);
  });
  host.telemetry.log('gateway', 'info', `v${version} answered in ${latency_ms} ms`, { agent_id, chat_id });
  return { ...answerOf(turn), response: host.secrets.redact(served.response) };
}

export function servingHandlers(
  clinic: Clinic,
): HandlersOf<'healing.chat' | 'healing.prompt' | 'healing.record'> {
  const { db, agents } = clinic;
  const idOf = ({ id }: CallContext): string => (id === undefined ? newId() : idFrom(id));
  /** A chat's messages are answered in turn, so that each reply knows of the one before. */
  const lastOfChat = new Map<string, Promise<unknown>>();

  return {
    'healing.chat'({ agent_id, chat_id, user_message, variables = {} }, context) {
      const id = idOf(context);
      const request = { agent_id, chat_id: chat_id ?? id, user_message, variables };
      const key = `${agent_id} ${request.chat_id}`;
      const answer = Promise.resolve(lastOfChat.get(key)).then(() =>
        chat(clinic, request, id, context.signal),
      );
      const over: Promise<unknown> = Promise.allSettled([answer]).then(
        () => lastOfChat.get(key) === over && lastOfChat.delete(key),
      );
      lastOfChat.set(key, over);
      return answer;
    },

    'healing.prompt'({ agent_id, chat_id, variables }) {
      const version = agents.versionFor(agents.standing(agent_id), chat_id);
      const agent = agents.definition(agent_id, version);
      const { model_id, temperature, max_tokens } = agent;
      return { agent_id, version, prompt: systemPrompt(agent, variables), model_id, temperature, max_tokens };
    },

    'healing.record'({ agent_id, chat_id, version: given, variables = {}, turns }, context) {
      const standing = agents.standing(agent_id);
      const version = given ?? agents.versionFor(standing, chat_id);
      const agent = agents.definition(agent_id, version);
      const call = idOf(context);
      const kept = db.transaction(() =>
        turns.filter(({ id, latency_ms = null, cost = null, ...exchange }, index) => {
          const own = idFrom(JSON.stringify([agent_id, chat_id, id ?? [call, index]]));
          return keep(clinic, agent, {
            ...exchange,
            id: own,
            chat: chat_id,
            version,
            variables,
            latency_ms,
            cost,
            is_external: true,
          });
        }),
      );
      return { recorded: kept.length, duplicates: turns.length - kept.length };
    },
  };
}
