import type { Handler } from 'hono';
import * as z from 'zod';
import { manifest } from '../../platform/files.ts';
import { otlpEndpoint } from '../../platform/telemetry/destinations.ts';
import type { Resident } from '../../wiring/hosting.ts';

/** All but `ok` is what clients of the original controller read. */
export const health = z.object({
  ok: z.boolean(),
  status: z.enum(['ok', 'unavailable']),
  service: z.string(),
  version: z.string(),
  uptime_seconds: z.int(),
  telemetry: z.object({ sdk: z.string(), otlp_configured: z.boolean() }),
});

/** Anyone may ask, so the answer names no cause. */
export function answerHealth(resident: Resident): Handler {
  const { version } = manifest();
  return async (c) => {
    const ok = await resident.health().then(
      () => true,
      () => false,
    );
    const answer: z.output<typeof health> = {
      ok,
      status: ok ? 'ok' : 'unavailable',
      service: 'autonomic',
      version,
      uptime_seconds: Math.floor(process.uptime()),
      telemetry: {
        sdk: 'opentelemetry',
        otlp_configured: otlpEndpoint(resident.host.config()) !== undefined,
      },
    };
    return c.json(answer, ok ? 200 : 503);
  };
}
