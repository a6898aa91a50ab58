import {
  type Body,
  bearer,
  type Dialect,
  demand,
  halves,
  isRecord,
  subschemas,
} from './fake-models-server.ts';

function error(status: number, message: string): object {
  return {
    error: {
      message,
      type: status < 500 ? 'invalid_request_error' : 'server_error',
      param: null,
      code: null,
    },
  };
}

function checkStrictSchema(schema: Body): void {
  for (const { type, properties = {}, required = [], additionalProperties } of subschemas(schema)) {
    if (type !== 'object') continue;
    demand(additionalProperties === false, 'A strict schema needs additionalProperties: false');
    demand(
      Object.keys(properties).every((name) => required.includes(name)),
      'A strict schema requires every property',
    );
  }
}

function checkFormat({ name, schema, strict }: Body): void {
  demand(name, 'A json_schema format needs a name');
  if (strict) checkStrictSchema(schema);
}

function checkFunction({ name, parameters, strict }: Body): void {
  demand(/^[\w-]{1,64}$/.test(name), `Invalid function name: ${name}`);
  demand(parameters.type === 'object', 'The parameters must be of type object');
  if (strict) checkStrictSchema(parameters);
}

/** What llama.cpp b9222 cannot compile. It meets the last two with no grammar and, often, HTTP 500. */
function checkGrammar(schema: Body): void {
  if (schema === undefined) return;
  demand(isRecord(schema), `Unrecognized schema: ${schema}`);
  const { $ref = '#/', pattern = '^$', minLength, maxLength, minItems, maxItems } = schema;
  demand($ref.startsWith('#/'), `Unsupported ref: ${$ref}`);
  demand(/^\^.*\$$/.test(pattern), "Pattern must start with '^' and end with '$'");
  demand(!/\\[dws]/i.test(pattern), 'Failed to parse input', 500);
  demand(![minLength, maxLength, minItems, maxItems].some((n) => n >= 2000), 'Failed to parse input', 500);
  const { properties, $defs, items, anyOf = [], additionalProperties: rest } = schema;
  for (const child of [...Object.values({ ...properties, ...$defs }), items, ...anyOf]) checkGrammar(child);
  if (isRecord(rest)) checkGrammar(rest);
}

/** Chat Completions, with llama.cpp's limits on schemas and OpenAI's on conversations. */
export const chatCompletions: Dialect = {
  provider: 'openai-compatible',
  model: 'fake-model',
  basePath: '/v1',
  path: '/chat/completions',
  keyOf: bearer,
  error,
  check({ model, messages, tools, tool_choice, response_format, stream, stream_options }, { signed }) {
    demand(stream || !stream_options, 'stream_options is only allowed when stream is true');
    demand(model && messages?.length > 0, 'model and messages are required');
    demand(
      tools === undefined ? !tool_choice : tools.length > 0,
      'tool_choice needs tools, and tools an entry',
    );
    demand(!(tools && response_format), 'A response_format cannot be combined with tools');
    for (const tool of tools ?? []) checkFunction(tool.function);
    for (const tool of tools ?? []) checkGrammar(tool.function.parameters);
    if (response_format) checkFormat(response_format.json_schema);
    checkGrammar(response_format?.json_schema.schema);
    const open = new Set<string>();
    for (const { role, content, tool_calls = [], tool_call_id } of messages) {
      if (role === 'tool') demand(open.delete(tool_call_id), 'A tool message must answer a tool call');
      else demand(open.size === 0, 'Every tool call must be followed by its tool message');
      if (role === 'assistant') demand(content || tool_calls.length > 0, 'An assistant message is empty');
      for (const call of tool_calls) {
        demand(isRecord(JSON.parse(call.function.arguments)), 'Tool call arguments must be an object');
        demand(
          call.extra_content?.google.thought_signature === signed.get(call.id),
          'Missing thought_signature',
        );
        open.add(call.id);
      }
    }
    demand(open.size === 0, 'Every tool call must be followed by its tool message');
  },
  answer({ text, calls, cutOff, refused, signature, tokens }, { model }) {
    const tool_calls = calls.map((call, place) => ({
      id: call.id,
      type: 'function',
      function: { name: call.name, arguments: call.arguments },
      // How Gemini signs a call when it is reached through this API.
      ...(signature && place === 0 && { extra_content: { google: { thought_signature: signature } } }),
    }));
    const message = { role: 'assistant', content: text || null, ...(calls.length > 0 && { tool_calls }) };
    const ending = calls.length > 0 ? 'tool_calls' : 'stop';
    const prompt_tokens = tokens.uncached + tokens.cacheRead;
    const completion_tokens = tokens.visible + tokens.thinking;
    return {
      id: 'chatcmpl-1',
      object: 'chat.completion',
      created: 1,
      model,
      choices: [
        { index: 0, message, finish_reason: cutOff ? 'length' : refused ? 'content_filter' : ending },
      ],
      usage: {
        prompt_tokens,
        completion_tokens,
        total_tokens: prompt_tokens + completion_tokens,
        prompt_tokens_details: { cached_tokens: tokens.cacheRead },
        completion_tokens_details: { reasoning_tokens: tokens.thinking },
      },
    };
  },
  stream({ choices: [{ message, finish_reason }], usage, ...head }, { stream_options }) {
    const counts = stream_options?.include_usage;
    const chunk = (rest: object) => ({
      ...head,
      object: 'chat.completion.chunk',
      ...(counts && { usage: null }),
      ...rest,
    });
    const deltas = [
      { role: 'assistant', content: '' },
      ...halves(message.content ?? '').map((content) => ({ content })),
      ...(message.tool_calls ?? []).flatMap((call: Body, index: number) => [
        { tool_calls: [{ index, ...call, function: { ...call.function, arguments: '' } }] },
        ...halves(call.function.arguments).map((piece) => ({
          tool_calls: [{ index, function: { arguments: piece } }],
        })),
      ]),
    ];
    return [
      ...deltas.map((delta) => chunk({ choices: [{ index: 0, delta, finish_reason: null }] })),
      chunk({ choices: [{ index: 0, delta: {}, finish_reason }] }),
      // Usage comes only on request, in a last chunk with no choices.
      ...(counts ? [chunk({ choices: [], usage })] : []),
      '[DONE]',
    ];
  },
};

