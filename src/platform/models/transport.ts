import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

/**
 * Waits for as long as the signal allows, and follows no redirect. `fetch` would give up after five
 * minutes, which a local model can need, and would take an `x-api-key` header along to another host.
 */
export async function post(
  url: URL,
  { headers, body, signal }: RequestInit,
  onSent: () => void,
): Promise<HttpResponse> {
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  const options = {
    method: 'POST',
    headers: Object.fromEntries(new Headers(headers)),
    signal: signal ?? undefined,
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, options, resolve).on('error', reject).on('finish', onSent).end(body);
  });
  return { status: response.statusCode ?? 0, headers: response.headers, body: await text(response) };
}
