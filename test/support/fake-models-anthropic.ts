import { type Body, type Dialect, demand, halves, isRecord, subschemas } from './fake-models-server.ts';

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

function checkOutputSchema(schema: Body): void {
  for (const part of subschemas(schema)) {
    demand(
      part.type !== 'object' || part.additionalProperties === false,
      'additionalProperties must be false',
    );
    demand(
      !['minimum', 'maximum', 'minLength', 'maxLength'].some((key) => key in part),
      'Unsupported constraint',
    );
  }
}

function fields(content: Body[], type: string, field: string): string[] {
  return content.filter((block) => block.type === type).map((block) => block[field]);
}

/** A content block as a stream opens it, and the deltas that fill it. */
function inPieces(block: Body): [Body, Body[]] {
  if (block.type === 'text')
    return [{ ...block, text: '' }, halves(block.text).map((text) => ({ type: 'text_delta', text }))];
  if (block.type === 'tool_use') {
    const pieces = halves(JSON.stringify(block.input));
    return [
      { ...block, input: {} },
      pieces.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    ];
  }
  const { thinking, signature } = block;
  return [
    { type: 'thinking', thinking: '' },
    [
      { type: 'thinking_delta', thinking },
      { type: 'signature_delta', signature },
    ],
  ];
}

export const messages: Dialect = {
  provider: 'anthropic',
  model: 'claude-sonnet-4-5',
  basePath: '/v1',
  path: '/messages',
  keyOf: (headers) => headers['x-api-key'],
  error: (status, message) => ({
    type: 'error',
    error: { type: ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error'), message },
  }),
  check({ model, max_tokens, messages, tools = [], output_config }, { headers, signed }) {
    demand(headers['anthropic-version'], 'The anthropic-version header is required');
    demand(model && max_tokens > 0 && messages?.length > 0, 'model, max_tokens and messages are required');
    for (const tool of tools)
      demand(tool.input_schema.type === 'object', 'input_schema must be of type object');
    if (output_config?.format) checkOutputSchema(output_config.format.schema);
    let open: string[] = [];
    for (const { role, content } of messages) {
      demand(role === 'user' || role === 'assistant', `Unexpected role ${role}`);
      demand(content.length > 0, 'A message must have content');
      demand(
        fields(content, 'text', 'text').every((text) => text.trim()),
        'A text block must not be blank',
      );
      demand(content.at(-1).type !== 'thinking', 'A message cannot end in thinking');
      const answered = fields(content.slice(0, open.length), 'tool_result', 'tool_use_id');
      demand(
        String(answered) === String(open),
        'Each tool_use needs a tool_result at the start of the next message',
      );
      demand(fields(content, 'tool_result', 'tool_use_id').length === open.length, 'Unexpected tool_result');
      open = fields(content, 'tool_use', 'id');
      demand(open.length === 0 || tools.length > 0, 'A request with tool_use blocks must define tools');
      demand(fields(content, 'tool_use', 'input').every(isRecord), 'A tool_use input must be an object');
      demand(
        !open[0] || content[0].signature === signed.get(open[0]),
        'The turn must start with its signed thinking',
      );
    }
    demand(open.length === 0, 'The last tool_use has no tool_result');
  },
  answer({ text, calls, cutOff, refused, signature, tokens }, { model, tool_choice, tools }) {
    // A model that is forced to use a tool gives its answer through the last one.
    const forced = tool_choice?.type === 'any' && calls.length === 0;
    const uses = forced ? [{ id: 'toolu_answer', name: tools.at(-1).name, input: JSON.parse(text) }] : calls;
    const ending = uses.length > 0 ? 'tool_use' : 'end_turn';
    return {
      id: 'msg_1',
      type: 'message',
      role: 'assistant',
      model,
      content: [
        signature && { type: 'thinking', thinking: 'Let me see.', signature },
        text && !forced && { type: 'text', text },
        ...uses.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input })),
      ].filter(Boolean),
      stop_reason: cutOff ? 'max_tokens' : refused ? 'refusal' : ending,
      stop_sequence: null,
      usage: {
        input_tokens: tokens.uncached,
        cache_read_input_tokens: tokens.cacheRead,
        cache_creation_input_tokens: tokens.cacheWrite,
        output_tokens: tokens.visible + tokens.thinking,
      },
    };
  },
  stream({ content, stop_reason, usage, ...message }) {
    return [
      {
        type: 'message_start',
        message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      { type: 'ping' },
      ...content
        .map(inPieces)
        .flatMap(([content_block, deltas]: [Body, Body[]], index: number) => [
          { type: 'content_block_start', index, content_block },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ]),
      {
        type: 'message_delta',
        delta: { stop_reason, stop_sequence: null },
        usage: { output_tokens: usage.output_tokens },
      },
      { type: 'message_stop' },
    ];
  },
};
