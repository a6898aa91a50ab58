import assert from 'node:assert/strict';
import { deflateSync } from 'node:zlib';
import { decode } from '../../../src/organs/eyes/pictures.ts';
import { differencePng, withSnapshot } from '../../../src/organs/eyes/png.ts';
import { readAgent } from '../../../src/organs/healing/core/agent.ts';
import { judgementOf, rulesOf, verdictOf } from '../../../src/organs/healing/core/judging.ts';
import { readPatch } from '../../../src/organs/healing/core/patch.ts';
import { addressOf } from '../../../src/organs/mouth/core/addresses.ts';
import { readGitHub } from '../../../src/organs/mouth/core/incoming/github.ts';
import { readSlack } from '../../../src/organs/mouth/core/incoming/slack.ts';
import { HTML, MARKDOWN, SLACK, write } from '../../../src/organs/mouth/core/text/dialects.ts';
import { fit } from '../../../src/organs/mouth/core/text/fit.ts';
import { shellIn, silenceMentions } from '../../../src/organs/mouth/core/text/hazards.ts';
import { parse } from '../../../src/organs/mouth/core/text/parse.ts';
import { everyNode } from '../../../src/organs/mouth/core/text/tree.ts';
import { eventOf } from '../../../src/platform/bus/streams.ts';
import { Failures } from '../../../src/platform/models/failures.ts';
import { readReply } from '../../../src/platform/models/reply.ts';
import { Secrets } from '../../../src/platform/secrets.ts';
import { firstEvent } from '../../../src/protocol/events.ts';
import { parseJson } from '../../../src/protocol/json.ts';
import { readInput } from '../../../src/surfaces/http/input.ts';
import { bodyOf } from '../../support/webhooks.ts';

const MESSAGE = [
  '# Review\n\n**Bold _and_ ~~old~~** `ls -l` [a](https://example.com/?b=1) ![c](d) <b>e</b> @team/f &amp;',
  '> 1. one\n>    - [x] two\n\n| a | b |\n| - | - |\n| `|` | <!channel> |\n\n```\n$ A=1 ls a\n```\n---\n',
];
const markdown = (hold) => ({ seeds: MESSAGE, read: (text) => hold(parse(text).nodes) });

const AGENT = readAgent({ agent_id: 'shop', mutable: { behavior: ['Be brief.'] } }).value;
const CONVERSATION = { history: [], user_message: 'Hello', variables: {} };
const reply = (text) => ({ text, finish: 'complete' });

const address = (channel, ...seeds) => ({
  seeds,
  read(to) {
    const spelt = addressOf({ channel, to });
    assert(!/[\r\n]/.test(spelt) && addressOf({ channel, to: spelt }) === spelt);
  },
});

const PNG = differencePng(new Uint8Array(4), { width: 2, height: 2 });
const ELEMENTS = {
  version: 1,
  errors: [],
  elements: [
    {
      parent: -1,
      role: 'body',
      name: '',
      text: '',
      states: [],
      box: { x: 0, y: 0, width: 2, height: 2 },
      tag: 'body',
      style: {},
    },
  ],
};

/** What is taken in gets stored, so it must turn into JSON again. */
const storable = (value) => JSON.stringify(value);

