import dns from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import {
  type AddressInfo,
  BlockList,
  connect,
  createServer as createListener,
  type Server,
  type Socket,
} from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { messageOf } from '../protocol/errors.ts';
import { type Destination, isListed, withoutBrackets } from '../protocol/hosts.ts';
import type { Refusal } from '../protocol/muscle.ts';

const MAX_CONNECTIONS = 256;
const MAX_REFUSALS = 10;

/** This machine, and the link-local range where clouds hand out credentials. */
const LOCAL = new BlockList();
for (const range of ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '::/127', 'fe80::/10', 'fd00:ec2::/32']) {
  const [address = '', bits] = range.split('/');
  LOCAL.addSubnet(address, Number(bits), address.includes(':') ? 'ipv6' : 'ipv4');
}

class Refused extends Error {}

function destinationOf({ hostname, port, protocol }: URL): Destination {
  return { host: hostname.replace(/\.$/, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

const keyOf = (url: URL): string => Object.values(destinationOf(url)).join(':');

function answerTo(error: unknown): { status: number; text: string } {
  return { status: error instanceof Refused ? 403 : 502, text: `autonomic: ${messageOf(error)}\n` };
}

/** Connects to a destination that is not where its name says, and gives nothing for any other. */
export type Detour = (destination: Destination) => Socket | undefined;

/** An HTTP proxy for one command or page, which is its only way out, and leads only to the listed hosts. */
export class HostProxy {
  readonly #list: string[];
  readonly #detour: Detour | undefined;
  readonly #faults = new Map<string, unknown>();
  readonly #refused = new Map<string, string>();
  readonly #closing = new AbortController();
  readonly #sockets = new Set<Duplex>();
  readonly #http = createServer({ requestTimeout: 0 });

  constructor(list: string[], detour?: Detour) {
    this.#list = list;
    this.#detour = detour;
    this.#http.on('request', (incoming, response) => void this.#forward(incoming, response));
    this.#http.on('connect', (incoming, client, head) => void this.#tunnel(incoming, client, head));
  }

  serve(listener: Server): void {
    listener.maxConnections = MAX_CONNECTIONS;
    listener.on('connection', (client) => {
      // A client may finish sending long before it has finished listening.
      client.allowHalfOpen = true;
      this.#http.emit('connection', this.#own(client));
    });
    // A connection that cannot be accepted fails for the command, and is no reason for us to crash.
    listener.on('error', () => {});
    if (this.#closing.signal.aborted) listener.close();
    else this.#closing.signal.addEventListener('abort', () => listener.close());
  }

  /** Serves on a free port of this machine's loopback, and gives that port. */
  async listen(): Promise<number> {
    const listener = createListener().listen(0, '127.0.0.1');
    await once(listener, 'listening');
    this.serve(listener);
    return (listener.address() as AddressInfo).port;
  }

  close(): void {
    this.#closing.abort();
    for (const socket of this.#sockets) socket.destroy();
  }

  refusals(): Refusal[] {
    return [...this.#refused].map(([host, message]) => ({
      message,
      setting: 'network',
      hint: `To allow it, add "${host}" to network.`,
    }));
  }

  /** Why the last connection to this URL's host failed, if it did. */
  faultAt(url: URL): { message: string; isRefusal: boolean } | undefined {
    const fault = this.#faults.get(keyOf(url));
    if (!fault) return undefined;
    const [first = fault] = fault instanceof AggregateError ? fault.errors : [];
    return { message: messageOf(first), isRefusal: fault instanceof Refused };
  }

  #own(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket.on('close', () => this.#sockets.delete(socket)).on('error', () => {});
  }

  #refuse(entry: string, message: string): Refused {
    if (this.#refused.size < MAX_REFUSALS) this.#refused.set(entry, message);
    return new Refused(message);
  }

  /** A name is looked up only once it is allowed, since a look-up is itself a message to whoever owns the name. */
  async #resolve({ host, port }: Destination): Promise<{ address: string; family: number }[]> {
    if (!isListed(this.#list, { host, port }))
      throw this.#refuse(`${host}:${port}`, `${host}:${port} is not among the allowed hosts`);
    const addresses = await dns.lookup(withoutBrackets(host), { all: true });
    // Whoever owns a listed name could point it at this machine.
    const unlisted = addresses
      .filter(({ address, family }) => LOCAL.check(address, family === 6 ? 'ipv6' : 'ipv4'))
      .map(({ address, family }) => (family === 6 ? `[${address}]` : address))
      .find((address) => host !== 'localhost' && !isListed(this.#list, { host: address, port }));
    if (!unlisted) return addresses;
    throw this.#refuse(`${unlisted}:${port}`, `${host} leads to the local address ${unlisted}`);
  }

  async #connect(url: URL, client: Duplex): Promise<Socket> {
    try {
      const destination = destinationOf(url);
      const upstream = this.#detour?.(destination) ?? (await this.#dial(destination, client));
      await once(this.#own(upstream), 'connect');
      this.#faults.delete(keyOf(url));
      return upstream;
    } catch (error) {
      if (this.#faults.size < MAX_CONNECTIONS) this.#faults.set(keyOf(url), error);
      throw error;
    }
  }

  async #dial({ host, port }: Destination, client: Duplex): Promise<Socket> {
    const addresses = await this.#resolve({ host, port });
    if (client.destroyed || this.#sockets.size > 2 * MAX_CONNECTIONS) throw new Error('Too many connections');
    return connect({
      host: withoutBrackets(host),
      port,
      allowHalfOpen: true,
      // The addresses that were checked, not those of a second look-up.
      autoSelectFamily: true,
      lookup: (_name, _options, done) => done(null, addresses),
    });
  }

  async #tunnel({ url }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    try {
      const upstream = await this.#connect(new URL(`http://${url}`), client);
      client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
      upstream.write(head);
      pipeline(client, upstream, client, () => {});
    } catch (error) {
      const { status, text } = answerTo(error);
      client.end(`HTTP/1.1 ${status} Not Connected\r\nConnection: close\r\n\r\n${text}`);
      client.resume();
    }
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const url = new URL(incoming.url ?? '');
      if (url.protocol !== 'http:') throw new Error(`Use CONNECT for ${url.protocol}`);
      const upstream = await this.#connect(url, incoming.socket);
      response.on('close', () => upstream.destroy());
      const { 'proxy-authorization': _, 'proxy-connection': __, ...headers } = incoming.headers;
      const outgoing = request({
        createConnection: () => upstream,
        method: incoming.method,
        path: url.pathname + url.search,
        // Another name here could reach another site on the same server.
        headers: { ...headers, host: url.host },
      });
      incoming.pipe(outgoing).on('error', () => {});
      const [reply] = (await once(outgoing, 'response')) as [IncomingMessage];
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.rawHeaders), () => {});
    } catch (error) {
      const { status, text } = answerTo(error);
      response.writeHead(status).end(text);
    }
  }
}
