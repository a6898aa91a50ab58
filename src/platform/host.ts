import type { NatsConnection } from '@nats-io/transport-node';
import type { Call, Handlers, OrganName } from '../protocol/catalog.ts';
import type { Envelope, EventPage } from '../protocol/events.ts';
import type { Functions } from '../protocol/functions.ts';
import type { Governor } from '../protocol/governor.ts';
import type { Gateway } from '../protocol/models.ts';
import type { Clock } from './clock.ts';
import type { Config } from './config-schema.ts';
import type { Secrets } from './secrets.ts';
import type { Telemetry } from './telemetry/telemetry.ts';

/** Everything an organ gets from the wiring that it runs in. */
export interface Host {
  readonly home: string;
  /** `command`: the process ends with its call. Otherwise it stays, with all organs (`serve`) or one (`mesh`). */
  readonly mode: 'command' | 'serve' | 'mesh';
  readonly clock: Clock;
  readonly secrets: Secrets;
  readonly functions: Functions;
  readonly telemetry: Telemetry;
  /** Throws if config.toml is faulty. It is read on first use, so that `doctor` can run and say so. */
  config(): Config;
  /** As `config`, but with later edits of the file. While it is faulty, the last sound one holds. */
  latestConfig(): Config;
  models(): Promise<Gateway>;
  governor(): Promise<Governor>;
  call: Call;
  /** In a mesh, for nerves: the open connection to NATS, or one attempt at a new one. */
  bus?(): Promise<NatsConnection>;
  /** Says that the organ's outbox has news, so that the relay need not wait for its next look. */
  flagOutbox(): void;
  /** In a mesh: resolves once the organ has taken the events that the bus holds now, or within a minute. */
  caughtUp?(): Promise<void>;
  /** In a mesh: the cursor up to which the organ's outbox has reached the bus and every organ that reads it. */
  taken?(): Promise<string | undefined>;
  /** Rejects if the organ takes no calls. It goes over the bus in a mesh, and is the organ's `health` otherwise. */
  ping(organ: OrganName): Promise<'serving' | 'draining'>;
  /** A process that stays gives the same warning at most once a minute. */
  warn(message: string): void;
}

export interface Organ<Name extends OrganName> {
  handlers: Handlers<Name>;
  /** Heart's alone. */
  governor?: Governor;
  /** Takes up what needs no call, such as timers, in a process that stays. `fail` ends that process. */
  start?(fail: (cause: unknown) => void): Promise<void>;
  /** Rejects, with the cause, if the organ cannot do its job. */
  health?(): Promise<void>;
  /** The organ's events past a cursor, or from the first. The mesh relays them to the bus. */
  outbox?(after: string | undefined, limit: number): Promise<EventPage>;
  /** Takes an event that another process put on the bus. It may come twice, and must have its effect once. */
  consume?(event: Envelope): Promise<void>;
  /** The names of the only events that `consume` wants. Any other is acknowledged unread. */
  heeds?: RegExp;
  /** Starts nothing new, and resolves once the work under way is done. `close` may cut that short. */
  drain?(): Promise<void>;
  /** Ends the work under way, so that every call returns soon. */
  close?(): Promise<void>;
  /** Lets go of files and connections, once every call has returned. */
  dispose?(): Promise<void>;
}
