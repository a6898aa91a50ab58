import { useEffect, useState } from 'preact/hooks';
import type { Input, OperationName, Output } from '../src/protocol/catalog.ts';
import { type Failure, failureOf } from '../src/protocol/errors.ts';
import { call, send } from './api.ts';
import { Cell } from './cell.ts';

/** A burst of events makes one refresh. What has no event, such as spending, is read at the slower pace. */
const [BURST_MS, POLL_MS, RECONNECT_MS] = [400, 5000, 2000];
const [SLOW_MS, LONGEST_REST_MS] = [300, 30_000];

const changes = new Cell(0);
export const isConnected = new Cell(true);

export function refresh(): void {
  changes.set(changes.value + 1);
}

/** Refreshes the page at each event, until it is told to stop. A hidden tab lets go, as a browser has few connections. */
export function followEvents(): () => void {
  let stream: AbortController | undefined;
  let burst: number | undefined;

  async function listen({ signal }: AbortController): Promise<void> {
    while (!signal.aborted) {
      try {
        const reader = (await send('v1/events', { signal })).body
          ?.pipeThrough(new TextDecoderStream())
          .getReader();
        isConnected.set(true);
        refresh();
        for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
          if (burst !== undefined || !chunk.value.includes('data:')) continue;
          burst = setTimeout(() => {
            burst = undefined;
            refresh();
          }, BURST_MS);
        }
      } catch {
        // The next round tries again.
      }
      if (!signal.aborted) isConnected.set(false);
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }

  function adapt(): void {
    stream?.abort();
    stream = new AbortController();
    if (!document.hidden) void listen(stream);
  }

  const poll = setInterval(() => document.hidden || refresh(), POLL_MS);
  document.addEventListener('visibilitychange', adapt);
  adapt();
  return () => {
    clearInterval(poll);
    document.removeEventListener('visibilitychange', adapt);
    stream?.abort();
  };
}

/** After a failure, `data` is the last that was read. */
export type Query<Data> = { data?: Data; error?: Failure };

/** Calls an operation, and again whenever something may have changed, one call at a time. */
export function useQuery<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  isLive = true,
): Query<Output<Name>> {
  const key = JSON.stringify([name, input]);
  const [state, setState] = useState<Query<Output<Name>> & { key?: string }>({});
  useEffect(() => {
    let [isBusy, isOwed, isOver] = [false, false, false];
    async function read(): Promise<void> {
      isOwed = isBusy;
      if (isBusy || isOver) return;
      isBusy = true;
      const startedAt = performance.now();
      const result = await call(name, JSON.parse(key)[1]).then(
        (data) => ({ data }),
        (error) => ({ error: failureOf(error) }),
      );
      if (isOver) return;
      setState((last) => ({ key, data: last.key === key ? last.data : undefined, ...result }));
      // The server has chats and runs to see to, so what takes it long is asked less often.
      const tookMs = performance.now() - startedAt;
      if (tookMs > SLOW_MS)
        await new Promise((resolve) => setTimeout(resolve, Math.min(10 * tookMs, LONGEST_REST_MS)));
      isBusy = false;
      if (isOwed) void read();
    }
    void read();
    const stop = isLive ? changes.watch(read) : undefined;
    return () => {
      isOver = true;
      stop?.();
    };
  }, [name, key, isLive]);
  return state.key === key ? state : {};
}
