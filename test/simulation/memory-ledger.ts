import { amountsOf, NOTHING } from '../../src/organs/heart/core/accounts.ts';

/** As much of `Ledger` as budgets use. No method waits, so each is atomic. */
export function memoryLedger() {
  const holds = new Map();
  const accounts = new Map();
  const raises = new Map();
  const books = { spent: (account) => accounts.get(account) ?? NOTHING, holds: () => [...holds.values()] };

  return {
    async reserve(decide) {
      const decision = decide(books);
      if (decision.hold) holds.set(decision.hold.worst.id, decision.hold);
      return decision;
    },
    async settle(id, charge) {
      if (!holds.delete(id) || !charge) return;
      const more = amountsOf(charge);
      for (const account of charge.accounts) {
        const { usd, tokens, minutes } = books.spent(account);
        accounts.set(account, {
          usd: usd + more.usd,
          tokens: tokens + more.tokens,
          minutes: minutes + more.minutes,
        });
      }
    },
    read: async (look) => look(books),
    raised: async (run) => raises.get(run) ?? {},
    raise: async (run, limits) => void raises.set(run, { ...raises.get(run), ...limits }),
  };
}
