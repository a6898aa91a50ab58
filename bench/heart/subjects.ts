import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Fact, fold } from '../../src/organs/heart/core/homeostasis/fold.ts';
import { profileOf } from '../../src/organs/heart/core/homeostasis/profile.ts';
import { initialState } from '../../src/organs/heart/core/homeostasis/state.ts';
import { passTime } from '../../src/organs/heart/core/homeostasis/time.ts';
import { toNanos } from '../../src/organs/heart/core/money.ts';
import { Database } from '../../src/platform/database.ts';
import { configFile } from '../../src/platform/home.ts';
import { operator } from '../../src/platform/operator.ts';
import type { Profile } from '../../src/protocol/homeostasis.ts';
import { openServed } from '../../src/wiring/embedded.ts';

const BUDGETS = `[heart]
run_usd = 1000
daily_usd = 1000
monthly_tokens = 1000000000

[heart.workflows.review]
monthly_usd = 1000

[heart.agents.reviewer]
total_usd = 1000
`;
const HOUR_MS = 3_600_000;
const usage = {
  input_tokens: 900,
  output_tokens: 100,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  usd: 0.001,
};
const spender = { agent: 'reviewer', workflow: 'review', runs: [{ id: 'run', limits: {} }] };

/** What puts an agent in hustle, with three gates on. */
const TROUBLE: Fact[] = [
  { kind: 'spent', nanos: toNanos(2) },
  { kind: 'context', used: 80_000, limit: 100_000 },
  ...Array<Fact>(5).fill({ kind: 'failed' }),
];

function expectReasons(profile: Profile | undefined, count: number): void {
  if (profile?.rationale.length !== count) throw new Error(`Unexpected: ${profile?.rationale.join('; ')}`);
}

export type Subject = 'calm' | 'troubled' | 'stored' | 'commits' | 'reserve';

export async function subjectsIn(home: string): Promise<Record<Subject, () => unknown>> {
  writeFileSync(configFile(home), BUDGETS);
  const { host } = openServed({ home, warn: console.error }, []);
  const { budgets, advisor } = await host.governor();
  const thresholds = host.config().heart.homeostasis;

  /** An agent that has spent in each hour of a month. */
  function deciding(usd: number, latest: Fact[], reasons: number): () => void {
    const state = initialState();
    const hear = (facts: Fact[], atMs: number): unknown => fold(state, { facts }, atMs, thresholds);
    hear([{ kind: 'credited', nanos: toNanos(usd) }], 0);
    for (let hour = 0; hour < 720; hour++) hear([{ kind: 'spent', nanos: toNanos(0.1) }], hour * HOUR_MS);
    hear(latest, 720 * HOUR_MS);
    return () => {
      passTime(state, state.nowMs + 0.001, thresholds);
      expectReasons(profileOf(state, thresholds), reasons);
    };
  }

  const month = Array.from({ length: 720 }, (_, hour) => ({
    kind: 'spent',
    usd: 0.1,
    at: new Date(Date.now() - (720 - hour) * HOUR_MS).toISOString(),
  }));
  const events = [...month, { kind: 'credited', usd: 1000, id: 'first' }];
  await host.call('heart.record', { agent: 'stored', events }, { caller: operator('library') });
  const floor = new Database(join(home, 'floor.db'), ['CREATE TABLE rows (text TEXT)']);
  const commit = (): unknown => floor.transaction(() => floor.run('INSERT INTO rows VALUES (?)', 'x'));

  return {
    calm: deciding(1000, [], 1),
    troubled: deciding(110, TROUBLE, 4),
    stored: async () => expectReasons(await advisor.profile('stored'), 1),
    commits: () => [commit(), commit()],
    async reserve() {
      const reservation = await budgets.reserve(spender, { model: 'default', usage, ms: 60_000 });
      await reservation.settle(usage);
    },
  };
}
