import { Environment, type ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from '../../../protocol/errors.ts';

export type Exchange = { user_message: string; response: string };

const CACHE_SIZE = 10_000;
const compiled = new Map<string, ParseResult>();

/** CEL's patterns are RE2's, and the library's JavaScript's. Those lack `(?i)`, and know Unicode only if told to. */
function matches(text: string, pattern: string): boolean {
  const source = pattern.replace(/^\(\?i\)/, '');
  // That mode refuses a needless backslash, so it is kept for what cannot do without: \p{…}, or a class with an emoji.
  const isUnicode = /\\p\{|\[[^[\]]*[\u{10000}-\u{10ffff}]/iu.test(source);
  return new RegExp(source, `${source === pattern ? '' : 'i'}${isUnicode ? 'u' : ''}`).test(text);
}

const cel = new Environment()
  .registerVariable('user_message', 'string')
  .registerVariable('response', 'string')
  .registerFunction('string.matchesPattern(string): bool', matches);

const MATCHES_LITERAL = /\.matches(?=\(\s*[rR]?["'])/g;

function compile(source: string): ParseResult {
  if (compiled.size >= CACHE_SIZE) compiled.clear();
  const program = compiled.get(source) ?? cel.parse(source.replace(MATCHES_LITERAL, '.matchesPattern'));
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
