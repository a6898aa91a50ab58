import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { newId } from '../../platform/ids.ts';
import type { Input } from '../../protocol/catalog.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { CommandResult } from '../../protocol/muscle.ts';
import type { CallContext } from '../../protocol/operation.ts';
import type { RunView, WaitView } from '../../protocol/runs.ts';
import type { Wiring } from '../../wiring/hosting.ts';
import { isRun } from './present.ts';
import { presentFindings } from './present-guard.ts';
import { presentProgress, presentQuestion } from './present-run.ts';
import { inert } from './text.ts';

// What happens only when a person is at a terminal. It is all drawn on stderr, which leaves stdout to the result.

const FRAME_MS = 100;

/** What was typed before a question was shown is no answer to it. Returns whether that ended the input. */
async function discardTypeAhead(): Promise<boolean> {
  const typed: number[] = [];
  const collect = (bytes: Buffer): number => typed.push(...bytes);
  process.stdin.setRawMode(true).on('data', collect).resume();
  await sleep(FRAME_MS / 2);
  process.stdin.off('data', collect).pause().setRawMode(false);
  // Linux turns a Ctrl-D that was typed ahead into NUL.
  return typed.some((byte) => byte === 0 || byte === 4);
}

/** `undefined` for "later", for the end of input, and when `signal` says that the question has become moot. */
async function ask(question: string, signal?: AbortSignal): Promise<boolean | undefined> {
  if (await discardTypeAhead()) return undefined;
  const lines = createInterface({ input: process.stdin, output: process.stderr, prompt: question, signal });
  lines.on('SIGINT', () => lines.close());
  lines.prompt();
  try {
    for await (const line of lines) {
      const answer = line.trim().toLowerCase();
      if (/^(y|yes|n|no)$/.test(answer)) return answer.startsWith('y');
      if (/^(l|later)$/.test(answer)) return undefined;
      lines.prompt();
    }
    process.stderr.write('\n');
    return undefined;
  } finally {
    lines.close();
  }
}

/** Text at the foot of the terminal that is drawn over itself. */
class Frame {
  #lines = 0;

  draw(text: string): void {
    const up = this.#lines > 0 ? `\x1b[${this.#lines}F` : '';
    // With wrapping off, a line that is too long cannot throw the count out.
    process.stderr.write(`${up}\x1b[?7l${text.replaceAll('\n', '\x1b[K\n')}\x1b[J\x1b[?7h`);
    this.#lines = text.split('\n').length - 1;
  }
}

/** Shows a run as it goes, and puts its approvals to the person. */
class Attendant {
  readonly #wiring: Wiring;
  readonly #context: CallContext;
  readonly #work = new Set<Promise<unknown>>();
  readonly #asked = new Set<string>();
  readonly #frame = new Frame();
  #lastAnswer: Promise<unknown> | undefined;

  constructor(wiring: Wiring, context: CallContext) {
    this.#wiring = wiring;
    this.#context = context;
  }

  #keep(work: Promise<unknown>): void {
    const job = work
      .catch((error) => void (error.code === 'not_waiting' && process.stderr.write(`${error.message}\n`)))
      .finally(() => this.#work.delete(job));
    this.#work.add(job);
  }

  #answer(name: 'spine.approve' | 'spine.reject' | 'spine.resume', input: Input<typeof name>): void {
    this.#lastAnswer = this.#wiring.call(name, input, { ...this.#context, id: newId() });
    this.#keep(this.#lastAnswer);
  }

  /** As an onlooker, since the operator's `show` might carry the run on and hold up the picture. */
  #look(run: string): Promise<RunView> {
    return this.#wiring.call(
      'spine.show',
      { run },
      { caller: { ...this.#context.caller, kind: 'workflow' } },
    );
  }

  async #put(run: RunView, wait: WaitView): Promise<void> {
    const { node = '', request, deadline } = wait;
    this.#asked.add(request);
    this.#frame.draw('');
    process.stderr.write(`${presentProgress(run)}\n\n${presentQuestion(wait)}\n`);

    const moot = new AbortController();
    let isOutOfReach = false;
    const watch = setInterval(async () => {
      try {
        const { waits } = await this.#look(run.id);
        const isOpen = waits.some((open) => open.request === request);
        if (!isOpen || (deadline && Date.parse(deadline) <= Date.now()))
          moot.abort('The request has ended, or was answered elsewhere.');
      } catch (error) {
        isOutOfReach = true;
        moot.abort(`${inert(messageOf(error))}. The request can be answered later.`);
      }
    }, 5 * FRAME_MS);
    const approved = await ask('Approve? [y]es, [n]o or [l]ater: ', moot.signal).finally(() =>
      clearInterval(watch),
    );
    process.stderr.write(moot.signal.aborted ? `${moot.signal.reason}\n\n` : '\n');

    if (isOutOfReach || this.#context.signal?.aborted) return;
    if (moot.signal.aborted) this.#answer('spine.resume', { run: run.id });
    if (approved !== undefined)
      this.#answer(approved ? 'spine.approve' : 'spine.reject', { run: run.id, node, request });
  }

  /** Until `work` and all that the person's answers set going have come to rest. */
  async attend(work: Promise<unknown>, runId: string): Promise<unknown> {
    let result: unknown;
    let refused = false;
    this.#keep(
      work.then(
        (value) => (result = value),
        () => (refused = true),
      ),
    );
    try {
      for (let pauseMs = FRAME_MS; ; ) {
        await Promise.race([Promise.all(this.#work), sleep(pauseMs, undefined, { ref: false })]);
        const [id, isIdle, before] = [isRun(result) ? result.id : runId, this.#work.size === 0, Date.now()];
        if (refused || (result !== undefined && !isRun(result))) return await work;
        if (this.#context.signal?.aborted) return await (this.#lastAnswer ?? work);
        const run = await this.#look(id).catch(() => undefined);
        if (!run && isIdle) return await (this.#lastAnswer ?? work);
        // A new run is not there until its workflow has been read.
        if (!run) continue;
        // A long journal takes a while to read, and the picture must not starve the run.
        pauseMs = Math.max(FRAME_MS, 10 * (Date.now() - before));
        const wait = run.waits.find(({ kind, request }) => kind === 'approval' && !this.#asked.has(request));
        if (wait) await this.#put(run, wait);
        else if (isIdle) return run;
        else this.#frame.draw(`${presentProgress(run, Math.max(3, (process.stderr.rows || 24) - 4))}\n`);
      }
    } finally {
      this.#frame.draw('');
    }
  }
}

/** Makes a call with the person looking on. Most calls have nothing to show or to ask, and just return. */
export function callAtTerminal(
  wiring: Wiring,
  context: CallContext,
  call: (context: CallContext) => Promise<unknown>,
  run: string,
): Promise<unknown> {
  const answering = { ...context, caller: { ...context.caller, via: 'terminal' as const } };
  return new Attendant(wiring, answering).attend(call(context), run);
}

/** Puts the guard's `ask` about a single command to the person. */
export async function confirmCommand(
  command: string,
  { verdict, findings }: CommandResult,
): Promise<boolean> {
  if (verdict !== 'ask' || !findings) return false;
  process.stderr.write(`${presentFindings(command, findings)}\n`);
  return (await ask('Run it? [y]es or [n]o: ')) === true;
}
