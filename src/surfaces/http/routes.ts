import type * as z from 'zod';
import { type OperationName, type OrganName, organOf, publicOperations } from '../../protocol/catalog.ts';
import type { Operation } from '../../protocol/operation.ts';

export interface Route {
  path: string;
  name: OperationName;
  operation: Operation;
}

/** The operations on offer, of one organ or of all. A local one that changes anything would act on the server. */
export function routesOf(organ?: OrganName): Route[] {
  return [...publicOperations]
    .filter(
      ([name, { local, effect }]) => (!organ || organOf(name) === organ) && (!local || effect === 'read'),
    )
    .map(([name, operation]) => ({
      path: `/v1/${name.replace('.', '/')}`,
      name: name as OperationName,
      operation,
    }));
}

/** `healing.chat` once more, where clients of the original system look for it. */
export function chatRoutes(routes: readonly Route[]): Route[] {
  return routes.filter(({ name }) => name === 'healing.chat').map((route) => ({ ...route, path: CHAT_PATH }));
}

export const CHAT_PATH = '/chat';
/** All that an agent's own backend needs. */
export const CHAT_PATHS = [CHAT_PATH, ...['chat', 'prompt', 'record'].map((verb) => `/v1/healing/${verb}`)];
export const MCP_PATH = '/mcp';
export const EVENTS_PATH = '/v1/events';

/** The stream of events is `nerves.tail` in another shape, and is offered where that is. */
export function hasEvents(routes: readonly Route[]): boolean {
  return routes.some(({ name }) => name === 'nerves.tail');
}

export interface SessionRoute extends Route {
  method: 'get' | 'post';
  /** The operation's input but for its `agent`, which is the session in the path. */
  body?: z.ZodObject;
}

const SESSION_PATHS: Partial<Record<OperationName, string>> = {
  'heart.gating': '/gating/{session}',
  'heart.projection': '/projection/{session}',
  'heart.record': '/events/{session}',
};

/** The controller's operations once more, where clients of the original controller look for them. */
export function sessionRoutes(routes: readonly Route[]): SessionRoute[] {
  return routes.flatMap(({ name, operation }): SessionRoute[] => {
    const path = SESSION_PATHS[name];
    if (!path) return [];
    if (operation.effect === 'read') return [{ method: 'get', path, name, operation }];
    return [{ method: 'post', path, name, operation, body: operation.input.omit({ agent: true }) }];
  });
}
