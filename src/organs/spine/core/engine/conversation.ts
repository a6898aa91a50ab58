import { Validator } from '@cfworker/json-schema';
import { type Failure, invariant, messageOf } from '../../../../protocol/errors.ts';
import { isObject, type Json, type JsonObject, toJson } from '../../../../protocol/json.ts';
import { findLoop } from '../../../../protocol/loops.ts';
import { jsonIn, type ModelReply, type ModelRequest, type ToolCall } from '../../../../protocol/models.ts';
import type { NodeOf, Tool } from '../definition/types.ts';
import { asText } from '../templates.ts';
import { withContext } from './context.ts';
import type { Outcome, TaskInput } from './entries.ts';
import { handleFailure } from './failures.ts';
import type { Task } from './state.ts';
import type { Turn } from './turn.ts';

// A prompt is a loop of steps: a model call, the tool calls it asks for one by one, and so on until an
// answer fits. Where it stands follows from the conversation, so a new runner carries on mid-loop.

const LONGEST_TOOL_RESULT = 24_000;

type Prompt = { node: NodeOf<'prompt'>; input: Extract<TaskInput, { kind: 'prompt' }> };

function promptOf({ node: { definition: node }, input }: Task): Prompt {
  invariant(node.kind === 'prompt' && input.kind === 'prompt', 'only a prompt has a conversation');
  return { node, input };
}

export function modelRequest(task: Task, answerNow: boolean): Omit<ModelRequest, 'spender'> {
  const { node, input } = promptOf(task);
  const tools = node.tools.map(({ name, description, input }) => ({ name, description, input }));
  return {
    model: input.model,
    system: input.system,
    messages: withContext(task.conversation, task.context),
    ...(tools.length > 0 && { tools, answerNow }),
    schema: node.output,
    maxTokens: node.max_tokens,
    temperature: node.temperature,
  };
}

/** How many tool calls of the latest reply have their result. */
export function callsAnswered({ conversation }: Task): number {
  return conversation.length - conversation.findLastIndex(({ role }) => role === 'assistant') - 1;
}

/** The first tool call of the latest reply that has no result yet. */
function pendingCall(task: Task): ToolCall | undefined {
  const answered = callsAnswered(task);
  const message = task.conversation.at(-answered - 1);
  return message?.role === 'assistant' ? message.reply.tool_calls[answered] : undefined;
}

/** The tool that the task is using, unless it is the model's turn. */
export function toolInUse(task: Task): Tool | undefined {
  const name = pendingCall(task)?.name;
  return name === undefined ? undefined : promptOf(task).node.tools.find((tool) => tool.name === name);
}

