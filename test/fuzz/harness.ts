import assert from 'node:assert/strict';
import { createContext, Script } from 'node:vm';
import { AutonomicError } from '../../src/protocol/errors.ts';
import { type Checked, describeFaults } from '../../src/protocol/validation.ts';
import { mutant } from './mutate.ts';

export interface Target {
  /** Inputs that are taken without an error. */
  seeds: string[];
  /** Parses, and asserts what must hold of the result. It may throw an error of the product's. */
  read(text: string): unknown;
}

/** One input in so many is stretched, by enough to overflow the stack of whatever follows its nesting. */
const [STRETCH_EVERY, STRETCH] = [8, 24_000];
/** A test's own timeout cannot end a loop that never yields. */
const HANG_MS = 60_000;
const ENGINE_ERROR =
  /call stack|is not (a function|iterable)|Cannot (read propert|convert)|Invalid (array|string) length|URI malformed/;

/** A bug is still a bug once it has been caught and worded as a refusal. */
export function assertClear(message: string): void {
  assert(!ENGINE_ERROR.test(message), `An error of the engine's shows: ${ENGINE_ERROR.exec(message)?.[0]}`);
}

export function valueOrRefusal<Value>({ value, faults }: Checked<Value>): Value {
  if (faults) throw new AutonomicError('invalid_input', describeFaults(faults));
  return value;
}

const [watched, context] = [new Script('work()'), createContext()];

/** What is wrong with how the target takes this input, if anything. */
async function faultOn({ read }: Target, text: string): Promise<Error | undefined> {
  try {
    try {
      context.work = () => read(text);
      await watched.runInContext(context, { timeout: HANG_MS });
    } catch (error) {
      if (!(error instanceof AutonomicError) || error.code === 'internal') throw error;
      assertClear(error.message);
    }
    assert.deepEqual(Object.keys(Object.prototype), [], 'The prototype of all objects was changed');
  } catch (error) {
    return error;
  }
}

async function cpuMs(work: () => Promise<unknown>): Promise<number> {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

/** Long repeats are written as `‹text›×count`. */
function shown(text: string): string {
  const short = text.replace(/(.{1,200}?)\1{19,}/gs, (run, unit) => `‹${unit}›×${run.length / unit.length}`);
  const from = Math.max(0, short.indexOf('‹') - 150);
  return JSON.stringify(short.slice(from, from + 600));
}

/** One line for each kind of fault, with its shortest input. `slow` has inputs whose time outgrows their size. */
export async function fuzz(target: Target, seed: string, rounds: number, watchesGrowth = false) {
  const found = new Map<string, string>();
  const slow: string[] = [];
  for (let round = 1; round <= rounds; round++) {
    const size = round % STRETCH_EVERY === 0 ? STRETCH : 0;
    const input = (length: number): string => mutant(target.seeds, `${seed} ${round}`, length);
    const text = input(size);
    const ms = await cpuMs(async () => {
      const fault = await faultOn(target, text);
      if (!fault) return;
      const kind = `${fault.message.split('\n')[0].slice(0, 100)} (${/(src|targets)\/[\w/.-]+:\d+/.exec(fault.stack)?.[0]})`;
      if (text.length < (found.get(kind)?.length ?? Infinity)) found.set(kind, text);
    });
    if (!watchesGrowth || size === 0 || ms < 40 || slow.length >= 3) continue;
    const [small, large] = [input(size / 2), input(size * 2)];
    const [least, most] = [
      await cpuMs(() => faultOn(target, small)),
      await cpuMs(() => faultOn(target, large)),
    ];
    if (most > 10 * least && most > 150)
      slow.push(`${Math.round(least)} ms, and ${Math.round(most)} ms at 4 times the size: ${shown(large)}`);
  }
  return { faults: [...found].map(([kind, text]) => `${kind}: ${shown(text)}`), slow };
}
