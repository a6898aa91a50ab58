import { AutonomicError } from '../../src/protocol/errors.ts';
import { pointOf } from './faults.ts';
import type { Simulation } from './simulation.ts';

/** A commit in one line: each fact, and what was decided on it. */
function describeCommit({ run, fence, entries, release }): string {
  const lines = entries.map(({ body }) => {
    const { seq, fact, decisions } = JSON.parse(body);
    const brief = ({ type, task, node, ticket, wait, status, error, reason }) =>
      [type, task ?? node, ticket && `#${ticket}`, wait?.kind, status, (error ?? reason)?.code]
        .filter(Boolean)
        .join(' ');
    return `${seq}. ${brief(fact)} → ${decisions.map(brief).join(', ')}`;
  });
  return [`${run}, fence ${fence}`, ...lines, ...(release ? [`lets go, ${release.status}`] : [])].join(' | ');
}

const DESCRIPTIONS = {
  commit: ([commit], woken) => `${woken ? 'commits' : 'is refused a commit:'} ${describeCommit(commit)}`,
  claim: ([run], fence) => (fence ? `claims ${run}, fence ${fence}` : `is refused a claim on ${run}`),
  post: ([letters]) =>
    `posts ${letters.map(({ id, to, fact }) => `${id} (${fact?.type}) to ${to}`).join(', ')}`,
  emit: ([{ id }], woken) => `stores the event ${id} for [${woken ?? 'a duplicate'}]`,
  reserve: (_, { verdict, hold }) => `asks to reserve: ${verdict} ${hold?.worst.id ?? ''}`,
  settle: ([id, charge]) => `settles ${id} at $${(charge?.nanos ?? 0) / 1e9}`,
};

/**
 * A worker's connection to a store. A request and its reply each take time, so requests overtake each other,
 * a reply is stale when it comes, and a request lands although its sender has died since.
 */
export function connect<Store extends object>(sim: Simulation, worker, store: Store): Store {
  const { scheduler, faults, random, storeLatencyMs } = sim;

  /** The time that one leg of the way takes, or nothing if the connection breaks on it. */
  function travel(point: string): number | undefined {
    const fault = faults.reach(point, worker);
    if (fault === 'error' || faults.isCutOff(worker)) return undefined;
    return fault === 'stall' ? faults.lengthMs() : random.delay(storeLatencyMs);
  }

  function request(method: string, before: string, after: string, args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const fail = (error = new AutonomicError('storage', 'The connection to the store broke')) =>
        scheduler.after(1, () => reject(error), worker);
      const landed = (result) => {
        if (method in DESCRIPTIONS) scheduler.note?.(worker.name, DESCRIPTIONS[method](args, result));
        if (method === 'commit' && result) sim.people.notice(args[0].run);
        const backMs = travel(after);
        if (backMs === undefined) fail();
        else scheduler.after(backMs, () => resolve(result), worker);
      };
      const thereMs = travel(before);
      if (thereMs === undefined) fail();
      else if (!worker.isDead)
        scheduler.at(Math.max(scheduler.now, worker.frozenUntil) + thereMs, () =>
          store[method](...args).then(landed, fail),
        );
    });
  }

  const connection = { ...store };
  for (const [name, member] of Object.entries(store)) {
    const [before, after] = [`before ${pointOf(name)}`, `after ${pointOf(name)}`];
    if (typeof member === 'object') connection[name] = connect(sim, worker, member);
    else if (name !== 'hasRoom') connection[name] = (...args) => request(name, before, after, args);
  }
  return connection;
}
