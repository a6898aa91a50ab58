import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { project, ROOT } from './support/project.ts';

const NIGHT = readFileSync(join(ROOT, 'examples/night.jsonl'), 'utf8');
const jsonl = (...events) => events.map((event) => JSON.stringify(event)).join('\n');

async function simulate(text, input = {}, config = '') {
  const place = project({}, { config });
  return (await place.open()).call('heart.simulate', { file: place.write('f.jsonl', text), ...input });
}

describe('simulate', () => {
  test('gives a step for each line, shows each change at its time, and stores nothing', async () => {
    const place = project({ 'night.jsonl': NIGHT });
    const { steps } = await place.json('heart', 'simulate', 'night.jsonl');
    expect(steps.map(({ profile }) => profile.economic.economic_mode)).toEqual(
      Object.entries({ sovereign: 5, conserving: 2, hustle: 4, hibernate: 2 })
        .flatMap(([mode, lines]) => Array(lines).fill(mode))
        .concat('sovereign'),
    );
    expect(steps[12]).toMatchObject({ at: '2026-03-02T07:55:00Z', note: 'duplicate' });

    const { stdout } = await place.cli('heart', 'simulate', 'night.jsonl');
    expect(stdout).toContain('Played 13 events, dropped 1 seen before.');
    expect(stdout).toMatch(/^2026-03-01T23:00:30Z +hustle +the balance of \$4\.25/m);
    expect(place.exists('../home/data/heart')).toBe(false);
  });

  test('takes thresholds from the input before the config, and refuses a pair with no gap', async () => {
    const lines = jsonl(
      ...[60, 0].map((used, at) => ({ at, kind: 'context', used, limit: 100 })),
      { at: 4e9, kind: 'turn' },
      { at: 2e9, kind: 'turn' },
    );
    const config = '[heart.homeostasis]\ncontext_on = 0.6\nhold_secs = 5';
    const { changes, steps } = await simulate(lines, { hold_secs: 2 }, config);
    expect([changes.map(({ at_ms }) => at_ms), steps[3].note]).toEqual([[0, 2000], 'late']);
    await expect(simulate(lines, { context_off: 0.7 })).rejects.toThrow(
      'context_off: must be below context_on',
    );
    await expect(simulate(lines, {}, '[heart.homeostasis]\nhustle_on = 3')).rejects.toThrow(
      'must be below hustle_off',
    );
  });

  test('reads a file from Windows as a clean one', async () => {
    expect(await simulate(`\ufeff${NIGHT.replaceAll('\n', ' \r\n\r\n')}`)).toEqual(await simulate(NIGHT));
  });

  test('names the line and the cause of each fault', async () => {
    const lines = `${jsonl({ at: 0, kind: 'spent', usd: -1 }, { kind: 'turn' })}\n\n{"at": 1,`;
    await expect(simulate(lines)).rejects.toMatchObject({
      code: 'invalid_input',
      problems: [
        { line: 1, path: 'usd', message: 'must not be negative' },
        { line: 2, path: 'at', message: 'is required' },
        { line: 4, message: expect.stringContaining('not JSON') },
      ],
    });
    await expect(simulate(jsonl({ at: 1_772_355_600, kind: 'turn' }))).rejects.toThrow('looks like seconds');
  });
});

test('the screens say what an agent may do and why, and keep its name from the terminal', async () => {
  const place = project();
  const heart = async (...words) => (await place.cli('heart', ...words)).stdout;
  const bot = 'bot\x1b[2J';
  expect(await heart('agents')).toContain('heart credit AGENT USD');
  expect(await heart('projection', 'typo')).toContain('Nothing is recorded for typo');

  const screens = [
    [await heart('credit', bot, '10', '--id', 'x'), /^Credited \$10\.00\.\n.*sovereign, with \$10\.00/],
    [await heart('credit', bot, '10', '--id', 'x'), /dropped\.\n.*with \$10\.00/],
    [
      await heart('record', bot, '{"kind": "spent", "usd": 6}'),
      /^Recorded 1 event\.\n\n.*hustle\n +Model +budget/,
    ],
    [await heart('record', bot, '[{"kind": "spent", "usd": 5}, {"type": "Other"}]'), /1 event, ignored 1/],
    [
      await heart('gating', bot),
      /hibernate\n +Model +no calls[\s\S]*Denied +side effects[\s\S]*only a credit/,
    ],
    [await heart('projection', bot), /Balance +-\$1\.00 of \$10\.00 credited/],
    [await heart('agents'), /hibernate +-\$1\.00 +\$11\.00 +spend_velocity/],
  ];
  for (const [screen, pattern] of screens) {
    expect(screen).toMatch(pattern);
    expect([screen.includes('\x1b'), screen.includes('bot\\u{1b}')]).toEqual([false, true]);
  }
});
