import type { Usage } from '../../protocol/models.ts';
import type { ModelConfig } from '../config-schema.ts';
import { PROVIDERS } from './providers.ts';
import type { SdkCall, SdkResult } from './sdk.ts';

export type Tokens = Omit<Usage, 'usd'>;

export type Rates = Pick<ModelConfig, `usd_per_million_${'input' | 'output' | 'cache_read' | 'cache_write'}`>;

/** How a model is priced: by its own rates, or else as its seller lists it. */
export interface Tariff extends Rates {
  model: string;
  seller?: { providerId?: string; providerApiUrl?: string };
  /** The call asks Anthropic to keep its cache for an hour, which makes a write cost twice as much as input. */
  cachesForAnHour?: boolean;
}

/**
 * What a provider adds to a request unseen: its chat template, which may hold a system prompt (SmolLM3's takes
 * 254 tokens), and its instructions on tools and schemas.
 */
const [TEMPLATE_TOKENS, TOOLING_TOKENS] = [512, 800];

export function tariffOf(entry: ModelConfig): Tariff {
  const { pricedAs } = PROVIDERS[entry.provider];
  return { ...entry, seller: pricedAs ? { providerId: pricedAs } : { providerApiUrl: entry.base_url } };
}

function statedCost(tokens: Tokens, rates: Tariff): number | undefined {
  const { usd_per_million_input: input, usd_per_million_output: output } = rates;
  if (input === undefined || output === undefined) return undefined;
  const uncached = tokens.input_tokens - tokens.cache_read_tokens - tokens.cache_write_tokens;
  const cacheWrite = Math.max(
    rates.usd_per_million_cache_write ?? input,
    rates.cachesForAnHour ? 2 * input : 0,
  );
  const millionths =
    uncached * input +
    tokens.cache_read_tokens * (rates.usd_per_million_cache_read ?? input) +
    tokens.cache_write_tokens * cacheWrite +
    tokens.output_tokens * output;
  return millionths / 1e6;
}

async function listedCost(tokens: Tokens, tariff: Tariff, atMs: number): Promise<number | null> {
  const { model, seller, cachesForAnHour } = tariff;
  if (!seller) return null;
  const billed = cachesForAnHour ? { ...tokens, cache_write_1h_tokens: tokens.cache_write_tokens } : tokens;
  const { calcPrice } = await import('@pydantic/genai-prices');
  // The table lists some models with no rates. Only the operator can say that a model is free.
  return calcPrice(billed, model, { ...seller, timestamp: new Date(atMs) })?.total_price || null;
}

export async function priceOf(tokens: Tokens, tariff: Tariff, atMs: number): Promise<number | null> {
  const usd = statedCost(tokens, tariff) ?? (await listedCost(tokens, tariff, atMs));
  return usd === null ? null : Number(usd.toFixed(9));
}

/** A server that reports nonsense must not be able to hand money back. */
function counted(tokens = 0): number {
  return tokens > 0 ? Math.ceil(Math.min(tokens, 1e10)) : 0;
}

/** The SDK has evened out the providers' ways of counting: its totals include cached and thinking tokens. */
export async function meter(
  { inputTokens, outputTokens }: SdkResult['usage'],
  tariff: Tariff,
  atMs: number,
): Promise<Usage> {
  const [total, cacheRead, cacheWrite] = [
    counted(inputTokens.total),
    counted(inputTokens.cacheRead),
    counted(inputTokens.cacheWrite),
  ];
  const cached = cacheRead + cacheWrite;
  const tokens = {
    // A total below its cached part comes from a server that counts the two apart.
    input_tokens: total < cached ? total + cached : total,
    output_tokens: counted(outputTokens.total),
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
  };
  // No call has no input: the server did not count, so the cost is not known.
  return { ...tokens, usd: tokens.input_tokens === 0 ? null : await priceOf(tokens, tariff, atMs) };
}

/** A token takes at least a byte, whatever the language. */
export function mostInputTokens({ prompt, tools, responseFormat }: SdkCall): number {
  const unseen = TEMPLATE_TOKENS + (tools?.length || responseFormat?.type === 'json' ? TOOLING_TOKENS : 0);
  // A template writes JSON out again, with a space or a new line and its indent after each separator.
  const spaced = JSON.stringify([prompt, tools, responseFormat]).replace(/[,:]/g, '$&  ');
  return Buffer.byteLength(spaced) + unseen;
}

/** So many tokens at the dearest rate that they can have, which for input may be that of a write to the cache. */
export async function worstUsage(
  input_tokens: number,
  output_tokens: number,
  tariff: Tariff,
  atMs: number,
): Promise<Usage> {
  const plain = { input_tokens, output_tokens, cache_read_tokens: 0, cache_write_tokens: 0 };
  const usd = await priceOf(plain, tariff, atMs);
  const ifCached = await priceOf({ ...plain, cache_write_tokens: input_tokens }, tariff, atMs);
  return { ...plain, usd: usd === null ? null : Math.max(usd, ifCached ?? 0) };
}
