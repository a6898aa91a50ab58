import { withDeadline } from '../../../platform/clock.ts';
import type { Host } from '../../../platform/host.ts';
import { findEndpoint } from '../../../platform/models/endpoint.ts';
import { AutonomicError } from '../../../protocol/errors.ts';
import { quantize } from '../core/search/vectors.ts';
import type { Embedder } from './embedder.ts';

const TIMEOUT_MS = 60_000;

/** The model of a `[models.*]` entry, at the cost of the agent `brain`. */
export async function providerEmbedder(host: Host, name: string, signal: AbortSignal): Promise<Embedder> {
  const { provider, model } = findEndpoint(name, host);
  const gateway = await host.models();
  return {
    id: `${provider}:${model}`,
    // Vertex's newer models take one text a request.
    batchSize: provider === 'vertex' ? 1 : 32,
    async embed(texts) {
      const reason = new AutonomicError('timeout', `The model "${name}" gave no answer within a minute`);
      const request = { model: name, texts, spender: { agent: 'brain' }, timeoutMs: TIMEOUT_MS };
      const vectors = await withDeadline(host.clock, { ms: TIMEOUT_MS, reason, signal }, (ending) =>
        gateway.embed(request, ending),
      );
      return vectors.map(quantize);
    },
  };
}
