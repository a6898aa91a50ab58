import type { SdkModel, SdkResult } from '../../platform/models/sdk.ts';
import type { Turn } from './agent.ts';
import { BROKEN, endingOf, endingOfAbort } from './failures.ts';

type Streamed = Awaited<ReturnType<SdkModel['doStream']>>;
type Chunk = Streamed['stream'] extends ReadableStream<infer Part> ? Part : never;

/** Settles a call that threw, and gives the error to pass on. */
async function failed(turn: Turn, error: unknown, signal = turn.call.abortSignal): Promise<unknown> {
  await turn.fail(...(signal?.aborted ? endingOfAbort(signal.reason) : endingOf(error)));
  return signal?.aborted ? signal.reason : error;
}

/** Settles a call that was answered, and adds what it cost and how it was regulated. */
async function finished<End extends Pick<SdkResult, 'usage' | 'providerMetadata'>>(
  turn: Turn,
  end: End,
): Promise<End> {
  const { usd, input_tokens } = await turn.succeed(end.usage);
  if (input_tokens === 0) {
    turn.warn(
      `The model ${turn.target.model.modelId} reports no usage, so each such call is charged its worst case. For streams, createOpenAICompatible needs includeUsage: true.`,
    );
  }
  return {
    ...end,
    providerMetadata: { ...end.providerMetadata, autonomic: { usd, regulated: turn.regulated } },
  };
}

export async function generate(turn: Turn): Promise<SdkResult> {
  let result: SdkResult;
  try {
    result = await turn.target.model.doGenerate(turn.call);
  } catch (error) {
    throw await failed(turn, error);
  }
  const content = result.content.map((part) => (part.type === 'tool-call' ? turn.gate.screen(part) : part));
  return finished(turn, { ...result, content });
}

/** Passes a reply on, and settles it however it ends: before its last chunk, so that the next step sees the charge. */
async function relay(
  turn: Turn,
  source: Streamed['stream'],
  signal: AbortSignal,
  send: (chunk: Chunk) => void,
): Promise<void> {
  const { gate } = turn;
  let isSettled = false;
  async function write(chunk: Chunk): Promise<void> {
    if (chunk.type === 'tool-input-start') gate.begin(chunk);
    if (chunk.type.startsWith('tool-input') && 'id' in chunk && gate.isWithheld(chunk.id as string)) return;
    if (chunk.type === 'tool-call') return send(gate.screen(chunk));
    if (chunk.type !== 'finish' || chunk.finishReason.unified === 'error' || isSettled) return send(chunk);
    isSettled = true;
    send(await finished(turn, chunk));
  }
  try {
    await source.pipeTo(new WritableStream({ write }), { signal });
  } catch (error) {
    throw isSettled ? error : await failed(turn, error, signal);
  }
  if (!isSettled) await turn.fail(...BROKEN);
}

export async function stream(turn: Turn): Promise<Streamed> {
  const cancelled = new AbortController();
  const abortSignal = AbortSignal.any([cancelled.signal, turn.call.abortSignal as AbortSignal]);
  let result: Streamed;
  try {
    result = await turn.target.model.doStream({ ...turn.call, abortSignal });
  } catch (error) {
    throw await failed(turn, error);
  }
  let relaying: Promise<void>;
  const relayed = new ReadableStream<Chunk>({
    // The reply is read whether or not anybody asks for it, so a stream that is abandoned is settled too.
    start(reader) {
      const send = (chunk: Chunk): void => void (cancelled.signal.aborted || reader.enqueue(chunk));
      relaying = relay(turn, result.stream, abortSignal, send)
        .then(() => reader.close())
        .catch((error) => reader.error(error));
    },
    cancel() {
      cancelled.abort();
      return relaying;
    },
  });
  return { ...result, stream: relayed };
}
