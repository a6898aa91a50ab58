import type { Host, Organ } from '../../platform/host.ts';
import { Vitals } from './vitals.ts';

export function createOrgan(host: Host): Organ<'heart'> {
  const vitals = new Vitals(host);
  return {
    handlers: {},
    dispose: async () => vitals.close(),
  };
}
