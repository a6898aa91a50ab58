import { readFileSync, writeFileSync } from 'node:fs';
import { noteBlocked } from '../../platform/blocked-commands.ts';
import { findHome } from '../../platform/home.ts';
import { EXIT, messageOf } from '../../protocol/errors.ts';
import type { Finding } from '../../protocol/immune.ts';
import type { JsonObject } from '../../protocol/json.ts';
import { suggest } from '../../protocol/suggest.ts';
import { checkAlone } from '../../wiring/guard-only.ts';
import { EDITORS, type Editor } from './editors.ts';
import { cursorAsksItself, installOf } from './installed.ts';
import { commandOf, momentOf, parsePayload, surroundings } from './payload.ts';

// The descriptors are used directly, since setting up `process.stdout` takes longer than judging a command.
const [STDIN, STDOUT, STDERR] = [0, 1, 2];

const MAX_FINDINGS_SHOWN = 5;
const MAX_QUOTED_LENGTH = 200;

const NOBODY_TO_ASK =
  'This editor cannot ask for approval from a hook. If the command is meant, ask the user to run it, or to allow it under [immune.rules] in config.toml.';

function explain(findings: readonly Finding[]): string[] {
  const denialsFirst = findings.toSorted(
    (a, b) => Number(b.verdict === 'deny') - Number(a.verdict === 'deny'),
  );
  return denialsFirst.slice(0, MAX_FINDINGS_SHOWN).map(({ rule, text, message, hint }) => {
    const quoted = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
    return `\`${quoted}\` (${rule}): ${message}. ${hint}`;
  });
}

type Stop = (verdict: 'ask' | 'deny', ...lines: string[]) => JsonObject;

/** Nothing if the guard has no objection. */
function guard(name: string, editor: Editor, payload: JsonObject, stop: Stop): JsonObject | undefined {
  const request = commandOf(payload, surroundings());
  const result = request && checkAlone(request);
  if (!result || result.verdict === 'allow') return undefined;
  const { verdict, findings } = result;
  noteBlocked(findHome(undefined), {
    command: request.command,
    cwd: request.cwd,
    verdict,
    findings,
    by: name,
  });
  const reasons = explain(result.findings);
  if (result.verdict === 'deny') return stop('deny', 'Autonomic denies this command.', ...reasons);
  const heading = 'Autonomic wants a person to approve this command.';
  if (editor.canAsk(payload)) return stop('ask', heading, ...reasons);
  // A denial from here would take the question out of the user's hands.
  if (editor.isBorrowed?.(payload) && cursorAsksItself(payload)) return undefined;
  return stop('deny', heading, ...reasons, NOBODY_TO_ASK);
}

async function answer(name: string, editor: Editor): Promise<JsonObject | undefined> {
  // Half a surrogate pair, as cutting a text can leave, is invalid JSON to some editors, which then run the tool.
  const stop: Stop = (verdict, ...lines) => editor.stop(verdict, lines.join('\n').toWellFormed());
  let payload: JsonObject;
  try {
    payload = parsePayload(new TextDecoder().decode(readFileSync(STDIN)));
    const objection = momentOf(payload) === 'prompt' ? undefined : guard(name, editor, payload, stop);
    if (objection) return objection;
  } catch (error) {
    return stop('deny', 'Autonomic could not check this command, so it is denied.', messageOf(error));
  }

  // The rest is advice, so no failure in it holds up a prompt or a tool.
  try {
    const install = momentOf(payload) && !editor.isBorrowed?.(payload) && installOf(name, payload);
    const advice = install && (await (await import('./turn.ts')).followTurn(install, editor, payload));
    if (advice) return advice;
  } catch (error) {
    writeFileSync(STDERR, `Autonomic goes on without brain: ${messageOf(error)}\n`);
  }
  return editor.pass?.(payload);
}

/** Answers the editor's JSON on stdin, and returns the exit code. Editors take 2 as an order to block the tool. */
export async function hook(name: string): Promise<number> {
  const editor = EDITORS.get(name);
  if (!editor) {
    writeFileSync(STDERR, `error: There is no hook for "${name}". ${suggest(name, [...EDITORS.keys()])}\n`);
    return EXIT.invalid;
  }
  const reply = await answer(name, editor);
  if (reply) writeFileSync(STDOUT, `${JSON.stringify(reply)}\n`);
  return EXIT.done;
}
