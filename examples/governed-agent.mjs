import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, wrapLanguageModel } from 'ai';
import { govern, refusalOf } from 'autonomic/middleware';

const server = createOpenAICompatible({ name: 'local', baseURL: process.argv[2], includeUsage: true });

const model = wrapLanguageModel({
  model: server('my-model'),
  middleware: govern({
    agent: 'support',
    budget: { daily_usd: 5 },
    prices: { 'my-model': { usd_per_million_input: 1, usd_per_million_output: 2 } },
  }),
});

try {
  const { text } = await generateText({ model, prompt: 'Say hello.', maxOutputTokens: 100 });
  console.log(text);
} catch (error) {
  const refusal = refusalOf(error);
  if (!refusal) throw error;
  console.log(`${refusal.code}: ${refusal.message}\n${refusal.hint}`);
}
