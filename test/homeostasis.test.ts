import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { governedModel } from './support/governed-model.ts';
import { project } from './support/project.ts';
import { context, credited, custom, DAY_MS, spent } from './support/regulated.ts';

const charge = (usd, more = {}) => ({
  organ: 'a',
  model: 'm',
  prompt_tokens: 7,
  completion_tokens: 3,
  usd,
  ...more,
});
const balanceOf = async (call, agent = 'a') =>
  (await call('heart.projection', { agent })).state.economic.balance_micro_credits / 1e6;

test('no faulty, doubled or shuffled delivery leaves more money than a clean one', async () => {
  const { call } = await project().open();
  const usd = fc.constantFrom(0.25, 1, 4);
  const bad = fc.constantFrom(-1, -1e-9, Number.NaN, Infinity, -Infinity, 1e300, '5', null);
  const inMicros = (type) => (amount, more) => ({
    ...custom(type, {
      amount_micro_credits: typeof amount === 'number' ? amount * 1e6 : amount,
      balance_after: 1e9,
    }),
    ...more,
  });
  const credit = fc.constantFrom(credited, inMicros('autonomic.CreditDeposited'));
  const cost = fc.constantFrom(spent, inMicros('autonomic.CostCharged'));
  const turns = fc.array(fc.nat(99), { minLength: 1, maxLength: 3 });
  const real = fc.record({ make: fc.oneof(credit, cost), usd, hasId: fc.boolean(), turns });
  const faulty = fc.record({ make: fc.oneof(credit, cost), usd: bad, turn: fc.nat(99) });
  const startMs = Date.now() - DAY_MS;
  let cases = 0;

  await fc.assert(
    fc.asyncProperty(
      fc.array(real, { maxLength: 6 }),
      fc.array(faulty, { maxLength: 3 }),
      async (happened, junk) => {
        const [clean, hostile] = [`clean ${++cases}`, `hostile ${cases}`];
        const events = happened.map(({ make, usd, hasId }, n) =>
          make(usd, { at: startMs + n, id: hasId ? n : undefined }),
        );
        await call('heart.record', { agent: clean, events });

        const deliveries = [
          ...happened.flatMap(({ turns }, n) =>
            turns.map((turn) => ({ turn, event: events[n], isFaulty: false })),
          ),
          ...junk.map(({ make, usd, turn }, n) => ({
            turn,
            event: make(usd, { id: `junk ${n}` }),
            isFaulty: true,
          })),
        ].sort((a, b) => a.turn - b.turn);
        for (const { event, isFaulty } of deliveries) {
          const recording = call('heart.record', { agent: hostile, events: [event] });
          await (isFaulty ? expect(recording).rejects.toMatchObject({ code: 'invalid_input' }) : recording);
        }
        expect(await balanceOf(call, hostile)).toBeLessThanOrEqual(await balanceOf(call, clean));
      },
    ),
    { seed: 20_261_226, numRuns: 200 },
  );
});

test('a charge comes off the balance once, also if it is posted too, or a credit or an outcome has its id', async () => {
  const { call } = await project().open();
  await call('heart.credit', { agent: 'a', usd: 10, id: '1' });
  await call('heart.record', { agent: 'a', events: [{ kind: 'succeeded', id: '2' }, spent(2, { id: '2' })] });
  await call('heart.record_usage', charge(1, { id: '1' }));
  await call('heart.record_usage', charge(2, { id: '2' }));
  expect(await call('heart.record', { agent: 'a', events: [spent(1, { id: '1' })] })).toMatchObject({
    duplicates: 1,
  });
  expect(await balanceOf(call)).toBe(7);
});

test('a NUL, at which the store ends a text, makes no two agents or ids one', async () => {
  const { call } = await project().open();
  await expect(call('heart.credit', { agent: 'a\0b', usd: 1 })).rejects.toThrow('agent: must not hold a NUL');
  const events = ['x\0a', 'x\0b'].map((id) => spent(1, { id }));
  expect(await call('heart.record', { agent: 'a', events })).toMatchObject({ recorded: 2 });
});

test('a date in seconds is refused, since its spending would miss the burn', async () => {
  const { call } = await project().open();
  await expect(
    call('heart.record', { agent: 'a', events: [spent(1, { at: 1_772_355_600.25 })] }),
  ).rejects.toThrow(/events\.0\.at: .*seconds/);
});

test('processes that race count each credit and charge once, and announce each change of mode once', async () => {
  const place = project({}, { config: '[heart.homeostasis]\nhold_secs = 3600' });
  const { call } = await place.open();
  await call('heart.credit', { agent: 'a', usd: 1000, id: 'opening' });
  const lines = (make) => Array.from({ length: 25 }, (_, n) => JSON.stringify(make(n))).join('\n');
  const crediting = ['credit', lines((n) => ({ agent: 'a', usd: 1, id: `c${n}` }))];
  const racers = [crediting, crediting, crediting, ['record-usage', lines(() => charge(1))]];
  const ends = await Promise.all(
    racers.map(([verb, stdin]) => place.start(['heart', verb, '--jsonl'], { stdin }).done),
  );
  expect(ends.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(await balanceOf(call)).toBe(1000);

  await call('heart.record_usage', charge(1000));
  await Promise.all([1, 2, 3].map(() => place.json('heart', 'gating', 'a')));
  const { events } = await call('nerves.tail', { event: 'heart.mode.changed' });
  expect(events).toMatchObject([
    {
      source: 'heart',
      payload: {
        agent: 'a',
        from: 'sovereign',
        to: 'hibernate',
        rationale: expect.stringContaining('$0.00'),
      },
    },
  ]);
});

test('pruning forgets idle agents, but no balance and no id of a credit', async () => {
  const { call, pass, heart } = await governedModel(() => 'Hi');
  const credit = credited(5);
  await call('record', { agent: 'a', events: [credit, spent(5)] });
  await call('record', { agent: 'idle', events: [context(10, { id: 'x' })] });
  pass(4000 * DAY_MS);
  await call('prune');
  expect((await call('agents')).agents).toMatchObject([{ agent: 'a', mode: 'hibernate' }]);
  expect(await call('record', { agent: 'a', events: [credit] })).toMatchObject({ duplicates: 1 });

  await heart.governor.advisor.observe('a', [context(Number.NaN), context(1, { limit: 0 })]);
  expect((await call('gating', { agent: 'a' })).last_event_seq).toBe(2);
});

test('with its store broken, the controller gives no advice and a warning', async () => {
  const { heart, home, warnings } = await governedModel(() => 'Hi');
  mkdirSync(join(home, 'data/heart'), { recursive: true });
  writeFileSync(join(home, 'data/heart/vitals.db'), 'not a database'.repeat(100));
  expect(await heart.governor.advisor.profile('a')).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining('Going on without homeostasis')]);
});
