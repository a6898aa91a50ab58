import { once } from 'node:events';
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { KeptProcess } from '../../../platform/kept-process.ts';

export const MAX_MESSAGE_BYTES = 32 << 20;

/** The SDK's own transport ends only the process that it started, which is often just `npx`. */
export class ServerProcess extends KeptProcess implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;

  constructor(command: readonly string[], cwd: string, env: Record<string, string>) {
    super(command, cwd, env);
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
    this.child.stdout?.on('data', (chunk) => this.#read(buffer, chunk));
  }

  /** With `stderr`, this is how the SDK knows a transport for stdio. */
  get pid(): number | undefined {
    return this.child.pid;
  }

  async start(): Promise<void> {
    if (this.pid === undefined) await once(this.child, 'spawn');
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.child.stdin?.write(serializeMessage(message));
  }

  #read(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch {
      return this.fail(`sent a message of more than ${MAX_MESSAGE_BYTES >> 20} MiB`);
    }
    for (let isMore = true; isMore; ) {
      try {
        const message = buffer.readMessage();
        if (message) this.onmessage?.(message);
        else isMore = false;
      } catch {
        // A line of JSON that is no message: the server logs to the wrong stream, and works otherwise.
      }
    }
  }
}