function misfits(value: Json, schema: JsonObject): string | undefined {
  try {
    // The validator writes into the schema it is given.
    const { errors } = new Validator(toJson(schema) as JsonObject, '2019-09', false).validate(value);
    const causes = errors.filter(({ keyword }) => !/^(properties|items|\$ref|false)$/.test(keyword));
    const shown = (causes.length > 0 ? causes : errors).slice(0, 5);
    return shown.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`).join(' ') || undefined;
  } catch (error) {
    return `the schema cannot be used: ${messageOf(error).split('\n')[0]}`;
  }
}

function shorten(text: string): string {
  const half = LONGEST_TOOL_RESULT / 2;
  if (text.length <= LONGEST_TOOL_RESULT) return text;
  return `${text.slice(0, half)}\n[${text.length - LONGEST_TOOL_RESULT} characters left out]\n${text.slice(-half)}`.toWellFormed();
}

function toolRounds({ conversation }: Task): number {
  return conversation.filter((message) => message.role === 'assistant' && message.reply.tool_calls.length > 0)
    .length;
}

function addResult(turn: Turn, task: Task, call: ToolCall, text: string, failed: boolean): void {
  turn.decide({
    type: 'message.added',
    task: task.id,
    message: { role: 'tool', call, text: shorten(text), failed },
  });
}

function loopIn({ conversation }: Task, times: number | undefined): Failure | undefined {
  const exchanges = conversation.flatMap((message) =>
    message.role === 'tool'
      ? { tool: message.call.name, input: message.call.input, result: message.text }
      : [],
  );
  const message = times && findLoop(exchanges, times);
  const hint = 'If it polls on purpose, raise max_repeats under [heart] in config.toml.';
  return message ? { code: 'loop', message, hint } : undefined;
}

export function beginPrompt(turn: Turn, task: Task): void {
  if (promptOf(task).node.context) turn.startStep(task, { kind: 'recall' });
  else converse(turn, task);
}

/** Starts the next step: a tool call that is due, or else the model. */
export function converse(turn: Turn, task: Task, answerNow = false): void {
  const { node, input } = promptOf(task);
  for (let call = pendingCall(task); call; call = pendingCall(task)) {
    const tool = toolInUse(task);
    const fault = tool ? misfits(call.input, tool.input) : `there is no tool named ${call.name}`;
    if (tool && !fault) {
      const command = isObject(call.input) ? String(call.input.command) : '';
      turn.startStep(
        task,
        tool.call
          ? { kind: 'call', name: tool.call, input: call.input }
          : { kind: 'run', command, ...input.shell },
      );
      return;
    }
    addResult(turn, task, call, `The call was not made: ${fault}`, true);
  }
  const error = loopIn(task, turn.run.start.max_repeats);
  if (error) handleFailure(turn, task, { error, final: true });
  else turn.startStep(task, { kind: 'model', answer_now: answerNow || toolRounds(task) >= node.max_steps });
}

/** A tool's failure is a result like any other: the model reads it and tries something else. */
export function onToolResult(turn: Turn, task: Task, { output, error }: Outcome): void {
  const call = pendingCall(task);
  invariant(call, 'a tool result answers a call');
  const printed = task.action?.kind === 'run' && isObject(output) && 'exit_code' in output;
  const text = printed
    ? `exit code ${output.exit_code}\n${output.stdout}${output.stderr}`
    : (error?.message ?? asText(output ?? 'done'));
  addResult(turn, task, call, text, error !== undefined);
  converse(turn, task);
}

type Reading = { output: Json; flaw?: undefined } | { flaw: Failure; advice: string };

function read({ text, finish, regulated = [] }: ModelReply, schema: JsonObject | undefined): Reading {
  if (finish === 'cut_off') {
    const flaw = {
      code: 'reply_cut_off',
      message: 'The reply was cut off at the token limit',
      hint: ['Raise max_tokens.', ...regulated].join(' '),
    };
    return { flaw, advice: 'Your reply was cut off. Give the whole of it again, but shorter.' };
  }
  if (!schema) return { output: { text } };
  const output = jsonIn(text);
  const fault = output === undefined ? 'it is not JSON' : misfits(output, schema);
  if (!fault) return { output: output ?? null };
  const flaw = { code: 'invalid_reply', message: `The reply does not fit the output schema: ${fault}` };
  return {
    flaw,
    advice: `Your reply does not fit the JSON Schema: ${fault}\nReply with the corrected JSON and nothing else.`,
  };
}

export function onReply(turn: Turn, task: Task, reply: ModelReply): void {
  const { node } = promptOf(task);
  const giveUp = (error: Failure): void =>
    handleFailure(turn, task, { error, output: { text: reply.text }, final: true });
  if (reply.finish === 'refused')
    return giveUp({ code: 'reply_refused', message: "The provider's filter withheld the reply" });
  if (toolRounds(task) > node.max_steps) {
    return giveUp({
      code: 'max_steps',
      message: `The model still wanted tools after ${node.max_steps} steps`,
      hint: 'Raise max_steps.',
    });
  }
  if (reply.finish === 'complete' && reply.tool_calls.length > 0) return converse(turn, task);

  const reading = read(reply, node.output);
  if (!reading.flaw) return turn.succeed(task, reading.output);
  const repairs = task.conversation.filter(({ role }) => role === 'user').length - 1;
  if (repairs >= node.max_repairs) return giveUp(reading.flaw);
  // Half a command is never run, but providers insist that every call has a result.
  for (const call of reply.tool_calls)
    addResult(turn, task, call, 'The call was not made: it was cut off', true);
  turn.decide({ type: 'message.added', task: task.id, message: { role: 'user', text: reading.advice } });
  converse(turn, task, reading.flaw.code === 'invalid_reply');
}
