// Builds dist/: the library, the commands and the type declarations.

import { execFileSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { buildCommand } from './build-command.mjs';

/** @type {Record<'bin' | 'dependencies' | 'optionalDependencies', Record<string, string>>} */
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

/**
 * The notices that the licences of the bundled libraries ask for.
 * @param {string[]} inputs
 * @returns {string}
 */
function licences(inputs) {
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = [...folders].sort().map((folder) => {
    const { name, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name}\n\n${file ? readFileSync(join(folder, file), 'utf8') : `${license}, by ${author?.name ?? author}`}`;
  });
  return notices.join('\n\n---\n\n');
}

rmSync('dist', { recursive: true, force: true });

// Libraries on the start-up path are bundled, since Node takes longer to find their many files than to run them.
// Those that load on demand stay dependencies. zod is both: the type declarations and the AI SDK refer to it.
const external = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }).filter(
  (name) => name !== 'zod',
);

const { metafile } = await build({
  entryPoints: {
    index: 'src/index.ts',
    middleware: 'src/middleware.ts',
    microvm: 'src/organs/muscle/firecracker/launcher.ts',
    exporter: 'src/platform/telemetry/exporter.ts',
    embedder: 'src/organs/brain/embedding/onnx-process.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  metafile: true,
  external,
  // Bundled CommonJS code needs a `require` for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module';\nconst require = __createRequire(import.meta.url);",
  },
});
// Of the 145 MB of onnxruntime-web, the embedder needs only these.
for (const file of ['ort-wasm-simd-threaded.mjs', 'ort-wasm-simd-threaded.wasm'])
  copyFileSync(join('node_modules/onnxruntime-web/dist', file), join('dist', file));

const web = await build({
  entryPoints: ['web/main.tsx', 'web/index.html', 'web/icon.svg'],
  outdir: 'dist/web',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  metafile: true,
});

const inputs = [
  ...Object.keys(metafile.inputs),
  ...Object.keys(web.metafile.inputs),
  ...(await buildCommand(external)),
];
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences(inputs));

const aliases = Object.values(manifest.bin).filter((path) => path !== manifest.bin.autonomic);
for (const path of ['dist/cli.js', ...aliases]) {
  const organ = /^agent-(\w+)/.exec(basename(path))?.[1];
  const naming = organ ? `process.argv.splice(2, 0, '${organ}');\n` : '';
  writeFileSync(path, `#!/usr/bin/env node\n${naming}await import('./autonomic.cjs');\n`, {
    mode: 0o755,
  });
}

if (!process.argv.includes('--no-types')) {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json'], {
    stdio: 'inherit',
  });
}
