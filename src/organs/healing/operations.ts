import type { Host, Organ } from '../../platform/host.ts';
import { Store } from '../../platform/store.ts';
import type { Handlers } from '../../protocol/catalog.ts';
import { messageOf } from '../../protocol/errors.ts';
import { healingOperations } from '../../protocol/healing.ts';
import { mapValues } from '../../protocol/json.ts';
import type { CallContext } from '../../protocol/operation.ts';
import type { Healing } from './healing.ts';
import { MIGRATIONS } from './schema.ts';

const ROUND_MS = 1000;

type Name = keyof Handlers<'healing'>;

/** What a home with no agent answers, without making a store. */
const WITHOUT_AGENTS: Partial<Record<Name, object>> = {
  'healing.agents': { agents: [] },
  'healing.cases': { cases: [], more: false },
  'healing.metrics': { metrics: [] },
  'healing.prune': { removed: [], notes: [] },
};

/** The code is loaded with the store, so a home that has no agent pays little for it. */
export function createOrgan(host: Host): Organ<'healing'> {
  const store = new Store(host.home, 'healing/healing.db', MIGRATIONS);
  let opening: Promise<Healing> | undefined;
  let disarm: (() => void) | undefined;
  let isStopping = false;

  function open(): Promise<Healing> {
    const db = store.open();
    opening ??= import('./healing.ts').then(({ openHealing }) => openHealing(host, db));
    return opening;
  }

  async function handle(name: Name, request: unknown, context: CallContext): Promise<unknown> {
    if (WITHOUT_AGENTS[name] && !store.peek()) return WITHOUT_AGENTS[name];
    const { handlers, worker } = await open();
    const result = await handlers[name](request as never, context);
    // A command has no later round in which to tell of what it did.
    if (host.mode === 'command' && healingOperations[name].effect !== 'read') await worker.publish();
    return result;
  }

  async function round(): Promise<void> {
    try {
      const healing = store.peek() && (await open());
      if (!isStopping) healing?.worker.round();
    } catch (error) {
      host.warn(`Audits are held up: ${messageOf(error)}`);
    }
    if (!isStopping) disarm = host.clock.at(host.clock.now() + ROUND_MS, round);
  }

  async function stopRounds(): Promise<void> {
    isStopping = true;
    disarm?.();
  }

  return {
    handlers: mapValues(
      healingOperations,
      (_, name) => (request: unknown, context: CallContext) => handle(name as Name, request, context),
    ) as unknown as Handlers<'healing'>,
    start: round,
    drain: stopRounds,
    async close() {
      await stopRounds();
      (await opening)?.worker.stop();
    },
    async dispose() {
      await (await opening)?.worker.idle();
      store.close();
    },
  };
}
