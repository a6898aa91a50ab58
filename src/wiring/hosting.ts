import { systemClock, within } from '../platform/clock.ts';
import { followConfig, loadConfig } from '../platform/config.ts';
import { findHome } from '../platform/home.ts';
import type { Host, Organ } from '../platform/host.ts';
import { Secrets } from '../platform/secrets.ts';
import { Telemetry } from '../platform/telemetry/telemetry.ts';
import { type Call, type OrganName, operations, organOf } from '../protocol/catalog.ts';
import { AutonomicError } from '../protocol/errors.ts';
import type { Functions } from '../protocol/functions.ts';
import type { Governor } from '../protocol/governor.ts';
import type { JsonObject } from '../protocol/json.ts';
import { type CallContext, isOpenTo } from '../protocol/operation.ts';
import { suggest } from '../protocol/suggest.ts';
import { check, describeFaults } from '../protocol/validation.ts';
import { traceCall } from './tracing.ts';

/** What a surface needs of a wiring. */
export interface Wiring {
  call: Call;
  close(): Promise<void>;
}

/** The wiring of a process that stays. */
export interface Resident extends Wiring {
  readonly host: Host;
  /** Resolves once its organs serve. `fail` is told if one of them can no longer. */
  start(fail: (cause: unknown) => void): Promise<void>;
  /** Rejects with the cause. */
  health(): Promise<void>;
  /** Lets the work under way finish, for at most `drain_timeout_secs`, and then closes. */
  stop(): Promise<void>;
}

export interface Options {
  home?: string;
  /** Keys that take the place of those in config.toml. */
  overrides?: JsonObject;
  functions?: Functions;
  warn(message: string): void;
}

/** Where a process stands among the organs. */
export interface Place {
  mode: Host['mode'];
  /** Those that it starts. Any other is loaded when it is first called. */
  starts: readonly OrganName[];
  /** Makes the call if it belongs to another process. */
  forward?(name: string, input: unknown, context: CallContext): Promise<unknown> | undefined;
  bus?: Host['bus'];
  caughtUp?: Host['caughtUp'];
  taken?: Host['taken'];
  ping?: Host['ping'];
  onOutbox?(): void;
  /** The stages of an end, in order. Only `stop` has the first. */
  onStop?(): void;
  onClose?(): void;
  beforeDispose?(): Promise<void>;
  afterDispose?(): Promise<void>;
}

type AnyOrgan = Omit<Organ<never>, 'handlers'> & { handlers: object };
export type Hosted = Resident & { organ(name: OrganName): Promise<AnyOrgan> };
type Handler = (input: unknown, context: CallContext) => unknown;

async function load(name: OrganName, host: Host): Promise<AnyOrgan> {
  return (await import(`../organs/${name}/operations.ts`)).createOrgan(host);
}

function once<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}

/** What is tried again and again would otherwise fill the log. */
function sparingly(warn: Options['warn']): Options['warn'] {
  const recent = new Set<string>();
  return (message) => {
    if (recent.has(message)) return;
    recent.add(message);
    setTimeout(() => recent.delete(message), 60_000).unref();
    warn(message);
  };
}

/** Holds a call to its operation's schema and its caller's ceiling. Returns the checked input. */
function admit(name: string, input: unknown, { caller }: CallContext): unknown {
  const operation = operations.get(name);
  if (!operation) {
    throw new AutonomicError('not_found', `There is no operation "${name}"`, {
      hint: suggest(name, [...operations.keys()]),
    });
  }
  if (!isOpenTo(caller, operation)) {
    throw new AutonomicError('forbidden', `Only the operator may call ${name}`);
  }
  const { value, faults } = check(operation.input, input);
  if (faults) throw new AutonomicError('invalid_input', describeFaults(faults));
  return value;
}

/** Hosts organs in this process. Both wirings are made of this. */
export function hostOrgans(options: Options, place: Place): Hosted {
  const organs = new Map<OrganName, Promise<AnyOrgan>>();
  const calls = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  function organ(name: OrganName): Promise<AnyOrgan> {
    const loading = organs.get(name) ?? load(name, host);
    organs.set(name, loading);
    return loading;
  }

  async function loaded(): Promise<AnyOrgan[]> {
    return (await Promise.allSettled(organs.values())).flatMap((each) =>
      each.status === 'fulfilled' ? [each.value] : [],
    );
  }

  async function checkHealth(name: OrganName): Promise<'serving'> {
    await (await organ(name)).health?.();
    return 'serving';
  }

  async function dispatch(name: string, input: unknown, context: CallContext): Promise<unknown> {
    if (closing) throw new AutonomicError('closed', `Cannot call ${name} after close()`);
    const request = admit(name, input, context);
    const { telemetry } = host;
    const span = place.bus && telemetry.isOn ? telemetry.here() : undefined;
    const forwarded = place.forward?.(
      name,
      input,
      span ? { ...context, caller: { ...context.caller, span } } : context,
    );
    if (forwarded) return forwarded;
    return traceCall(telemetry, name, context.caller, async () => {
      const handlers = (await organ(organOf(name))).handlers as Record<string, Handler>;
      return handlers[name]?.(request, context);
    });
  }

  function call(name: string, input: unknown, context: CallContext): Promise<unknown> {
    const result = dispatch(name, input, context).finally(() => calls.delete(result));
    calls.add(result);
    return result;
  }

  async function release(): Promise<void> {
    place.onClose?.();
    const all = await loaded();
    await Promise.all(all.map((each) => each.close?.()));
    await Promise.allSettled(calls);
    await place.beforeDispose?.();
    await Promise.all(all.map((each) => each.dispose?.()));
    await Promise.all([place.afterDispose?.(), host.telemetry.close()]);
  }
  const close = (): Promise<void> => (closing ??= release());

  function say(message: string): void {
    options.warn(message);
    // In a mesh a warning goes to the organ's log, which is exported.
    if (place.mode !== 'mesh') host.telemetry.log(undefined, 'warning', message);
  }
  const warn = place.mode === 'command' ? say : sparingly(say);
  const host: Host = {
    home: findHome(options.home),
    mode: place.mode,
    clock: systemClock,
    secrets: new Secrets(process.env),
    functions: options.functions ?? new Map(),
    config: once(() => loadConfig(host.home, host.secrets, options.overrides)),
    latestConfig: followConfig(() => host, options.overrides),
    governor: async () => (await organ('heart')).governor as Governor,
    models: once(async () => (await import('../platform/models/gateway.ts')).createGateway(host)),
    call: call as Call,
    telemetry: new Telemetry(() => host),
    bus: place.bus,
    caughtUp: place.caughtUp,
    taken: place.taken,
    ping: place.ping ?? checkHealth,
    flagOutbox: () => place.onOutbox?.(),
    warn: (message) => warn(host.secrets.redact(message)),
  };

  return {
    host,
    organ,
    call: host.call,
    async start(fail) {
      host.config();
      for (const name of place.starts) await (await organ(name)).start?.(fail);
    },
    async health() {
      await Promise.all((await loaded()).map((each) => each.health?.()));
    },
    async stop() {
      place.onStop?.();
      const drained = Promise.allSettled((await loaded()).map((each) => each.drain?.()));
      await within(host.clock, host.config().body.drain_timeout_secs * 1000, drained);
      await close();
    },
    close,
  };
}
