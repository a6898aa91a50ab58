import type * as z from 'zod';
import { bodyOperations } from './body.ts';
import { hostsOperation, migrateOperation, moveOperation } from './cluster.ts';
import { eyesOperations } from './eyes.ts';
import { fileOperations } from './file-tools.ts';
import { healingOperations } from './healing.ts';
import { heartOperations } from './heart.ts';
import { homeostasisOperations } from './homeostasis.ts';
import { immuneOperations } from './immune.ts';
import { installOperations } from './install.ts';
import { memoryOperations } from './memory.ts';
import { microvmOperations } from './microvm.ts';
import { mouthOperations } from './mouth.ts';
import { muscleOperations } from './muscle.ts';
import { nervesOperations } from './nerves.ts';
import type { CallContext, Operation } from './operation.ts';
import { packageOperations } from './packages.ts';
import { retrievalOperations } from './retrieval.ts';
import { routingOperations } from './routing.ts';
import { scanOperations } from './scan.ts';
import { seccompOperations } from './seccomp.ts';
import { spineOperations } from './spine.ts';
import { upkeepOperations } from './upkeep.ts';
import { upstreamOperations } from './upstream.ts';

/**
 * The one list of organs. The command line, both wirings, the supervisor and the HTTP API follow from it.
 * `needs` names the organs that must be up before this one starts, and that stop only after it has.
 */
export const ORGANS = {
  spine: {
    summary: 'Durable workflows',
    needs: ['nerves', 'muscle', 'immune'],
    operations: { ...spineOperations, 'spine.move': moveOperation },
  },
  muscle: {
    summary: 'Sandboxed commands',
    needs: ['nerves', 'immune'],
    operations: { ...muscleOperations, ...microvmOperations },
  },
  immune: {
    summary: 'The command guard, dependency scans and seccomp profiles',
    needs: ['nerves'],
    operations: { ...immuneOperations, ...seccompOperations, ...scanOperations },
  },
  heart: {
    summary: 'Budgets, circuit breakers, homeostasis and upkeep',
    needs: ['nerves'],
    operations: {
      ...heartOperations,
      ...homeostasisOperations,
      ...upkeepOperations,
      'heart.move': moveOperation,
    },
  },
  brain: {
    summary: 'Memory, skills, routing and upstream MCP servers',
    needs: ['nerves'],
    operations: {
      ...memoryOperations,
      ...retrievalOperations,
      ...installOperations,
      ...upstreamOperations,
      ...routingOperations,
      ...packageOperations,
      ...fileOperations,
    },
  },
  mouth: { summary: 'GitHub, Slack and email, in and out', needs: ['nerves'], operations: mouthOperations },
  eyes: {
    summary: 'Screenshots, what changed in them, and questions about a page',
    needs: ['nerves'],
    operations: eyesOperations,
  },
  healing: {
    summary: 'Chat agents that are audited and repaired',
    needs: ['nerves'],
    operations: healingOperations,
  },
  nerves: {
    summary: 'Events and the bus',
    needs: [],
    operations: nervesOperations,
  },
  body: {
    summary: 'Set-up, health and supervision',
    needs: [],
    operations: { ...bodyOperations, 'body.hosts': hostsOperation, 'body.migrate': migrateOperation },
  },
} as const;

export type OrganName = keyof typeof ORGANS;
export const ORGAN_NAMES = Object.keys(ORGANS) as OrganName[];

export function organOf(operation: string): OrganName {
  return operation.slice(0, operation.indexOf('.')) as OrganName;
}

type Merged<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;
type Catalog = Merged<(typeof ORGANS)[OrganName]['operations']>;

export const operations: ReadonlyMap<string, Operation> = new Map(
  Object.values(ORGANS).flatMap((organ) => Object.entries(organ.operations)),
);

/** Those that surfaces offer, and that later versions keep. */
export const publicOperations: ReadonlyMap<string, Operation> = new Map(
  [...operations].filter(([, { internal }]) => !internal),
);

export type OperationName = keyof Catalog;
export type Input<Name extends OperationName> = z.input<Catalog[Name]['input']>;
export type Output<Name extends OperationName> = z.output<Catalog[Name]['output']>;

/** An input after it was checked and its defaults filled in, as a handler gets it. */
export type Request<Name extends OperationName> = z.output<Catalog[Name]['input']>;

export type Call = <Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  context: CallContext,
) => Promise<Output<Name>>;

export type HandlersOf<Names extends OperationName> = {
  [Name in Names]: (input: Request<Name>, context: CallContext) => Output<Name> | Promise<Output<Name>>;
};

export type Handlers<Organ extends OrganName> = HandlersOf<OperationName & `${Organ}.${string}`>;
