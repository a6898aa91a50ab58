import { type ASTNode, Environment, type ParseResult } from '@marcbachmann/cel-js';
import { AutonomicError, messageOf } from '../../../protocol/errors.ts';
import { isObject, type Json, type JsonObject, toJson } from '../../../protocol/json.ts';

const VARIABLES = ['inputs', 'nodes', 'event', 'run', 'item', 'index', 'round'] as const;
type Variable = (typeof VARIABLES)[number];

/** A variable and the fixed keys that follow it: `['nodes', 'test', 'output']`. */
export type Reference = [Variable, ...string[]];

/** What an expression can see. Nodes are looked up by id, so that its cost does not grow with the workflow. */
export type Scope = Partial<Record<Exclude<Variable, 'nodes' | 'run'>, Json>> & {
  run?(): Json;
  node(id: string): JsonObject;
};

interface Expression {
  references: Reference[];
  evaluate: ParseResult;
}

/** A variable and its fields, as in `nodes.test.output`, with none of CEL's keywords among them. */
const PLAIN_REFERENCE = new RegExp(
  String.raw`^ *((?:${VARIABLES.join('|')})(?:\.(?!(?:true|false|null|in)\b)[A-Za-z_]\w*)+) *$`,
);

const CACHE_SIZE = 50_000;
const compiled = new Map<string, Expression>();
const converted = new WeakMap<object, unknown>();

const cel = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
for (const name of VARIABLES) cel.registerVariable(name, 'dyn');

// JSON has one kind of number, so whether a price arrives as 2 or 2.5 must not decide if a sum works.
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};
for (const [sign, compute] of Object.entries(ARITHMETIC)) {
  for (const types of [`int ${sign} double`, `double ${sign} int`]) {
    cel.registerOperator(`${types}: double`, (a, b) => compute(Number(a), Number(b)));
  }
}

/** Whole numbers become CEL's ints, and objects become maps, whose keys cannot clash with JavaScript's. */
function toCel(value: Json): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  let result = converted.get(value);
  if (!result) {
    result = Array.isArray(value) ? value.map(toCel) : toCelMap(value);
    converted.set(value, result);
  }
  return result;
}

function toCelMap(fields: JsonObject): Map<string, unknown> {
  const map = new Map<string, unknown>();
  for (const [key, field] of Object.entries(fields)) if (field !== undefined) map.set(key, toCel(field));
  return map;
}

function fromCel(value: unknown): Json {
  if (typeof value === 'bigint') return Number(value);
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map(fromCel);
  const isPlain = isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
  const fields = value instanceof Map ? [...value] : isPlain ? Object.entries(value) : undefined;
  if (!fields) throw new Error('the result is not a JSON value');
  return Object.fromEntries(fields.map(([key, field]) => [String(key), fromCel(field)]));
}

function referenceAt(node: ASTNode): Reference | undefined {
  if (node.op === 'id')
    return VARIABLES.includes(node.args as Variable) ? [node.args as Variable] : undefined;
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined;
  const [target, selector] = node.args;
  const key = typeof selector === 'string' ? selector : selector.op === 'value' ? selector.args : undefined;
  const base = typeof key === 'string' ? referenceAt(target) : undefined;
  return base && [...base, key as string];
}

function collectReferences(part: unknown, bound: readonly unknown[], found: Reference[]): Reference[] {
  if (Array.isArray(part)) for (const child of part) collectReferences(child, bound, found);
  else if (isObject(part) && 'op' in part) {
    const node = part as unknown as ASTNode;
    const reference = referenceAt(node);
    if (reference && !bound.includes(reference[0])) found.push(reference);
    else if (node.op === 'rcall' && /^(all|exists|exists_one|map|filter|bind)$/.test(node.args[0])) {
      // A macro's first argument names a variable of its own, which may well be `item`.
      const [, receiver, [name, ...body]] = node.args;
      collectReferences(receiver, bound, found);
      collectReferences(body, [...bound, name?.args], found);
    } else collectReferences(node.args, bound, found);
  }
  return found;
}

function broken(what: string, source: string, error: unknown): AutonomicError {
  const said = (error as { summary?: string }).summary ?? messageOf(error);
  // The parser limits brackets, but not a run of signs.
  const cause = said.startsWith('Maximum call stack') ? 'it nests too deep' : said;
  return new AutonomicError('expression', `${what} \`${source.trim().slice(0, 200)}\`: ${cause}`);
}

function compile(source: string): Expression {
  let expression = compiled.get(source);
  if (expression) return expression;
  try {
    const evaluate = cel.parse(source);
    const { error } = evaluate.check();
    if (error) throw error;
    expression = { evaluate, references: collectReferences(evaluate.ast, [], []) };
  } catch (error) {
    throw broken('broken expression', source, error);
  }
  if (compiled.size >= CACHE_SIZE) compiled.clear();
  compiled.set(source, expression);
  return expression;
}

/** Most expressions only hand a value on. Those need no parser, which would be the dearest part of their step. */
function plainReference(source: string): Reference | undefined {
  return PLAIN_REFERENCE.exec(source)?.[1]?.split('.') as Reference | undefined;
}

function variable(name: Exclude<Variable, 'nodes'>, scope: Scope): Json {
  return (name === 'run' ? scope.run?.() : scope[name]) ?? null;
}

function lookUp([name, ...keys]: Reference, scope: Scope): Json | undefined {
  let value: Json | undefined = name === 'nodes' ? scope.node(keys.shift() ?? '') : variable(name, scope);
  for (const key of keys) value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return value;
}

/** Throws if the expression is broken. */
export function referencesIn(source: string): Reference[] {
  const reference = plainReference(source);
  return reference ? [reference] : compile(source).references;
}

export function evaluate(source: string, scope: Scope): Json {
  const reference = plainReference(source);
  const found = reference && lookUp(reference, scope);
  if (found !== undefined) return toJson(found);

  // A reference that leads nowhere comes here too, for CEL to say what is missing.
  const expression = compile(source);
  try {
    const nodes = new Map<string, unknown>();
    const variables: Partial<Record<Variable, unknown>> = { nodes };
    for (const [name, id = ''] of expression.references) {
      if (name === 'nodes') nodes.set(id, toCelMap(scope.node(id)));
      else variables[name] = toCel(variable(name, scope));
    }
    return fromCel(expression.evaluate(variables));
  } catch (error) {
    throw broken('Cannot evaluate', source, error);
  }
}
