import type { Verdict } from '../../protocol/breakers.ts';
import type { Spender } from '../../protocol/budgets.ts';
import { type Budgets, type Governor, refuseIfHibernating } from '../../protocol/governor.ts';
import type { Observation, Profile } from '../../protocol/homeostasis.ts';
import type { Usage } from '../../protocol/models.ts';
import type { Clock } from '../clock.ts';
import { admittedModel, type Menu, modelOfTier } from './choice.ts';
import type { SdkCall, SdkResult } from './sdk.ts';
import { meter, mostInputTokens, type Tariff, worstUsage } from './usage.ts';

// All that heart asks of a model call. The gateway and the middleware both go through here.

/** A worst case needs a longest reply. Under a budget, a call that names none is held to this. */
const DEFAULT_MAX_TOKENS = 4096;
/** It gets less to fit a budget on one call, but is refused rather than held to less than this. */
const LEAST_MAX_TOKENS = 256;
const DEFAULT_TIMEOUT_MS = 600_000;

/** As much of the governor as a model call needs. */
export type CallGovernor = Omit<Governor, 'budgets'> & {
  budgets: Pick<Budgets, 'tokensPerCall' | 'reserve'>;
};

export interface Prepared {
  call: SdkCall;
  tariff: Tariff;
  contextWindow?: number;
  /** The most input, for a call that its text does not bound, such as one with a file. */
  inputTokens?: number;
  /** What the provider allows beyond `maxOutputTokens`. */
  moreOutputTokens?: number;
}

export interface Intent<Target extends Prepared> {
  spender: Spender;
  profile: Profile | undefined;
  menu: Menu;
  model: string;
  timeoutMs?: number;
  /** The call as it would go to the model of that name. */
  prepare(model: string): Target;
}

/** A call that may be made. It must end in `succeed` or `fail`. */
export interface Permit<Target extends Prepared> {
  target: Target;
  /** The target's call, held to what was reserved. */
  call: SdkCall;
  /** How it differs from the intent, and why. */
  regulated: string[];
  succeed(usage: SdkResult['usage']): Promise<Usage>;
  fail(cost: 'lost' | 'unspent', verdict: Verdict): Promise<void>;
}

/** Providers bill no request that they turn down. But a proxy that gives up on one cannot say how it ended. */
export function mayBeBilled(status: number | undefined): boolean {
  return status === undefined || status < 300 || status === 504 || status === 524;
}

function observationsOf({ input_tokens, output_tokens }: Usage, limit: number | undefined): Observation[] {
  const used = input_tokens + output_tokens;
  return limit && input_tokens > 0
    ? [{ kind: 'turn' }, { kind: 'context', used, limit }]
    : [{ kind: 'turn' }];
}

async function reserveFor<Target extends Prepared>(
  { budgets, breakers, advisor }: CallGovernor,
  clock: Clock,
  { spender, profile, prepare, timeoutMs = DEFAULT_TIMEOUT_MS }: Intent<Target>,
  model: string,
): Promise<Permit<Target>> {
  const target = prepare(model);
  const { call, tariff, inputTokens = mostInputTokens(call), moreOutputTokens = 0 } = target;
  const regulated: string[] = [];
  let { maxOutputTokens } = call;
  const allowed = profile?.economic.max_tokens_next_turn ?? Infinity;
  if (allowed < (maxOutputTokens ?? Infinity)) {
    maxOutputTokens = allowed;
    regulated.push(`The reply was held to ${allowed} tokens.`);
  }
  const perCall = maxOutputTokens === undefined ? await budgets.tokensPerCall(spender) : undefined;
  if (perCall !== undefined)
    maxOutputTokens = Math.min(
      DEFAULT_MAX_TOKENS,
      Math.max(LEAST_MAX_TOKENS, perCall - inputTokens - moreOutputTokens),
    );

  const pricedAt = clock.now();
  const mostOutput = (maxOutputTokens ?? DEFAULT_MAX_TOKENS) + moreOutputTokens;
  const worst = await worstUsage(inputTokens, mostOutput, tariff, pricedAt);
  const { cutOff, settle } = await budgets.reserve(
    spender,
    { model, usage: worst, ms: timeoutMs },
    call.abortSignal,
  );

  const timeIsUp = new AbortController();
  const disarm = cutOff && clock.at(clock.now() + cutOff.afterMs, () => timeIsUp.abort(cutOff.error));
  const abortSignal = AbortSignal.any([timeIsUp.signal, ...(call.abortSignal ? [call.abortSignal] : [])]);
  const end = async (cost: Usage | 'lost' | 'unspent', verdict: Verdict): Promise<void> => {
    disarm?.();
    await settle(cost);
    await breakers.report(`model:${model}`, verdict);
  };
  return {
    target,
    call: { ...call, maxOutputTokens, abortSignal },
    regulated,
    fail: end,
    async succeed(reported) {
      const usage = await meter(reported, tariff, pricedAt);
      const isCounted = usage.input_tokens > 0 && reported.outputTokens.total !== undefined;
      await end(isCounted ? usage : 'lost', { outcome: 'success' });
      await advisor.observe(spender.agent, observationsOf(usage, target.contextWindow));
      return usage;
    },
  };
}

/** Picks the model, caps the reply and reserves the worst case, or says why the call may not be made. */
export async function permit<Target extends Prepared>(
  governor: CallGovernor,
  clock: Clock,
  intent: Intent<Target>,
): Promise<Permit<Target>> {
  const { spender, profile, menu, model: asked } = intent;
  refuseIfHibernating(spender.agent, profile);
  const preferred = modelOfTier(menu, asked, profile?.economic.preferred_model);
  const model = await admittedModel(menu, preferred, governor.breakers);
  try {
    const granted = await reserveFor(governor, clock, intent, model);
    const { regulated } = granted;
    if (preferred !== asked)
      regulated.unshift(`The cheaper model "${preferred}" took the place of "${asked}".`);
    if (regulated.length > 0) regulated.push(...(profile?.rationale ?? []));
    if (model !== preferred)
      regulated.push(`The model "${model}" took over, as the breaker of "${preferred}" is open.`);
    return granted;
  } catch (error) {
    await governor.breakers.report(`model:${model}`, { outcome: 'neutral' });
    throw error;
  }
}
