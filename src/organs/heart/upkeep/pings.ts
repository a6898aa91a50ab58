import { within } from '../../../platform/clock.ts';
import type { Host } from '../../../platform/host.ts';
import { type OrganRecord, readMeshRecord } from '../../../platform/mesh-record.ts';
import { asOrgan } from '../../../platform/operator.ts';
import { type Pulse, writePulses } from '../../../platform/pulse.ts';
import { ORGAN_NAMES, type OrganName } from '../../../protocol/catalog.ts';
import { messageOf } from '../../../protocol/errors.ts';
import type { Breakers } from '../../../protocol/governor.ts';

const LONGEST_PATIENCE_MS = 4000;
/** A round that ends this much too late was held up here, and its silences may be our own. */
const OVERSLEPT_MS = 500;
const MISSED = 'It missed a ping';

/** Body brings the bus up, and so takes no calls on it. */
const PINGED = ORGAN_NAMES.filter((organ) => organ !== 'body');

/** An organ that drains gives neither a latency nor a silence. */
type Echo = { organ: OrganName; latencyMs?: number; silence?: string };

export async function ping(host: Host, organ: OrganName, patienceMs = LONGEST_PATIENCE_MS): Promise<Echo> {
  const began = performance.now();
  try {
    const answer = await within(host.clock, patienceMs, host.ping(organ));
    if (!answer) return { organ, silence: 'no answer in time' };
    return answer === 'draining' ? { organ } : { organ, latencyMs: performance.now() - began };
  } catch (error) {
    return { organ, silence: messageOf(error) };
  }
}

/** Pings every organ, and tells body and the breakers what came of it. */
export class Pings {
  readonly #host: Host;
  readonly #breakers: Breakers;
  #pulses: Record<string, Pulse> = {};

  constructor(host: Host, breakers: Breakers) {
    this.#host = host;
    this.#breakers = breakers;
  }

  /** False, with nothing done, while the mesh starts or stops. */
  async round(everyMs: number): Promise<boolean> {
    const { clock, home, mode } = this.#host;
    const wards = mode === 'mesh' ? readMeshRecord(home)?.organs : undefined;
    if (Object.values(wards ?? {}).some(({ state }) => /^(starting|stopp)/.test(state))) return false;
    const patienceMs = Math.min(everyMs, LONGEST_PATIENCE_MS);
    const began = clock.now();
    const echoes = await Promise.all(PINGED.map((organ) => ping(this.#host, organ, patienceMs)));
    if (clock.now() - began > patienceMs + OVERSLEPT_MS) return true;

    // That heart hears itself does not show that the bus is open to others.
    const isBusUp = echoes.some(({ organ, latencyMs }) => organ !== 'heart' && latencyMs !== undefined);
    if (wards) {
      this.#pulses = Object.fromEntries(
        echoes.map((echo) => [echo.organ, this.#pulseOf(echo, wards[echo.organ], began, isBusUp)]),
      );
      writePulses(home, { good_until: clock.now() + 2 * everyMs + patienceMs, organs: this.#pulses });
    }
    if (isBusUp) await this.#feedBreakers(echoes);
    return true;
  }

  #pulseOf(
    { organ, latencyMs, silence }: Echo,
    ward: OrganRecord | undefined,
    at: number,
    isBusUp: boolean,
  ): Pulse {
    const pid = ward?.process?.pid ?? 0;
    if (latencyMs !== undefined) return { pid, latency_ms: Math.ceil(latencyMs * 10) / 10, misses: 0 };
    // A process that body has yet to see ready, or is ending, owes no answer.
    if (silence === undefined || ward?.state !== 'healthy') return { pid, misses: 0 };
    const last = this.#pulses[organ]?.pid === pid ? this.#pulses[organ] : undefined;
    const silent_since = last?.silent_since ?? new Date(at).toISOString();
    return { pid, silent_since, misses: isBusUp ? (last?.misses ?? 0) + 1 : 0 };
  }

  /** An answered ping makes up only for missed ones. An organ may answer pings and still fail every real call. */
  async #feedBreakers(echoes: readonly Echo[]): Promise<void> {
    const { breakers } = await this.#host.call(
      'heart.breakers',
      {},
      { caller: asOrgan('heart', this.#host.home) },
    );
    for (const { organ, latencyMs, silence } of echoes) {
      const name = `organ:${organ}` as const;
      const breaker = breakers.find((each) => each.name === name);
      const isOurs = breaker?.cause.startsWith(MISSED);
      if (latencyMs !== undefined && isOurs) await this.#breakers.report(name, { outcome: 'success' });
      else if (silence !== undefined && (isOurs || !breaker?.opened_at))
        await this.#breakers.report(name, { outcome: 'failure', cause: `${MISSED}: ${silence}` });
    }
  }
}
