import type { Context } from 'hono';
import type { Input, Output } from '../../protocol/catalog.ts';
import { failureOf } from '../../protocol/errors.ts';
import type { Env } from './guards.ts';

/** Proxies drop a connection that is silent for much longer. */
const KEEP_ALIVE_MS = 15_000;

type Page = Output<'nerves.tail'>;
type Tail = (input: Input<'nerves.tail'>) => Promise<Page>;

/** The cursor stands for the whole page, so it is the id of the last message only. */
function messagesOf({ events, cursor }: Page): string {
  const messages = events.map((event) => `data: ${JSON.stringify(event)}\n`);
  return `${messages.join('\n') || ': keep-alive\n'}id: ${cursor}\n\n`;
}

/** Answers with server-sent events until `ended`. A page is fetched only once the client has taken the last. */
export async function streamEvents(c: Context<Env>, tail: Tail, ended: AbortSignal): Promise<Response> {
  const event = c.req.query('event');
  const after = c.req.header('last-event-id') || undefined;
  // Before the answer begins, so that a bad filter or cursor still gets its status.
  let page = await tail({ event, after, limit: 0 });

  const send = (stream: ReadableStreamDefaultController, text: string): void =>
    stream.enqueue(Buffer.from(text));
  const body = new ReadableStream(
    {
      start: (stream) => send(stream, messagesOf(page)),
      async pull(stream) {
        try {
          ended.throwIfAborted();
          page = await tail({ event, after: page.cursor, wait_ms: KEEP_ALIVE_MS });
          send(stream, messagesOf(page));
        } catch (error) {
          if (!ended.aborted)
            send(stream, `event: failure\ndata: ${JSON.stringify({ error: failureOf(error) })}\n\n`);
          stream.close();
        }
      },
    },
    { highWaterMark: 0 },
  );
  return c.body(body, 200, { 'Content-Type': 'text/event-stream', 'X-Accel-Buffering': 'no' });
}
