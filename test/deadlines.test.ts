import { join } from 'node:path';
import { expect, test } from 'vitest';
import { broadcast } from '../src/organs/spine/journal/sql/mail.ts';
import { JOURNAL } from '../src/organs/spine/journal/sql/schema.ts';
import { Database } from '../src/platform/database.ts';
import { perform } from '../src/platform/sql/sqlite.ts';
import { envelope } from './support/nats.ts';
import { call } from './support/nodes.ts';
import { project } from './support/project.ts';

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
