import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Hono } from 'hono';
import ts from 'typescript';
import { vi } from 'vitest';
import * as z from 'zod';
import { configSchema } from '../../src/platform/config-schema.ts';
import { publicOperations } from '../../src/protocol/catalog.ts';
import { EXIT } from '../../src/protocol/errors.ts';
import { envelope } from '../../src/protocol/events.ts';
import { isOpenTo } from '../../src/protocol/operation.ts';
import { workflowJsonSchema } from '../../src/protocol/workflow.ts';
import { buildProgram } from '../../src/surfaces/cli/main.ts';
import { listenHttp } from '../../src/surfaces/http/server.ts';
import { toolbox } from '../../src/surfaces/mcp/toolbox.ts';
import { openServed } from '../../src/wiring/embedded.ts';
import { project, ROOT } from './project.ts';

// The product's promises, one to a line. A line says so little that an addition changes no other line.

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

function* fields(schema, io, place, root = schema, within = []) {
  const { $ref, properties = {}, required = [], additionalProperties, items } = schema;
  if ($ref) {
    const target = $ref
      .split('/')
      .slice(1)
      .reduce((part, key) => part[key], root);
    const isRecursive = target === root || within.includes($ref);
    return yield* isRecursive ? [`${place}: recursive`] : fields(target, io, place, root, [...within, $ref]);
  }
  if (io === 'input' && 'default' in schema) yield `${place} defaults to ${JSON.stringify(schema.default)}`;
  const forms = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  for (const form of forms ?? []) yield* fields(form, io, place, root, within);
  if (forms) return;

  const choices = (schema.enum ?? ('const' in schema ? [schema.const] : undefined))?.map((each) =>
    JSON.stringify(each),
  );
  for (const type of choices ?? [schema.type ?? 'any'].flat()) yield `${place}: ${type}`;
  // One line for all of them, since a new required field breaks every caller.
  if (io === 'input' && schema.properties)
    yield `${place} requires ${required.toSorted().join(', ') || 'nothing'}`;
  for (const [name, field] of Object.entries(properties)) {
    const mayBeAbsent = io === 'output' && !required.includes(name);
    yield* fields(field, io, `${place}.${name}${mayBeAbsent ? '?' : ''}`, root, within);
  }
  if (additionalProperties && Object.keys(additionalProperties).length > 0)
    yield* fields(additionalProperties, io, `${place}.*`, root, within);
  if (items) yield* fields(items, io, `${place}[]`, root, within);
}

export const shapeOf = (schema, io, place) =>
  fields(z.toJSONSchema(schema, { io, unrepresentable: 'any' }), io, place);

function* operations() {
  for (const [name, operation] of publicOperations) {
    for (const kind of ['workflow', 'agent'])
      if (isOpenTo({ kind }, operation)) yield `operation ${name} is open to: ${kind}`;
    yield* shapeOf(operation.input, 'input', `operation ${name} input`);
    yield* shapeOf(operation.output, 'output', `operation ${name} output`);
  }
}

function* commands(command, words, shared) {
  const flags = command.options.flatMap(({ short, long, required }) =>
    [short, long].filter(Boolean).map((flag) => (required ? `${flag} VALUE` : flag)),
  );
  const common = shared ?? flags.filter((flag) => !/^(-V|--version)$/.test(flag));
  const hasCommon = shared?.every((flag) => flags.includes(flag));
  yield `command ${words}${hasCommon ? ', with the flags of autonomic' : ''}`;
  for (const flag of flags) if (!(hasCommon && common.includes(flag))) yield `command ${words} ${flag}`;
  for (const [index, argument] of command.registeredArguments.entries())
    yield `command ${words}, argument ${index + 1}: ${argument.name()}`;
  for (const child of command.createHelp().visibleCommands(command))
    if (child.name() !== 'help') yield* commands(child, `${words} ${child.name()}`, common);
}

/** Those of a real server. What lies below /ui is between the console and that server. */
async function routes() {
  const mounting = vi.spyOn(Hono.prototype, 'route');
  const resident = openServed({ home: project().home, warn: console.warn }, []);
  const server = await listenHttp(resident, { port: 0 });
  const [app] = mounting.mock.contexts;
  mounting.mockRestore();
  await Promise.all([server.close(), resident.close()]);
  return app.routes
    .filter(({ path }) => !/^\/(\*|ui\/)/.test(path))
    .map(({ method, path }) => `http ${path} ${method}`);
}

