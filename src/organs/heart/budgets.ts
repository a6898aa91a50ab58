import { sleep } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { newId } from '../../platform/ids.ts';
import { fateOf, identify, type ProcessId } from '../../platform/processes.ts';
import type { Limits, RunBudget, Spender } from '../../protocol/budgets.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Budgets, Reservation, WorstCase } from '../../protocol/governor.ts';
import type { Usage } from '../../protocol/models.ts';
import { accountsOf, amountsOf, type Charge } from './core/accounts.ts';
import { outOfTime, type Ruling, rule, type Standing, standingOf } from './core/afford.ts';
import { type Cap, capsOn, runLimits } from './core/caps.ts';
import { toNanos } from './core/money.ts';
import type { Books, Hold, Ledger } from './ledger.ts';

/** How long after its time is up a call counts as lost, if its process lives on or cannot be seen from here. */
const GRACE_MS = 60_000;
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [10, 500];

function costOf({
  input_tokens,
  output_tokens,
  usd,
}: Usage): Pick<Charge, 'input_tokens' | 'output_tokens' | 'nanos'> {
  return { input_tokens, output_tokens, nanos: usd === null ? null : toNanos(usd) };
}

export function chargeFor(
  spender: Spender,
  { model, usage, ms }: WorstCase,
  at: number,
  id = newId(),
): Charge {
  const { agent, workflow = null } = spender;
  return {
    id,
    at,
    agent,
    workflow,
    model,
    ...costOf(usage),
    ms,
    lost: false,
    accounts: accountsOf(spender, at),
  };
}

export function accountsIn(caps: readonly Cap[]): string[] {
  return caps.flatMap(({ account }) => account ?? []);
}

export function standingsOf(caps: readonly Cap[], books: Books): Standing[] {
  const holds = books.holds.map(({ worst }) => worst);
  return caps.map((cap) => standingOf(cap, books.spent, holds));
}

export class LedgerBudgets implements Budgets {
  readonly #host: Host;
  readonly #ledger: Ledger;
  #self: ProcessId | undefined;

  constructor(host: Host, ledger: Ledger) {
    this.#host = host;
    this.#ledger = ledger;
  }

  async limitsOf(run: RunBudget, spender: Spender): Promise<Limits> {
    return runLimits(this.#host.latestConfig().heart, spender, run, await this.#ledger.raised(run.id));
  }

  raise(run: string, limits: Limits): Promise<void> {
    return this.#ledger.raise(run, limits);
  }

  async #capsOn(spender: Spender, nowMs: number): Promise<Cap[]> {
    const { heart } = this.#host.latestConfig();
    const runs = [];
    for (const run of spender.runs ?? [])
      runs.push({ id: run.id, limits: runLimits(heart, spender, run, await this.#ledger.raised(run.id)) });
    return capsOn(spender, runs, heart, nowMs);
  }

  async tokensPerCall(spender: Spender): Promise<number | undefined> {
    const caps = (await this.#capsOn(spender, this.#host.clock.now())).filter(
      ({ unit }) => unit !== 'minutes',
    );
    const limits = caps.map(({ period, unit, limit }) =>
      period === 'call' && unit === 'tokens' ? limit : Infinity,
    );
    return caps.length > 0 ? Math.min(...limits) : undefined;
  }

  async reserve(spender: Spender, worstCase: WorstCase, signal?: AbortSignal): Promise<Reservation> {
    const { clock } = this.#host;
    this.#self ??= identify(process.pid) as ProcessId;
    const owner = this.#self;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      signal?.throwIfAborted();
      const now = clock.now();
      const caps = await this.#capsOn(spender, now);
      const worst = chargeFor(spender, worstCase, now);
      const ruling = await this.#ledger.reserve(accountsIn(caps), (books): Ruling & { hold?: Hold } => {
        const ruled = rule(worst, standingsOf(caps, books));
        if (ruled.verdict !== 'go') return ruled;
        return {
          ...ruled,
          hold: { worst: { ...worst, ms: ruled.ms }, owner, expiresAt: now + ruled.ms + GRACE_MS },
        };
      });
      if (ruling.verdict === 'refuse') throw ruling.error;
      if (ruling.verdict === 'go') {
        const { ms, timeCap } = ruling;
        const cutOff = timeCap && { afterMs: ms, error: outOfTime(timeCap, ms) };
        return { id: worst.id, cutOff, settle: (cost) => this.#settle(worst, cost, caps) };
      }
      await this.chargeLost();
      await sleep(clock, pauseMs);
    }
  }

  async #settle(worst: Charge, cost: Usage | 'lost' | 'unspent', caps: readonly Cap[]): Promise<void> {
    const ms = Math.max(0, this.#host.clock.now() - worst.at);
    const charge =
      cost === 'unspent' ? undefined : { ...worst, ms, ...(cost === 'lost' ? { lost: true } : costOf(cost)) };
    const isOver = ({ unit }: Cap): boolean =>
      unit !== 'minutes' && !!charge && amountsOf(charge)[unit] > amountsOf(worst)[unit];
    if (caps.some(isOver)) {
      this.#host.warn(
        `The model "${worst.model}" counted more than was reserved for a call, so a budget may be overspent. Does its server obey max_tokens, or add a long prompt of its own?`,
      );
    }
    // The reply is paid for, so it is not thrown away. Its hold stays, and keeps the budget.
    await this.#ledger
      .settle(worst.id, charge)
      .catch((error) => this.#host.warn(`A model call stays charged at its worst case: ${messageOf(error)}`));
  }

  /** Charges each call whose outcome nobody will report its worst case. Until then its hold counts the same. */
  async chargeLost(): Promise<void> {
    for (const { worst, owner, expiresAt } of (await this.#ledger.books([])).holds) {
      const now = this.#host.clock.now();
      // It cannot have taken longer than it is ago.
      const ms = Math.min(worst.ms, Math.max(0, now - worst.at));
      if (expiresAt < now || fateOf(owner) === 'dead')
        await this.#ledger.settle(worst.id, { ...worst, ms, lost: true });
    }
  }
}
