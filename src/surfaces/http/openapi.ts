import * as z from 'zod';
import { manifest } from '../../platform/files.ts';
import { agentName } from '../../protocol/budgets.ts';
import { organOf } from '../../protocol/catalog.ts';
import { envelope } from '../../protocol/events.ts';
import { nervesOperations } from '../../protocol/nerves.ts';
import { health } from './health.ts';
import {
  chatRoutes,
  EVENTS_PATH,
  hasEvents,
  type Route,
  type SessionRoute,
  sessionRoutes,
} from './routes.ts';

const failure = z.object({
  error: z.object({
    code: z.string(),
    message: z.string(),
    hint: z.string().optional(),
    problems: z
      .array(z.looseObject({ file: z.string(), line: z.int().optional(), message: z.string() }))
      .optional(),
  }),
});

const FAILS = { default: { $ref: '#/components/responses/Error' } };

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  const { $schema, ...described } = z.toJSONSchema(schema, {
    io,
    override({ jsonSchema }) {
      // The name of a field's flag is for the command line only.
      delete jsonSchema.flag;
      // A later version may add fields to a result.
      if (io === 'output' && jsonSchema.additionalProperties === false)
        delete jsonSchema.additionalProperties;
    },
  });
  return described;
}

function answer(description: string, schema: object, type = 'application/json'): object {
  return { description, content: { [type]: { schema } } };
}

const resultRef = ({ name }: Route): string => `#/components/schemas/${name}`;

/** A schema that holds itself refers to its own root, which in here would be the whole document. */
function describeResult(route: Route): object {
  const text = JSON.stringify(schemaOf(route.operation.output, 'output'));
  return JSON.parse(text.replaceAll('"$ref":"#', `"$ref":"${resultRef(route)}`));
}

function describeCall(route: Route, body: z.ZodObject | undefined): object {
  const { name, operation } = route;
  const schema = body && schemaOf(body, 'input');
  return {
    operationId: name,
    summary: operation.description,
    tags: [organOf(name)],
    requestBody: schema && {
      required: schema.required !== undefined,
      content: { 'application/json': { schema } },
    },
    responses: { 200: answer('The result', { $ref: resultRef(route) }), ...FAILS },
  };
}

function describeSession(route: SessionRoute): object {
  return {
    ...describeCall(route, route.body),
    operationId: `${route.name}.session`,
    parameters: [{ name: 'session', in: 'path', required: true, schema: schemaOf(agentName, 'input') }],
  };
}

function describeEvents(): object {
  const { event, after } = nervesOperations['nerves.tail'].input.shape;
  return {
    operationId: 'events',
    summary: 'Follow the events from now on, or from where an earlier stream ended',
    parameters: [
      { name: 'event', in: 'query', schema: schemaOf(event, 'input') },
      { name: 'Last-Event-ID', in: 'header', schema: schemaOf(after, 'input') },
    ],
    responses: {
      200: answer('The data of each message', schemaOf(envelope, 'output'), 'text/event-stream'),
      ...FAILS,
    },
  };
}

function describeHealth(): object {
  const schema = schemaOf(health, 'output');
  return {
    operationId: 'health',
    summary: 'Tell whether the server can do its job',
    security: [],
    responses: { 200: answer('It can', schema), 503: answer('It cannot', schema), ...FAILS },
  };
}

export function openApiDocument(routes: readonly Route[]): object {
  const { version, description } = manifest();
  return {
    openapi: '3.1.0',
    info: { title: 'Autonomic', version, description },
    servers: [{ url: '/' }],
    security: [{ token: [] }],
    paths: {
      '/health': { get: describeHealth() },
      ...(hasEvents(routes) && { [EVENTS_PATH]: { get: describeEvents() } }),
      ...Object.fromEntries(
        routes.map((route) => [route.path, { post: describeCall(route, route.operation.input) }]),
      ),
      ...Object.fromEntries(
        chatRoutes(routes).map((route) => [
          route.path,
          { post: { ...describeCall(route, route.operation.input), operationId: 'chat' } },
        ]),
      ),
      ...Object.fromEntries(
        sessionRoutes(routes).map((route) => [route.path, { [route.method]: describeSession(route) }]),
      ),
    },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: { Error: answer('Why the request failed', schemaOf(failure, 'output')) },
      schemas: Object.fromEntries(routes.map((route) => [route.name, describeResult(route)])),
    },
  };
}
