// The process that sends telemetry. It reads one batch from each line of stdin, and ends with it. See sender.ts.

import { createInterface } from 'node:readline';
import { messageOf } from '../../protocol/errors.ts';
import { systemClock } from '../clock.ts';
import { sendToDatadog } from '../datadog/intake.ts';
import { writeLog } from '../log.ts';
import { Secrets } from '../secrets.ts';
import type { Batch } from './notes.ts';

/** For each destination. While it is down, what comes beyond these is dropped. */
const MOST_UNDER_WAY = 8;
const WARN_MS = 60_000;

const underWay = new Map<string, number>();
const warnedAt = new Map<string, number>();

async function send({ home, otlp, datadog }: Batch, to: string, work: () => Promise<void>): Promise<void> {
  const count = (change: number): unknown => underWay.set(to, (underWay.get(to) ?? 0) + change);
  count(1);
  try {
    if ((underWay.get(to) ?? 0) > MOST_UNDER_WAY) throw new Error('it does not keep up');
    await work();
  } catch (error) {
    if (Date.now() - (warnedAt.get(to) ?? 0) < WARN_MS) return;
    warnedAt.set(to, Date.now());
    const secrets = new Secrets({});
    for (const value of [datadog?.apiKey ?? '', ...Object.values(otlp?.headers ?? {})])
      secrets.hide(value, 'key');
    writeLog(
      { home, secrets, clock: systemClock },
      'body',
      'warning',
      `Telemetry for ${to} was dropped: ${messageOf(error)}`,
    );
  } finally {
    count(-1);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const batch: Batch = JSON.parse(line);
  const { otlp, datadog } = batch;
  if (datadog) void send(batch, 'Datadog', () => sendToDatadog(datadog, batch));
  if (otlp) void send(batch, 'OTLP', async () => (await import('./otlp.ts')).sendOverOtlp(otlp, batch));
}
