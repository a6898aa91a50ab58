import { BreakerOpen } from '../../protocol/breakers.ts';
import type { Breakers } from '../../protocol/governor.ts';
import { TIERS, type Tier } from '../../protocol/homeostasis.ts';

/** Models by name, each with the name of the one that takes over from it. */
export type Menu = Record<string, { tier?: Tier; fallback?: string }>;

function entryOf(menu: Menu, name: string): Menu[string] {
  return (Object.hasOwn(menu, name) && menu[name]) || {};
}

/** The higher, the cheaper. */
function rankOf(menu: Menu, name: string): number {
  return TIERS.indexOf(entryOf(menu, name).tier ?? 'flagship');
}

/** The model that is nearest to the preferred tier, if one is cheaper than the one that was asked for. */
export function modelOfTier(menu: Menu, asked: string, preferred: Tier | null | undefined): string {
  const [own, wanted] = [rankOf(menu, asked), TIERS.indexOf(preferred ?? 'flagship')];
  if (own >= wanted) return asked;
  const distance = (name: string): number => Math.abs(rankOf(menu, name) - wanted);
  const cheaper = Object.keys(menu).filter((name) => rankOf(menu, name) > own);
  return cheaper.sort((a, b) => distance(a) - distance(b))[0] ?? asked;
}

/** The first model in the chain of fallbacks whose breaker admits a call. */
export async function admittedModel(menu: Menu, first: string, breakers: Breakers): Promise<string> {
  const refusals = new Map<string, BreakerOpen>();
  for (
    let name: string | undefined = first;
    name !== undefined && !refusals.has(name);
    name = entryOf(menu, name).fallback
  ) {
    try {
      await breakers.admit(`model:${name}`);
      return name;
    } catch (error) {
      if (!(error instanceof BreakerOpen)) throw error;
      refusals.set(name, error);
    }
  }
  throw [...refusals.values()].reduce((soonest, each) =>
    each.retryAfterMs < soonest.retryAfterMs ? each : soonest,
  );
}