export const MESSAGES = {
  'Markdown for GitHub': markdown((nodes) => {
    const all = [...everyNode(nodes)];
    silenceMentions(all.filter(({ kind }) => kind === 'text'));
    all.forEach(shellIn);
    for (const piece of fit(MARKDOWN, nodes, 3000)) assert(piece.length <= 3000 && parse(piece).images === 0);
  }),
  'Markdown for Slack': markdown((nodes) => {
    for (const piece of fit(SLACK, nodes, 3000)) assert(piece.length <= 3000 && !/<[!@#]/.test(piece));
  }),
  'Markdown for email': markdown((nodes) => {
    const html = nodes.map((node) => write(HTML, node)).join('');
    assert.doesNotMatch(
      html,
      /<(?!\/?(p|h\d|a|s|em|strong|code|pre|[bht]r|td|table|[ou]l|li|blockquote)\b)|href="(?!http|mailto)/i,
    );
  }),
  'GitHub address': address('github', 'a/b.c#12', 'https://github.com/a/b/pull/3/files'),
  'email address': address('email', 'a@example.com, b+c@example.org; d@example.net'),
  'GitHub webhook': {
    seeds: [JSON.stringify({ ...bodyOf('pull_request', 'opened'), ...bodyOf('issue_comment', 'created') })],
    read(text) {
      for (const kind of ['issue_comment', 'pull_request']) storable(readGitHub(kind, 'id', parseJson(text)));
    },
  },
  'Slack webhook': {
    seeds: [
      '{"type":"event_callback","event_id":"E","event":{"type":"message","channel":"C","user":"U","text":"a","ts":"1"}}',
      '{"type":"block_actions","trigger_id":"T","user":{"id":"U"},"actions":[{"action_id":"autonomic_reject","value":"r"}]}',
    ],
    read: (text) => assert(!readSlack(parseJson(text)).click?.approved, 'Only the button approves'),
  },
  'bus envelope': {
    seeds: [JSON.stringify(firstEvent('build.done', 'id', 'spine', 0, { a: [1] }))],
    read: (text) => storable(eventOf('autonomic.event.build.done', Buffer.from(text))),
  },
  'HTTP body': {
    seeds: ['{"workflow":"a\\"[","inputs":{"b":[1]}}'],
    async read(text) {
      const headers = { 'content-type': 'application/json' };
      storable(await readInput({ headers, iterator: () => [Buffer.from(text)] }));
    },
  },
  "a model's tool call": {
    seeds: ['{"command":"ls","paths":["a"]}'],
    read: (input) =>
      storable(
        readReply({
          content: [{ type: 'tool-call', toolCallId: '1', toolName: 'a', input }],
          finishReason: { unified: 'stop' },
        }),
      ),
  },
  "a provider's error": {
    seeds: ['{"error":{"message":"The key hush-hush is wrong"}}', '<html>Bad gateway</html>'],
    read(body) {
      const secrets = new Secrets({});
      secrets.hide('hush-hush', 'KEY');
      const { message } = new Failures({ name: 'a' }, { secrets }).declined({
        status: 400,
        headers: {},
        body,
      });
      assert(message.length <= 600 && !message.includes('hush-hush'));
    },
  },
  "a judge's verdict": {
    seeds: [
      '```json\n{"rule_1":{"reason":"Rude","verdict":"fail"}}\n```',
      '{"rule_1":{"verdict":"fail"},"unsupported_claims":["a"]}',
    ],
    read(text) {
      const hearing = {
        rules: rulesOf(['Is it polite?']),
        conversation: CONVERSATION,
        response: '',
        isGrounded: true,
      };
      assert.notEqual(verdictOf(judgementOf(hearing, reply(text))), 'pass', 'Only the word passes');
    },
  },
  "a refiner's patch": {
    seeds: ['{"add":["Greet first.","See a.com"],"remove":["be brief"],"example":"Hello {name}"}'],
    read(text) {
      const { patch, fault } = readPatch(reply(text), AGENT, CONVERSATION);
      assert(fault || (patch.add.length <= 3 && patch.add.every(({ length }) => length <= 500)));
    },
  },
  'PNG bytes': {
    seeds: [withSnapshot(PNG, ELEMENTS).toString('latin1')],
    read: (text) => decode(Buffer.from(text, 'latin1'), 'a.png'),
  },
  'the elements in a PNG': {
    seeds: [JSON.stringify(ELEMENTS)],
    async read(text) {
      const content = deflateSync(text);
      const head = Buffer.from('\0\0\0\0auTM');
      head.writeUInt32BE(content.length);
      const png = Buffer.concat([PNG.subarray(0, -12), head, content, Buffer.alloc(4), PNG.subarray(-12)]);
      const { elements } = await decode(png, 'a.png');
      assert(
        elements.every(({ parent }, place) => parent < place),
        'No element lies within itself',
      );
    },
  },
};
