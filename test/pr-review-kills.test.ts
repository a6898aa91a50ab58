import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { JOURNAL } from '../src/organs/spine/journal/sql/schema.ts';
import { Database } from '../src/platform/database.ts';
import { buttonsOf, textOf } from './support/fake-slack.ts';
import { until } from './support/project.ts';
import { ADDS, reviewWorld } from './support/pull-requests.ts';
import { WIRINGS } from './support/served.ts';

/** Kills every process of the home at once, and starts it again. */
async function crash(world, wiring) {
  const pids = wiring === 'mesh' ? world.processes().map(({ pid }) => pid) : [];
  for (const pid of pids) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It went with its parent.
    }
  }
  await world.up.kill?.();
  await until(() => world.processes().every(({ pid }) => !pids.includes(pid)));
  world.up = await WIRINGS[wiring](world);
}

/** Read from the journal's file, so that the kill follows the commit closely. */
function progressOf({ home }) {
  const file = join(home, 'data/spine/journal.db');
  let db: Database | undefined;
  onTestFinished(() => db?.close());
  const sql = `SELECT (SELECT count(*) FROM entries WHERE body ->> '$.fact.type' = 'step.finished') AS steps,
                      (SELECT count(*) FROM runs WHERE parent IS NULL AND ended_at IS NOT NULL) AS ended`;
  return () => {
    if (existsSync(file)) db ??= new Database(file, JOURNAL.sqlite);
    return db?.get(sql) ?? { steps: 0, ended: 0 };
  };
}

test.each(Object.keys(WIRINGS))(
  '%s: killed after each step, and as each service takes a message, a review posts exactly one comment',
  { timeout: 300_000 },
  async (wiring) => {
    const world = await reviewWorld(wiring);
    const { gitHub, slack } = world;
    const progress = progressOf(world);
    const unanswered = [];
    // The first post is stored, and never answered.
    const swallow = (name) => (request, handle) => {
      const answer = handle();
      return (request.method ?? request) === name && !unanswered.includes(name)
        ? void unanswered.push(name)
        : answer;
    };
    gitHub.intercept = swallow('POST');
    slack.intercept = swallow('chat.postMessage');

    await world.push({ ...world.PROJECT, 'add.js': ADDS });
    let [kills, isPressed] = [0, false];
    for (let seen = ''; progress().ended === 0; kills++) {
      const now = () => `${progress().steps} ${progress().ended} ${unanswered}`;
      await until(() => now() !== seen);
      seen = now();
      await crash(world, wiring);
      if (isPressed || !seen.includes('chat.postMessage')) continue;
      await until(async () => (await world.ask('mouth.outbox')).messages[0].status === 'sent');
      await world.press();
      await crash(world, wiring);
      isPressed = true;
    }

    expect(await world.ended(1)).toEqual(['succeeded']);
    expect(gitHub.comments.map(({ body }) => body)).toEqual([expect.stringContaining('`npm test` passed')]);
    await until(() => buttonsOf(slack.messages[0]).length === 0);
    expect(slack.messages.map(textOf)).toEqual([expect.stringContaining('*Approved*')]);
    expect([unanswered, slack.ephemeral, world.smtp.mails]).toEqual([['chat.postMessage', 'POST'], [], []]);
    expect(kills).toBeGreaterThanOrEqual(8);
    expect(await world.json('replay', (await world.ask('spine.runs')).runs[0].id)).toMatchObject({
      ok: true,
    });
  },
);