/** The Responses API of an account that stores nothing. */
export const responses: Dialect = {
  provider: 'openai',
  model: 'gpt-5',
  basePath: '/v1',
  path: '/responses',
  keyOf: bearer,
  error,
  check({ model, input, tools = [], text }, { signed }) {
    demand(model && input?.length > 0, 'model and input are required');
    for (const tool of tools) checkFunction({ strict: true, ...tool });
    if (text?.format) {
      checkFormat(text.format);
      demand(text.format.schema.type === 'object', 'The schema must be of type object');
    }
    const open = new Set<string>();
    for (const [place, item] of input.entries()) {
      demand(item.type !== 'item_reference', `Item ${item.id} not found`, 404);
      if (item.type === 'reasoning') {
        const next = input[place + 1];
        demand(item.encrypted_content, `Item ${item.id} not found`, 404);
        demand(
          next?.type === 'function_call' || next?.role === 'assistant',
          'Reasoning lacks its following item',
        );
      }
      if (item.type === 'function_call') {
        const signature = signed.get(item.call_id);
        demand(
          !signature || input.some((other: Body) => other.encrypted_content === signature),
          'A call lacks its reasoning item',
        );
        open.add(item.call_id);
      }
      if (item.type === 'function_call_output')
        demand(open.delete(item.call_id), 'No tool call found for an output');
    }
    demand(open.size === 0, 'No tool output found for a function call');
  },
  answer({ text, calls, cutOff, refused, signature, tokens }, { model, include = [] }) {
    const encrypted_content = include.includes('reasoning.encrypted_content') ? signature : undefined;
    const content = [{ type: 'output_text', text, annotations: [] }];
    const reason = cutOff ? 'max_output_tokens' : refused && 'content_filter';
    return {
      id: 'resp_1',
      object: 'response',
      created_at: 1,
      model,
      status: reason ? 'incomplete' : 'completed',
      incomplete_details: reason ? { reason } : null,
      output: [
        signature && { type: 'reasoning', id: `rs_${signature}`, summary: [], encrypted_content },
        text && { type: 'message', id: 'msg_1', role: 'assistant', status: 'completed', content },
        ...calls.map((call) => ({
          type: 'function_call',
          id: `fc_${call.id}`,
          call_id: call.id,
          name: call.name,
          arguments: call.arguments,
        })),
      ].filter(Boolean),
      usage: {
        input_tokens: tokens.uncached + tokens.cacheRead,
        input_tokens_details: { cached_tokens: tokens.cacheRead },
        output_tokens: tokens.visible + tokens.thinking,
        output_tokens_details: { reasoning_tokens: tokens.thinking },
      },
    };
  },
};
