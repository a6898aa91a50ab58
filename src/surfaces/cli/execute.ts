import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { newId } from '../../platform/ids.ts';
import { operator } from '../../platform/operator.ts';
import { type OperationName, operations } from '../../protocol/catalog.ts';
import { AutonomicError, EXIT, errorDocument, exitCodeOf, failureOf } from '../../protocol/errors.ts';
import { isObject, type JsonObject, parseJson } from '../../protocol/json.ts';
import type { CommandResult } from '../../protocol/muscle.ts';
import type { CallContext, SurfaceContext } from '../../protocol/operation.ts';
import { runView } from '../../protocol/runs.ts';
import { openEmbedded } from '../../wiring/embedded.ts';
import type { Wiring } from '../../wiring/hosting.ts';
import { openWiring } from '../../wiring/open.ts';
import { follow } from './follow.ts';
import type { Format, Invocation } from './invocation.ts';
import { onFirstSignal } from './signals.ts';
import { inert, paint } from './text.ts';

/** A screenful. A program gets the operation's own default. */
const RUNS_FOR_PEOPLE = 20;

/** The processes that these start read config.toml themselves. */
export const STARTS_ORGANS = ['body.start', 'body.restart'];

function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

/** Returns the exit code. */
export function reportError(error: unknown, format: Format): number {
  const failure = failureOf(error);
  const known = error instanceof AutonomicError ? error : undefined;
  if (format !== 'text') printJson(errorDocument(error));
  else {
    const message = known?.problems
      ? failure.message
      : `${paint('red', 'error:')} ${inert((!known && !failure.hint && (error as Error).stack) || failure.message)}`;
    process.stderr.write(
      `${known?.problems ? inert(message) : message}\n${failure.hint ? `${inert(failure.hint)}\n` : ''}`,
    );
  }
  return exitCodeOf(failure);
}

/** A mesh carries a run on when the command that waited for it has left. */
function leaveRun(error: unknown, run: string): never {
  const { code, message } = failureOf(error);
  const hint = `Watch it:  autonomic show ${run}\nCancel it: autonomic cancel ${run}`;
  if (code === 'interrupted')
    throw new AutonomicError(code, `Stopped waiting for run ${run}, which goes on in the mesh`, { hint });
  if (code === 'outcome_unknown')
    throw new AutonomicError(code, `${message}. Run ${run} goes on when the mesh is back`, { hint });
  throw error;
}

async function callOnce(
  wiring: Wiring,
  name: OperationName,
  input: JsonObject,
  context: SurfaceContext,
): Promise<unknown> {
  const call = (given: CallContext): Promise<unknown> => wiring.call(name, input as never, given);
  const isAttended = process.stdin.isTTY && process.stderr.isTTY;
  const { effect, output } = operations.get(name) ?? {};
  const isFork = name === 'spine.replay' && 'from' in input;
  if (isFork || (effect === 'external' && output === runView)) {
    // A new run takes the id of the call that starts it.
    const run = isFork ? context.id : String(input.run ?? context.id);
    const work =
      isAttended && !input.detach
        ? (await import('./terminal.ts')).callAtTerminal(wiring, context, call, run)
        : call(context);
    return work.catch((error) => leaveRun(error, run));
  }

  const result = await call(context);
  if (!isAttended || name !== 'muscle.exec') return result;
  const { confirmCommand } = await import('./terminal.ts');
  return (await confirmCommand(input.command as string, result as CommandResult))
    ? call({ ...context, id: newId(), caller: { ...context.caller, approved: true } })
    : result;
}

/** Flags give what a line leaves out. The exit code is the gravest of any line's. */
async function callEachLine(
  wiring: Wiring,
  name: OperationName,
  flags: JsonObject,
  context: CallContext,
): Promise<number> {
  let worst: number = EXIT.done;
  let number = 0;
  for await (const line of createInterface({ input: process.stdin, signal: context.signal })) {
    number++;
    if (line.trim() === '') continue;
    try {
      const input = parseJson(line.trim());
      if (!isObject(input)) throw new AutonomicError('invalid_input', `Line ${number} is not a JSON object`);
      const result = await wiring.call(name, { ...flags, ...input } as never, { ...context, id: newId() });
      printJson(result);
      worst = Math.max(worst, operations.get(name)?.exitCode?.(result) ?? EXIT.done);
    } catch (error) {
      worst = Math.max(worst, reportError(error, 'jsonl'));
    }
  }
  return worst;
}

/** Calls an operation for the command line, prints its result, and returns the exit code. */
export async function execute(
  name: OperationName,
  input: JsonObject,
  { format, standalone, options }: Invocation,
  isFollowed = false,
): Promise<number> {
  if (options.overrides && STARTS_ORGANS.includes(name)) {
    throw new AutonomicError('invalid_input', '--set does not reach the processes of a mesh', {
      hint: 'Put the keys in config.toml.',
    });
  }
  if (name === 'body.start' && input.foreground) {
    const { runForeground } = await import('../supervised/foreground.ts');
    return runForeground(options.home, format, (error) => reportError(error, format));
  }
  const { follows, exitCode, local } = operations.get(name) ?? {};
  // What looks after the mesh must work however sick that is.
  const wiring = standalone || local ? openEmbedded(options) : await openWiring(options);
  const interruption = new AbortController();
  const context = { caller: operator('cli'), signal: interruption.signal, id: newId() };
  let signalled: number | undefined;
  onFirstSignal((signal) => {
    signalled = 128 + constants.signals[signal];
    interruption.abort(new AutonomicError('interrupted', `Interrupted by ${signal}`));
    void wiring.close();
  });

  async function presenter(): Promise<((result: unknown) => string) | undefined> {
    if (format !== 'text') return undefined;
    const { present } = await import('./present.ts');
    return (result) => present(name, result, input);
  }

  let code: number = EXIT.done;
  try {
    if (isFollowed && follows) {
      const call = (page: JsonObject): Promise<unknown> =>
        wiring.call(name, page as never, { ...context, id: newId() });
      await follow(follows, input, call, await presenter());
    } else if (format === 'jsonl') code = await callEachLine(wiring, name, input, context);
    else {
      const defaults = name === 'spine.runs' && format === 'text' ? { limit: RUNS_FOR_PEOPLE } : undefined;
      const result = await callOnce(wiring, name, { ...defaults, ...input }, context);
      const text = ((await presenter()) ?? JSON.stringify)(result);
      if (text) process.stdout.write(`${text}\n`);
      else process.stderr.write((await import('./present.ts')).presentNothing(name, input));
      code = exitCode?.(result) ?? EXIT.done;
    }
  } catch (error) {
    // A signal is how following ends.
    if (!(isFollowed && signalled)) code = reportError(error, format);
  }
  await wiring.close();
  return signalled ?? code;
}
