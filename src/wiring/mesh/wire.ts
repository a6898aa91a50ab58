import { headers, type Msg, type MsgHdrs } from '@nats-io/transport-node';
import type { Failure, Problem } from '../../protocol/errors.ts';
import type { Caller } from '../../protocol/operation.ts';

// A call between processes. NATS may drop any message, so the caller drives the call by requests that are all safe
// to repeat, and the organ keeps the answer until it has been collected. So a call outlives a restart of the
// server. Calls use core NATS, never JetStream: they carry secrets, which must not reach the disk.
//
// A request that got no reply may still be on its way, as when a partition heals. So the organ is then not told to
// forget the call, and by the time that it does so by itself, it no longer answers to the `instance` in that request.

export interface Asking {
  /** `send` a part of the question, `fetch` a part of the answer, `abort` the work, `forget` the call, or only `ping`. */
  act: 'send' | 'fetch' | 'abort' | 'forget' | 'ping';
  call: string;
  /** A name that the organ's process gave for itself. No other takes up the call, and nor does that one for long. */
  instance: string;
  part?: number;
  parts?: number;
  /** See `CallContext.leaseEnd`. */
  leaseEnd?: number;
}

export interface Telling {
  /**
   * `stranger`: it has no such call, and begins none under that name. `draining`: it takes no new call. `next`: send
   * the next part. `working`: ask again.
   */
  state: 'stranger' | 'draining' | 'next' | 'working' | 'answer';
  instance: string;
  parts?: number;
}

/** `secrets` names the variables whose values the caller keeps out of what it stores. */
export type Question = { input: unknown; caller: Caller; id: string; secrets: string[] };
export type Answer = {
  output?: unknown;
  error?: Failure & { problems?: Problem[]; retryAfterMs?: number; renewsAt?: number };
};

/** How long an organ holds a request while it works. */
export const HOLD_MS = 1000;
/** A call that nobody has asked about for this long is aborted and forgotten. */
export const ABANDONED_MS = 60_000;

const HEADER = 'Autonomic-Call';

export function headerOf(fields: Asking | Telling): { headers: MsgHdrs } {
  const header = headers();
  header.set(HEADER, JSON.stringify(fields));
  return { headers: header };
}

export function fieldsOf<Fields extends Asking | Telling>(message: Msg): Fields | undefined {
  const text = message.headers?.get(HEADER);
  return text ? JSON.parse(text) : undefined;
}

export const encode = (value: Question | Answer | Failure): Buffer => Buffer.from(JSON.stringify(value));
export const decode = <Value>(parts: readonly Uint8Array[]): Value =>
  JSON.parse(Buffer.concat(parts).toString());
