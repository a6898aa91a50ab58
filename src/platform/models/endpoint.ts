import { AutonomicError } from '../../protocol/errors.ts';
import { suggest } from '../../protocol/suggest.ts';
import type { ModelConfig } from '../config-schema.ts';
import { configFile } from '../home.ts';
import type { Host } from '../host.ts';
import type { Secrets } from '../secrets.ts';

/** A `[models.*]` entry, with what it leaves to the environment filled in. */
export interface Endpoint extends ModelConfig {
  name: string;
}

function usualKey({ provider }: ModelConfig, secrets: Secrets): string | undefined {
  switch (provider) {
    case 'anthropic':
      return secrets.reveal('env:ANTHROPIC_API_KEY');
    case 'openai':
      return secrets.reveal('env:OPENAI_API_KEY');
    case 'google':
      return secrets.watch('GOOGLE_GENERATIVE_AI_API_KEY') ?? secrets.reveal('env:GEMINI_API_KEY');
    case 'vertex':
      return secrets.watch('GOOGLE_VERTEX_API_KEY');
    case 'openai-compatible':
      // This could be anyone's server, so it is never handed OpenAI's key.
      return undefined;
  }
}

function notConfigured(name: string, known: string[], home: string): AutonomicError {
  const advice = [suggest(name, known), `To add it, put this in ${configFile(home)}:`];
  const example = [
    `[models.${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}]`,
    'provider = "openai-compatible"  # or anthropic, openai, google, vertex',
    'base_url = "http://127.0.0.1:11434/v1"  # Ollama; leave it out for the other providers',
    'model = "MODEL"',
  ];
  return new AutonomicError('model_not_configured', `No model named "${name}" is configured`, {
    hint: [advice.join(' ').trim(), ...example].join('\n  '),
  });
}

const MAKERS: [name: RegExp, providers: ModelConfig['provider'][]][] = [
  [/^gemini-/, ['google', 'vertex']],
  [/^claude-/, ['anthropic']],
  [/^(gpt-|o\d)/, ['openai']],
];

/** A model by its provider's own name. It borrows the connection of that provider's first entry. */
function providersModel(model: string, entries: ModelConfig[]): ModelConfig | undefined {
  const [, providers] = MAKERS.find(([name]) => name.test(model)) ?? [];
  if (!providers?.[0]) return undefined;
  const hasVertex =
    providers.includes('vertex') && (process.env.GOOGLE_VERTEX_PROJECT || process.env.GOOGLE_VERTEX_API_KEY);
  const { provider, base_url, api_key, project, location }: Partial<ModelConfig> =
    entries.find((entry) => providers.includes(entry.provider)) ?? {};
  return {
    provider: provider ?? (hasVertex ? 'vertex' : providers[0]),
    model,
    base_url,
    api_key,
    project,
    location,
  };
}

/** By the name of an entry or, with `byAnyName`, also of a model. */
export function findEndpoint(
  given: string,
  host: Pick<Host, 'home' | 'config' | 'secrets'>,
  byAnyName = false,
): Endpoint {
  const { models } = host.config();
  const ofThatModel = byAnyName ? Object.keys(models).find((key) => models[key]?.model === given) : undefined;
  const name = Object.hasOwn(models, given) ? given : (ofThatModel ?? given);
  const entry = Object.hasOwn(models, name)
    ? models[name]
    : byAnyName && providersModel(name, Object.values(models));
  if (!entry) throw notConfigured(name, Object.keys(models), host.home);
  const endpoint = {
    ...entry,
    name,
    base_url: entry.base_url && host.secrets.reveal(entry.base_url),
    api_key: entry.api_key ? host.secrets.reveal(entry.api_key) : usualKey(entry, host.secrets),
    project: entry.project ?? process.env.GOOGLE_VERTEX_PROJECT,
    location: entry.location ?? process.env.GOOGLE_VERTEX_LOCATION ?? 'global',
  };
  if (endpoint.provider === 'vertex' && !endpoint.api_key && !endpoint.project) {
    throw new AutonomicError('model_not_configured', `The model "${name}" has no Google Cloud project`, {
      hint: `Set project, or else api_key, under [models.${name}] in ${configFile(host.home)}.`,
    });
  }
  return endpoint;
}
