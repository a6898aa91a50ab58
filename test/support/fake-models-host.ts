import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createOrgan } from '../../src/organs/heart/operations.ts';
import { systemClock } from '../../src/platform/clock.ts';
import { loadConfig } from '../../src/platform/config.ts';
import { configFile } from '../../src/platform/home.ts';
import { createGateway } from '../../src/platform/models/gateway.ts';
import { Secrets } from '../../src/platform/secrets.ts';
import type { ModelRequest } from '../../src/protocol/models.ts';

export const NOW_MS = Date.parse('2026-01-15T12:00:00Z');

/** A gateway in a home of its own, which sees no variables but those in `env`. */
export function gatewayWith(toml: string, env: NodeJS.ProcessEnv = {}) {
  const home = mkdtempSync(join(tmpdir(), 'autonomic-models-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  writeFileSync(configFile(home), toml);
  const secrets = new Secrets(env);
  const warnings: string[] = [];
  const events = [];
  const clock = { ...systemClock, now: () => NOW_MS };
  const host = {
    home,
    secrets,
    clock,
    config: () => loadConfig(home, secrets),
    latestConfig: () => loadConfig(home, secrets),
    governor: async () => heart.governor,
    call: async (_publish, event) => events.push(event),
    warn: (message) => warnings.push(message),
  };
  const heart = createOrgan(host);
  onTestFinished(() => heart.dispose());
  const gateway = createGateway(host);

  /** Requests pass through JSON, as they do through a journal. */
  function ask(request: Partial<ModelRequest> = {}, signal?: AbortSignal) {
    const whole = {
      model: 'default',
      spender: { agent: 'tester' },
      messages: [{ role: 'user', text: 'Hello?' }],
      ...request,
    };
    return gateway.generate(JSON.parse(JSON.stringify(whole)), signal);
  }
  return { ask, warnings, events, clock, heart, home };
}
