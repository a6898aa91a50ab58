import { AutonomicError, failureOf } from '../../protocol/errors.ts';
import type { Gateway } from '../../protocol/models.ts';
import type { Host } from '../host.ts';
import { boundsOf } from './bounds.ts';
import { type Endpoint, findEndpoint } from './endpoint.ts';
import { Failures } from './failures.ts';
import { mayBeBilled, type Permit, type Prepared, permit } from './governed.ts';
import { type Models, PROVIDERS } from './providers.ts';
import { readReply } from './reply.ts';
import { toSdkCall } from './request.ts';
import type { SdkResult } from './sdk.ts';
import { traced } from './traced.ts';
import { type HttpResponse, post } from './transport.ts';
import { tariffOf } from './usage.ts';

type Target = Prepared & { endpoint: Endpoint };

/** The SDK writes the request and reads the response. The exchange in between is ours, and so are its errors. */
async function exchange<Result>(
  { target: { endpoint }, call, fail }: Permit<Target>,
  failures: Failures,
  ask: (models: Models) => PromiseLike<Result>,
  isEmpty: (result: Result) => boolean,
): Promise<Result> {
  let response: HttpResponse | undefined;
  let wasSent = false;

  async function send(address: string | URL | Request, init: RequestInit = {}): Promise<Response> {
    const url = new URL(String(address));
    response = await post(url, init, () => (wasSent = true)).catch((error: unknown) => {
      throw failures.disconnected(url, error);
    });
    if (response.status >= 300) throw failures.declined(response);
    return new Response(response.body);
  }

  function explain(thrown: unknown): unknown {
    if (call.abortSignal?.aborted) return call.abortSignal.reason;
    if (thrown instanceof AutonomicError) return thrown;
    return response ? failures.unreadable(response) : failures.unsent(thrown);
  }

  try {
    const connection = { apiKey: endpoint.api_key, baseURL: endpoint.base_url, fetch: send };
    const result = await ask(await PROVIDERS[endpoint.provider].load(connection, endpoint));
    if (response && isEmpty(result)) throw failures.unreadable(response);
    return result;
  } catch (thrown) {
    const error = explain(thrown);
    const { code, message } = failureOf(error);
    const isOutage = code === 'model_unavailable' || code === 'timeout';
    await fail(
      wasSent && mayBeBilled(response?.status) ? 'lost' : 'unspent',
      isOutage ? { outcome: 'failure', cause: message } : { outcome: 'neutral' },
    );
    throw error;
  }
}

/** Every field of Gemini's response is optional, so the SDK takes any JSON object for an empty reply. */
function isEmptyReply({ content, finishReason, usage }: SdkResult): boolean {
  return content.length === 0 && !finishReason.raw && !usage.raw;
}

/** A provider adds a mark or two to each text that it embeds. */
const MARK_TOKENS = 4;

type Surroundings = Pick<Host, 'home' | 'config' | 'secrets' | 'clock' | 'governor'>;

export function createGateway(host: Surroundings & Partial<Pick<Host, 'telemetry'>>): Gateway {
  const gateway = governedGateway(host);
  return host.telemetry
    ? traced(gateway, host.telemetry, (name, byAnyName) => findEndpoint(name, host, byAnyName))
    : gateway;
}

function governedGateway(host: Surroundings): Gateway {
  return {
    async generate(request, signal) {
      signal?.throwIfAborted();
      const { spender, model, timeoutMs, byAnyName } = request;
      const hasPictures = request.messages.some((message) => 'pngs' in message);
      const prepare = (name: string): Target => {
        const endpoint = findEndpoint(name, host, byAnyName);
        const call = { ...toSdkCall(request, endpoint), abortSignal: signal };
        const inputTokens = hasPictures ? boundsOf(call, endpoint.model).inputTokens : undefined;
        return {
          endpoint,
          call,
          inputTokens,
          tariff: tariffOf(endpoint),
          contextWindow: endpoint.context_window,
        };
      };
      // A misspelt name is an error even while another model would take its place.
      const { name } = findEndpoint(model, host, byAnyName);
      const governor = await host.governor();
      const profile = await governor.advisor.profile(spender.agent);
      // A cheaper model or a fallback may be blind.
      const menu = hasPictures ? {} : host.config().models;
      const intent = { spender, profile, menu, model: name, timeoutMs, prepare };
      const granted = await permit(governor, host.clock, intent);
      request.onStart?.();
      const { target, regulated } = granted;
      const result = await exchange(
        request.isBackground
          ? { ...granted, fail: (cost) => granted.fail(cost, { outcome: 'neutral' }) }
          : granted,
        new Failures(target.endpoint, host),
        (models) => models.languageModel(target.endpoint.model).doGenerate(granted.call),
        isEmptyReply,
      );
      const usage = await granted.succeed(result.usage);
      return {
        model: target.endpoint.model,
        ...readReply(result),
        usage,
        ...(regulated.length > 0 && { regulated }),
      };
    },

    async embed({ model, texts, spender, timeoutMs }, signal) {
      const endpoint = findEndpoint(model, host);
      const inputTokens = texts.reduce((sum, text) => sum + Buffer.byteLength(text) + MARK_TOKENS, 0);
      const call = { prompt: [], maxOutputTokens: 0, abortSignal: signal };
      const prepare = (): Target => ({ endpoint, call, inputTokens, tariff: tariffOf(endpoint) });
      const governor = await host.governor();
      const profile = await governor.advisor.profile(spender.agent);
      // The menu is empty, as the vectors of a cheaper model or a fallback would not compare with the others.
      const intent = { spender, profile, menu: {}, model, timeoutMs, prepare };
      const granted = await permit(governor, host.clock, intent);
      const { abortSignal } = granted.call;
      const { embeddings, usage } = await exchange(
        granted,
        new Failures(endpoint, host),
        (models) => models.embeddingModel(endpoint.model).doEmbed({ values: [...texts], abortSignal }),
        (result) => result.embeddings.filter((vector) => vector.length > 0).length !== texts.length,
      );
      await granted.succeed({
        inputTokens: { total: usage?.tokens, noCache: usage?.tokens, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      });
      return embeddings;
    },
  };
}
