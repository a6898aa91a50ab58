import { isObject, type JsonObject, parseJson, valueAt } from '../../protocol/json.ts';

// A recipe is a command that really exited 0, so whatever is in doubt gives no code.

const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

/** Cursor, and our plugin for OpenCode. */
export function statedExitCode({ tool_output: output }: JsonObject): number | undefined {
  const code = valueAt(typeof output === 'string' ? parseJson(output) : output, ['exitCode']);
  return typeof code === 'number' ? code : undefined;
}

/** Claude Code has an event for each outcome. It counts some failures, such as grep's, as successes, and marks them. */
export function claudeExitCode({ error, tool_input, tool_response: result }: JsonObject): number | undefined {
  const [, failure] = /^Exit code (\d+)/.exec(textOf(error)) ?? [];
  if (failure) return Number(failure);
  if (!isObject(result) || result.interrupted !== false) return undefined;
  const isUnfinished = result.backgroundTaskId || valueAt(tool_input, ['run_in_background']);
  return isUnfinished || result.returnCodeInterpretation ? undefined : 0;
}

/** Gemini CLI puts these lines after the output of a command that ended, the first only if it failed. */
const GEMINI_ENDING =
  /(?:\nExit Code: (\d+)|\n(Error|Signal): .*)*(?:\nBackground PIDs: .*)?\nProcess Group PGID: \d+(?:\n<\/untrusted_context>)?$/;
const ENDING_LENGTH = 1000;

export function geminiExitCode({ tool_response: result }: JsonObject): number | undefined {
  const text = textOf(valueAt(result, ['llmContent']));
  const ending =
    /^(<untrusted_context.*\n)?Output: /.test(text) && GEMINI_ENDING.exec(text.slice(-ENDING_LENGTH));
  return !ending || ending[2] || valueAt(result, ['error']) ? undefined : Number(ending[1] ?? 0);
}
