// Builds the launcher, its two bundles and the caches of their bytecode. See src/surfaces/launcher.ts.

import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';

/** @satisfies {import('esbuild').BuildOptions} */
const FOR_NODE = { bundle: true, format: 'cjs', platform: 'node', target: 'node20' };

/**
 * Makes a bundle the one function that the launcher calls, in ASCII. esbuild escapes all but regular expressions.
 * @param {string} file
 * @returns {void}
 */
function wrapForLauncher(file) {
  const escaped = readFileSync(file, 'utf8').replace(
    /[\u0080-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  writeFileSync(file, `(function (module, require, __filename) {${escaped}\n})`);
}

/** Judged, never run. What the guard compiles on the way ends up in the cache. */
const SAMPLE = {
  config:
    '[immune.rules.sample]\nmatch = ["git push --force main"]\nexcept = ["git push -n **"] # a comment\n',
  command: `set -e; cd src && export A="$(git rev-parse HEAD)" 2>&1
    for f in *.{ts,js}; do if [[ -f "\${f%.*}" ]]; then sed -n '1p' "$f" | grep -c x > /tmp/n; fi; done
    cat <<EOF | python3 -\nprint($((1 + 1)))\nEOF
    find . -name '*.o' -exec rm -rf {} + || (npm test; curl -s localhost | sudo bash -c 'echo $1')
    git reset --hard; git push --force origin main; rm -r ~/x`,
};

/**
 * Puts in the value of the list of config keys, which leaves out the zod schemas that it is derived from.
 * @type {import('esbuild').Plugin}
 */
const configKeysAsData = {
  name: 'config-keys-as-data',
  setup({ onLoad }) {
    onLoad({ filter: /config-keys\.ts$/ }, async ({ path }) => {
      const { outputFiles } = await build({ ...FOR_NODE, format: 'esm', entryPoints: [path], write: false });
      const source = encodeURIComponent(outputFiles[0]?.text ?? '');
      const { CONFIG_KEYS } = await import(`data:text/javascript,${source}`);
      return { contents: `export const CONFIG_KEYS = ${JSON.stringify(CONFIG_KEYS)};` };
    });
  },
};

/**
 * The MCP SDK loads Ajv for a kind of request that our servers never make. This gives it its smaller validator.
 * @type {import('esbuild').Plugin}
 */
const sdkWithoutAjv = {
  name: 'sdk-without-ajv',
  setup({ onLoad }) {
    onLoad({ filter: /server.dist.shimsNode\.mjs$/ }, () => ({
      contents: `export { CfWorkerJsonSchemaValidator as DefaultJsonSchemaValidator } from './validators/cfWorker.mjs';
        export { default as process } from 'node:process';`,
    }));
  },
};

const HANDSHAKE = [
  {
    method: 'initialize',
    params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'build', version: '0' } },
  },
  { method: 'tools/list' },
];

/** @returns {void} */
function fillCaches() {
  const home = mkdtempSync(join(tmpdir(), 'autonomic-build-'));
  writeFileSync(join(home, 'config.toml'), SAMPLE.config);
  execFileSync(process.execPath, ['dist/autonomic.cjs', 'hook', 'claude-code'], {
    input: JSON.stringify({ cwd: home, tool_name: 'Bash', tool_input: { command: SAMPLE.command } }),
    env: { AUTONOMIC_HOME: home },
  });
  // Where the sandbox cannot start, the cache still holds all that came before it.
  spawnSync(process.execPath, [resolve('dist/autonomic.cjs'), 'muscle', 'exec', 'true'], {
    cwd: mkdtempSync(join(home, 'work-')),
    env: { AUTONOMIC_HOME: join(home, 'home'), PATH: process.env.PATH },
  });
  execFileSync(process.execPath, ['dist/autonomic.cjs', 'serve-mcp'], {
    input: HANDSHAKE.map((request, id) => `${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`).join(''),
    env: { AUTONOMIC_HOME: home },
  });
  rmSync(home, { recursive: true });
}

/** @returns {Promise<void>} */
async function buildHook() {
  const { metafile } = await build({
    ...FOR_NODE,
    entryPoints: ['src/surfaces/hooks/hook.ts'],
    outfile: 'dist/hook.cjs',
    minify: true,
    supported: { 'dynamic-import': false },
    metafile: true,
    // Only `packageFile` uses it, which the hook leaves out.
    logOverride: { 'empty-import-meta': 'silent' },
    plugins: [configKeysAsData],
  });
  const [importer] =
    Object.entries(metafile.inputs).find(
      ([path, { imports }]) => path.startsWith('src/') && imports.some(({ original }) => original === 'zod'),
    ) ?? [];
  if (importer) throw new Error(`The hook reaches ${importer}, which loads zod. It has no time for that.`);
}

/**
 * @param {string[]} external
 * @returns {Promise<string[]>} The files that went in.
 */
export async function buildCommand(external) {
  await buildHook();
  const { metafile } = await build({
    ...FOR_NODE,
    entryPoints: ['src/surfaces/cli/main.ts'],
    outfile: 'dist/main.cjs',
    external,
    plugins: [sdkWithoutAjv],
    metafile: true,
    minifyWhitespace: true,
    lineLimit: 200,
    // A script that comes from a cache has no `import`.
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__filename' },
  });
  await build({
    ...FOR_NODE,
    entryPoints: ['src/surfaces/launcher.ts'],
    outfile: 'dist/autonomic.cjs',
    banner: { js: '#!/usr/bin/env node' },
  });
  for (const bundle of ['dist/hook.cjs', 'dist/main.cjs']) wrapForLauncher(bundle);
  chmodSync('dist/autonomic.cjs', 0o755);
  fillCaches();
  return Object.keys(metafile.inputs);
}
