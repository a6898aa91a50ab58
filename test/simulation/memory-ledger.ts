import { amountsOf, NOTHING } from '../../src/organs/heart/core/accounts.ts';

/** As much of `Ledger` as budgets use. No method waits, so each is atomic. */
export function memoryLedger() {
  const holds = new Map();
  const accounts = new Map();
  const raises = new Map();
  const spent = (account) => accounts.get(account) ?? NOTHING;

  function books(names) {
    const asked = new Map(names.map((account) => [account, spent(account)]));
    return { spent: (account) => asked.get(account) ?? NOTHING, holds: [...holds.values()] };
  }

  return {
    async reserve(names, decide) {
      const decision = decide(books(names));
      if (decision.hold) holds.set(decision.hold.worst.id, decision.hold);
      return decision;
    },
    async settle(id, charge) {
      if (!holds.delete(id) || !charge) return;
      const more = amountsOf(charge);
      for (const account of charge.accounts) {
        const { usd, tokens, minutes } = spent(account);
        accounts.set(account, {
          usd: usd + more.usd,
          tokens: tokens + more.tokens,
          minutes: minutes + more.minutes,
        });
      }
    },
    books: async (names) => books(names),
    raised: async (run) => raises.get(run) ?? {},
    raise: async (run, limits) => void raises.set(run, { ...raises.get(run), ...limits }),
  };
}
