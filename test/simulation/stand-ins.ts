import * as chain from '../../src/organs/spine/journal/chain.ts';
import * as json from '../../src/protocol/json.ts';
import type { Simulation } from './simulation.ts';

// All that the product would take from the machine. bundle.mjs puts these in the place of the real ones.

let sim: Simulation;
let lastId: number;
const [parsed, hashes] = [new Map(), new Map()];

export function standInFor(simulation: Simulation): void {
  [sim, lastId] = [simulation, 0];
  parsed.clear();
  hashes.clear();
}

export const newId = () => `id${++lastId}`;

export const identify = () => sim.scheduler.current.id;

export function fateOf({ space, pid }) {
  if (space !== identify().space) return 'elsewhere';
  return sim.processes[pid - 1].isDead ? 'dead' : 'alive';
}

export const setImmediate = (callback) => void sim.scheduler.after(0, callback, sim.scheduler.current);

// The network.

export const fetch = (request) => sim.world.fetch(sim.scheduler.current, request);

export const post = (_url, { body }, onSent) => sim.world.model(sim.scheduler.current, body, onSent);

/** The provider's SDK, less the wire format. */
export const createOpenAICompatible = ({ baseURL, fetch: send }) => ({
  languageModel: () => ({ doGenerate: async (call) => (await send(baseURL, { body: call })).json() }),
});

// The files. The workflows never change, and no step needs its folder.

export const loadBundle = async (name) => sim.workflows.bundles.get(name);

export class WorkflowFolder {
  async refresh() {}
  async verify() {}
}

export function homeFolder() {}

export async function removeIfCleared() {}

export function watchNamedSecrets() {}

// Every reading of a run parses and hashes all of it again, which would take half of the time. These two are
// the real functions, but work out each answer once.

export function parseJson(text) {
  if (!parsed.has(text)) parsed.set(text, json.parseJson(text));
  return parsed.get(text);
}

export function hashOf(value, previous) {
  const known = hashes.get(value);
  if (known && known.previous === previous) return known.hash;
  const hash = chain.hashOf(value, previous);
  hashes.set(value, { previous, hash });
  return hash;
}
