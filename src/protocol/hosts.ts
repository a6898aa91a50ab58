import { HOST_PATTERN } from './muscle.ts';

/** A host is in lower case, and an IPv6 address in brackets, as in a URL. */
export interface Destination {
  host: string;
  port: number;
}

export const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

export function withoutBrackets(host: string): string {
  return host.replace(/[[\]]/g, '');
}

function parse(entry: string): { name: string; port?: number } {
  const [, name = '', port] = HOST_PATTERN.exec(entry.toLowerCase()) ?? [];
  return { name, port: port === undefined ? undefined : Number(port) };
}

/** An entry without a port covers every port, and `*.example.com` covers all below example.com, but not itself. */
export function isListed(list: string[], { host, port }: Destination): boolean {
  return list.map(parse).some(({ name, port: only = port }) => {
    const matches = name.startsWith('*.') ? host.endsWith(name.slice(1)) : host === name;
    return matches && port === only;
  });
}

/** The names that still mean the sandbox's own loopback. One that is listed means the host's. */
export function unlistedLoopback(list: string[]): string[] {
  const unlisted = LOOPBACK.filter((host) => !list.some((entry) => parse(entry).name === host));
  return unlisted.map(withoutBrackets);
}
