import { describe, expect, onTestFinished, test } from 'vitest';
import { LEDGER } from '../src/organs/heart/ledger-schema.ts';
import { SqlLedger } from '../src/organs/heart/sql-ledger.ts';
import { databases, usePostgres } from './support/postgres.ts';

// The contract of every ledger.

const postgres = usePostgres();
const DAY_MS = 86_400_000;

const charge = (id, more = {}) => ({
  ...{ id, at: DAY_MS, agent: 'a', workflow: null, model: 'm', input_tokens: 3, output_tokens: 7 },
  ...{ nanos: 100, ms: 60_000, lost: false, accounts: ['all', 'mine'], ...more },
});
const hold = (id) => ({ worst: charge(id), owner: { space: 'here', pid: 1, born: '' }, expiresAt: 9 });

describe.each(databases(postgres, LEDGER))('%s', (_, makeStore) => {
  function connect(count = 1) {
    const open = makeStore();
    const ledgers = Array.from({ length: count }, () => new SqlLedger(open));
    onTestFinished(() => Promise.all(ledgers.map((ledger) => ledger.close())));
    return ledgers;
  }

  test('connections that race for a budget never hold more than it has', async () => {
    const ledgers = connect(4);
    const ask = (ledger, id) =>
      ledger.reserve(['all'], ({ spent, holds }) =>
        spent('all').tokens + 10 * holds.length < 250 ? { hold: hold(id) } : {},
      );
    await Promise.all(
      Array.from({ length: 60 }, async (_, number) => {
        const ledger = ledgers[number % 4];
        if ((await ask(ledger, `c${number}`)).hold) await ledger.settle(`c${number}`, charge(`c${number}`));
      }),
    );
    const { spent, holds } = await ledgers[0].books(['all', 'other']);
    expect([spent('all'), spent('other').tokens, holds]).toEqual([
      { usd: 2500, tokens: 250, minutes: 1_500_000 },
      0,
      [],
    ]);
  });

  test('a hold is settled once, and a charge is booked once', async () => {
    const [ours, theirs] = connect(2);
    await ours.reserve([], () => ({ hold: hold('c') }));
    expect((await theirs.books([])).holds).toEqual([hold('c')]);
    await Promise.all([
      ours.settle('c', charge('c', { lost: true })),
      theirs.settle('c', charge('c', { lost: true })),
    ]);
    expect([await ours.record(charge('d')), await theirs.record(charge('d'))]).toEqual([true, false]);
    const booked = await theirs.chargesAfter(0, 9);
    expect(booked).toMatchObject([
      { id: 'c', lost: true, nanos: 100, workflow: null },
      { id: 'd', lost: false },
    ]);
    expect(await ours.chargesAfter(booked[0].seq, 9)).toEqual([booked[1]]);
  });

  test('charges are summed by day and by name, and pruned without changing what budgets count', async () => {
    const [ledger] = connect();
    await ledger.record(charge('c', { nanos: null }));
    await ledger.record(charge('d', { at: 2 * DAY_MS + 5, workflow: 'w', lost: true }));
    await ledger.record(charge('e', { at: 2 * DAY_MS + 9, workflow: 'w' }));
    expect(await ledger.sums('day', 0)).toEqual([
      {
        name: '1970-01-02',
        since: DAY_MS,
        calls: 1,
        nanos: 0,
        ms: 60_000,
        input_tokens: 3,
        output_tokens: 7,
        unpriced: 1,
        lost: 0,
      },
      {
        name: '1970-01-03',
        since: 2 * DAY_MS + 5,
        calls: 2,
        nanos: 200,
        ms: 120_000,
        input_tokens: 6,
        output_tokens: 14,
        unpriced: 0,
        lost: 1,
      },
    ]);
    expect((await ledger.sums('workflow', 0)).map(({ name }) => name)).toEqual([null, 'w']);
    expect([await ledger.prune(2 * DAY_MS, true), await ledger.prune(2 * DAY_MS, false)]).toEqual([1, 1]);
    expect([
      (await ledger.sums('model', 0))[0].calls,
      (await ledger.books(['all'])).spent('all').tokens,
    ]).toEqual([2, 30]);
  });

  test('a raise replaces only the limits that it names', async () => {
    const [ours, theirs] = connect(2);
    expect(await ours.raised('r')).toEqual({});
    await ours.raise('r', { usd: 1, minutes: 2 });
    await theirs.raise('r', { usd: 3 });
    expect(await ours.raised('r')).toEqual({ usd: 3, minutes: 2 });
  });
});
