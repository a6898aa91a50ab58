// Bundles the simulation with the real source, so that the product needs no hook for it.

import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const HERE = fileURLToPath(new URL('.', import.meta.url));
const SOURCE = join(HERE, '../../src');
const STAND_INS = join(HERE, 'stand-ins.ts');

/** By file, the exports that stand-ins.ts replaces. */
const REPLACED = {
  'platform/ids.ts': 'newId',
  'platform/processes.ts': 'identify, fateOf',
  'platform/home.ts': 'homeFolder',
  'platform/workflow-files.ts': 'watchNamedSecrets',
  'platform/models/transport.ts': 'post',
  'protocol/json.ts': 'parseJson',
  'organs/spine/journal/chain.ts': 'hashOf',
  'organs/spine/loader.ts': 'loadBundle',
  'organs/spine/workflow-folder.ts': 'WorkflowFolder',
  'organs/spine/workspaces.ts': 'removeIfCleared',
};

const importing = (name) => [/^/, `import { ${name} } from ${JSON.stringify(STAND_INS)};`];

/** Each is a file, a text in it, and what takes its place. */
const EDITS = [
  // Workers look around every 50 ms while they wait these out, and those looks would be most of the work.
  ['organs/spine/runtime/leases.ts', /LEASE_MS = [\d_]+/, 'LEASE_MS = 1500'],
  ['organs/heart/budgets.ts', /GRACE_MS = [\d_]+/, 'GRACE_MS = 1000'],
  ['organs/spine/operations.ts', /^(export )?function handlersFor/m, 'export function handlersFor'],
  ['organs/spine/runtime/http.ts', ...importing('fetch')],
  ['platform/models/providers.ts', "'@ai-sdk/openai-compatible'", JSON.stringify(STAND_INS)],
];

function substitutions(edits) {
  const unused = new Set([...Object.keys(REPLACED), ...edits.map(([file]) => file)]);
  return {
    name: 'substitutions',
    setup({ onResolve, onLoad, onEnd }) {
      onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir, importer }) => {
        const file = relative(SOURCE, resolve(resolveDir, path));
        return file in REPLACED && importer !== STAND_INS ? { path: file, namespace: 'replaced' } : undefined;
      });
      onLoad({ filter: /./, namespace: 'replaced' }, ({ path }) => ({
        contents: `export * from ${JSON.stringify(join(SOURCE, path))};
                   export { ${REPLACED[path]} } from ${JSON.stringify(STAND_INS)};`,
        resolveDir: HERE,
      }));
      onLoad({ filter: /\/src\/.*\.ts$/, namespace: 'file' }, ({ path }) => {
        const file = relative(SOURCE, path);
        let contents = readFileSync(path, 'utf8');
        for (const [, text, replacement] of edits.filter(([edited]) => edited === file)) {
          if (contents.replace(text, '\0') === contents)
            throw new Error(`src/${file} no longer has: ${text}`);
          contents = contents.replace(text, replacement);
        }
        if (/\bsetImmediate\b/.test(contents)) contents = contents.replace(...importing('setImmediate'));
        unused.delete(file);
        return { contents, loader: 'ts' };
      });
      onEnd(() => ({ errors: [...unused].map((file) => ({ text: `src/${file} is no longer used` })) }));
    },
  };
}

/** Gives the exports of simulation.ts. `planted` is one more edit. */
export async function loadSimulation(planted) {
  const folder = mkdtempSync(join(tmpdir(), 'autonomic-simulation-'));
  const outfile = join(folder, 'simulation.mjs');
  const packages = {
    name: 'packages',
    // They are loaded from where they lie, and most of them never.
    setup: ({ onResolve }) =>
      onResolve({ filter: /^[@\w]/ }, ({ path }) => ({ path: import.meta.resolve(path), external: true })),
  };
  try {
    await build({
      entryPoints: [join(HERE, 'simulation.ts')],
      outfile,
      bundle: true,
      format: 'esm',
      platform: 'node',
      logLevel: 'silent',
      plugins: [substitutions(planted ? [...EDITS, planted] : EDITS), packages],
    });
    return await import(outfile);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
