import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { type Clock, within } from '../clock.ts';
import { manifest, packageFile } from '../files.ts';
import type { Secrets } from '../secrets.ts';
import type { Batch, Destinations, Notes } from './notes.ts';

const FLUSH_MS = 5000;
const IDLE_MS = 60_000;
/** Past these, notes are dropped, so that no exporter can fill our memory. */
const [BATCH_NOTES, UNSENT_BYTES] = [2000, 16 << 20];
const HAND_OVER_MS = 1000;

/** As much of a host as telemetry needs. */
export interface Origin {
  home: string;
  clock: Clock;
  secrets: Secrets;
}

const noNotes = (): Notes => ({ spans: [], measures: [], lines: [] });

/**
 * Hands notes to a process of their own, exporter.ts. So an endpoint that is slow or down holds up no work, and no
 * exit: that process finishes after we have gone. It is there only while there is something to send.
 */
export class Sender {
  readonly #host: Origin;
  readonly #destinations: Destinations;
  #notes = noNotes();
  #count = 0;
  #pipe: Socket | undefined;
  #timer: NodeJS.Timeout | undefined;
  readonly #flushAtExit = (): void => void this.close();

  constructor(host: Origin, destinations: Destinations) {
    this.#host = host;
    this.#destinations = destinations;
    process.on('beforeExit', this.#flushAtExit);
  }

  add<Kind extends keyof Notes>(kind: Kind, note: Notes[Kind][number]): void {
    (this.#notes[kind] as unknown[]).push(note);
    if (++this.#count >= BATCH_NOTES) this.#flush();
    else if (this.#count === 1) this.#after(FLUSH_MS, () => this.#flush());
  }

  #after(ms: number, work: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(work, ms).unref();
  }

  #launch(): Socket {
    const child = spawn(process.execPath, [packageFile('dist', 'exporter.js')], {
      cwd: '/',
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const pipe = child.stdin as Socket;
    const lost = (): void => {
      if (this.#pipe === pipe) this.#pipe = undefined;
    };
    child.on('error', lost).on('exit', lost).unref();
    return pipe.on('error', lost).unref();
  }

  #flush(): void {
    const { home, secrets } = this.#host;
    const [notes, count] = [this.#notes, this.#count];
    [this.#notes, this.#count] = [noNotes(), 0];
    if (count === 0) return;
    this.#pipe ??= this.#launch();
    const batch: Batch = {
      ...secrets.redact(notes),
      ...this.#destinations,
      home,
      version: manifest().version,
    };
    if (this.#pipe.writableLength < UNSENT_BYTES) this.#pipe.write(`${JSON.stringify(batch)}\n`);
    this.#after(IDLE_MS, () => void this.#hangUp());
  }

  #hangUp(): Promise<void> {
    const pipe = this.#pipe;
    this.#pipe = undefined;
    return new Promise((resolve) => (pipe ? pipe.end(resolve) : resolve()));
  }

  async close(): Promise<void> {
    process.off('beforeExit', this.#flushAtExit);
    this.#flush();
    clearTimeout(this.#timer);
    await within(this.#host.clock, HAND_OVER_MS, this.#hangUp());
  }
}
