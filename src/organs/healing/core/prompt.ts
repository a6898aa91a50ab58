import type { Agent } from '../../../protocol/chat-agents.ts';
import type { Message, ModelRequest } from '../../../protocol/models.ts';
import type { Exchange } from './checks.ts';

/** What an agent needs in order to answer. */
export interface Conversation {
  history: readonly Exchange[];
  user_message: string;
  variables: Record<string, string>;
}

const VARIABLE = /\{\{ *([A-Za-z_][\w.]*) *\}\}/g;
/** A program that serves the agent itself may also fill in `{name}` and `${name}`. */
const ANY_PLACEHOLDER = /\{ *([A-Za-z_][\w.]*) *\}/g;

export function placeholdersIn(sentences: readonly string[]): Set<string> {
  return new Set([...sentences.join('\n').matchAll(ANY_PLACEHOLDER)].map(([, name = '']) => name));
}

/** A variable with no value stays as it is written, and a value is never read as a template. */
export function systemPrompt(
  { immutable, mutable }: Agent,
  variables: Conversation['variables'] = {},
): string {
  const list = (sentences: readonly string[]): string => sentences.map((each) => `- ${each}`).join('\n');
  return [
    immutable.safety.length > 0 && `These rules come before all else:\n${list(immutable.safety)}`,
    immutable.knowledge && `What you know:\n${immutable.knowledge}`,
    mutable.behavior.length > 0 && `How you behave:\n${list(mutable.behavior)}`,
  ]
    .filter(Boolean)
    .join('\n\n')
    .replace(VARIABLE, (whole, name) => (Object.hasOwn(variables, name) ? `${variables[name]}` : whole));
}

/** The one way from an agent and a conversation to a model: for live chats, and for a candidate's trials. */
export function chatRequest(
  agent: Agent,
  { history, user_message, variables }: Conversation,
): Omit<ModelRequest, 'spender'> {
  const earlier = history.flatMap((turn): Message[] => [
    { role: 'user', text: turn.user_message },
    {
      role: 'assistant',
      reply: {
        model: agent.model_id,
        text: turn.response,
        tool_calls: [],
        finish: 'complete',
        usage: NO_USAGE,
      },
    },
  ]);
  return {
    model: agent.model_id,
    system: systemPrompt(agent, variables),
    messages: [...earlier, { role: 'user', text: user_message }],
    temperature: agent.temperature,
    maxTokens: agent.max_tokens,
  };
}

const NO_USAGE = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0, usd: 0 };
