import * as z from 'zod';
import type { Spender } from './budgets.ts';
import { AutonomicError } from './errors.ts';
import { type Json, type JsonObject, parseJson } from './json.ts';
import { formatUsd } from './units.ts';

export const usage = z.object({
  input_tokens: z.int().describe('All input, cached or not'),
  output_tokens: z.int().describe('All output, thinking included'),
  cache_read_tokens: z.int(),
  cache_write_tokens: z.int(),
  usd: z.number().nullable().describe('null where a price is not known'),
});
export type Usage = z.output<typeof usage>;

export function addUsage(sum: Usage | undefined, more: Usage): Usage {
  if (!sum) return more;
  return {
    input_tokens: sum.input_tokens + more.input_tokens,
    output_tokens: sum.output_tokens + more.output_tokens,
    cache_read_tokens: sum.cache_read_tokens + more.cache_read_tokens,
    cache_write_tokens: sum.cache_write_tokens + more.cache_write_tokens,
    usd: sum.usd === null || more.usd === null ? null : Math.round((sum.usd + more.usd) * 1e12) / 1e12,
  };
}

export type ToolOffer = { name: string; description: string; input: JsonObject };

/** `input` is the raw text when the model's arguments were not JSON. */
export type ToolCall = { id: string; name: string; input: Json };

/** What one call to a model gave. Journals store it, so it holds nothing in the shape of an SDK. */
export type ModelReply = {
  /** The provider's name for the model that was called. */
  model: string;
  text: string;
  tool_calls: ToolCall[];
  /** `cut_off`: the reply hit a token limit. `refused`: the provider's filter withheld it. */
  finish: 'complete' | 'cut_off' | 'refused';
  usage: Usage;
  /** How heart changed the call, and why, in sentences: another model, or a shorter reply. */
  regulated?: string[];
  /** What the provider wants back with this turn, such as signed thinking. Only the gateway reads it. */
  carry?: Json;
};

/** A model that was only told the schema tends to wrap its answer in a code fence. */
export function jsonIn(text: string): Json | undefined {
  return [text, /```(?:json)?[^\S\n]*\n([\s\S]*)```/.exec(text)?.[1] ?? '']
    .map(parseJson)
    .find((value) => value !== undefined);
}

export type Message =
  | { role: 'user'; text: string; pngs?: readonly Uint8Array[] }
  | { role: 'assistant'; reply: ModelReply }
  | { role: 'tool'; call: ToolCall; text: string; failed: boolean };

export interface ModelRequest {
  /** The name of a `[models.*]` entry. */
  model: string;
  /** A provider's own name for a model will do too. Not for workflows, which config.toml holds to its entries. */
  byAnyName?: boolean;
  /** Its failure does not count against the model's breaker, which would stop the calls that users wait for. */
  isBackground?: boolean;
  system?: string;
  messages: readonly Message[];
  tools?: readonly ToolOffer[];
  /** The model must answer now, although the conversation had tools. */
  answerNow?: boolean;
  /** The JSON Schema that the answer should fit. The caller checks that it does. */
  schema?: JsonObject;
  spender: Spender;
  /** The id of a chat, for its traces. */
  conversation?: string;
  maxTokens?: number;
  temperature?: number;
  /** When the caller's signal will end the call, at the latest. Default: 10 minutes. */
  timeoutMs?: number;
  /** Called once the call has its reservation, which is when that time begins. */
  onStart?(): void;
}

/** A call that may work if made again: a rate limit, a server error, a broken connection. */
export class ModelUnavailable extends AutonomicError {
  readonly retryAfterMs: number | undefined;

  constructor(message: string, more: { hint?: string; retryAfterMs?: number } = {}) {
    super('model_unavailable', message, more);
    this.retryAfterMs = more.retryAfterMs;
  }
}

/** Every model call goes through here. */
export interface Gateway {
  /**
   * Makes one request at most. Retries are the caller's, which journals them. Rejects with `OverBudget` or
   * `BreakerOpen` where heart allows none. A signal whose reason has the code `timeout` counts against the model.
   */
  generate(request: ModelRequest, signal?: AbortSignal): Promise<ModelReply>;
  /** A vector for each text, by one request and on the same terms. No other model takes this one's place. */
  embed(
    request: Pick<ModelRequest, 'model' | 'spender' | 'timeoutMs'> & { texts: readonly string[] },
    signal?: AbortSignal,
  ): Promise<number[][]>;
}

export function formatUsage({ input_tokens, output_tokens, usd }: Usage): string {
  const cost = usd === null ? 'price unknown' : formatUsd(usd);
  return `${input_tokens} tokens in, ${output_tokens} out, ${cost}`;
}
