import type { Config, ModelConfig } from '../../platform/config-schema.ts';
import type { Menu } from '../../platform/models/choice.ts';
import type { SdkModel } from '../../platform/models/sdk.ts';
import type { Tariff } from '../../platform/models/usage.ts';
import type { GovernOptions } from './options.ts';

/** What the ledger and the breakers call it. */
function nameOf({ provider, modelId }: SdkModel): string {
  return `${provider}/${modelId}`;
}

export interface Lineup {
  asked: string;
  menu: Menu;
  models: Map<string, SdkModel>;
}

/** The wrapped model, and those that may take its place. */
export function lineupOf(wrapped: SdkModel, { tiers = {}, fallback }: GovernOptions): Lineup {
  const asked = nameOf(wrapped);
  // The same model at a second address needs a breaker of its own.
  const spare = fallback && nameOf(fallback) + (nameOf(fallback) === asked ? '-fallback' : '');
  const menu: Menu = { [asked]: { fallback: spare } };
  const models = new Map<string, SdkModel>();
  for (const tier of ['standard', 'budget'] as const) {
    const model = tiers[tier];
    if (!model) continue;
    menu[nameOf(model)] = { tier, fallback: spare };
    models.set(nameOf(model), model);
  }
  if (spare) models.set(spare, fallback);
  return { asked, menu, models: models.set(asked, wrapped) };
}

/** The SDK has no public way to ask this. Its providers that speak OpenAI's protocol all keep it here. */
function addressOf(model: SdkModel): string | undefined {
  const { config } = model as { config?: { url?: unknown } };
  return typeof config?.url === 'function' ? config.url({ path: '', modelId: model.modelId }) : undefined;
}

/** Where to look a model up in the price table. */
function listingOf(model: SdkModel): Pick<Tariff, 'model' | 'seller'> {
  const { provider, modelId } = model;
  const [vendor, ...rest] = modelId.split('/');
  if (provider === 'gateway') return { model: rest.join('/'), seller: { providerId: vendor } };
  // Any server can be behind "openai.chat", and offer any model at any price. Only its address says whose it is.
  const providerApiUrl = addressOf(model);
  if (providerApiUrl) return { model: modelId, seller: { providerApiUrl } };
  const [providerId] = provider.split('.');
  return { model: modelId, seller: providerId && !/openai/i.test(providerId) ? { providerId } : undefined };
}

/** The id is not enough: a model that is free on this machine may cost money at another address. */
function describes(entry: ModelConfig, model: SdkModel): boolean {
  if (entry.model !== model.modelId) return false;
  if (entry.base_url === undefined) return model.provider.split('.').includes(entry.provider);
  const address = addressOf(model) ?? (model as { config?: { baseURL?: string } }).config?.baseURL;
  return entry.base_url.replace(/\/+$/, '') === address?.replace(/\/+$/, '');
}

/** What the options, config.toml and the price table know of a model, in that order. */
export function factsOf(
  model: SdkModel,
  { prices = {} }: GovernOptions,
  config: Config,
): { tariff: Tariff; contextWindow?: number } {
  const entries = Object.values(config.models).filter((entry) => describes(entry, model));
  const rates = prices[model.modelId] ?? entries.find((entry) => entry.usd_per_million_input !== undefined);
  return {
    tariff: { ...rates, ...listingOf(model) },
    contextWindow: entries.find((entry) => entry.context_window)?.context_window,
  };
}
