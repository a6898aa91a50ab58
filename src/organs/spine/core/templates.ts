import { AutonomicError } from '../../../protocol/errors.ts';
import { type Json, mapStrings } from '../../../protocol/json.ts';
import { evaluate, type Scope } from './expressions.ts';

const OPEN = '${{';

/** A CEL string, or a brace. An escaped quote opens no string, or each in an unclosed one would be tried anew. */
const TOKEN = /\\["']|"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[{}]/g;

/** Most templates are one expression with neither of those, and need no closer look. */
const PLAIN_SOLE = /^\$\{\{([^"'{}]*)\}\}$/;

/** Where the expression that starts at `from` ends: a `}}` inside a string or a map does not close it. */
function closeOf(text: string, from: number): number {
  let depth = 0;
  TOKEN.lastIndex = from;
  for (let token = TOKEN.exec(text); token; token = TOKEN.exec(text)) {
    if (depth <= 0 && text.startsWith('}}', token.index)) return token.index;
    if (token[0] === '{') depth++;
    if (token[0] === '}') depth--;
  }
  throw new AutonomicError('expression', `broken expression: ${OPEN} is never closed by }}`);
}

/** Text at the even places, and the expressions between it at the odd ones. */
function split(text: string): string[] {
  const parts: string[] = [];
  let from = 0;
  for (let open = text.indexOf(OPEN); open >= 0; open = text.indexOf(OPEN, from)) {
    const close = closeOf(text, open + OPEN.length);
    parts.push(text.slice(from, open), text.slice(open + OPEN.length, close));
    from = close + 2;
  }
  return [...parts, text.slice(from)];
}

export function isTemplate(text: string): boolean {
  return text.includes(OPEN);
}

export function expressionsIn(text: string): string[] {
  return split(text).filter((_, place) => place % 2 === 1);
}

/** The expression of a text that is exactly one `${{ }}`. A block of YAML ends in a newline, which does not count. */
export function soleExpression(text: string): string | undefined {
  const plain = PLAIN_SOLE.exec(text);
  if (plain) return plain[1];
  const parts = split(text);
  return parts.length === 3 && parts[0] === '' && /^\n?$/.test(parts[2] ?? '') ? parts[1] : undefined;
}

/** A condition is bare CEL, but may be wrapped in `${{ }}` out of habit. */
export function conditionIn(text: string): string {
  return soleExpression(text.trim()) ?? text;
}

export function asText(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** What an expression gives is never read again as a template, so data stays data. */
export function renderText(
  text: string,
  scope: Scope,
  quote?: (value: string, before: string) => string,
): string {
  return split(text).reduce((result, part, place) => {
    if (place % 2 === 0) return result + part;
    const value = asText(evaluate(part, scope));
    return result + (quote ? quote(value, result) : value);
  }, '');
}

/** Fills in every `${{ }}` in a value. A text that is exactly one keeps the type of its result. */
export function render(value: Json, scope: Scope): Json {
  return mapStrings(value, (text) => {
    if (!isTemplate(text)) return text;
    const sole = soleExpression(text);
    return sole === undefined ? renderText(text, scope) : evaluate(sole, scope);
  });
}

/** Throws unless the condition gives true or false: one that cannot be evaluated is never true. */
export function holds(condition: string, scope: Scope): boolean {
  const result = evaluate(conditionIn(condition), scope);
  if (typeof result === 'boolean') return result;
  const found = JSON.stringify(result).slice(0, 60);
  throw new AutonomicError(
    'expression',
    `The condition \`${condition.trim()}\` gave ${found}, not true or false`,
  );
}
