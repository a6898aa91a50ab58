// What the mesh is given to do. Each piece throws unless its result is right.

/** @typedef {import('./driver.mjs').Mesh} Mesh */
/** @typedef {Pick<Mesh, 'call' | 'cwd'>} Client */

/** A step that immune performs, and one that muscle performs in its sandbox. */
export const CHECK = { call: 'immune.check', with: { command: 'true' } };
export const COMMAND = { run: 'true' };

/**
 * Runs a workflow of that step so many times in sequence.
 * @param {Client} client
 * @param {object} step
 * @param {number} steps
 * @returns {Promise<void>}
 */
export async function runChain(client, step, steps) {
  const nodes = Array.from({ length: steps }, (_, before) => [
    `step${before + 1}`,
    { type: 'tool', ...step, needs: before ? [`step${before}`] : [] },
  ]);
  const workflow = { name: 'chain', nodes: Object.fromEntries(nodes) };
  const run = await client.call('spine.run', { workflow, cwd: client.cwd });
  const done = Object.values(run.nodes).filter(({ status }) => status === 'succeeded').length;
  if (done !== steps) throw new Error(`${done} steps of ${steps} succeeded: ${JSON.stringify(run.error)}`);
}

/** @type {Record<string, (mesh: Mesh) => Promise<unknown>>} A real call for each organ but body. */
export const CALLS = {
  brain: (mesh) => mesh.call('brain.recall', { query: 'ping' }),
  eyes: (mesh) => mesh.call('eyes.baselines', {}),
  healing: (mesh) => mesh.call('healing.cases', {}),
  heart: (mesh) => mesh.call('heart.usage', {}),
  mouth: (mesh) => mesh.call('mouth.outbox', {}),
  nerves: (mesh) => mesh.call('nerves.publish', { event: 'bench.ping' }),
  spine: (mesh) => runChain(mesh, CHECK, 1),
  immune: (mesh) => mesh.call('immune.check', CHECK.with),
  async muscle(mesh) {
    const result = await mesh.call('muscle.exec', { command: COMMAND.run, cwd: mesh.cwd });
    if (result.exit_code !== 0) throw new Error(JSON.stringify(result));
  },
};

/**
 * Leaves every organ with its code loaded, and the journal and the streams with something in them.
 * @param {Mesh} mesh
 * @returns {Promise<void>}
 */
export async function exercise(mesh) {
  await Promise.all(Array.from({ length: 50 }, () => runChain(mesh, CHECK, 10)));
  await runChain(mesh, COMMAND, 20);
  for (const call of Object.values(CALLS)) await call(mesh);
}
