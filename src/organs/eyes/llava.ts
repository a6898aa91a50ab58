import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { basename, dirname, join, resolve } from 'node:path';
import { sleep } from '../../platform/clock.ts';
import type { ModelConfig } from '../../platform/config-schema.ts';
import { findProgram } from '../../platform/files.ts';
import { expandTilde } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { newId } from '../../platform/ids.ts';
import { KeptProcess } from '../../platform/kept-process.ts';
import { inherit } from '../../protocol/environment.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { OnDemand, type Program } from './on-demand.ts';

const [IDLE_MS, LOAD_MS, POLL_MS] = [300_000, 300_000, 100];
const CONTEXT_TOKENS = 8192;

export const HOW_TO_GET_ONE = `Name a [models.*] entry that takes images, as model under [eyes] in config.toml.
Or install llama.cpp, download a vision model and its mmproj file into one folder (for example from
huggingface.co/ggml-org/Qwen2.5-VL-3B-Instruct-GGUF), and set:
  [eyes]
  llava_model = "~/models/MODEL.gguf"`;

const notReady = (message: string, hint = HOW_TO_GET_ONE): AutonomicError =>
  new AutonomicError('model_not_configured', message, { hint });

/** llama.cpp keeps the part of a model that sees in a second file, the projector. */
function filesOf(host: Host): { model: string; projector: string } {
  const { llava_model = '', llava_projector } = host.config().eyes;
  function existing(key: string, given: string): string {
    const path = resolve(host.home, expandTilde(given));
    if (existsSync(path)) return path;
    throw notReady(`eyes.${key} names ${path}, and there is no such file`);
  }
  const model = existing('llava_model', llava_model);
  if (llava_projector) return { model, projector: existing('llava_projector', llava_projector) };
  const [only, another] = readdirSync(dirname(model)).filter((name) => /mmproj.*\.gguf$/i.test(name));
  if (only && !another) return { model, projector: join(dirname(model), only) };
  throw notReady(
    `There ${only ? 'are several mmproj files' : 'is no mmproj file'} beside ${model}`,
    'It is published with the model. Give its path as llava_projector under [eyes].',
  );
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

type Served = Program & { entry: ModelConfig };

async function serve(host: Host, closing: AbortSignal): Promise<Served> {
  const { model, projector } = filesOf(host);
  const program = findProgram('llama-server');
  if (!program)
    throw notReady(
      'There is no llama-server on the PATH',
      'Install llama.cpp, from conda-forge, Homebrew or its own releases.',
    );
  const [port, key] = [await freePort(), newId() + newId()];
  const flags = {
    '--model': model,
    '--mmproj': projector,
    '--host': '127.0.0.1',
    '--port': port,
    '--ctx-size': CONTEXT_TOKENS,
    '--temp': 0,
  };
  const env = { ...inherit(process.env), LLAMA_API_KEY: key };
  const server = new KeptProcess([program, ...Object.entries(flags).flat().map(String)], dirname(model), env);
  const url = `http://127.0.0.1:${port}`;
  const deadline = host.clock.now() + LOAD_MS;
  const isReady = (): Promise<boolean> =>
    fetch(`${url}/health`, { signal: AbortSignal.timeout(5000) }).then(
      ({ ok }) => ok,
      () => false,
    );
  while (!(await isReady())) {
    if (server.fate || closing.aborted || host.clock.now() > deadline) {
      await server.close();
      const said = server.stderr.trim().split('\n').slice(-5).join('\n');
      throw new AutonomicError(
        'model_unavailable',
        `llama-server ${server.fate ?? 'did not get ready'} with ${model}:\n${said}`,
      );
    }
    await sleep(host.clock, POLL_MS);
  }
  const price = { usd_per_million_input: 0, usd_per_million_output: 0 };
  return {
    entry: {
      provider: 'openai-compatible',
      model: basename(model, '.gguf'),
      base_url: `${url}/v1`,
      api_key: key,
      ...price,
    },
    isAlive: () => !server.fate,
    close: () => server.close(),
  };
}

/** The model in `llava_model`, served by llama.cpp for as long as it is in use. */
export type Llava = OnDemand<Served>;

export function llavaOf(host: Host, closing: AbortSignal): Llava {
  return new OnDemand(host.clock, IDLE_MS, () => serve(host, closing));
}