function* tools() {
  for (const [offer, server] of Object.entries({
    brain: 'brain serve',
    organs: 'serve-mcp',
    all: 'serve-mcp --all',
  }))
    for (const [name, { isListed }] of toolbox(offer))
      yield `mcp ${name} is ${isListed ? 'listed' : 'taken'} by ${server}`;
  for (const [name, { input }] of toolbox('all')) {
    const [same] =
      [...publicOperations].find(
        ([, operation]) => operation.input === input && name === (operation.tool ?? name),
      ) ?? [];
    yield* same ? [`mcp ${name} has the input of ${same}`] : shapeOf(input, 'input', `mcp ${name} input`);
  }
}

/** Events have no catalog. A promised one is in a table of the manual, and named in the source. */
function* events() {
  const source = readdirSync(join(ROOT, 'src'), { recursive: true })
    .filter((path) => /(?<!\.test)\.ts$/.test(path))
    .map((path) => read(`src/${path}`))
    .join('\n');
  for (const [cell] of (read('docs/events.md') + read('docs/webhooks.md')).matchAll(/^\| `.*? \|/gm)) {
    const names = [...cell.matchAll(/`(\w*\.[\w.]+)`/g)].map(([, name]) => name);
    for (const name of names.map((each) => (each.startsWith('.') ? names[0].replace(/\.\w+$/, each) : each)))
      if (source.includes(`'${name}'`)) yield `event ${name}`;
  }
  yield* shapeOf(envelope, 'output', 'event envelope');
}

/** These follow from the operations, which have lines of their own. */
const DERIVED_TYPES = ['Input', 'OperationName', 'Output', 'Run'];

function* exported(entries) {
  const { options } = ts.convertCompilerOptionsFromJson(
    JSON.parse(read('tsconfig.json')).compilerOptions,
    ROOT,
  );
  const program = ts.createProgram(Object.values(entries), options);
  const checker = program.getTypeChecker();
  const print = (type) => checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation);
  for (const [entry, file] of Object.entries(entries)) {
    for (const given of checker.getExportsOfModule(
      checker.getSymbolAtLocation(program.getSourceFile(file)),
    )) {
      const symbol = given.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(given) : given;
      const place = `library ${entry} ${given.name}`;
      yield place;
      if (DERIVED_TYPES.includes(given.name)) continue;
      const type =
        symbol.flags & ts.SymbolFlags.Type
          ? checker.getDeclaredTypeOfSymbol(symbol)
          : checker.getTypeOfSymbol(symbol);
      for (const signature of type.getCallSignatures())
        yield `${place}${checker.signatureToString(signature, undefined, ts.TypeFormatFlags.NoTruncation)}`;
      for (const member of type.getProperties()) {
        const own = member.declarations?.find((each) => !each.getSourceFile().isDeclarationFile);
        const mark = member.flags & ts.SymbolFlags.Optional ? '?' : '';
        // As it is written, since the checker would spell out the whole of a result.
        if (own && ts.isMethodSignature(own)) yield `${place}.${own.getText().replace(/\s+/g, ' ')}`;
        else if (own) yield `${place}.${member.name}${mark}: ${print(checker.getTypeOfSymbol(member))}`;
      }
    }
  }
}

export async function publicApi() {
  const { bin, exports } = JSON.parse(read('package.json'));
  const everyWord = { includes: () => true };
  return new Set([
    ...Object.keys(bin).map((name) => `bin ${name}`),
    ...Object.keys(exports).map((path) => `package exports ${path}`),
    ...Object.entries(EXIT).map(([meaning, code]) => `exit ${code}: ${meaning}`),
    ...exported({
      autonomic: join(ROOT, 'src/index.ts'),
      'autonomic/middleware': join(ROOT, 'src/middleware.ts'),
    }),
    ...operations(),
    ...commands(
      buildProgram(everyWord, () => {}),
      'autonomic',
    ),
    ...(await routes()),
    ...tools(),
    ...shapeOf(configSchema, 'input', 'config'),
    ...fields(workflowJsonSchema(), 'input', 'workflow'),
    ...events(),
  ]);
}
