import { datadogOf, request } from '../../platform/datadog/api.ts';
import type { Host } from '../../platform/host.ts';
import { otlpEndpoint, otlpOf } from '../../platform/telemetry/destinations.ts';
import { messageOf } from '../../protocol/errors.ts';

const TIMEOUT_MS = 5000;

async function tryOtlp(host: Host): Promise<string> {
  const otlp = otlpOf(host.config(), host.secrets);
  const url = `${otlp?.endpoint}/v1/${otlp?.signals[0] ?? 'traces'}`;
  // An empty body is a valid export of nothing.
  const headers = { ...otlp?.headers, 'Content-Type': 'application/x-protobuf' };
  const answer = await fetch(url, {
    method: 'POST',
    headers,
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error) => {
    throw new Error(`${url}: ${messageOf(error.cause ?? error)}`);
  });
  if (!answer.ok) throw new Error(`${url} answered ${answer.status}`);
  return `${url} takes exports`;
}

async function tryDatadog(host: Host): Promise<string> {
  await request(datadogOf(host.config().datadog, host.secrets, 'intake'), 'GET', '/api/v1/validate');
  return 'the API key is valid';
}

/** A trial for each exporter that is set, by the table that sets it. Each says what it found, or rejects. */
export function exporterTrials(host: Host): [name: string, trial: () => Promise<string>][] {
  const config = host.config();
  const trials: ReturnType<typeof exporterTrials> = [];
  if (otlpEndpoint(config)) trials.push(['telemetry', () => tryOtlp(host)]);
  if (config.datadog.api_key) trials.push(['datadog', () => tryDatadog(host)]);
  return trials;
}
