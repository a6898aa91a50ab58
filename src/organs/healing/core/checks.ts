import { Environment, type ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from '../../../protocol/errors.ts';

export type Exchange = { user_message: string; response: string };

const CACHE_SIZE = 10_000;
const compiled = new Map<string, ParseResult>();

const cel = new Environment()
  .registerVariable('user_message', 'string')
  .registerVariable('response', 'string')
  .registerFunction('string.matchesAnyCase(string): bool', (text, pattern) =>
    new RegExp(pattern, 'i').test(text),
  );

/** CEL's patterns are RE2's, where `(?i)` ignores case. The library's are JavaScript's, which lack it. */
const ANY_CASE = /\.matches\(\s*([rR]?["'])\(\?i\)/g;

function compile(source: string): ParseResult {
  if (compiled.size >= CACHE_SIZE) compiled.clear();
  const program = compiled.get(source) ?? cel.parse(source.replace(ANY_CASE, '.matchesAnyCase($1'));
  compiled.set(source, program);
  return program;
}

function causeOf(error: unknown): string {
  return (error as { summary?: string }).summary ?? messageOf(error);
}

/** Whether the check holds, or else why that cannot be said. */
export function runCheck(source: string, { user_message, response }: Exchange): boolean | string {
  try {
    const result = compile(source)({ user_message, response });
    return typeof result === 'boolean' ? result : 'The check gave neither true nor false';
  } catch (error) {
    return `The check could not be evaluated: ${causeOf(error)}`;
  }
}

export function faultIn(source: string): string | undefined {
  try {
    const { error, type } = compile(source).check();
    if (error) throw error;
    if (type !== 'bool' && type !== 'dyn') return `must give true or false, but its type is ${type}`;
  } catch (error) {
    return `broken expression: ${causeOf(error)}`;
  }
  const tried = runCheck(source, { user_message: '', response: '' });
  return typeof tried === 'string' && /regular expression/i.test(tried) ? tried : undefined;
}
