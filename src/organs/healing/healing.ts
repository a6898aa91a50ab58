import type { Database } from '../../platform/database.ts';
import type { Host } from '../../platform/host.ts';
import type { Handlers } from '../../protocol/catalog.ts';
import { openClinic } from './clinic.ts';
import { prune } from './prune.ts';
import { registryHandlers } from './registry.ts';
import { reportHandlers } from './reports.ts';
import { servingHandlers } from './serving.ts';
import { stepHandlers } from './steps.ts';
import { Worker } from './worker.ts';

export interface Healing {
  handlers: Handlers<'healing'>;
  worker: Worker;
}

export function openHealing(host: Host, db: Database): Healing {
  const clinic = openClinic(host, db);
  const worker = new Worker(clinic);
  return {
    worker,
    handlers: {
      ...servingHandlers(clinic),
      ...registryHandlers(clinic),
      ...reportHandlers(clinic),
      ...stepHandlers(clinic),
      'healing.drain': (_, { signal }) => worker.drain(signal),
      'healing.prune': (request, { signal }) => prune(clinic, request, signal),
    },
  };
}
