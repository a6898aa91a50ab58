import { createHash } from 'node:crypto';
import type { SdkMessage } from '../../platform/models/sdk.ts';
import type { Exchange } from '../../protocol/loops.ts';
import { WITHHELD } from './tools.ts';

function since(prompt: readonly SdkMessage[], role: SdkMessage['role']): SdkMessage[] {
  return prompt.slice(prompt.findLastIndex((message) => message.role === role) + 1);
}

/** The tool calls since the user last spoke, each with its result. */
export function exchangesOf(prompt: readonly SdkMessage[]): Exchange[] {
  const inputs = new Map<string, unknown>();
  const exchanges: Exchange[] = [];
  for (const message of since(prompt, 'user')) {
    for (const part of message.role === 'system' ? [] : message.content) {
      if (part.type === 'tool-call') inputs.set(part.toolCallId, part.input);
      if (part.type === 'tool-result')
        exchanges.push({ tool: part.toolName, input: inputs.get(part.toolCallId), result: part.output });
    }
  }
  return exchanges;
}

/**
 * How the tools fared that the model has not yet heard from. A call that was not run has no outcome.
 * `key` is the same when a prompt is sent again. Some servers give every call one id, so that is not enough.
 */
export function outcomesOf(prompt: readonly SdkMessage[]): { key: string; kind: 'succeeded' | 'failed' }[] {
  return since(prompt, 'assistant')
    .flatMap((message) => (message.role === 'tool' ? message.content : []))
    .flatMap((part, place) => {
      if (part.type !== 'tool-result' || part.toolName === WITHHELD) return [];
      const { type } = part.output;
      if (type === 'execution-denied') return [];
      const key = createHash('sha256')
        .update(JSON.stringify([prompt.length, place, part]))
        .digest('base64');
      return [{ key, kind: type.startsWith('error') ? 'failed' : 'succeeded' }];
    });
}
