import type { Host, Organ } from '../../platform/host.ts';

export function createOrgan(host: Host): Partial<Organ<'nerves'>> {
  return {
    handlers: {
      async 'nerves.publish'(request, context) {
        const { id, duplicate } = await host.call('spine.emit', request, context);
        return { id, duplicate };
      },
    } as Organ<'nerves'>['handlers'],
  };
}
