import { mapValues } from '../../protocol/json.ts';
import type { Config } from '../config-schema.ts';
import { datadogOf } from '../datadog/api.ts';
import type { Secrets } from '../secrets.ts';
import type { Destinations, Otlp } from './notes.ts';

export function otlpEndpoint({ telemetry }: Config): string | undefined {
  const { OTEL_SDK_DISABLED, OTEL_EXPORTER_OTLP_ENDPOINT } = process.env;
  return OTEL_SDK_DISABLED === 'true'
    ? undefined
    : telemetry.otlp_endpoint || OTEL_EXPORTER_OTLP_ENDPOINT || undefined;
}

export function otlpOf(config: Config, secrets: Secrets): Otlp | undefined {
  const { otlp_headers, otlp_signals } = config.telemetry;
  const endpoint = otlpEndpoint(config)?.replace(/\/+$/, '');
  return endpoint
    ? {
        endpoint,
        headers: mapValues(otlp_headers, (value) => secrets.revealWithin(value)),
        signals: otlp_signals,
      }
    : undefined;
}

/** One whose secret is missing is left out, and `onFault` is told. */
export function destinationsOf(
  config: Config,
  secrets: Secrets,
  onFault: (error: unknown) => void,
): Destinations {
  function tried<Value>(find: () => Value): Value | undefined {
    try {
      return find();
    } catch (error) {
      return void onFault(error);
    }
  }
  return {
    otlp: tried(() => otlpOf(config, secrets)),
    datadog: config.datadog.api_key ? tried(() => datadogOf(config.datadog, secrets, 'intake')) : undefined,
  };
}
