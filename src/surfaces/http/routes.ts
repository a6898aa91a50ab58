import { type OperationName, type OrganName, operations, organOf } from '../../protocol/catalog.ts';
import type { Operation } from '../../protocol/operation.ts';

export interface Route {
  path: string;
  name: OperationName;
  operation: Operation;
}

/** The operations on offer, of one organ or of all. A local one that changes anything would act on the server. */
export function routesOf(organ?: OrganName): Route[] {
  return [...operations]
    .filter(
      ([name, { local, effect }]) => (!organ || organOf(name) === organ) && (!local || effect === 'read'),
    )
    .map(([name, operation]) => ({
      path: `/v1/${name.replace('.', '/')}`,
      name: name as OperationName,
      operation,
    }));
}

export const EVENTS_PATH = '/v1/events';

/** The stream of events is `nerves.tail` in another shape, and is offered where that is. */
export function hasEvents(routes: readonly Route[]): boolean {
  return routes.some(({ name }) => name === 'nerves.tail');
}
