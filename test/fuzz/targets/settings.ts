import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readAgent } from '../../../src/organs/healing/core/agent.ts';
import { diff } from '../../../src/organs/healing/core/diff.ts';
import { simulate } from '../../../src/organs/heart/simulate.ts';
import { loadConfig, readOverrides } from '../../../src/platform/config.ts';
import { withoutSecretShapes } from '../../../src/platform/secret-shapes.ts';
import { Secrets } from '../../../src/platform/secrets.ts';
import { duration } from '../../../src/protocol/duration.ts';
import { refusal } from '../../../src/protocol/errors.ts';
import { canonical, toJson } from '../../../src/protocol/json.ts';
import { hostedName, remoteIn } from '../../../src/protocol/remotes.ts';
import { parseSource } from '../../../src/protocol/source.ts';
import { moment } from '../../../src/protocol/time.ts';
import { check } from '../../../src/protocol/validation.ts';
import { project, ROOT } from '../../support/project.ts';
import { valueOrRefusal } from '../harness.ts';

const CONFIG = `[muscle]
timeout_secs = 60
writable = ["/opt/cache"]

[models.default]
provider = "openai"
model = "small"
api_key = "env:KEY"

[immune.rules.no-push]
match = ["git push"]
`;

const AGENT = {
  agent_id: 'shop',
  immutable: { safety: ['Never promise a refund.'], knowledge: 'We open at nine.' },
  mutable: { behavior: ['Greet {{name}}.'] },
  auditor_rules: ['Is it polite?', { check: 'response.matches("(?i)hello")', reason: 'It greets' }],
  economics: { budget_per_message: '0.5$' },
};

export const SETTINGS = {
  duration: {
    seeds: ['1h30m', '2.5 s', '500ms'],
    read(text) {
      const ms = valueOrRefusal(check(duration, text));
      assert.equal(duration.parse(`${ms}ms`), ms);
    },
  },
  time: {
    seeds: ['2026-03-01', '2026/3/1 9:00:05.5 +02:00', '1772355600000'],
    read: (text) => assert(new Date(valueOrRefusal(check(moment, text))).toISOString()),
  },
  'config.toml'() {
    const place = project();
    return {
      seeds: [CONFIG],
      read(text) {
        place.write('../home/config.toml', text);
        loadConfig(place.home, new Secrets({}));
      },
    };
  },
  '--set'() {
    const { home } = project();
    return {
      seeds: ['muscle.timeout_secs=60', 'muscle.writable = ["/opt"]', 'muscle = { timeout_secs = 5 }'],
      read: (text) => loadConfig(home, new Secrets({}), readOverrides([text, 'muscle.memory_mb=512'])),
    };
  },
  'git config': {
    seeds: [
      '[remote "origin"]\n\turl = https://me:pw@example.com:8443/a/b.git\n',
      '[remote "up"]\nurl="git@example.com:a/b"',
    ],
    read: (text) => assert(!hostedName(remoteIn(text) ?? '')?.includes('@'), 'No credentials are left'),
  },
  'chat agent': {
    seeds: [JSON.stringify(AGENT), '{"metadata":{"agentid":"old"},"prompt":{"persona":{"role":"Seller"}}}'],
    read(text) {
      const { value, problems } = parseSource(text, 'agent.json');
      if (problems.length > 0) throw refusal('invalid_input', problems);
      const agent = valueOrRefusal(readAgent(value));
      assert.equal(
        canonical(readAgent(toJson(agent)).value),
        canonical(agent),
        'What is stored is a file again',
      );
      assert(diff(agent, agent).every(({ change }) => change === 'same'));
    },
  },
  'events for heart'() {
    const place = project();
    const thresholds = loadConfig(place.home, new Secrets({})).heart.homeostasis;
    return {
      seeds: [
        ...readFileSync(join(ROOT, 'examples/night.jsonl'), 'utf8').trim().split('\n'),
        '{"at":5,"type":"RunFinished","usage":{"prompt_tokens":9,"completion_tokens":2}}',
      ],
      read: (text) => simulate({ file: place.write('events.jsonl', text) }, thresholds, place.cwd),
    };
  },
  'secret shapes': {
    seeds: [
      'password = "hunter22"; Authorization: Bearer abcd1234abcd1234 https://me:pw@example.com',
      `sk-${'a1'.repeat(12)} eyJabcdefgh.eyJabcdefgh.x curl -u me:pw1 mysql -ppw1 the token for x is a1b2c3d4e5f6`,
      ['-----BEGIN', 'PRIVATE KEY-----\nQUJDREVGR0hJSktMTU5PUA==\n'].join(' '),
    ],
    read(text) {
      const token = `ghp_${'Zq7'.repeat(12)}`;
      assert(!withoutSecretShapes(`${text}\n${token}`).includes(token), 'No text shields a token after it');
    },
  },
};
