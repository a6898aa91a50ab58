import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { httpServer, json } from './http-server.ts';

export const SLACK_TOKEN = 'the-slack-token-77ab';
export const APP_TOKEN = 'the-app-token-90fe';

const CHANNELS = { C0REVIEWS: 'reviews', C0OPS: 'ops' };

const answer = (fields) => json(200, fields);
export const slackError = (error) => answer({ ok: false, error });

const within = (text, most) => typeof text === 'string' && text.length >= 1 && text.length <= most;

function isValid({ type, text, elements }) {
  if (type === 'section') return /^(mrkdwn|plain_text)$/.test(text?.type) && within(text.text, 3000);
  const isButton = (each) =>
    each.type === 'button' &&
    within(each.text.text, 75) &&
    within(each.value, 2000) &&
    within(each.action_id, 255);
  return type === 'actions' && elements.length <= 25 && elements.every(isButton);
}

/** What a message says, as Slack would be given it. */
export const textOf = ({ blocks }) => blocks.flatMap((block) => block.text?.text ?? []).join('\n');
export const buttonsOf = ({ blocks }) => blocks.flatMap((block) => block.elements ?? []);

/** Whom Slack would notify. */
export function pingsIn({ text, blocks = [] }) {
  const bare = blocks.flatMap((block) => (block.text && !block.text.verbatim ? block.text.text : []));
  return [
    ...`${text}\n${textOf({ blocks })}`.matchAll(/<(!(?!date)|@)[^>]*>/g),
    ...bare.join().matchAll(/@(here|channel|everyone)/g),
  ];
}

/** Slack's Web API and Socket Mode. `intercept(method, handle)` may answer in its place. */
export async function fakeSlack() {
  const fake = { messages: [], ephemeral: [], limited: 0, acks: [], intercept: undefined };
  const postedAt = {};
  const sockets = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(sockets, 'listening');
  sockets.on('connection', (socket) => {
    socket.on('error', () => {}).on('message', (frame) => fake.acks.push(JSON.parse(frame).envelope_id));
    socket.send(JSON.stringify({ type: 'hello' }));
  });
  onTestFinished(() => {
    for (const socket of sockets.clients) socket.terminate();
    sockets.close();
  });

  function write(method, fields) {
    const { text = '', ts, thread_ts, user } = fields;
    const [blocks, metadata] = [JSON.parse(fields.blocks ?? '[]'), JSON.parse(fields.metadata ?? 'null')];
    const named = method === 'chat.update' ? undefined : fields.channel.replace('#', '');
    const channel = Object.keys(CHANNELS).find((id) => id === fields.channel || CHANNELS[id] === named);
    if (!channel) return slackError('channel_not_found');
    if (blocks.length > 50 || !blocks.every(isValid)) return slackError('invalid_blocks');
    if (textOf({ blocks }).length > 13_200) return slackError('msg_blocks_too_long');
    if (method === 'chat.postEphemeral')
      return fake.ephemeral.push({ channel, user, text, blocks }) && answer({ ok: true });
    if (method === 'chat.update') {
      const message = fake.messages.find((each) => each.ts === ts && each.channel === channel);
      if (!message) return slackError('message_not_found');
      return text.length > 4000
        ? slackError('msg_too_long')
        : Object.assign(message, { text, blocks }) && answer({ ok: true });
    }
    if (Date.now() - postedAt[channel] < 1000) return ++fake.limited && [429, { 'retry-after': '1' }, ''];
    postedAt[channel] = Date.now();
    const unfurls = fields.unfurl_links !== 'false' || fields.unfurl_media !== 'false';
    const message = {
      channel,
      ts: (Date.now() / 1000).toFixed(6),
      thread_ts,
      text,
      blocks,
      metadata,
      unfurls,
      bot_id: 'B01',
    };
    fake.messages.push(message);
    return answer({ ok: true, channel, ts: message.ts });
  }

  function handle(method, fields, { authorization }) {
    const wanted = method === 'apps.connections.open' ? APP_TOKEN : SLACK_TOKEN;
    if (authorization !== `Bearer ${wanted}`) return slackError('invalid_auth');
    switch (method) {
      case 'apps.connections.open':
        return answer({ ok: true, url: `ws://127.0.0.1:${sockets.address().port}` });
      case 'auth.test':
        return answer({ ok: true, team: 'Example', user: 'autonomic' });
      case 'chat.postMessage':
      case 'chat.postEphemeral':
      case 'chat.update':
        return write(method, fields);
      case 'chat.delete':
        fake.messages = fake.messages.filter(({ ts }) => ts !== fields.ts);
        return answer({ ok: true });
      case 'conversations.list':
        return answer({ ok: true, channels: Object.entries(CHANNELS).map(([id, name]) => ({ id, name })) });
      case 'conversations.history':
      case 'conversations.replies': {
        if (!CHANNELS[fields.channel]) return slackError('channel_not_found');
        const messages = fake.messages
          .filter(
            ({ channel, ts, thread_ts }) =>
              channel === fields.channel && +ts > +fields.oldest && thread_ts === fields.ts,
          )
          .map(({ metadata, ...rest }) => ({
            ...rest,
            ...(fields.include_all_metadata === 'true' && { metadata }),
          }));
        return answer({ ok: true, messages });
      }
      default:
        return slackError('unknown_method');
    }
  }

  const server = await httpServer(({ url, headers, body }) => {
    const method = url.split('/').at(-1);
    const work = () => handle(method, Object.fromEntries(new URLSearchParams(body)), headers);
    return fake.intercept ? fake.intercept(method, work) : work();
  });
  const push = (frame) => [...sockets.clients].at(-1).send(JSON.stringify(frame));
  return Object.assign(fake, server, { sockets: sockets.clients, push });
}
