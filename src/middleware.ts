import { type LanguageModelMiddleware, RetryError } from 'ai';
import { AutonomicError } from './protocol/errors.ts';
import { Agent } from './surfaces/middleware/agent.ts';
import { checkOptions, type GovernOptions } from './surfaces/middleware/options.ts';
import { generate, stream } from './surfaces/middleware/replies.ts';

export type { GovernOptions };

const REFUSALS = [
  'over_budget',
  'hibernating',
  'unknown_price',
  'breaker_open',
  'loop',
  'tool_withheld',
] as const;
type Refusal = AutonomicError & { code: (typeof REFUSALS)[number] };

/** Puts a model under an agent's budgets, breakers and gating. In a list of middleware it belongs last. */
export function govern(options: GovernOptions): LanguageModelMiddleware {
  const agent = new Agent(checkOptions(options));
  return {
    specificationVersion: 'v3',
    wrapGenerate: async ({ model, params }) => generate(await agent.begin(model, params)),
    wrapStream: async ({ model, params }) => stream(await agent.begin(model, params)),
  };
}

/** The middleware's refusal, if the error is one. The SDK wraps it when it follows a failed attempt. */
export function refusalOf(error: unknown): Refusal | undefined {
  const last = RetryError.isInstance(error) ? error.lastError : error;
  const isRefusal = last instanceof AutonomicError && REFUSALS.some((code) => code === last.code);
  return isRefusal ? (last as Refusal) : undefined;
}
