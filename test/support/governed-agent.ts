import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from 'ai';
import { onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { govern } from '../../src/middleware.ts';
import { messages } from './fake-models-anthropic.ts';
import { chatCompletions } from './fake-models-openai.ts';
import { serve } from './fake-models-server.ts';
import { project } from './project.ts';
import { SERVED } from './served.ts';

export const PRICE = { usd_per_million_input: 1, usd_per_million_output: 2 };

/** A fake provider, with the SDK's own model for it. */
export async function provider(script, id = 'fake-model', { includeUsage = true } = {}) {
  const isClaude = id.startsWith('claude');
  const server = await (isClaude ? serve(messages, script, 'key') : serve(chatCompletions, script));
  onTestFinished(server.close);
  const create = isClaude
    ? createAnthropic({ baseURL: server.url, apiKey: 'key' })
    : createOpenAICompatible({ name: 'local', baseURL: server.url, includeUsage });
  return { ...server, model: create(id) };
}

/** Both ways to call a model, with one shape of result. */
const WAYS = {
  generate: generateText,
  async stream(settings) {
    const errors = [];
    const result = streamText({ ...settings, onError: ({ error }) => void errors.push(error) });
    await result.consumeStream({ onError: (error) => void errors.push(error) });
    if (errors.length > 0) throw errors[0];
    return { text: await result.text, providerMetadata: await result.providerMetadata };
  },
};

/** Tools that note their use in `ran`. */
export function toolbox(work) {
  const ran = [];
  const noting = (name) =>
    tool({
      inputSchema: z.object({ path: z.string().optional() }),
      execute: async (input) => work[name](input, ran.push(name)),
    });
  return { ran, tools: Object.fromEntries(Object.keys(work).map((name) => [name, noting(name)])) };
}

/** The agent "support" in a home of its own. `heart` calls an operation on that home. */
export async function governedAgent(script, { way = 'generate', config = '', id, ...options } = {}) {
  const place = project({}, { config: SERVED + config });
  const server = await provider(script, id);
  const app = await place.open();
  const prices = { 'fake-model': PRICE };
  const middleware = govern({ agent: 'support', home: place.home, prices, ...options });
  const model = wrapLanguageModel({ model: server.model, middleware });
  const heart = (verb, input = {}) => app.call(`heart.${verb}`, input);
  const defaults = { prompt: 'Hello', maxOutputTokens: 100, maxRetries: 0, stopWhen: stepCountIs(20) };
  return {
    ...server,
    place,
    model,
    middleware,
    heart,
    ask: (settings = {}) => WAYS[way]({ model, ...defaults, ...settings }),
    record: (...events) => heart('record', { agent: 'support', events }),
    spent: async () => (await heart('usage')).total,
  };
}

/** Catches the process's warnings for the length of a test. */
export function warnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.map(([message]) => message);
}
