import { expect, test } from 'vitest';
import { claudeExitCode, geminiExitCode, statedExitCode } from './exit-codes.ts';

const ended = { stdout: 'Exit code 1', stderr: '', interrupted: false };

test.each([
  [{ tool_response: ended }, 0],
  [{ error: 'Exit code 3\n\nfailed' }, 3],
  [{ error: { toString: 1 } }, undefined],
  [{ error: 'The command timed out' }, undefined],
  [{ tool_response: { ...ended, interrupted: true } }, undefined],
  [{ tool_response: { ...ended, backgroundTaskId: 'b1' } }, undefined],
  [{ tool_response: ended, tool_input: { run_in_background: true } }, undefined],
  [{ tool_response: { ...ended, returnCodeInterpretation: 'No matches found' } }, undefined],
  [{ tool_response: 'only the output' }, undefined],
])('Claude Code: %j', (payload, code) => {
  expect(claudeExitCode(payload)).toBe(code);
});

test.each([
  ['Output: ok\nProcess Group PGID: 7', 0],
  ['Output: no\nExit Code: 3\nBackground PIDs: 8\nProcess Group PGID: 7', 3],
  ['Output: x\nProcess Group PGID: 1\nExit Code: 3\nProcess Group PGID: 7', 3],
  ['Output: x\nSignal: 9\nProcess Group PGID: 7', undefined],
  ['Output: x\nExit Code: 137\nSignal: 9\nProcess Group PGID: 7', undefined],
  ['Command was cancelled by user. Below is the output:\nProcess Group PGID: 7', undefined],
  ['Command moved to background (PID: 7).', undefined],
])('Gemini CLI: %j', (text, code) => {
  for (const llmContent of [text, `<untrusted_context source="shell">\n${text}\n</untrusted_context>`])
    expect(geminiExitCode({ tool_response: { llmContent } })).toBe(code);
});

test.each([
  ['{"exitCode":0,"stdout":"ok"}', 0],
  [{ exitCode: 2 }, 2],
  [{ exitCode: null }, undefined],
  ['only the output', undefined],
])('Cursor and OpenCode: %j', (tool_output, code) => {
  expect(statedExitCode({ tool_output })).toBe(code);
});
