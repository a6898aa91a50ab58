import type { Database } from '../../platform/database.ts';
import type { Host } from '../../platform/host.ts';
import { type BreakerName, BreakerOpen, type Verdict } from '../../protocol/breakers.ts';
import type { HandlersOf } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { Breakers } from '../../protocol/governor.ts';
import { quoted, suggest } from '../../protocol/suggest.ts';
import { formatDuration } from '../../protocol/units.ts';
import { afterVerdict, type Breaker, refusesForMs, startProbe, stateOf } from './core/breaker.ts';
import type { Announce, Vitals } from './vitals.ts';

const LONGEST_CAUSE = 300;
/** A probe may end at any moment, so a caller that it keeps out should soon ask again. */
const DURING_PROBE_MS = 5000;

function load(db: Database | undefined, name: string): Breaker | undefined {
  const row = db?.get<{ state: string }>('SELECT state FROM breakers WHERE name = ?', name);
  return row && JSON.parse(row.state);
}

function loadAll(db: Database | undefined): [string, Breaker][] {
  const rows = db?.all<{ name: string; state: string }>('SELECT * FROM breakers ORDER BY name') ?? [];
  return rows.map(({ name, state }) => [name, JSON.parse(state)]);
}

function store(db: Database, announce: Announce, name: string, before?: Breaker, after?: Breaker): void {
  if (after) db.run('INSERT OR REPLACE INTO breakers VALUES (?, ?)', name, JSON.stringify(after));
  else db.run('DELETE FROM breakers WHERE name = ?', name);
  if (after?.open && !before?.open)
    announce('heart.breaker.opened', { breaker: name, failures: after.failures, cause: after.cause });
  if (before?.open && !after?.open) announce('heart.breaker.closed', { breaker: name });
}

function refusal(name: string, breaker: Breaker, nowMs: number): BreakerOpen | undefined {
  const waitMs = refusesForMs(breaker, nowMs);
  if (waitMs === 0) return undefined;
  const isProbing = stateOf(breaker, nowMs) === 'half_open';
  const next = isProbing
    ? 'Another call is trying it now'
    : `It lets one call try in ${formatDuration(waitMs)}`;
  return new BreakerOpen(
    `The breaker ${name} is open after ${count(breaker.failures, 'failure')} in a row. The last: ${breaker.cause}`,
    {
      hint: `${next}. To close it: autonomic heart reset ${quoted(name)}`,
      retryAfterMs: isProbing ? Math.min(waitMs, DURING_PROBE_MS) : waitMs,
    },
  );
}

/** While all is well, these only read. */
export class StoredBreakers implements Breakers {
  readonly #host: Host;
  readonly #vitals: Vitals;

  constructor(host: Host, vitals: Vitals) {
    this.#host = host;
    this.#vitals = vitals;
  }

  async admit(name: BreakerName): Promise<void> {
    const refused = await this.#vitals.orElseWarn('circuit breakers', async () => {
      const seen = load(this.#vitals.peek(), name);
      if (!seen?.open) return undefined;
      return (
        refusal(name, seen, this.#host.clock.now()) ??
        this.#vitals.change((db, announce) => {
          const [breaker, now] = [load(db, name), this.#host.clock.now()];
          const error = breaker && refusal(name, breaker, now);
          if (breaker && !error) store(db, announce, name, breaker, startProbe(breaker, now));
          return error;
        })
      );
    });
    if (refused) throw refused;
  }

  async report(name: BreakerName, verdict: Verdict): Promise<void> {
    await this.#vitals.orElseWarn('circuit breakers', async () => {
      if (verdict.outcome !== 'failure' && !load(this.#vitals.peek(), name)) return;
      const { secrets, clock } = this.#host;
      const storable =
        verdict.outcome === 'failure'
          ? { ...verdict, cause: secrets.redact(verdict.cause).slice(0, LONGEST_CAUSE).toWellFormed() }
          : verdict;
      const settings = this.#host.latestConfig().heart.breakers;
      await this.#vitals.change((db, announce) => {
        const before = load(db, name);
        const after = afterVerdict(before, storable, settings, clock.now());
        if (after !== before) store(db, announce, name, before, after);
      });
    });
  }

  readonly handlers: HandlersOf<'heart.breakers' | 'heart.reset'> = {
    'heart.breakers': () => ({
      breakers: loadAll(this.#vitals.peek()).map(([name, breaker]) => ({
        name,
        state: stateOf(breaker, this.#host.clock.now()),
        failures: breaker.failures,
        cause: breaker.cause,
        opened_at: breaker.open && new Date(breaker.open.since).toISOString(),
        probe_at: breaker.open && new Date(breaker.open.until).toISOString(),
      })),
    }),
    'heart.reset': ({ breaker: wanted, all }) =>
      this.#vitals.change((db, announce) => {
        const known = loadAll(db);
        const chosen = known.filter(([name]) => all || name === wanted);
        if (wanted !== undefined && chosen.length === 0) {
          const names = known.map(([name]) => name);
          const meant = names.find((name) => name.endsWith(`:${wanted}`));
          throw new AutonomicError('not_found', `No breaker named "${wanted}" has counted a failure`, {
            hint: suggest(meant ?? wanted, names) ?? 'See: autonomic heart breakers',
          });
        }
        for (const [name, breaker] of chosen) store(db, announce, name, breaker);
        return { reset: chosen.map(([name]) => name) };
      }),
  };
}
