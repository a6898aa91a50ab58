// The process that sends telemetry. It reads one batch from each line of stdin, and ends with it. See sender.ts.

import { createInterface } from 'node:readline';
import { messageOf } from '../../protocol/errors.ts';
import { systemClock } from '../clock.ts';
import { sendToDatadog } from '../datadog/intake.ts';
import { readLogs, writeLog } from '../log.ts';
import { Secrets } from '../secrets.ts';
import type { Batch } from './notes.ts';

/** For each destination. While it is down, what comes beyond these is dropped. */
const MOST_UNDER_WAY = 8;
const WARN_MS = 600_000;

const underWay = new Map<string, number>();

async function send({ home, otlp, datadog }: Batch, to: string, work: () => Promise<void>): Promise<void> {
  const count = (change: number): unknown => underWay.set(to, (underWay.get(to) ?? 0) + change);
  count(1);
  try {
    if ((underWay.get(to) ?? 0) > MOST_UNDER_WAY) throw new Error('it does not keep up');
    await work();
  } catch (error) {
    // The log is asked, since each command has an exporter of its own.
    const heading = `Telemetry for ${to} was dropped`;
    const { lines } = readLogs(home, ['body'], { limit: 20 });
    if (lines.some(({ at, message }) => message.startsWith(heading) && Date.now() - Date.parse(at) < WARN_MS))
      return;
    const secrets = new Secrets({});
    for (const value of [datadog?.apiKey ?? '', ...Object.values(otlp?.headers ?? {})])
      secrets.hide(value, 'key');
    writeLog({ home, secrets, clock: systemClock }, 'body', 'warning', `${heading}: ${messageOf(error)}`);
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
