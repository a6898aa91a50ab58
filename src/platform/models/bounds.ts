import { isObject, type JsonObject } from '../../protocol/json.ts';
import type { SdkCall, SdkMessage } from './sdk.ts';
import { mostInputTokens } from './usage.ts';

// A call can hold more than text: files, a provider's own tools, and a provider's options.

/** Allowances in tokens, for what no text bounds. */
const [IMAGE, UNSEEN] = [8000, 100_000];
/** This model has a low price for a token, and makes up for it in its count of an image. */
const [DENSE_MODEL, DENSE_IMAGE] = [/gpt-4o-mini/, 50_000];
/** What Anthropic's provider asks for when thinking is on and has no budget. */
const LEAST_THINKING = 1024;

/** Options that bring in content which the provider holds or fetches. */
const UNSEEN_OPTIONS = ['previousResponseId', 'conversation', 'cachedContent', 'mcpServers'];
/** Options that take the place of `maxOutputTokens`. */
const LENGTH_OPTIONS = ['maxCompletionTokens', 'max_completion_tokens', 'max_tokens'];

type Part = Exclude<SdkMessage['content'], string>[number];
type Attachment = { type: string; mediaType?: string; data?: unknown };

function tokensOf({ type, mediaType = '', data }: Attachment, modelId: string): number {
  if (type.startsWith('image') || mediaType.startsWith('image/'))
    return DENSE_MODEL.test(modelId) ? DENSE_IMAGE : IMAGE;
  const isAtHand = typeof data === 'string' || data instanceof Uint8Array;
  return isAtHand && mediaType.startsWith('text/') ? data.length : UNSEEN;
}

/** Takes the files' contents out of a prompt. They are counted by their kind, and are too large to serialize. */
function detach(prompt: readonly SdkMessage[]): { text: SdkMessage[]; attachments: Attachment[] } {
  const attachments: Attachment[] = [];
  function emptied<Given extends Attachment>(attachment: Given): Given {
    attachments.push(attachment);
    return { ...attachment, data: undefined, url: undefined, originalUrl: undefined };
  }
  function textOf(part: Part): Part {
    if (part.type === 'file') return emptied(part);
    if (part.type !== 'tool-result' || part.output.type !== 'content') return part;
    const value = part.output.value.map((item) => (/^(file|image)/.test(item.type) ? emptied(item) : item));
    return { ...part, output: { ...part.output, value } };
  }
  const text = prompt.map((message) =>
    message.role === 'system'
      ? message
      : ({ ...message, content: message.content.map(textOf) } as SdkMessage),
  );
  return { text, attachments };
}

function sum(numbers: readonly unknown[]): number {
  return numbers.reduce<number>(
    (total, each) => total + (typeof each === 'number' && each > 0 ? each : 0),
    0,
  );
}

/** Anthropic's and Bedrock's providers add the budget for thinking to `maxOutputTokens`. */
function moreOutputOf(options: JsonObject): number {
  const thinking = options.thinking ?? options.reasoningConfig;
  const forThinking =
    isObject(thinking) && thinking.type === 'enabled' && (thinking.budgetTokens ?? LEAST_THINKING);
  return sum([forThinking, ...LENGTH_OPTIONS.map((key) => options[key])]);
}

export function boundsOf(
  call: SdkCall,
  modelId: string,
): { inputTokens: number; moreOutputTokens: number; cachesForAnHour: boolean } {
  const { tools = [], providerOptions = {} } = call;
  const { text, attachments } = detach(call.prompt);
  const options = Object.values(providerOptions) as JsonObject[];
  const unseen = [
    ...tools.filter(({ type }) => type === 'provider'),
    ...options.flatMap((each) => UNSEEN_OPTIONS.filter((key) => each?.[key])),
  ];
  return {
    inputTokens: sum([
      mostInputTokens({ ...call, prompt: text }),
      // These may hold text for the model, such as OpenAI's `instructions`.
      Buffer.byteLength(JSON.stringify(providerOptions)),
      ...attachments.map((attachment) => tokensOf(attachment, modelId)),
      unseen.length * UNSEEN,
    ]),
    moreOutputTokens: sum(options.filter(Boolean).map(moreOutputOf)),
    // The mark may be on the call, a message, a part or a tool.
    cachesForAnHour: JSON.stringify([providerOptions, text, tools]).includes('"ttl":"1h"'),
  };
}
