import {
  appendFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from './config.ts';
import { log, readLogs, writeLog } from './log.ts';
import { Secrets } from './secrets.ts';

function logs() {
  const home = mkdtempSync(join(tmpdir(), 'autonomic-log-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  let nowMs = 0;
  const host = { home, clock: { now: () => nowMs++ }, secrets: new Secrets({ KEY: 'very-secret' }) };
  host.secrets.watch('KEY');
  return {
    host,
    folder: join(home, 'logs'),
    write: (organ, message) => writeLog(host, organ, 'info', message),
    read(request) {
      const { lines, cursor } = readLogs(home, ['body', 'spine'], { limit: 100, ...request });
      return { messages: lines.map(({ message }) => message.trim()), cursor };
    },
  };
}

test('the latest lines of all organs come in the order of time', () => {
  const { write, read } = logs();
  for (const [index, organ] of ['spine', 'body', 'spine', 'body'].entries()) write(organ, `${index}`);
  expect([read({ limit: 3 }).messages, read({ limit: 0 }).messages]).toEqual([['1', '2', '3'], []]);
});

test('files are bounded in size and number, and a cursor loses no line when they rotate', () => {
  const { write, read, folder } = logs();
  const written = Array.from({ length: 900 }, (_, index) => `${index}é`);
  const seen = [];
  let page = read();
  for (const [index, message] of written.entries()) {
    write('spine', message.padEnd(7000));
    if (index % 300 !== 299) continue;
    page = read({ after: page.cursor });
    seen.push(...page.messages);
  }
  expect(seen).toEqual(written);
  expect(readdirSync(folder)).toEqual(['spine.log', 'spine.log.1', 'spine.log.2', 'spine.log.3']);
  for (const name of readdirSync(folder)) expect(statSync(join(folder, name)).size).toBeLessThan(1_100_000);
});

test.each([
  ['', 'info warning error'],
  ['[body]\nlog_level = "debug"', 'info warning error'],
  ['[body]\nlog_level = "WARN"', 'warning error'],
  ['[logging]\nlevel = "error"', 'error'],
  ['[logging]\nlevel = "error"\n[body]\nlog_level = "warning"', 'warning error'],
  ['[body', 'info warning error'],
])('with the config %j, the lines that are kept and exported are %s', (toml, kept) => {
  const { host, read } = logs();
  writeFileSync(join(host.home, 'config.toml'), toml);
  const exported = [];
  const telemetry = { log: (_organ, level) => exported.push(level) };
  const config = () => loadConfig(host.home, host.secrets);
  for (const level of ['info', 'warning', 'error']) log({ ...host, config, telemetry }, 'body', level, level);
  expect([read().messages.join(' '), exported.join(' ')]).toEqual([kept, kept]);
});

test('a secret is not written, even where a long message is cut', () => {
  const { write, folder } = logs();
  write('body', `very-secret${' '.repeat(7980)}very-secret`);
  expect(readFileSync(join(folder, 'body.log'), 'utf8')).not.toContain('very');
});

test('a torn line is passed over, and a newer format or a made-up cursor is refused', () => {
  const { write, read, folder } = logs();
  write('body', 'whole');
  appendFileSync(join(folder, 'body.log'), '{"v":1,"at\n');
  expect(read().messages).toEqual(['whole']);
  expect(() => read({ after: 'yesterday' })).toThrow('must be a cursor');
  appendFileSync(join(folder, 'body.log'), '{"v":2}\n');
  expect(read).toThrow('format 2');
});
