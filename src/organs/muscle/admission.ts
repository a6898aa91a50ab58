import { resolve } from 'node:path';
import { type Config, configuredSandbox } from '../../platform/config-schema.ts';
import { isFolder } from '../../platform/files.ts';
import type { Request } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Caller } from '../../protocol/operation.ts';
import { isWithin } from '../../protocol/paths.ts';
import { enforceAgentCeiling } from './core/ceiling.ts';
import type { Job } from './core/job.ts';
import { realPath } from './real-paths.ts';

/** Linux allows 128 KiB for one argument or one variable, its closing NUL included. */
const LONGEST_STRING_BYTES = 128 * 1024 - 1;

function checkPassable(field: string, text: string): void {
  if (text.includes('\0'))
    throw new AutonomicError('invalid_input', `${field}: may not hold a NUL character`);
  if (Buffer.byteLength(text) <= LONGEST_STRING_BYTES) return;
  throw new AutonomicError('invalid_input', `${field}: is over the 128 KiB that a program can be given`, {
    hint: 'Put the text in a file, and pass its path.',
  });
}

/** Turns a request into a job, if it makes sense and is within its caller's ceiling. */
export function admit(request: Request<'muscle.exec'>, caller: Caller, config: Config): Job {
  const { command, env = {} } = request;
  checkPassable('command', command);
  for (const [name, value] of Object.entries(env)) checkPassable(`env.${name}`, `${name}=${value}`);

  const folder = (field: string, given: string): string => {
    const path = resolve(caller.cwd, given);
    const real = realPath(path);
    if (real && isFolder(real)) return real;
    throw new AutonomicError('invalid_input', `${field}: there is no folder ${path}`);
  };
  const configured = configuredSandbox(config);
  const cwd = folder('cwd', request.cwd ?? '.');
  const job: Job = {
    command,
    cwd,
    workspace: folder('workspace', request.workspace ?? cwd),
    origin: realPath(caller.cwd) ?? caller.cwd,
    readable: (request.readable ?? []).map((path) => folder('readable', path)),
    env,
    sandbox: request.sandbox ?? configured,
    network: request.network ?? false,
    timeoutMs: request.timeout_ms ?? config.muscle.timeout_secs * 1000,
  };
  if (caller.kind === 'agent') enforceAgentCeiling(job, configured);
  if (isWithin(cwd, job.workspace)) return job;
  throw new AutonomicError('invalid_input', `cwd: ${cwd} is outside the workspace ${job.workspace}`);
}
