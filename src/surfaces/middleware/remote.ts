import type { Host } from '../../platform/host.ts';
import type { CallGovernor } from '../../platform/models/governed.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Advisor, Budgets } from '../../protocol/governor.ts';
import { homeostasisOperations, type Observation, type Profile } from '../../protocol/homeostasis.ts';
import { check } from '../../protocol/validation.ts';

const TIMEOUT_MS = 3000;
/** How long a controller that has failed is left alone. */
const PAUSE_MS = 30_000;
const MOST_UNTOLD = 1000;

type Spent = { kind: 'spent'; id: string; usd: number };

function profileIn(answer: unknown): Profile {
  const profile = check(homeostasisOperations['heart.gating'].output, answer).value?.profile;
  if (!profile || (profile.economic.max_tokens_next_turn ?? 0) < 0)
    throw new Error('its answer is no profile');
  return profile;
}

/** A controller that is reached over HTTP. Nothing here rejects. */
export class RemoteController implements Advisor {
  readonly #host: Pick<Host, 'clock' | 'secrets' | 'warn'>;
  readonly #url: string;
  readonly #authorization: Record<string, string> = {};
  /** Charges that it has not confirmed, each with its agent. It drops those that come twice. */
  readonly #untold = new Map<Spent, string>();
  /** Set from a failure until it next takes events. */
  #pausedUntil: number | undefined;

  constructor(host: Pick<Host, 'clock' | 'secrets' | 'warn'>, url: string, token: string | undefined) {
    this.#host = host;
    this.#url = url.replace(/\/+$/, '');
    if (token === undefined) return;
    const secret = host.secrets.reveal(token);
    host.secrets.hide(secret, 'controller.token');
    this.#authorization = { authorization: `Bearer ${secret.trim()}` };
  }

  async #request(route: string, agent: string, body?: object): Promise<unknown> {
    const response = await fetch(`${this.#url}/${route}/${encodeURIComponent(agent)}`, {
      method: body ? 'POST' : 'GET',
      headers: { ...this.#authorization, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return response.json();
    await response.body?.cancel();
    throw new Error(`it answered with HTTP ${response.status}`);
  }

  async #orGoOn<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    const { clock, secrets, warn } = this.#host;
    if (clock.now() < (this.#pausedUntil ?? 0)) return undefined;
    try {
      return await work();
    } catch (error) {
      const cause = messageOf((error as Error).cause ?? error) || messageOf(error);
      if (this.#pausedUntil === undefined)
        warn(
          secrets.redact(
            `Going on without the controller at ${this.#url}. Budgets still hold. Cause: ${cause}`,
          ),
        );
      this.#pausedUntil = clock.now() + PAUSE_MS;
      return undefined;
    }
  }

  profile(agent: string): Promise<Profile | undefined> {
    return this.#orGoOn(async () => profileIn(await this.#request('gating', agent)));
  }

  async observe(agent: string, observations: readonly Observation[]): Promise<void> {
    await this.#orGoOn(async () => {
      const charges = [...this.#untold].flatMap(([spent, payer]) => (payer === agent ? [spent] : []));
      if (charges.length + observations.length === 0) return;
      await this.#request('events', agent, { events: [...charges, ...observations] });
      for (const spent of charges) this.#untold.delete(spent);
      this.#pausedUntil = undefined;
    });
  }

  #owe(agent: string, spent: Spent): void {
    this.#untold.set(spent, agent);
    if (this.#untold.size > MOST_UNTOLD) this.#untold.delete(this.#untold.keys().next().value as Spent);
  }

  /** The home's governor, with this as its advisor. It cannot read the ledger, so it is told of each charge. */
  advising({ budgets, breakers }: CallGovernor): CallGovernor {
    const reserve: Budgets['reserve'] = async (spender, worst, signal) => {
      const reservation = await budgets.reserve(spender, worst, signal);
      return {
        ...reservation,
        settle: async (cost) => {
          await reservation.settle(cost);
          const usd = cost === 'unspent' ? null : (cost === 'lost' ? worst.usage : cost).usd;
          if (!usd) return;
          this.#owe(spender.agent, { kind: 'spent', id: reservation.id, usd });
          await this.observe(spender.agent, []);
        },
      };
    };
    return {
      budgets: { tokensPerCall: (spender) => budgets.tokensPerCall(spender), reserve },
      breakers,
      advisor: this,
    };
  }
}
