import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

/** A request body, as loosely typed as JSON is. */
export type Body = ReturnType<typeof JSON.parse>;

/** Counts that do not overlap. Each dialect adds them up in its provider's way. */
export interface Tokens {
  uncached: number;
  cacheRead: number;
  cacheWrite: number;
  visible: number;
  thinking: number;
}

export interface Answer {
  text?: string;
  /** An `input` that is a string is sent as it stands, so it can be broken JSON. */
  toolCalls?: { name: string; input: unknown }[];
  cutOff?: boolean;
  refused?: boolean;
  /** The model thinks first and signs its thinking. The fake then insists on getting the signature back. */
  thinks?: boolean;
  tokens?: Partial<Tokens>;
  /** What becomes of a stream after its first piece of text. */
  midway?: 'stalls' | 'breaks' | 'ends' | 'fails';
}

export type Turn =
  | Answer
  | { status: number; headers?: Record<string, string>; message?: string }
  | { raw: string; status?: number }
  | { hangUp: true }
  | { hang: true };

export type Script = Turn[] | ((body: Body, index: number) => Turn | Promise<Turn>);

export interface Completion extends Pick<Answer, 'cutOff' | 'refused'> {
  text: string;
  calls: { id: string; name: string; input: unknown; arguments: string }[];
  signature: string | undefined;
  tokens: Tokens;
}

/** One provider's side of the conversation. */
export interface Dialect {
  provider: string;
  model: string;
  basePath: string;
  path: string;
  keyOf(headers: IncomingHttpHeaders): unknown;
  /** Calls `demand` for each rule of the provider's. `signed` maps a call's id to its turn's signature. */
  check(body: Body, context: { headers: IncomingHttpHeaders; signed: Map<string, string> }): void;
  answer(completion: Completion, request: Body): object;
  /** The same answer as the data of server-sent events. One with a `type` is named for it. */
  stream?(whole: Body, request: Body): (Body | string)[];
  error(status: number, message: string): object;
}

export interface FakeModel {
  /** The `base_url`. */
  url: string;
  /** The body of every request so far. */
  requests: Body[];
  /** A `[models.default]` entry, priced at 1 and 2 USD a million. Keys that are appended belong to it. */
  config: string;
  close(): Promise<void>;
}

class Rejection extends Error {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

export function demand(holds: unknown, message: string, status = 400): asserts holds {
  if (!holds) throw new Rejection(message, status);
}

export function bearer({ authorization }: IncomingHttpHeaders): string | undefined {
  return authorization?.match(/^Bearer (.+)$/)?.[1];
}

export function isRecord(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function* subschemas(schema: Body): Generator<Body> {
  if (!isRecord(schema)) return;
  yield schema;
  for (const child of [...Object.values(schema.properties ?? {}), schema.items]) yield* subschemas(child);
}

function complete(answer: Answer, index: number): Completion {
  return {
    ...answer,
    text: answer.text ?? '',
    calls: (answer.toolCalls ?? []).map(({ name, input }, place) => ({
      id: `call_${index}_${place}`,
      name,
      input,
      arguments: typeof input === 'string' ? input : JSON.stringify(input),
    })),
    signature: answer.thinks ? `signature-${index}` : undefined,
    tokens: { uncached: 100, cacheRead: 0, cacheWrite: 0, visible: 20, thinking: 0, ...answer.tokens },
  };
}

function send(response: ServerResponse, status: number, body: object, headers = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

/** A text in two pieces, as a stream would bring it. */
export function halves(text: string): string[] {
  return [text.slice(0, text.length / 2), text.slice(text.length / 2)].filter(Boolean);
}

function sendStream(
  response: ServerResponse,
  dialect: Dialect,
  events: Body[],
  { midway, text }: Answer,
): void {
  const frame = (data: Body): string =>
    `${data.type ? `event: ${data.type}\n` : ''}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`;
  const frames = events.map(frame);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (!midway) return void response.end(frames.join(''));
  const first = frames.findIndex((each) => each.includes(JSON.stringify(halves(text ?? '')[0])));
  response.write(frames.slice(0, first + 1).join(''), () => {
    if (midway === 'breaks') response.destroy();
    if (midway === 'ends') response.end();
    if (midway === 'fails') response.end(frame(dialect.error(529, 'Overloaded')));
  });
}

/** With no `key`, the server is open, as a local one is, and a request that brings a key is a mistake. */
export async function serve(dialect: Dialect, script: Script, key?: string): Promise<FakeModel> {
  const requests: Body[] = [];
  const signed = new Map<string, string>();

  async function play(body: Body, index: number, response: ServerResponse): Promise<void> {
    const turn = Array.isArray(script) ? script[index] : await script(body, index);
    demand(turn, `The script has no turn ${index}`);
    if ('hang' in turn) return;
    if ('hangUp' in turn) {
      const whole = JSON.stringify(dialect.answer(complete({ text: 'Half of this is lost' }, index), body));
      response.writeHead(200, { 'content-type': 'application/json', 'content-length': whole.length });
      response.write(whole.slice(0, whole.length / 2), () => response.destroy());
    } else if ('raw' in turn) {
      response.writeHead(turn.status ?? 200).end(turn.raw);
    } else if ('status' in turn) {
      send(
        response,
        turn.status,
        dialect.error(turn.status, turn.message ?? 'Scripted failure'),
        turn.headers,
      );
    } else {
      const completion = complete(turn, index);
      if (completion.signature && completion.calls[0])
        signed.set(completion.calls[0].id, completion.signature);
      const whole = dialect.answer(completion, body);
      if (!body.stream) return send(response, 200, whole);
      demand(dialect.stream, 'This fake cannot stream');
      sendStream(response, dialect, dialect.stream(whole, body), turn);
    }
  }

  const server = createServer(async (request, response) => {
    try {
      const { method, url, headers } = request;
      demand(method === 'POST' && url === dialect.basePath + dialect.path, `No route ${method} ${url}`, 404);
      const body = await json(request);
      const index = requests.push(body) - 1;
      demand(dialect.keyOf(headers) === key, `Incorrect API key: ${dialect.keyOf(headers)}`, 401);
      demand(headers['content-type'] === 'application/json', 'The body must be JSON', 415);
      dialect.check(body, { headers, signed });
      await play(body, index, response);
    } catch (error) {
      // Any other error is a fault in a script, and a status that is not retried shows it soonest.
      const status = error instanceof Rejection ? error.status : 400;
      send(response, status, dialect.error(status, (error as Error).message));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${dialect.basePath}`;
  const config = `[models.default]
provider = "${dialect.provider}"
base_url = "${url}"
model = "${dialect.model}"
usd_per_million_input = 1
usd_per_million_output = 2
`;
  return {
    url,
    requests,
    config,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
