import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Json } from '../../protocol/json.ts';
import type { Config } from '../config-schema.ts';
import type { Secrets } from '../secrets.ts';

const TIMEOUT_MS = 10_000;

/** `[datadog]`, with its keys revealed. */
export interface Datadog {
  apiUrl: string;
  logsUrl: string;
  apiKey: string;
  appKey?: string;
}

/** It may take the same request later. */
export class Unavailable extends AutonomicError {}

/** Metrics and logs need only the API key. */
export function datadogOf(
  settings: Config['datadog'],
  secrets: Secrets,
  purpose: 'intake' | 'manage',
): Datadog {
  const {
    site,
    api_key,
    app_key,
    api_url = `https://api.${site}`,
    logs_url = `https://http-intake.logs.${site}`,
  } = settings;
  if (!api_key || (purpose === 'manage' && !app_key)) {
    throw new AutonomicError(
      'invalid_config',
      `[datadog] in config.toml has no ${api_key ? 'app_key' : 'api_key'}`,
      {
        hint: 'Add api_key = "env:DD_API_KEY" and app_key = "env:DD_APP_KEY". See docs/observability.md.',
      },
    );
  }
  return {
    apiUrl: api_url,
    logsUrl: logs_url,
    apiKey: secrets.reveal(api_key),
    appKey: purpose === 'manage' && app_key ? secrets.reveal(app_key) : undefined,
  };
}

export async function request<Answer = Json>(
  { apiUrl, apiKey, appKey }: Datadog,
  method: string,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<Answer> {
  const url = new URL(apiUrl.replace(/\/$/, '') + path);
  const failure = (cause: string, status = 503): AutonomicError =>
    new ([408, 429, 500, 503].includes(status) ? Unavailable : AutonomicError)(
      'datadog_failed',
      `${method} ${url.origin}${url.pathname}: ${cause}`,
    );
  const response = await fetch(url, {
    method,
    headers: {
      'Content-Type': 'application/json',
      'DD-API-KEY': apiKey,
      ...(appKey && { 'DD-APPLICATION-KEY': appKey }),
    },
    body: JSON.stringify(body),
    redirect: 'error',
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  }).catch((error) => Promise.reject(failure(messageOf(error.cause ?? error))));
  if (!response.ok)
    throw failure(`${response.status} ${(await response.text()).slice(0, 300)}`, response.status);
  return (await response
    .json()
    .catch(() => Promise.reject(failure('its answer is not JSON', response.status)))) as Answer;
}
