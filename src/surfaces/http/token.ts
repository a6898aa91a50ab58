import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { chmodSync, existsSync, linkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, readText } from '../../platform/files.ts';
import { homeFolder } from '../../platform/home.ts';
import type { Host } from '../../platform/host.ts';
import { AutonomicError } from '../../protocol/errors.ts';

/** The operator's opens every route. Each other opens only its own, so it can be given to what must run no command. */
const PLACES = {
  operator: { variable: 'AUTONOMIC_TOKEN', name: 'token' },
  agent: { variable: 'AUTONOMIC_MCP_TOKEN', name: 'mcp-token' },
  chat: { variable: 'AUTONOMIC_CHAT_TOKEN', name: 'chat-token' },
  metrics: { variable: 'AUTONOMIC_METRICS_TOKEN', name: 'metrics-token' },
};
const MAX_BYTES = 4096;

export interface Token {
  /** The variable or the file that holds it. */
  source: string;
  /** Where to look for it, in words that give no path away. */
  whereabouts: string;
  matches(offered: string): boolean;
  sign(text: string): string;
  hasSigned(text: string, signature: string): boolean;
  asHeader(): string;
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

function stored(home: string, name: string): [source: string, token: string] {
  const file = join(homeFolder(home, 'run'), name);
  if (!existsSync(file)) generate(file);
  chmodSync(file, 0o600);
  return [file, readText(file, MAX_BYTES).trim()];
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

export function loadToken({ home, secrets }: Host, holder: keyof typeof PLACES): Token {
  const { variable, name } = PLACES[holder];
  const given = process.env[variable]?.trim();
  const [source, token] = given ? [variable, given] : stored(home, name);
  if (!/^[!-~]+$/.test(token)) {
    throw new AutonomicError('invalid_config', `The token in ${source} must be one word of printable ASCII`, {
      hint: 'Remove it, and a new one is generated.',
    });
  }
  secrets.hide(token, variable);
  // Digests have one length, so the time taken tells nothing of the token's.
  const expected = digest(token);
  const sign = (text: string): string => createHmac('sha256', token).update(text).digest('hex');
  return {
    source,
    sign,
    hasSigned: (text, signature) => timingSafeEqual(digest(signature), digest(sign(text))),
    asHeader: () => `Bearer ${token}`,
    whereabouts: `${variable} or else run/${name} in the home folder`,
    matches: (offered) => timingSafeEqual(digest(offered), expected),
  };
}
