import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { SqlJournal } from '../src/organs/spine/journal/sql/journal.ts';
import { broadcast } from '../src/organs/spine/journal/sql/mail.ts';
import { JOURNAL } from '../src/organs/spine/journal/sql/schema.ts';
import { Dispatcher } from '../src/organs/spine/runtime/dispatcher.ts';
import { Database } from '../src/platform/database.ts';
import { perform } from '../src/platform/sql/sqlite.ts';
import { envelope } from './support/nats.ts';
import { approval, call } from './support/nodes.ts';
import { project, until } from './support/project.ts';

// Orders of events that the simulation meets too rarely for CI's seeds, or not at all.

afterEach(() => void vi.restoreAllMocks());

test('an event that was stored in time beats its deadline, though the runner was too busy to see it', async () => {
  const place = project();
  const early = envelope('ping', 'e1');
  function busy() {
    const other = new Database(join(place.home, 'data/spine/journal.db'), JOURNAL.sqlite);
    perform(other, broadcast(early));
    other.close();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  }
  const app = await place.open({ busy });
  const run = await app.run({
    nodes: { hear: { type: 'event', wait: 'ping', timeout: '50ms' }, work: call('busy') },
  });
  expect(run.status).toBe('succeeded');
});

test('an answer that came second is told so, though a double of it lies in the inbox', async () => {
  const app = await project().open();
  const { id } = await app.run({ nodes: { ask: approval(), other: approval() } });
  const [{ post }, { carryOn }] = [SqlJournal.prototype, Dispatcher.prototype];
  vi.spyOn(SqlJournal.prototype, 'post').mockImplementationOnce(async function ([yes]) {
    const journal = this;
    await post.call(journal, [{ ...yes, id: 'rival', fact: { ...yes.fact, approved: false } }, yes]);
    vi.spyOn(Dispatcher.prototype, 'carryOn').mockImplementationOnce(async function (run) {
      await carryOn.call(this, run);
      await post.call(journal, [yes]);
    });
  });
  await expect(app.call('spine.approve', { run: id, node: 'ask' })).rejects.toThrow('Too late');
});

test('a child that cannot start while its parent reads its mail is not dropped', async () => {
  const place = project({
    'parent.json': { nodes: { child: { type: 'workflow', uses: './child.json' } } },
    'child.json': { nodes: { a: { type: 'gate', if: 'true' } } },
  });
  const { row, inbox } = SqlJournal.prototype;
  const faults = [];
  vi.spyOn(SqlJournal.prototype, 'row').mockImplementation(function (id) {
    if (!id.includes('.') || faults.length > 0) return row.call(this, id);
    void this.post([{ id: 'nudge', to: id.split('.')[0], at: Date.now() }]);
    return new Promise((_, reject) => faults.push(reject));
  });
  vi.spyOn(SqlJournal.prototype, 'inbox').mockImplementation(async function (id) {
    faults[0]?.(new Error('The disk hiccuped'));
    await setImmediate();
    return inbox.call(this, id);
  });
  const app = await place.open();
  await expect(app.run('parent.json')).rejects.toThrow('The disk hiccuped');
  const [{ id }] = (await app.call('spine.runs', {})).runs;
  expect((await app.call('spine.resume', { run: id })).status).toBe('succeeded');
});

test('a run that starts after the clock was set back keeps its lease', async () => {
  const { now } = Date;
  const setClock = (byMs) => vi.spyOn(Date, 'now').mockImplementation(() => now() + byMs);
  const held = [];
  const app = await project().open({
    hold: () => new Promise((resolve) => held.push(resolve)),
    take_long: () => void setClock(-3_000_000),
    next: () => 'done',
  });
  const first = app.run({ nodes: { a: call('hold') } });
  await until(() => held.length > 0);
  setClock(-3_600_000);
  const { nodes } = await app.run({ nodes: { a: call('take_long'), b: call('next', { needs: 'a' }) } });
  expect(nodes.b.output).toBe('done');
  held[0]();
  await first;
});
