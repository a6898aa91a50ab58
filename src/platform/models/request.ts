import { isObject, type JsonObject } from '../../protocol/json.ts';
import type { Message, ModelReply, ModelRequest, ToolCall } from '../../protocol/models.ts';
import type { Endpoint } from './endpoint.ts';
import { PROVIDERS } from './providers.ts';
import type { SdkCall, SdkMessage, SdkPart } from './sdk.ts';

export function textParts(text: string): SdkPart[] {
  return text.trim() ? [{ type: 'text', text }] : [];
}

export function callPart({ id, name, input }: ToolCall): SdkPart {
  // Providers refuse a history whose arguments are not an object, even if their own model wrote them.
  const asObject = isObject(input) ? input : { invalid_arguments: input };
  return { type: 'tool-call', toolCallId: id, toolName: name, input: asObject };
}

function assistantParts(reply: ModelReply, model: string): SdkPart[] {
  // A signature is good only for the model that made it, and config.toml can change while a run waits.
  if (reply.carry && reply.model === model) return reply.carry as unknown as SdkPart[];
  const parts = [...textParts(reply.text), ...reply.tool_calls.map(callPart)];
  // Hosted providers refuse an empty turn, and chat templates refuse a missing one.
  return parts.length > 0 ? parts : textParts('(no reply)');
}

function history(messages: readonly Message[], model: string): SdkMessage[] {
  const turns: SdkMessage[] = [];
  for (const message of messages) {
    if (message.role === 'user') {
      const pictures = (message.pngs ?? []).map(
        (data) => ({ type: 'file', mediaType: 'image/png', data }) as const,
      );
      turns.push({ role: 'user', content: [...pictures, { type: 'text', text: message.text }] });
    } else if (message.role === 'assistant') {
      turns.push({ role: 'assistant', content: assistantParts(message.reply, model) });
    } else {
      const { call, text, failed } = message;
      const output = { type: failed ? 'error-text' : 'text', value: text } as const;
      const result = { type: 'tool-result', toolCallId: call.id, toolName: call.name, output } as const;
      // Gemini wants the results of parallel calls in a single turn.
      const last = turns.at(-1);
      if (last?.role === 'tool') last.content.push(result);
      else turns.push({ role: 'tool', content: [result] });
    }
  }
  return turns;
}

/** A local server enforces a schema without showing it to the model, and hosted ones drop parts of it. */
function schemaInWords(schema: JsonObject): string {
  return `Give your final answer as JSON that fits this JSON Schema, with nothing around it:\n${JSON.stringify(schema)}`;
}

export function toSdkCall(request: ModelRequest, endpoint: Endpoint): SdkCall {
  const { schema, answerNow } = request;
  const provider = PROVIDERS[endpoint.provider];
  const adapt = (whole: JsonObject): JsonObject => provider.adaptSchema?.(whole) ?? whole;
  const system = [request.system, schema && schemaInWords(schema)].filter(Boolean).join('\n\n');
  // Once the tools may not be used, leaving them out makes room for the schema.
  const tools = answerNow && !provider.combinesSchemaAndTools ? [] : (request.tools ?? []);
  const roomForSchema =
    endpoint.json_schema !== false && (tools.length === 0 || provider.combinesSchemaAndTools);
  return {
    prompt: [
      ...(system ? [{ role: 'system', content: system } as const] : []),
      ...history(request.messages, endpoint.model),
    ],
    maxOutputTokens: request.maxTokens,
    temperature: request.temperature,
    providerOptions: provider.options,
    ...(schema &&
      roomForSchema &&
      provider.takesSchema(schema) && { responseFormat: { type: 'json', schema: adapt(schema) } }),
    ...(tools.length > 0 && {
      toolChoice: { type: answerNow ? 'none' : 'auto' },
      tools: tools.map(({ name, description, input }) => ({
        type: 'function',
        name,
        description,
        inputSchema: adapt(input),
        ...provider.toolOptions,
      })),
    }),
  };
}
