import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { chmodSync, existsSync, linkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, readText } from '../../platform/files.ts';
import { homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { AutonomicError } from '../../protocol/errors.ts';

const VARIABLE = 'AUTONOMIC_TOKEN';
const MAX_BYTES = 4096;

export interface Token {
  /** The variable or the file that holds it. */
  source: string;
  matches(offered: string): boolean;
}

/** The link appears whole or not at all, so servers that start together agree on one token. */
function generate(file: string): void {
  const draft = `${file}.${process.pid}`;
  writeFileSync(draft, randomBytes(32).toString('hex'), { mode: 0o600, flush: true });
  try {
    linkSync(draft, file);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft);
  }
}

function stored(home: string): [source: string, token: string] {
  const file = join(homeFolder(home, 'run'), 'token');
  if (!existsSync(file)) generate(file);
  chmodSync(file, 0o600);
  return [file, readText(file, MAX_BYTES).trim()];
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

export function loadToken({ home, secrets }: Host): Token {
  const given = process.env[VARIABLE]?.trim();
  const [source, token] = given ? [VARIABLE, given] : stored(home);
  if (!/^[!-~]+$/.test(token)) {
    throw new AutonomicError('invalid_config', `The token in ${source} must be one word of printable ASCII`, {
      hint: 'Remove it, and a new one is generated.',
    });
  }
  secrets.hide(token, VARIABLE);
  // Digests have one length, so the time taken tells nothing of the token's.
  const expected = digest(token);
  return { source, matches: (offered) => timingSafeEqual(digest(offered), expected) };
}
