import type { Gateway, ModelRequest, Usage } from '../../protocol/models.ts';
import type { Attributes } from '../telemetry/notes.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Endpoint } from './endpoint.ts';

// A model call by OpenTelemetry's GenAI conventions. No prompt or reply goes into it.

const PROVIDER_NAMES: Record<Endpoint['provider'], string> = {
  anthropic: 'anthropic',
  openai: 'openai',
  google: 'gcp.gemini',
  vertex: 'gcp.vertex_ai',
  'openai-compatible': 'openai',
};
const FINISH_REASONS = { complete: 'stop', cut_off: 'length', refused: 'content_filter' };

export function traced(
  gateway: Gateway,
  telemetry: Telemetry,
  endpointOf: (name: string, byAnyName?: boolean) => Endpoint,
): Gateway {
  async function trace<Result>(
    operation: 'chat' | 'embeddings',
    { model, spender, byAnyName }: Pick<ModelRequest, 'model' | 'spender' | 'byAnyName'>,
    asked: Attributes,
    work: () => Promise<Result>,
    read: (result: Result) => { usage?: Usage; attributes?: Attributes },
  ): Promise<Result> {
    if (!telemetry.isOn) return work();
    const endpoint = endpointOf(model, byAnyName);
    const tags = {
      'gen_ai.operation.name': operation,
      'gen_ai.provider.name': PROVIDER_NAMES[endpoint.provider],
      'gen_ai.request.model': endpoint.model,
    };
    const address = URL.canParse(endpoint.base_url ?? '')
      ? new URL(endpoint.base_url ?? '').hostname
      : undefined;
    const opening = {
      name: `${operation} ${endpoint.model}`,
      isClient: true,
      attributes: { ...tags, ...asked, 'gen_ai.agent.name': spender.agent, 'server.address': address },
    };
    return telemetry.span(
      opening,
      async (span) => {
        const result = await work();
        const { usage, attributes } = read(result);
        Object.assign(span.attributes, attributes, { 'autonomic.cost_usd': usage?.usd ?? undefined });
        for (const type of usage ? (['input', 'output'] as const) : []) {
          const tokens = usage?.[`${type}_tokens`] ?? 0;
          span.attributes[`gen_ai.usage.${type}_tokens`] = tokens;
          telemetry.measure('gen_ai.client.token.usage', tokens, { ...tags, 'gen_ai.token.type': type });
        }
        return result;
      },
      ({ start, end, error }) =>
        telemetry.measure('gen_ai.client.operation.duration', (end - start) / 1000, {
          ...tags,
          ...(error && { 'error.type': error }),
        }),
    );
  }

  return {
    generate: (request, signal) =>
      trace(
        'chat',
        request,
        {
          'gen_ai.request.temperature': request.temperature,
          'gen_ai.request.max_tokens': request.maxTokens,
          'gen_ai.conversation.id': request.conversation,
        },
        () => gateway.generate(request, signal),
        ({ usage, model, finish }) => ({
          usage,
          attributes: {
            'gen_ai.response.model': model,
            'gen_ai.response.finish_reasons': [FINISH_REASONS[finish]],
          },
        }),
      ),
    embed: (request, signal) =>
      trace(
        'embeddings',
        request,
        {},
        () => gateway.embed(request, signal),
        () => ({}),
      ),
  };
}
